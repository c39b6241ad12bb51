- hosts: all
  gather_facts: false
  vars: {stale: old, partly: {good: 1, bad: ["{{ nowhere }}", 2]}}
  tasks:
    - command: echo 3
      register: {area: side * side, side: said | int, said: _task.result.stdout}
    - {command: "true", register: {stale: nowhere}, ignore_errors: true}
    - {command: "true", when: false, register: {unsaid: _task.result.stdout}, ignore_errors: true}
    - {debug: , loop: [1, 2], register: {circular: circular + 1}, ignore_errors: true}
    - {command: "false", failed_when: false, register: excused}
    - {debug: {var: partly}, register: shown}
    - template: {src: text.j2, dest: out/text, output_encoding: "", mode: "0644"}
    - copy:
        dest: out/values
        mode: "0644"
        content: >-
          {{ area }} {{ stale | default('gone') }} {{ excused.failed_when_suppressed_exception is defined }}
          {{ shown.partly.good }} {{ shown.partly.bad[1] }} {{ 'nowhere' in shown.partly.bad[0] }}
