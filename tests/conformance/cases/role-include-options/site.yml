- hosts: all
  gather_facts: false
  tasks:
    - include_role: {name: r, tasks_from: nested}
    - raw: printf '%s\n' 1:{{ (setting is defined) | to_json | quote }} >> out/{{ inventory_hostname }}
    - include_role: {name: r, public: true}
    - raw: printf '%s\n' 2:{{ (setting) | to_json | quote }} >> out/{{ inventory_hostname }}
    - block:
        - include_role: {name: r, tasks_from: absent}
      rescue:
        - raw: printf '%s\n' 3:{{ ('rescued') | to_json | quote }} >> out/{{ inventory_hostname }}
    - block:
        - include_role: {name: absent, rescuable: false}
      rescue:
        - raw: printf '%s\n' 4:{{ ('rescued') | to_json | quote }} >> out/{{ inventory_hostname }}
