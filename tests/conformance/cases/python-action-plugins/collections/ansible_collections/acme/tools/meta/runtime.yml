action_groups:
  base: [greet]
  all:
    - metadata: {extend_group: [base]}
plugin_routing:
  modules:
    greet: {action_plugin: acme.tools.loud}
