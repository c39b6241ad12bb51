setup: |
  echo '10.77.0.9 web.example.com web' >> /etc/hosts
  mkdir -p /etc/ansible/facts.d && cd /etc/ansible/facts.d
  echo '{"tier": 1}' > json.fact
  printf '[Main]\nRole = web\n' > ini.fact
  printf '#!/bin/sh\necho [1]\n' > program.fact && chmod +x program.fact
watch: [/etc/hostname]
probe: hostname
steps:
  # The rest depends on the machine that the lab runs on.
  - name: facts
    ansible.builtin.setup:
    once: true
    compare: [
      "*.ansible_distribution*", "*.ansible_os_family", "*.ansible_pkg_mgr", "*.ansible_service_mgr", "*.ansible_system",
      "*.ansible_hostname", "*.ansible_nodename", "*.ansible_fqdn", "*.ansible_domain", "*.ansible_local", "*.ansible_lsb",
      "*.ansible_user_*", "*.ansible_real_*", "*.ansible_effective_*", "*.ansible_python", "*.ansible_python_version",
      "*.ansible_all_ipv4_addresses", "*.ansible_default_ipv4.[!m]*", "*.ansible_default_ipv6", "*.ansible_eth0.ipv4",
      "*.ansible_virtualization_role", "*.ansible_virtualization_type", "*.ansible_dns", "*.ansible_is_chroot",
      "*.ansible_systemd", "*.gather_subset", "*.module_setup"]
  - {name: filtered facts, ansible.builtin.setup: {gather_subset: ["!all"], filter: [os_family, "*_mgr"]}, once: true}
  - {name: rename, hostname: {name: web}}
  - {name: a full name, hostname: {name: web.example.com}}
  - {name: the file has drifted, setup: echo other > /etc/hostname, hostname: {name: web.example.com}}
