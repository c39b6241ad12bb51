- name: Install nginx
  ansible.builtin.apt:
    name: nginx
    cache_valid_time: 86400

- name: Turn off the default site
  ansible.builtin.file:
    path: /etc/nginx/sites-enabled/default
    state: absent
  notify: Reload nginx

- name: Configure the site
  ansible.builtin.template:
    src: site.conf.j2
    dest: /etc/nginx/conf.d/site.conf
    mode: "0644"
  notify: Reload nginx

- name: Run nginx
  ansible.builtin.service:
    name: nginx
    state: started
    enabled: true

- name: Load the configuration before the health check
  ansible.builtin.meta: flush_handlers

- name: Make the release's folder
  ansible.builtin.file:
    path: "{{ web_release_dir }}"
    state: directory
    mode: "0755"

- name: Write the release's page
  ansible.builtin.template:
    src: index.html.j2
    dest: "{{ web_release_dir }}/index.html"
    mode: "0644"

- name: Write the release's health page
  ansible.builtin.copy:
    content: "{{ web_health }}"
    dest: "{{ web_release_dir }}/health"
    mode: "0644"

- name: See which release is live
  ansible.builtin.stat:
    path: "{{ web_root }}/current"
  register: web_live

- name: Switch releases
  ansible.builtin.import_tasks: switch.yml
  when: web_live.stat.lnk_target | default('') != web_release_dir
