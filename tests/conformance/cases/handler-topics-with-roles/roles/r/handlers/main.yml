- name: one
  raw: echo one >> out/h1
  listen: topic
- name: "{{ templated }}"
  raw: echo templated >> out/h1
