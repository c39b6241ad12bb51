- name: Install HAProxy
  ansible.builtin.apt:
    name: haproxy
    cache_valid_time: 86400

- name: Configure HAProxy
  ansible.builtin.template:
    src: haproxy.cfg.j2
    dest: /etc/haproxy/haproxy.cfg
    mode: "0644"
    validate: /usr/sbin/haproxy -c -f %s
  notify: Reload HAProxy

- name: Install the command that drains a web server
  ansible.builtin.template:
    src: set-server-state.j2
    dest: /usr/local/sbin/set-server-state
    mode: "0755"

- name: Run HAProxy
  ansible.builtin.service:
    name: haproxy
    state: started
    enabled: true
