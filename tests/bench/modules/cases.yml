# `controller` runs in the playbook's files/, which the host then gets as /srv/files. Each case starts with an
# empty /srv/t. The script puts numbers in place of the words in percent signs.
controller: |
  echo small > small; head -c %MEGABYTES%M /dev/urandom > huge; seq -f 'key%g = value' %LINES% > lines
  printf '{%% for n in range(count) %%}\nline {{ n }} of {{ inventory_hostname }}\n{%% endfor %%}\n' > loop.j2
  printf '#!/bin/sh\necho ran\n' > script.sh
  mkdir tree few; seq %FILES% | (cd tree; split -a 4 -l 1); seq %ACCOUNTS% | (cd few; split -a 4 -l 1)
  tar -czf small.tgz small; tar -czf tree.tgz tree; python3 -m zipfile -c tree.zip tree; tar -cf huge.tar huge
host: |
  apt-get install -y -qq --no-install-recommends git unzip python3-debian dnf createrepo-c rpm >/dev/null; cd /srv
  systemd-run -q python3 -m http.server -b 127.0.0.1 -d /srv/files 8000
  for name in few tree; do
    git init -q --bare $name.git
    git --git-dir $name.git --work-tree files/$name add .
    git --git-dir $name.git --work-tree files/$name -c user.name=t -c user.email=t@localhost -c gc.auto=0 commit -qm all
  done
  mkdir -p deb/DEBIAN debs
  for n in $(seq %ACCOUNTS%); do
    printf 'Package: p%s\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n' $n > deb/DEBIAN/control
    dpkg-deb -Znone -b deb debs/$n.deb >/dev/null
  done
  dpkg --force-unsafe-io -i debs/*.deb >/dev/null
cases:
  - {name: ping, ping: {}}
  - {name: command, command: "true"}
  - {name: "shell, %LINES% lines of output", shell: cat /srv/files/lines}
  - {name: raw, raw: "true"}
  - {name: script, script: script.sh}
  - {name: background job, command: "true", async: 30, poll: 1}
  - {name: file, file: {path: /srv/t/d, state: directory, mode: "0750"}}
  - {name: "file, %FILES% files", setup: cp -r /srv/files/tree ., file: {path: /srv/t/tree, recurse: true, owner: deploy}}
  - {name: copy, copy: {src: small, dest: /srv/t/}}
  - {name: "copy, %MEGABYTES% MB", copy: {src: huge, dest: /srv/t/}}
  # The peer takes several round trips for each file of a controller's tree, so this one is smaller.
  - {name: "copy, %ACCOUNTS% files", copy: {src: few, dest: /srv/t/}}
  - {name: "copy on the host, %FILES% files", copy: {src: /srv/files/tree, remote_src: true, dest: /srv/t/}}
  - {name: "copy on the host, %MEGABYTES% MB", copy: {src: /srv/files/huge, remote_src: true, dest: /srv/t/}}
  - {name: template, template: {src: files/loop.j2, dest: /srv/t/f}, vars: {count: 3}}
  - {name: "template, %LINES% lines", template: {src: files/loop.j2, dest: /srv/t/f}, vars: {count: %LINES%}}
  - {name: lineinfile, setup: &small cp /srv/files/small f, lineinfile: &line {path: /srv/t/f, regexp: "^key7 ", line: key7 = new}}
  - {name: "lineinfile, %LINES% lines", setup: &lines cp /srv/files/lines f, lineinfile: *line}
  - {name: blockinfile, setup: *small, blockinfile: &block {path: /srv/t/f, block: text, insertafter: "^key7 "}}
  - {name: "blockinfile, %LINES% lines", setup: *lines, blockinfile: *block}
  - {name: replace, setup: *small, replace: &replace {path: /srv/t/f, regexp: '^(?:key|s)(\w+)', replace: 'k_\1'}}
  - {name: "replace, %LINES% lines", setup: *lines, replace: *replace}
  - {name: ini_file, setup: *small, community.general.ini_file: &ini {path: /srv/t/f, option: key7, value: new}}
  - {name: "ini_file, %LINES% lines", setup: *lines, community.general.ini_file: *ini}
  - {name: known_hosts, known_hosts: &known {path: /srv/t/f, name: a, key: a ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB}}
  - {name: "known_hosts, %LINES% lines", setup: "seq -f 'h%g ssh-ed25519 AAAA' %LINES% > f", known_hosts: *known}
  - {name: stat, stat: {path: /srv/files/small}}
  - {name: "stat, %MEGABYTES% MB", stat: {path: /srv/files/huge}}
  - {name: find, find: {paths: /srv/files}}
  - {name: "find, %FILES% files", find: {paths: /srv/files/tree}}
  - {name: slurp, slurp: {src: /srv/files/small}}
  - {name: "slurp, %LINES% lines", slurp: {src: /srv/files/lines}}
  - {name: fetch, fetch: {src: /srv/files/small, dest: fetched}}
  # With become, the peer would hold the whole file in memory.
  - {name: "fetch, %MEGABYTES% MB", become: false, fetch: {src: /srv/files/huge, dest: fetched}}
  - {name: assemble, setup: mkdir d; cp /srv/files/small d, assemble: {src: /srv/t/d, dest: /srv/t/f}}
  - {name: "assemble, %FILES% files", assemble: {src: /srv/files/tree, dest: /srv/t/f}}
  - {name: tempfile, tempfile: {path: /srv/t}}
  - {name: unarchive, unarchive: {src: small.tgz, dest: /srv/t}}
  - {name: "unarchive tar, %FILES% files", unarchive: {src: tree.tgz, dest: /srv/t}}
  - {name: "unarchive zip, %FILES% files", unarchive: {src: tree.zip, dest: /srv/t}}
  - {name: "unarchive, %MEGABYTES% MB", unarchive: {src: /srv/files/huge.tar, remote_src: true, dest: /srv/t}}
  - {name: get_url, get_url: {url: "http://127.0.0.1:8000/small", dest: /srv/t/f}}
  - {name: "get_url, %MEGABYTES% MB", get_url: {url: "http://127.0.0.1:8000/huge", dest: /srv/t/f}}
  - {name: uri, uri: {url: "http://127.0.0.1:8000/small"}}
  - {name: "uri, %LINES% lines", uri: {url: "http://127.0.0.1:8000/lines", return_content: true}}
  - {name: wait_for, wait_for: {port: 8000}}
  - {name: "wait_for, %LINES% lines", wait_for: {path: /srv/files/lines, search_regex: '^key\d*99 '}}
  - {name: wait_for_connection, wait_for_connection: {}}
  - {name: git, git: {repo: /srv/few.git, dest: /srv/t/r}}
  - {name: "git, %FILES% files", git: {repo: /srv/tree.git, dest: /srv/t/r}}
  - {name: setup, ansible.builtin.setup: {}}
  - {name: apt, apt: {name: p1}}
  - {name: "apt, %ACCOUNTS% packages", apt: {name: "{{ query('sequence', 'count=%ACCOUNTS% format=p%d') }}"}}
  - {name: package, package: {name: p1}}
  - {name: "package, %ACCOUNTS% packages", package: {name: "{{ query('sequence', 'count=%ACCOUNTS% format=p%d') }}"}}
  - {name: package_facts, package_facts: {}}
  - {name: systemd, setup: systemctl stop cron, systemd: {name: cron, state: started, enabled: true}}
  - {name: service, setup: systemctl stop cron, service: {name: cron, state: started, enabled: true}}
  - {name: service_facts, service_facts: {}}
  - {name: cron, setup: rm -f /var/spool/cron/crontabs/root, cron: {name: job, job: "true", minute: 5}}
  - {name: "cron, %ACCOUNTS% jobs", setup: "seq -f '1 1 1 1 * true %g' %ACCOUNTS% | crontab -", cron: {name: job, job: "true", minute: 5}}
  - {name: group, setup: groupdel -f team || true, group: {name: team}}
  - {name: user, setup: &no_users "sed -i '/^u[0-9]/d' /etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/sub?id", user: {name: u1, create_home: false}}
  - {name: "user, %ACCOUNTS% users", setup: *no_users, user: {name: "u{{ item }}", create_home: false}, with_sequence: count=%ACCOUNTS%}
  - {name: getent, getent: {database: passwd}}
  - {name: apt install, setup: dpkg -P tree >/dev/null 2>&1, apt: {name: tree}}
  - {name: apt latest, apt: {name: p1, state: latest}}
  - {name: apt_repository, setup: &no_sources rm -f /etc/apt/sources.list.d/*, apt_repository: {repo: "deb file:/srv/t ./", update_cache: false}}
  - {name: deb822_repository, setup: *no_sources, deb822_repository: {name: t, uris: "file:/srv/t", suites: ./, enabled: false}}
  - {name: debconf, setup: echo t t/q string old | debconf-set-selections, debconf: {name: t, question: t/q, vtype: string, value: new}}
  - name: dnf
    setup: |
      printf 'Name: t\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' > spec
      rpm -e t 2>/dev/null || true; rpmbuild --quiet -bb --define '_rpmdir /srv/t' spec; createrepo_c -q .
      mkdir -p /etc/yum.repos.d; printf '[t]\nbaseurl=file:///srv/t\ngpgcheck=0\n' > /etc/yum.repos.d/t.repo; dnf -q clean all
    dnf: {name: t, use_backend: dnf4}
  - name: dnf, %ACCOUNTS% packages
    setup: |
      printf 'Name: r\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n' > spec
      for n in $(seq %ACCOUNTS%); do printf '%%package -n r%s\nSummary: t\n%%description -n r%s\n%%files -n r%s\n' $n $n $n; done >> spec
      rpm -qa | xargs -r rpm -e; rpmbuild --quiet -bb --define '_rpmdir /srv/t' spec; createrepo_c -q .
      mkdir -p /etc/yum.repos.d; printf '[t]\nbaseurl=file:///srv/t\ngpgcheck=0\n' > /etc/yum.repos.d/t.repo; dnf -q clean all
    dnf: {name: "{{ query('sequence', 'count=%ACCOUNTS% format=r%d') }}", use_backend: dnf4}
  - {name: authorized_key, authorized_key: &key {user: root, path: /srv/t/f, key: ssh-rsa AAAA new}}
  - {name: "authorized_key, %ACCOUNTS% keys", setup: "seq -f 'ssh-rsa AAAA%g old' %ACCOUNTS% > f", authorized_key: *key}
  - {name: sysctl, sysctl: {name: net.ipv4.tcp_fin_timeout, value: 30, sysctl_file: /srv/t/f}}
  - {name: mount, setup: umount /mnt 2>/dev/null || true, mount: {path: /mnt, src: tmpfs, fstype: tmpfs, state: mounted, fstab: /srv/t/f}}
  - {name: hostname, setup: "hostnamectl set-hostname h001; echo 127.0.0.1 other >> /etc/hosts", hostname: {name: other}}
  # Last, as it ends the web server.
  - {name: reboot, reboot: {}}
