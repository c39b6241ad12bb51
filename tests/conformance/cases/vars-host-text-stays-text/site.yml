- hosts: all
  gather_subset: ["!all", "!min", local]
  fact_path: "{{ playbook_dir }}/facts.d"
  vars: {literal: !unsafe "{{ 6 * 7 }}", through: "<{{ r.stdout }}>"}
  tasks:
    - command: cat facts.d/x.fact
      register: r
    - set_fact: {copied: "{{ r.stdout }}"}
    - raw: printf '%s\n' 1:{{ ([through, copied, literal, ansible_local.x.text, lookup('file', 'facts.d/x.fact')]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - raw: printf '%s\n' 2:{{ (item) | to_json | quote }} >> out/{{ inventory_hostname }}
      loop: "{{ r.stdout_lines }}"
    - command: echo 1 == 1
      register: e
    - debug:
      when: "{{ e.stdout }}"
      ignore_errors: true
