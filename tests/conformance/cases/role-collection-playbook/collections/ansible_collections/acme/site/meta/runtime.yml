plugin_routing:
  modules:
    old_name: {redirect: ansible.builtin.ping}
