- hosts: all
  gather_facts: false
  vars: {lists: {h1: [a, b], h2: [b, a, a], h3: []}}
  tasks:
    - include_tasks: {file: "{{ name }}.yml", apply: {environment: {APPLIED: "yes"}}}
      loop: "{{ lists[inventory_hostname] }}"
      loop_control: {loop_var: name}
    - block:
        - include_tasks: absent.yml
      rescue:
        - raw: printf '%s\n' 1:{{ ('rescued') | to_json | quote }} >> out/{{ inventory_hostname }}
