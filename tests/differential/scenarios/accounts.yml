setup: |
  mkdir -p /srv/skel/.config && echo hello > /srv/skel/.config/greeting
  ssh-keygen -q -t ed25519 -N '' -f /srv/key
watch: [/srv/t]
probe: grep -hE '^(ann|bob|svc|team|ops)|:.*(ann|bob)' /etc/passwd /etc/group; grep -E '^(ann|bob|svc)' /etc/shadow | cut -d':' -f1,2,4-
vars: {hash: $6$salt$IxDD3jeSOb5eB1CX5LBsqZFVkJdido3OUILO5Ifz5iwMuTS4XMS130MTSuDDl3aCI6WouIL9AjRbLCelDCy.g.}
steps:
  - {name: add a group, group: {name: team}}
  - {name: add a system group, group: {name: ops, system: true, gid: 900}}
  - {name: renumber a group, group: {name: team, gid: 2000}}
  - {name: a number that is taken, group: {name: team2, gid: 2000}, once: true}
  - {name: share a number, group: {name: team2, gid: 2000, non_unique: true}}
  - {name: remove a group, group: {name: team2, state: absent}}
  - name: add a user
    user: {name: ann, home: /srv/t/deep/ann, skeleton: /srv/skel, comment: "Ann, O'Neil", groups: [team, ops], shell: /bin/bash, password: "{{ hash }}"}
    ignore: [stderr]
  - {name: add a system user, user: {name: svc, system: true, create_home: false, home: /srv/t/svc, group: ops}}
  - {name: a group of the user's name, user: {name: team, createhome: false, uid: 2100}}
  - {name: a missing group, user: {name: bob, groups: nope}, once: true}
  - {name: replace the groups, user: {name: ann, groups: "ops, adm"}}
  - {name: append a group by number, user: {name: ann, groups: [2000], append: true}}
  - {name: append nothing, user: {name: ann, append: true}, once: true}
  - {name: append an empty list, user: {name: ann, groups: "", append: true}, once: true}
  - {name: leave all groups, user: {name: ann, groups: []}}
  - {name: change several things, user: {name: ann, uid: 2001, group: team, shell: /bin/sh, comment: ""}}
  - {name: list the primary group too, user: {name: ann, group: team, groups: [team, ops]}}
  - {name: move the home, user: {name: ann, home: /srv/t/ann, move_home: true}}
  - {name: make a missing home, user: {name: svc, skeleton: /srv/skel}}
  - {name: keep the password, user: {name: ann, password: "*", update_password: on_create}, once: true}
  - {name: lock, user: {name: ann, password_lock: true}}
  - {name: the same password while locked, user: {name: ann, password: "{{ hash }}", password_lock: true}, once: true}
  - {name: unlock, user: {name: ann, password_lock: false}}
  - {name: lock by password, user: {name: ann, password: "!{{ hash }}"}}
  - {name: disable the password, user: {name: ann, password: "!"}}
  - {name: another password, user: {name: ann, password: "*"}}
  - {name: expire, user: {name: ann, expires: 2000000000, password_expire_max: 90, password_expire_min: 1, password_expire_warn: 3}}
  - {name: never expire, user: {name: ann, expires: -1}}
  - name: make a key
    user: {name: ann, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_file: /home/key, ssh_key_comment: hers}
    ignore: [ssh_fingerprint, ssh_public_key]
  - {name: a home that is there, setup: mkdir bob, user: {name: bob, home: /srv/t/bob/, password: "", expires: -1}, ignore: [stderr]}
  - {name: a locked user without a password, user: {name: bob2, create_home: false, password_lock: true}}
  - {name: remove a user, user: {name: svc, state: absent}}
  - {name: remove a user and the home, user: {name: ann, state: absent, remove: true}, ignore: [stderr]}
  - {name: one entry, getent: {database: passwd, key: team}, once: true}
  - {name: every entry, getent: {database: group}, once: true, compare: ["*.ops", "*.sudo"]}
  - {name: repeated keys, getent: {database: ahosts, key: localhost}, once: true}
  - {name: a missing entry, getent: {database: passwd, key: nope}, once: true, compare: [msg]}
  - {name: a missing entry is allowed, getent: {database: passwd, key: nope, fail_key: false}, once: true}
  - {name: no such database, getent: {database: nope}, once: true}
  - {name: a shell in the home folder, user: {name: tilde, shell: ~/sh, create_home: false}, compare: [shell]}
