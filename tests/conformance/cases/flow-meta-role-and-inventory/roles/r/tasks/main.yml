- block:
    - meta: end_role
      when: inventory_hostname == 'h1'
    - raw: printf '%s\n' 1:{{ ('in the role') | to_json | quote }} >> out/{{ inventory_hostname }}
- raw: printf '%s\n' 2:{{ ('still in the role') | to_json | quote }} >> out/{{ inventory_hostname }}
