setup: |
  mkdir /srv/skel && useradd -m -k /srv/skel -d /srv/t/ann ann && useradd -M -d /srv/t/none bob
  printf 'ssh-ed25519 AAAA7 from a file\r\n' > /srv/keys
steps:
  - {name: two keys, authorized_key: {user: ann, key: "ssh-ed25519 AAAA1 one\n# note\nno-pty,from=\"a,b c\" ssh-rsa AAAA2 two  words"}}
  - name: another comment
    setup: printf '# mine\n\nnot a key\nssh-rsa   AAAA9\n' >> ann/.ssh/authorized_keys; chmod 755 ann/.ssh
    ansible.posix.authorized_key: {user: ann, key: ssh-ed25519 AAAA1 renamed}
  - {name: options in another order, authorized_key: {user: ann, key: 'from="a,b c",no-pty ssh-rsa AAAA2 two words'}, once: true}
  - {name: other options, authorized_key: {user: ann, key: no-pty ssh-rsa AAAA2 x, key_options: 'restrict,command="a b"', comment: hi}}
  - {name: from a URL, authorized_key: {user: ann, key: "file:///srv/keys"}}
  - {name: remove, authorized_key: {user: ann, key: ssh-rsa AAAA2, state: absent}}
  - {name: exclusive, authorized_key: {user: ann, key: "ssh-rsa AAAA3 new\nssh-rsa AAAA9", exclusive: true}}
  - name: exclusive with only a comment to drop
    setup: echo '# note' >> ann/.ssh/authorized_keys
    authorized_key: {user: ann, key: "ssh-rsa AAAA3 new\nssh-rsa AAAA9", exclusive: true}
  - {name: not a key, authorized_key: {user: ann, key: nonsense}, once: true}
  - {name: no such user, authorized_key: {user: nope, key: ssh-rsa AAAA9}, once: true}
  - {name: no home, authorized_key: {user: bob, key: ssh-rsa AAAA9}, once: true}
  - {name: a shared folder, authorized_key: {user: ann, key: ssh-rsa AAAA9, path: /srv/t/keys/all/ann, manage_dir: false}}
  - {name: follow a link, setup: ln -s keys/all/ann link, authorized_key: {user: ann, key: ssh-rsa AAAA8, path: /srv/t/link, manage_dir: false, follow: true}}
