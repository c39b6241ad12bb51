# MOORLINE_PYTHON=$(tests/lab/lab peers)/python3 tests/lab/versus moorline mitogen --hosts 10 --workload tests/bench/python
- hosts: fleet
  become: true
  gather_facts: false
  tasks:
    - mark: {path: "/srv/mark-{{ item }}"}
      loop: "{{ range(30) | list }}"
