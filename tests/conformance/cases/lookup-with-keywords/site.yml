- hosts: h1
  gather_facts: false
  vars:
    pair: [a, b]
    users: [{name: ann, keys: [k1, k2]}, {name: bob}]
    seen: []
  tasks:
    - {set_fact: &note {seen: "{{ seen + [item] }}"}, with_items: ["{{ pair }}", [[c]], d]}
    - {set_fact: *note, with_items: one word}
    - {set_fact: *note, with_items: []}
    - {set_fact: *note, with_list: ["{{ pair }}", c]}
    - {set_fact: *note, with_indexed_items: "{{ pair }}"}
    - {set_fact: *note, with_dict: {k: "{{ pair }}"}}
    - {set_fact: *note, with_nested: ["{{ pair }}", [1]]}
    - {set_fact: *note, with_together: ["{{ pair }}", [1]]}
    - {set_fact: *note, with_subelements: ["{{ users }}", keys, {skip_missing: true}]}
    - {set_fact: *note, with_sequence: "start=1 end={{ pair | length }} format=n%02d"}
    - {set_fact: *note, with_random_choice: [only]}
    - {set_fact: *note, with_file: a.conf}
    - {set_fact: *note, with_fileglob: ["*.conf", "*.none"]}
    - {set_fact: *note, with_lines: printf 'x\ny\n'}
    - {set_fact: *note, with_inventory_hostnames: ["web:!h1"]}
    - {set_fact: *note, with_vars: [pair]}
    - {set_fact: *note, with_env: [TZ]}
    - {set_fact: *note, with_dict: "{{ pair }}", ignore_errors: true}
    - {set_fact: *note, with_items: "{{ absent }}", ignore_errors: true}
    - {set_fact: *note, with_items: "{{ absent }}", when: absent is defined}
    - copy: {dest: out/seen, content: "{{ seen | map('to_json') | join('\n') }}"}
