- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - shell: until [ -e out/h2 ]; do sleep 0.1; done
      when: inventory_hostname == 'h1'
      timeout: 20
    - shell: echo {{ inventory_hostname }} >> out/order; touch out/{{ inventory_hostname }}
      notify: done
    - fail:
      when: inventory_hostname == 'h1'
  handlers:
    - name: done
      raw: echo handled >> out/{{ inventory_hostname }}
