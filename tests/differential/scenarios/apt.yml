setup: |
  deb() {
    mkdir -p /srv/build/DEBIAN /srv/build/etc && echo "$2" > "/srv/build/etc/$1.conf"
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: x\nDescription: x\n%b' "$1" "$2" "$3" > /srv/build/DEBIAN/control
    echo "/etc/$1.conf" > /srv/build/DEBIAN/conffiles
    dpkg-deb -b /srv/build "/srv/debs/$1_$2.deb" > /dev/null && rm -r /srv/build
  }
  mkdir /srv/debs
  deb demo-a 1; deb demo-a 2; deb demo-lib 1; deb demo-extra 1
  deb demo-b 1 'Depends: demo-lib\nRecommends: demo-extra\nProvides: demo-virtual\n'
  cd /srv/debs
  for file in *.deb; do dpkg-deb -f $file; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' $file $(stat -c %s $file) $(sha256sum $file | cut -c-64); done > Packages
  echo 'deb [trusted=yes] file:/srv/debs ./' > /etc/apt/sources.list
watch: []
probe: dpkg -l 'demo*' | awk '/demo/ && !/^un/ {print $1, $2, $3}'; apt-mark showauto 'demo*'
ignore: [stdout, stderr, cache_update_time]
steps:
  - {name: refresh and install a version, apt: {name: demo-a=1, update_cache: true}, ignore: [cache_updated]}
  - {name: a fresh cache, apt: {update_cache: true, cache_valid_time: 3600}, once: true}
  - name: a stale cache
    setup: touch -d yesterday /var/lib/apt/lists
    apt: {update_cache: true, cache_valid_time: 3600}
  - {name: only refresh, setup: touch -d '1 minute ago' /var/lib/apt/lists, apt: {update_cache: true}, once: true}
  - name: refresh for a package that is there
    setup: touch -d yesterday /var/lib/apt/lists
    apt: {name: cron, cache_valid_time: 3600}
  - {name: no packages, apt: {name: []}, once: true}
  - {name: already there, package: {name: [demo-a, cron, "demo-a=1*"]}, once: true}
  - {name: a lowest version, apt: {name: "demo-a>=2"}}
  - {name: no downgrade, apt: {name: demo-a=1}, once: true, compare: []}
  - {name: downgrade, apt: {name: demo-a=1, allow_downgrade: true}}
  - {name: held, setup: apt-mark hold demo-a, apt: {upgrade: dist}, once: true}
  - {name: latest, setup: apt-mark unhold demo-a, package: {name: demo-a, state: latest}}
  - {name: upgrade, setup: &old dpkg -i /srv/debs/demo-a_1.deb, apt: {upgrade: true}}
  - {name: upgrade by a star, setup: *old, apt: {name: "*", state: latest}}
  - {name: only upgrade, apt: {name: demo-b, state: latest, only_upgrade: true}, once: true}
  - {name: no recommends, apt: {pkg: demo-b, install_recommends: false}}
  - {name: a virtual package, apt: {name: demo-virtual}, once: true}
  - {name: facts, package_facts: {}, once: true, compare: ["*.demo-*", "*.cron"]}
  - {name: remove, apt: {name: demo-b, state: absent}}
  - {name: autoremove, apt: {autoremove: true}}
  - {name: purge what was removed, apt: {name: [demo-b, nope], state: absent, purge: true}}
  - {name: a pattern, apt: {name: "demo-[el]*"}}
  - {name: a dependency becomes wanted, setup: apt-mark auto demo-lib, apt: {name: demo-lib}}
  - {name: remove by a pattern, package: {name: "demo-*", state: absent, purge: true}}
  - {name: a file, apt: {deb: /srv/debs/demo-b_1.deb}}
  - {name: a missing file, apt: {deb: /srv/debs/nope.deb}, once: true}
  - {name: unknown, apt: {name: nope}, once: true, compare: [msg]}
  - {name: an unknown version, apt: {name: demo-a=9}, once: true, compare: []}
  - {name: no services start, apt: {name: demo-a, policy_rc_d: 101}}
  - {name: autoclean, apt: {autoclean: true}, once: true}
