vars:
  one: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
  two: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC
mask: {'\|1\|\S+': HASHED, 'sha1 \w+': sha1}
compare: []
watch: [/srv/t/known]
steps:
  - {name: new file, known_hosts: {path: &f /srv/t/known, name: a, key: "a {{ one }}"}}
  - {name: second host, known_hosts: {path: *f, name: "[B]:2222", key: "[b]:2222,c {{ one }} comment\n"}}
  - {name: other comment, known_hosts: {path: *f, name: a, key: "a {{ one }} note"}}
  - {name: one of its names, known_hosts: {path: *f, name: c, key: "c {{ one }}"}}
  - {name: new key, known_hosts: {path: *f, name: a, key: "a {{ two }}"}}
  - {name: authority, known_hosts: {path: *f, name: "x.test", key: "@cert-authority *.test {{ one }}"}}
  - {name: second authority, known_hosts: {path: *f, name: "x.test", key: "@cert-authority *.test {{ two }}"}}
  - {name: revoked, known_hosts: {path: *f, name: r, key: "@revoked r {{ one }}"}}
  - {name: another revoked, known_hosts: {path: *f, name: r, key: "@revoked r {{ two }}"}}
  - {name: remove an authority, known_hosts: {path: *f, name: "x.test", key: "@cert-authority *.test {{ two }}", state: absent}}
  - {name: hashed, known_hosts: {path: *f, name: h, key: "h {{ one }}", hash_host: true}}
  - {name: hashed gets a new key, known_hosts: {path: *f, name: h, key: "h {{ two }}", hash_host: true}}
  - {name: wrong host, once: true, known_hosts: {path: *f, name: a, key: "z {{ one }}"}}
  - {name: no key, once: true, known_hosts: {path: *f, name: a}}
  - {name: remove another key, known_hosts: {path: *f, name: a, key: "a {{ one }}", state: absent}}
  - {name: remove a key, known_hosts: {path: *f, name: a, key: "a {{ two }}", state: absent}}
  - {name: remove a host, known_hosts: {path: *f, name: h, state: absent}}
  - {name: remove one of two names, known_hosts: {path: *f, name: c, state: absent}}
  - {name: no directory, once: true, known_hosts: {path: /srv/t/no/known, name: a, key: "a {{ one }}"}}
  # Ansible takes only one key.
  - name: all that a scan printed
    setup: "printf '# s:22\\n' > known"
    known_hosts: {path: *f, name: s, key: "# s:22\ns ssh-rsa AAAA\ns ssh-dss AAAB"}
    instead:
      apply: {changed: true, failed: false}
      again: {changed: false, failed: false}
      apply state: {/srv/t/known: ["f 644 root:root 1 ", "# s:22", s ssh-rsa AAAA, s ssh-dss AAAB, sha1]}
      again state: {}
