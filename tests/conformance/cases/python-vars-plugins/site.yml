- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: out/values
        mode: "0644"
        content: "{{ first }}, {{ second }}, {{ answer }}, {{ listed }}, {{ plain }}, {{ unasked is defined }}"
