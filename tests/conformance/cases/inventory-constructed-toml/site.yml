- hosts: role_*
  gather_facts: false
  tasks:
    - copy: {dest: "out/{{ inventory_hostname }}", content: "{{ group_names }} {{ next_port }}"}
