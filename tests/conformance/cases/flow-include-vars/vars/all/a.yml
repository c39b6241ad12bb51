one: a
nested: {a: 1}
lazy: "{{ later }}"
