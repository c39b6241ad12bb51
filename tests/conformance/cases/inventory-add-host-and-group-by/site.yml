- hosts: all
  gather_facts: false
  tasks:
    - add_host: {name: "n{{ item }}", groups: "made,other", ansible_connection: local, by: "{{ inventory_hostname }}"}
      loop: [1, 2]
    - add_host: {name: "far.invalid:2222"}
      register: r
    - group_by: {key: "kind {{ inventory_hostname }}", parents: made}
    - group_by: {key: "kind {{ inventory_hostname }}", parents: made}
    - raw: printf '%s\n' 1:{{ ([groups.made, group_names, from_group, r.add_host.host_name | default(none), hostvars['far.invalid'].ansible_ssh_port]) | to_json | quote }} >> out/{{ inventory_hostname }}
- hosts: other
  gather_facts: false
  tasks:
    - raw: printf '%s\n' 2:{{ ([by, from_group]) | to_json | quote }} >> out/{{ inventory_hostname }}
