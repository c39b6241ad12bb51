- hosts: all
  gather_facts: false
  tasks:
    - copy: {content: "a\n", dest: out/real}
      register: r
    - copy: {content: "a\n", dest: out/never}
      check_mode: true
      diff: false
    - command: "true"
      register: c
    - raw: printf '%s\n' 1:{{ ([ansible_check_mode, ansible_diff_mode, r.changed, c is skipped, c.rc]) | to_json | quote }} >> out/{{ inventory_hostname }}
      check_mode: false
