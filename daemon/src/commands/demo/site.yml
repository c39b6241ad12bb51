- name: Web servers
  hosts: web
  gather_facts: false
  tasks:
    - name: Create the folder
      ansible.builtin.file:
        path: "{{ root }}"
        state: directory
        mode: "0755"

    - name: Write the configuration
      ansible.builtin.template:
        src: app.conf.j2
        dest: "{{ root }}/app.conf"
        mode: "0644"
      notify: Reload the app

  handlers:
    - name: Reload the app
      ansible.builtin.command:
        argv: [cp, "{{ root }}/app.conf", "{{ root }}/running.conf"]
