- hosts: fleet
  become: true
  gather_facts: false
  tasks:
    - mark: {path: "/srv/mark-{{ item }}"}
      loop: "{{ range(30) | list }}"
