- name: Give the administrators their accounts
  hosts: balancers:webservers
  become: true
  roles: [admins]

- name: Set up the load balancers
  hosts: balancers
  become: true
  roles: [balancer]

- name: Set up the web servers, one at a time
  hosts: webservers
  become: true
  serial: 1
  roles: [web]
