- hosts: all
  gather_facts: false
  tasks:
    - set_fact: {made: "{{ lookup('password', 'secrets/db length=12') }}"}
    - copy:
        dest: out/{{ run }}
        content: "{{ hostvars.values() | map(attribute='made') | unique | list == [lookup('file', 'secrets/db')] }} {{ made | length }}"
      run_once: true
