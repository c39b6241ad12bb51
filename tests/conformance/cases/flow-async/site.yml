- hosts: all
  gather_facts: false
  tasks:
    - shell: echo waited
      async: 30
      poll: 1
      register: r
    - raw: printf '%s\n' 1:{{ ([r.stdout, r.finished, r.changed]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - shell: exit 3
      async: 30
      poll: 0
      register: job
    - async_status: {jid: "{{ job.ansible_job_id }}"}
      register: r
      until: r is finished
      retries: 30
      delay: 1
      ignore_errors: true
    - raw: printf '%s\n' 2:{{ ([job is started, job is finished, r.rc, r.failed]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - command: sleep 30
      async: 1
      poll: 1
      ignore_errors: true
