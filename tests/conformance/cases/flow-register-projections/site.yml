- hosts: all
  gather_facts: false
  tasks:
    - command: echo one
      register: {whole: _task.result, text: whole.stdout}
      changed_when: text == 'two'
    - raw: printf '%s\n' 1:{{ ([text, whole.changed]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - command: echo {{ item }}
      loop: [1, 2, 3]
      changed_when: _task.loop_result.results | length <= 1
      register:
        last: _task.result.stdout
        all: _task.loop_result.results | map(attribute='changed')
        third: _task.loop_result.results[2].stdout | default('none')
    - raw: printf '%s\n' 2:{{ ([last, all, third]) | to_json | quote }} >> out/{{ inventory_hostname }}
