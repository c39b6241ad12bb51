python: true
setup: |
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends zypper dnf createrepo-c rpm > /dev/null 2>&1
  for name in one two; do
    printf 'Name: %s\nVersion: 1\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' $name > /srv/spec
    rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' /srv/spec > /dev/null 2>&1
  done
  createrepo_c -q /srv/rpm; zypper -q addrepo --no-gpgcheck /srv/rpm own
  mkdir -p /etc/yum.repos.d && printf '[own]\nname=own\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' > /etc/yum.repos.d/own.repo
  sh -e /srv/files/serve.sh; echo served > /srv/www/a
probe: rpm -qa | sort
compare: []
# Each of these is more than the native module can do, so it goes to one in Python.
steps:
  - {name: a named module, package: {name: one, use: community.general.zypper, disable_recommends: false}}
  - {name: a parameter of dnf, once: true, dnf: {list: available, use_backend: dnf4}, compare: [results]}
  - name: a value of get_url
    get_url: {url: "https://localhost:8443/a", dest: /srv/t/a, validate_certs: false, ciphers: [HIGH]}
    once: true
  - name: the host's package manager
    setup: |
      printf 'NAME="openSUSE Leap"\nID="opensuse-leap"\nID_LIKE="suse opensuse"\nVERSION_ID="15.6"\n' > /etc/os-release
      rm /etc/debian_version /usr/bin/apt-get /usr/bin/dnf
    package: {name: "{{ item }}", state: present}
    loop: [one, two]
