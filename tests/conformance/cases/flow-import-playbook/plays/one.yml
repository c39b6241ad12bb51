- hosts: all
  gather_facts: false
  vars: {given: 0}
  tasks:
    - shell: echo "{{ given }} {{ beside }} {{ playbook_dir | basename }}" >> ../out/{{ inventory_hostname }}
