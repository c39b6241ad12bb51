- hosts: all
  gather_facts: false
  handlers:
    - {name: own, listen: all, shell: "echo own >> out/h1"}
  pre_tasks:
    - import_role: {name: early}
  roles: [listed]
  tasks:
    - import_role: {name: main}
    - {command: "true", notify: all}
  post_tasks:
    - import_role: {name: late}
