- hosts: all
  gather_facts: false
  tasks:
    - include_vars: {dir: vars/all}
      ignore_errors: true
    - include_vars: {dir: vars/all, ignore_unknown_extensions: true, depth: 1}
    - set_fact: {later: now}
    - raw: printf '%s\n' 1:{{ ([one, nested, lazy]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - include_vars: {dir: vars/all, extensions: ["", yml, json], ignore_files: [a.yml], name: box}
    - raw: printf '%s\n' 2:{{ (box) | to_json | quote }} >> out/{{ inventory_hostname }}
    - include_vars: {file: all/a.yml, hash_behaviour: merge}
    - raw: printf '%s\n' 3:{{ ([one, nested]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - include_vars: "{{ item }}"
      with_first_found: ["{{ missing }}.yml", absent.yml, all/deep/c.yml]
    - raw: printf '%s\n' 4:{{ (one) | to_json | quote }} >> out/{{ inventory_hostname }}
    - include_vars: absent.yml
      ignore_errors: true
