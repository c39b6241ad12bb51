setup: |
  apt-get install -y -qq --no-install-recommends python3-debian debconf-utils > /dev/null 2>&1
  printf -- '-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nabc\n-----END PGP PUBLIC KEY BLOCK-----\n' > /srv/key.asc
  mkdir /srv/empty && touch /srv/empty/Packages
watch: [/etc/apt/sources.list.d, /etc/apt/keyrings]
probe: debconf-get-selections | grep ^demo | tr '\t' ' '
steps:
  - {name: add a line, apt_repository: {repo: "deb  [trusted=yes]  file:/srv/empty ./ # note"}}
  - {name: remove it, apt_repository: {repo: "deb [trusted=yes] file:/srv/empty ./", state: absent}}
  - {name: a source that can't be read, apt_repository: {repo: "deb file:/nope ./", update_cache_retries: 1, update_cache_retry_max_delay: 0}, once: true, compare: []}
  - {name: a server that is down, apt_repository: {repo: "deb http://127.0.0.1:1/ ./", update_cache_retries: 1, update_cache_retry_max_delay: 0}, once: true, compare: []}
  - name: a refresh while a server is down
    setup: echo 'Acquire::Retries 0;' > /etc/apt/apt.conf.d/once; echo deb http://127.0.0.1:1/ ./ >> /etc/apt/sources.list
    apt: {update_cache: true, update_cache_retries: 1, update_cache_retry_max_delay: 0}
    once: true
    compare: []
  - {name: a name from the address, apt_repository: {repo: "deb https://me:pw@repo.invalid:8080/a-b stable main", update_cache: false}}
  - {name: a second line, apt_repository: {repo: "deb-src https://me:pw@repo.invalid:8080/a-b stable main", update_cache: false, mode: "0600"}}
  - name: enable a line
    setup: |
      cd /etc/apt/sources.list.d; rm *; printf '# mine\n\n#deb   http://a.invalid/ x y # why\ndeb http://b.invalid x y\n' > own.list
    apt_repository: {repo: "deb http://a.invalid/ x y", filename: other, update_cache: false}
  - {name: remove one line, apt_repository: {repo: "deb http://b.invalid x y", state: absent, update_cache: false}}
  - {name: not a source, apt_repository: {repo: nonsense}, once: true}
  - name: every field
    deb822_repository: {
      name: My Repo_1.x, uris: ["http://a.invalid", "http://b.invalid"], suites: stable, components: [main, contrib],
      architectures: amd64, enabled: false, trusted: true, by_hash: true, check_valid_until: false, date_max_future: 3,
      inrelease_path: x, pdiffs: true, include: [a], languages: [en], targets: [t], allow_weak: true, allow_insecure: true,
      check_date: true, allow_downgrade_to_insecure: false, types: [deb, deb-src], mode: "0640",
      signed_by: "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nabc\n-----END PGP PUBLIC KEY BLOCK-----\n"}
  - {name: a key by URL, deb822_repository: &vendor {name: vendor, uris: "http://a.invalid", suites: s, signed_by: "file:///srv/key.asc"}}
  - {name: the key has changed, setup: echo >> /srv/key.asc, deb822_repository: *vendor}
  - {name: a key by path, deb822_repository: {<<: *vendor, signed_by: /srv/key.asc, exclude: [z]}}
  # Ansible names a key file here whether or not there was one.
  - {name: remove with the key, deb822_repository: {name: vendor, state: absent}, ignore: [key_filename]}
  - name: a file under an older name
    setup: touch /etc/apt/sources.list.d/old-name1.sources
    deb822_repository: {name: Old_Name.1, uris: "http://a.invalid", suites: s}
  - {name: a boolean, debconf: {name: demo, question: demo/a, vtype: boolean, value: true}}
  - {name: choices, debconf: {name: demo, question: demo/m, vtype: multiselect, value: [b, a]}}
  - {name: choices in another order, debconf: {name: demo, question: demo/m, vtype: multiselect, value: [a, b]}, once: true}
  # A password is never returned.
  - {name: a password, debconf: {name: demo, question: demo/p, vtype: password, value: s3}, ignore: [current.demo/p]}
  - {name: an empty answer, debconf: {pkg: demo, setting: demo/s, vtype: string, answer: "", unseen: true}}
  - {name: only look, debconf: {name: demo}, once: true}
