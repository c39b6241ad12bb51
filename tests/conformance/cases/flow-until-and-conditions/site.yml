- hosts: all
  gather_facts: false
  tasks:
    - command: "true"
      register: r
      until: false
      retries: 1
      delay: 0
      failed_when: false
      ignore_errors: true
    - raw: printf '%s\n' 1:{{ ([r.failed, r.attempts, r.failed_when_result]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - command: "false"
      register: r
      retries: 2
      delay: 0
      ignore_errors: true
    - raw: printf '%s\n' 2:{{ ([r.failed, r.attempts]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - command: "true"
      register: r
      changed_when: r.nothing
      ignore_errors: true
    - raw: printf '%s\n' 3:{{ ([r.failed, r.changed_when_result is string, r.rc]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - command: "false"
      loop: [false, true]
      ignore_errors: "{{ item }}"
    - command: echo {{ item }}
      loop: [1, 2, 3]
      loop_control: {break_when: r.stdout == '2'}
      register: r
    - raw: printf '%s\n' 4:{{ (r.results | map(attribute='stdout')) | to_json | quote }} >> out/{{ inventory_hostname }}
