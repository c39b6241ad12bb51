- hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - debug: {msg: "{{ 'this' | refuse }}"}
    - debug: {msg: "{{ 1 | die }}"}
    - debug: {msg: "{{ 600 | sleep }}"}
    - debug: {msg: "{{ [1] | map('same(1) or same') }}"}
    - moody: {end: fail}
    - moody: {end: hush}
    - moody: {end: die}
    - {moody: {end: hang}, timeout: 2}
    - debug: {msg: "{{ 'still working' | same }}"}
