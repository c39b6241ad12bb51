setup: |
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends dnf createrepo-c rpm > /dev/null 2>&1
  rpm_of() {
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\nProvides: virtual-%s\n%s\n%%description\n' "$1" "$2" "$1" "$3" > /srv/spec
    printf '%%install\nmkdir -p %%{buildroot}/opt; touch %%{buildroot}/opt/%s\n%%files\n/opt/%s\n' "$1" "$1" >> /srv/spec
    rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' --define '__os_install_post %{nil}' /srv/spec > /dev/null 2>&1
  }
  rpm_of one 1; rpm_of one 2; rpm_of two 1 'Requires: lib'; rpm_of lib 1 'Epoch: 3'
  echo '<comps><group><id>kit</id><name>Kit</name><packagelist><packagereq>one</packagereq></packagelist></group></comps>' > /srv/comps.xml
  createrepo_c -q -g /srv/comps.xml /srv/rpm
  # None of these may hide from a preview what dnf would do.
  printf 'debuglevel=0\nerrorlevel=0\ncolor=always\nassumeyes=1\n' >> /etc/dnf/dnf.conf
  mkdir -p /etc/yum.repos.d && printf '[own]\nname=own\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' > /etc/yum.repos.d/own.repo
watch: []
probe: rpm -qa | sort
# On Debian, Ansible has to be told which dnf to use.
steps:
  - {name: install, dnf: {name: [one-1, two], use_backend: dnf4}}
  - {name: other ways to name them, yum: {name: [virtual-one, /opt/two, one >= 1, one.noarch, "one-1*"], use_backend: dnf4}, once: true}
  - {name: latest, dnf: {name: one, state: latest, use_backend: dnf4}}
  - {name: no downgrade, dnf: {name: one-1, use_backend: dnf4}, once: true}
  - {name: downgrade, dnf: {name: one-1, allow_downgrade: true, use_backend: dnf4}}
  - {name: all but one, dnf: {name: "*", state: latest, exclude: one, use_backend: dnf4}, once: true}
  - {name: everything, dnf: {name: "*", state: latest, update_cache: true, use_backend: dnf4}, once: true}
  - {name: unknown, dnf: {name: nope, use_backend: dnf4}, once: true, compare: [failures, rc]}
  - {name: remove, dnf: {name: two, state: absent, use_backend: dnf4}}
  - {name: autoremove, dnf: {autoremove: true, use_backend: dnf4}, once: true}
  - {name: only update, dnf: {name: two, state: latest, update_only: true, use_backend: dnf4}, once: true}
  - {name: a file that is not signed, dnf: {name: /srv/rpm/noarch/two-1-1.noarch.rpm, use_backend: dnf4}, once: true, compare: []}
  - {name: a file, dnf: {name: /srv/rpm/noarch/two-1-1.noarch.rpm, disable_gpg_check: true, use_backend: dnf4}, ignore: [results]}
  - {name: facts, package_facts: {manager: rpm}, once: true}
  - {name: orphans of a package that is gone, setup: rpm -e two, dnf: {name: two, state: absent, autoremove: true, use_backend: dnf4}, once: true, ignore: [results]}
  - {name: remove by a pattern of capabilities, dnf: {name: "virtual-o*", state: absent, use_backend: dnf4}, once: true}
  - {name: a group, dnf: {name: "@kit", state: latest, use_backend: dnf4}, once: true, ignore: [results]}
  - {name: upgrade a group, setup: rpm -U --oldpackage /srv/rpm/noarch/one-1-1.noarch.rpm, dnf: {name: "@kit", state: latest, use_backend: dnf4}, ignore: [results]}
