- name: Deploy
  hosts: all
  gather_facts: false
  validate_argspec: true
  tasks:
    - raw: printf '%s\n' 1:{{ (port) | to_json | quote }} >> out/{{ inventory_hostname }}
