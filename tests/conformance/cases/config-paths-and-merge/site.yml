- hosts: all
  gather_facts: false
  vars: {m: {play: 1}}
  roles: [web]
  tasks:
    - copy: {dest: out/merged, content: "{{ m | to_json(sort_keys=true) }} {{ secret }}"}
