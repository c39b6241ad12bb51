- hosts: all
  gather_facts: false
  roles: [r]
  tasks:
    - add_host: {name: added}
    - shell: echo late ansible_connection=local >> inventory.ini
      run_once: true
    - meta: refresh_inventory
    - meta: reset_connection
    - raw: printf '%s\n' 3:{{ (groups.all | sort) | to_json | quote }} >> out/{{ inventory_hostname }}
