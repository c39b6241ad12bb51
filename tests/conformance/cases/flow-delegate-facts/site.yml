- hosts: h1
  gather_facts: false
  tasks:
    - set_fact: {kept: "{{ inventory_hostname }}"}
      delegate_to: h2
    - set_fact: {given: "{{ inventory_hostname }}"}
      delegate_to: h2
      delegate_facts: true
    - setup: {gather_subset: ["!all", "!min", platform]}
      delegate_to: h2
      delegate_facts: true
    - raw: printf '%s\n' 1:{{ ([kept, given is defined, hostvars.h2.given, ansible_facts.system is defined, hostvars.h2.ansible_facts.system]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - raw: printf '%s\n' 2:{{ ([ansible_host, ansible_delegated_vars.h2.ansible_host]) | to_json | quote }} >> out/{{ inventory_hostname }}
      delegate_to: h2
