- hosts: all
  tasks:
    - {ping: , register: short}
    - {ansible.builtin.ping: , register: full}
    - {ansible.legacy.ping: , register: legacy}
    # An action of Ansible's own stays, and runs the repository's module if it runs one.
    - {debug: , register: message}
    - {ansible.builtin.shell: "true", register: shell}
    - copy:
        dest: out/own
        mode: "0644"
        content: "{{ [short, full, legacy, message, shell] | map(attribute='own', default=false) }} {{ ansible_facts.own_setup }}"
