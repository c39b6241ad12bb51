- hosts: all
  gather_facts: false
  vars: {base: b}
  vars_prompt:
    - {name: given, prompt: Never asked}
    - {name: defaulted, prompt: Asked, default: "{{ base }}-x", private: false}
    - {name: hashed, default: word, encrypt: sha512_crypt, salt: abcdefgh}
  tasks:
    - raw: printf '%s\n' 1:{{ ([given, defaulted, hashed[:3]]) | to_json | quote }} >> out/{{ inventory_hostname }}
