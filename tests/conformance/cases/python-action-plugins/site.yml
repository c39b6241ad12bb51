- hosts: all
  gather_facts: false
  module_defaults:
    group/acme.tools.all: {word: hello}
  vars: {base: 8000, port: "{{ base + 80 }}", a_count: 2, b_count: "{{ a_count * 2 }}"}
  tasks:
    - stamped: {src: app.conf, dest: "{{ playbook_dir }}/out/{{ inventory_hostname }}.conf"}
    - {summed: {suffix: _count, only_if: port > 80}, register: sum}
    - summed: {suffix: _count, only_if: port < 80}
    - {summed: {suffix: _nothing}, register: refusal, ignore_errors: true}
    - {summed: {}, register: invalid, ignore_errors: true}
    - {acme.tools.greet: , register: greeting}
    - copy:
        dest: out/{{ inventory_hostname }}
        mode: "0644"
        content: "{{ total }} {{ sum.said }} {{ 'nothing to sum' in refusal.msg }} {{ invalid is failed }} {{ greeting.word }}"
