- import_playbook: plays/{{ which | default('one') }}.yml
  vars: {given: 1}
  when: inventory_hostname == 'h1'
- import_playbook: plays/one.yml
  tags: left_out
