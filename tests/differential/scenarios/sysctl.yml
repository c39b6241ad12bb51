# A lab host shares the machine's kernel, so only its own network settings are touched.
setup: printf '# note\n; other\n\n  net.ipv4.tcp_syncookies =1  \nnet.ipv4.tcp_fin_timeout = 60\nnet.ipv4.tcp_fin_timeout=50\n' > a.conf
probe: sysctl net.ipv4.tcp_fin_timeout net.ipv4.tcp_syncookies net.ipv4.ip_local_port_range
steps:
  - {name: change a value, ansible.posix.sysctl: &timeout {name: net.ipv4.tcp_fin_timeout, value: 30, sysctl_file: &file /srv/t/a.conf}}
  - {name: the kernel has drifted, setup: &drift sysctl -qw net.ipv4.tcp_fin_timeout=40, sysctl: *timeout}
  - {name: only the file, setup: *drift, sysctl: {<<: *timeout, reload: false}, once: true}
  - {name: set without a reload, sysctl: {<<: *timeout, reload: false, sysctl_set: true}}
  - {name: a boolean, sysctl: {key: net.ipv4.tcp_syncookies, val: false, sysctl_file: *file}}
  - {name: several numbers, sysctl: {name: net.ipv4.ip_local_port_range, value: "2000   60000", sysctl_file: /srv/t/b.conf, sysctl_set: true}}
  - {name: a value that is refused, sysctl: {<<: *timeout, value: soon, sysctl_set: true}, once: true}
  - {name: a value that is refused at the reload, sysctl: {<<: *timeout, value: soon, sysctl_file: /srv/t/e.conf}}
  - {name: an unknown setting, sysctl: {name: net.nope, value: "on", sysctl_file: /srv/t/c.conf}}
  - {name: ignore an unknown setting, sysctl: {name: net.nope, value: 2, sysctl_file: /srv/t/c.conf, ignoreerrors: true}}
  - {name: a blank value, sysctl: {<<: *timeout, value: ""}, once: true}
  - {name: through a link, setup: ln -s a.conf link.conf, sysctl: {<<: *timeout, value: 20, sysctl_file: /srv/t/link.conf}}
  - {name: remove, sysctl: {name: net.ipv4.tcp_fin_timeout, state: absent, sysctl_file: *file}}
