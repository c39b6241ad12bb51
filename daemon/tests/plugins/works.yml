# This passes under ansible-core too.
- hosts: localhost
  gather_facts: false
  vars:
    data: {1: [1.5, null, true, 123456789012345678901234567890], text: é, day: 2024-01-02, rendered: "{{ 1 + 1 }}"}
    hostile: !unsafe "{{ 1 / 0 }}"
    nested: "{{ lookup('variable', 'data', 'rendered') | same }}"
    role: late
  tasks:
    - assert:
        that:
          - data | same == data
          - hostile | same == hostile
          - 1 | arguments(2, a=3) == [[1, 2], dict(a=3)]
          - data.day | weekday == 2
          - "[1, 2] | map('noisy') == [1, 2]"
          - missing | same | default(1) == 1
          - "['a', 'abc'] | select('longer', 2) == ['abc']"
          - "'a b' | wordcount == 'replaced'"
          - "'a b' | ansible.builtin.wordcount == 2"
          - "'same' is filter and 'other' is not filter"
          - lookup('variable', 'nested') == 2
          - lookup('variable', 'hostile') == hostile
          - lookup('variable', 'missing', otherwise=3) == 3
          - lookup('variable', 'hostvars', 'localhost', 'inventory_hostname') == 'localhost'
          - "'role' | from_context == 'late'"
          - 1 | process == 1 | process
          - lookup('evaluated', 'data.rendered + hostvars.localhost.inventory_hostname | length') == 11
    - moody:
    - include_role: {name: "{{ role }}"}
