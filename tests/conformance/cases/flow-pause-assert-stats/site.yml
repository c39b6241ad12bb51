- hosts: all
  gather_facts: false
  vars: {checks: [1 == 1, "'a' in 'abc'"]}
  tasks:
    - pause: {seconds: 1}
      register: r
    - raw: printf '%s\n' 1:{{ ([r.rc | default(none), r.user_input | default(none)]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - assert: {that: "{{ checks }}", success_msg: fine}
      register: r
    - assert: {that: [true, inventory_hostname == 'h1', missing], fail_msg: not it}
      register: f
      ignore_errors: true
    - raw: printf '%s\n' 2:{{ ([r.msg, f.failed, f.assertion | default(none)]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - set_stats: {data: {count: 1}}
    - set_fact: {ansible_facts: {no_fact: 1}}
    - debug: {var: ansible_facts}
    - raw: printf '%s\n' 3:{{ (no_fact is defined) | to_json | quote }} >> out/{{ inventory_hostname }}
