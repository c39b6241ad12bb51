- hosts: all
  gather_facts: false
  vars: {conf: {old: 0}}
  tasks:
    - template: {src: "{{ item }}.j2", dest: "out/{{ item }}", mode: "0644"}
      loop: [managed, whole]
    # `first_found` looks in the folder that suits the task's action.
    - include_vars: "{{ lookup('first_found', 'found.yml') }}"
    - template: {src: "{{ lookup('first_found', 'found.yml') }}", dest: out/found, mode: "0644"}
    - include_vars: {dir: vars/many, hash_behaviour: merge}
    - {debug: , loop: [1, 2, 3], when: "_task.result | default({}) is skipped", register: every_other}
    - copy:
        dest: out/values
        mode: "0644"
        content: >-
          {{ place }} {{ lookup('first_found', 'found.yml') | dirname | basename }} {{ conf }}
          {{ every_other.results | map(attribute='skipped', default=false) }}
          {{ hostvars.localhost.ansible_python_interpreter == ansible_playbook_python }}
          {{ lookup('template', 'managed.j2') }}
