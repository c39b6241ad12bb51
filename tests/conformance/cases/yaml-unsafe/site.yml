- hosts: all
  gather_facts: false
  vars:
    raw: !unsafe "{{ absent }}"
    nested: !unsafe {k: ["{% if %}"]}
    through: "<{{ raw }}>"
  tasks:
    - set_fact: {kept: "{{ through }}"}
    - copy: {dest: out/values, content: "{{ kept }} {{ nested.k[0] }} {{ lookup('vars', 'raw') }} {{ q('items', [raw]) }}"}
    - copy: {dest: out/argument, content: !unsafe "{{ absent }}"}
