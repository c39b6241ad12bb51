- hosts: all
  gather_facts: false
  roles: [r]
  tasks:
    - include_role: {name: s}
    - command: "true"
      notify: ["r : topic", two]
    - meta: flush_handlers
    - command: "true"
      notify: topic
