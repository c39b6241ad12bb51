setup: |
  printf '# top\nglobal=1\n\n[a]\nx = 1\n;y = 2\n# z=3\nmulti = 1\nmulti = 2\nflag\n\n# about b\n[b]\nx=1\n' > base
steps:
  - {name: new file, community.general.ini_file: {path: /srv/t/d/new, section: s, option: k, value: v, mode: "0600"}}
  - {name: no create, community.general.ini_file: {path: /srv/t/none, section: s, option: k, value: v, create: false}, once: true}
  - {name: absent from no file, community.general.ini_file: {path: /srv/t/none, section: s, option: k, state: absent}, once: true}
  - {name: same, setup: &reset cp base f, ini_file: {path: &f /srv/t/f, section: a, option: x, value: 1}}
  - {name: spaces differ, setup: *reset, ini_file: {path: *f, section: b, option: x, value: 1}}
  - {name: ignore spaces, setup: *reset, ini_file: {path: *f, section: b, option: x, value: 1, ignore_spaces: true}}
  - {name: no extra spaces, setup: *reset, ini_file: {path: *f, section: a, option: x, value: 2, no_extra_spaces: true, backup: true}}
  - {name: uncomment, setup: *reset, ini_file: {path: *f, section: a, option: "y", value: 5}}
  - {name: leave comment, setup: *reset, ini_file: {path: *f, section: a, option: z, value: 5, modify_inactive_option: false}}
  - {name: add to a section, setup: *reset, ini_file: {path: *f, section: a, option: new, value: true}}
  - {name: add a section, setup: *reset, ini_file: {path: *f, section: c, option: new, value: "a b"}}
  - {name: only a section, setup: *reset, ini_file: {path: *f, section: c, allow_no_value: true}}
  - {name: no final line break, setup: "printf '[a]\\nx = 1' > f", ini_file: {path: *f, section: a, option: x, value: 1}}
  - {name: comment comes first, setup: "printf '[a]\\n# x = 0\\n  x = 1\\n#x\\n# x is good\\nx = 3\\n' > f", ini_file: {path: *f, section: a, option: x, value: 2}}
  - {name: comment has the value, setup: "printf '[a]\\nx = 1\\n# x = 2\\n#x = 3\\n' > f", ini_file: {path: *f, section: a, option: x, value: 2}}
  - {name: in an empty file, setup: ': > f', ini_file: {path: *f, section: a, option: x, state: absent}}
  - {name: no section, setup: *reset, ini_file: {path: *f, option: top, value: 1}}
  - {name: no section in a new file, ini_file: {path: /srv/t/bare, option: top, value: 1}}
  - {name: exclusive, setup: *reset, ini_file: {path: *f, section: a, option: multi, value: 2}}
  - {name: values, setup: *reset, ini_file: {path: *f, section: a, option: multi, values: [3, 1, 4, 5]}}
  - {name: not exclusive, setup: *reset, ini_file: {path: *f, section: a, option: multi, values: [2, 3], exclusive: false}}
  - {name: bare option, setup: *reset, ini_file: {path: *f, section: a, option: skip, allow_no_value: true}}
  - {name: bare option is there, setup: *reset, ini_file: {path: *f, section: a, option: flag, allow_no_value: true}}
  - {name: value becomes bare, setup: *reset, ini_file: {path: *f, section: a, option: multi, allow_no_value: true}}
  - {name: bare gets a value, setup: *reset, ini_file: {path: *f, section: a, option: flag, value: 1}}
  - {name: empty value, setup: *reset, ini_file: {path: *f, section: a, option: x, value: ""}}
  - {name: no value, ini_file: {path: *f, section: a, option: x}, once: true}
  - {name: remove option, setup: *reset, ini_file: {path: *f, section: a, option: multi, state: absent}}
  - {name: remove one value, setup: *reset, ini_file: {path: *f, section: a, option: multi, value: 1, state: absent, exclusive: false}}
  - {name: remove a comment, setup: *reset, ini_file: {path: *f, section: a, option: "y", state: absent}}
  - {name: remove section, setup: *reset, ini_file: {path: *f, section: a, state: absent}}
  - name: section with values
    setup: printf '[Peer]\nKey = a\nIP = 1\n\n[Peer]\nKey = b\nIP = 2\n' > f
    ini_file: {path: *f, section: Peer, section_has_values: [{option: Key, value: b}], option: IP, value: 3}
  - name: new section with values
    ini_file: {path: *f, section: Peer, section_has_values: [{option: Key, value: c}], option: IP, value: 4}
  - name: saved on Windows
    setup: printf '\357\273\277[ a ]\r\nx = 1\r\n' > f
    ini_file: {path: *f, section: a, option: x, value: 2}
  - {name: follow, setup: cp base f; ln -s f link, ini_file: {path: /srv/t/link, section: a, option: x, value: 7, follow: true}}
  - {name: do not follow, ini_file: {path: /srv/t/link, section: a, option: x, value: 8}}
  - {name: comment and setting apart, setup: "printf '[a]\\n;x = 0\\no = 1\\nx = 1\\n' > f", ini_file: {path: *f, section: a, option: x, value: 2}}
  - {name: value though none is needed, setup: *reset, ini_file: {path: *f, section: a, option: x, value: 2, allow_no_value: true}}
  - {name: bare comment, setup: "printf '[a]\\n#x\\no = 1\\n' > f", ini_file: {path: *f, section: a, option: x, allow_no_value: true}}
  - {name: section twice, setup: "printf '[a] ; c\\no = 1\\n[a]\\nx = 1\\n' > f", ini_file: {path: *f, section: a, option: x, value: 2}}
