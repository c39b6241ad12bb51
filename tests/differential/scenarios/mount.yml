setup: mkdir source && echo one > source/file
watch: [/srv/t, /etc/fstab]
probe: findmnt -rn -o TARGET,FSROOT,SIZE -t tmpfs | grep /srv/t; findmnt -rn -o TARGET,FSROOT -t overlay | grep /srv/t
steps:
  - {name: mount, ansible.posix.mount: &tmpfs {path: /srv/t/a b, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted}}
  - {name: other options, mount: {<<: *tmpfs, opts: size=2m, boot: false, backup: true}}
  - {name: remount, mount: {path: /srv/t/a b, state: remounted, opts: size=3m}, once: true}
  - {name: unmount, mount: {path: /srv/t/a b, state: unmounted}}
  - {name: mount what fstab lists, mount: {<<: *tmpfs, opts: size=2m, boot: false}}
  - {name: remove, mount: {name: /srv/t/a b, state: absent}}
  - {name: bind, mount: {path: /srv/t/deep/bound, src: /srv/t/source, fstype: none, opts: bind, state: mounted}}
  - {name: only from fstab, mount: {path: /srv/t/deep/bound, state: absent_from_fstab}}
  - {name: remove what fstab lacks, mount: {path: /srv/t/deep/bound, state: absent}, once: true}
  - {name: ephemeral, mount: {path: /srv/t/e, src: tmpfs, fstype: tmpfs, opts: size=1m, state: ephemeral}}
  - {name: ephemeral over another, mount: {path: /srv/t/e, src: other, fstype: tmpfs, state: ephemeral}, once: true}
  - {name: a failure leaves no trace, mount: {path: /srv/t/f/g, src: /dev/nope, fstype: ext4, state: mounted}, once: true, compare: []}
  - {name: another table, setup: mkdir etc; touch etc/fstab, mount: {path: /srv/t/p, src: LABEL=x, fstype: ext4, passno: 2, state: present, fstab: /srv/t/etc/fstab}}
  - name: one line for each swap file
    setup: echo '/swap1 none swap sw 0 0' > table
    mount: {path: none, src: /swap2, fstype: swap, opts: sw, state: present, fstab: /srv/t/table}
  - {name: remove one of them, mount: {path: none, src: /swap1, fstype: swap, state: absent, fstab: /srv/t/table}}
