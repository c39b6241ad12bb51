# Like tests/workload, but it writes only in the host's own folder, and lists no other host.
- name: Configure the fleet
  hosts: fleet
  handlers:
    - name: Reload the app
      ansible.builtin.command: cp {{ root }}/conf/app.conf {{ root }}/active.conf
  tasks:
    - name: Create the directories
      ansible.builtin.file: {path: "{{ root }}/{{ item }}", state: directory, mode: "0750"}
      loop: [conf, conf/sites, log, releases/1]

    - name: Write the main configuration
      ansible.builtin.template: {src: app.conf.j2, dest: "{{ root }}/conf/app.conf", mode: "0640"}
      notify: Reload the app

    - name: Write the sites
      ansible.builtin.copy:
        content: "name={{ item }}.{{ inventory_hostname }}.example\n"
        dest: "{{ root }}/conf/sites/{{ item }}.conf"
      loop: "{{ sites }}"

    - name: Set resource limits
      ansible.builtin.lineinfile:
        path: "{{ root }}/conf/limits.conf"
        regexp: "^{{ item.key }} "
        line: "{{ item.key }} {{ item.value }}"
        create: true
      loop: "{{ limits | dict2items }}"

    - name: Point at the current release
      ansible.builtin.file: {src: "{{ root }}/releases/1", dest: "{{ root }}/current", state: link}

    - name: Look for a maintenance marker
      ansible.builtin.stat: {path: "{{ root }}/maintenance"}
      register: maintenance

    - name: Initialise the data store
      ansible.builtin.command: {cmd: "touch {{ root }}/initialised", creates: "{{ root }}/initialised"}
      when: not maintenance.stat.exists
