- hosts: all
  gather_facts: false
  vars: {words: "x dest=out/injected"}
  tasks:
    - copy: content="two words\n" dest=out/quoted mode=0600
    - copy: content='{{ "a=b c" | upper }}' dest=out/jinja
    - copy: content={{ words }} dest=out/spaces
    - copy: >
        content=folded
        dest=out/folded
      args: {mode: "0640"}
    - shell: echo a=b  "c  d" > free chdir=out creates=free
    - shell: |
        x=1
        echo $x > out/lines
    - set_fact: flag=yes number=1
    - copy: {dest: out/types, content: "{{ [flag, number, a, b, c] | to_json }}"}
