- hosts: all
  gather_facts: false
  tasks:
    - block:
        - fail:
          when: inventory_hostname == 'h1'
      always:
        - meta: clear_host_errors
    - raw: printf '%s\n' 1:{{ ('goes on') | to_json | quote }} >> out/{{ inventory_hostname }}
- hosts: all
  gather_facts: false
  tasks:
    - raw: printf '%s\n' 2:{{ (ansible_play_hosts) | to_json | quote }} >> out/{{ inventory_hostname }}
