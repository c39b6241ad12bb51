- hosts: all
  gather_facts: false
  tasks:
    - group_by: {key: "kind_{{ kind }}", parents: kinds}
    - add_host: {name: "new:2222", groups: "added, kind_a", own: "{{ inventory_hostname }}"}
    - add_host: {name: "new:2222", groups: added, own: h1}
- hosts: kinds
  gather_facts: false
  tasks:
    - copy:
        dest: out/{{ inventory_hostname }}
        content: "{{ group_names }} {{ from_group | default('-') }} {{ from_file | default('-') }} {{ own | default('-') }} {{ q('inventory_hostnames', 'added') }}"
