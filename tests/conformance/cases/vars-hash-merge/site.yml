- hosts: all
  gather_facts: false
  vars:
    box: {b: play, deep: {b: 2}}
  roles: [r]
  tasks:
    - set_fact: {box: {c: fact}}
    - raw: printf '%s\n' 1:{{ (box | dictsort) | to_json | quote }} >> out/{{ inventory_hostname }}
