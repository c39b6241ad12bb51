- hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - raw: echo {{ inventory_hostname }} first >> out/order
    - raw: echo {{ inventory_hostname }} second >> out/order
- hosts: all
  gather_facts: false
  tasks:
    - raw: echo {{ inventory_hostname }} third >> out/order
    - raw: echo {{ inventory_hostname }} fourth >> out/order
