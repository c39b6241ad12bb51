- name: Reload HAProxy
  ansible.builtin.service:
    name: haproxy
    state: reloaded
