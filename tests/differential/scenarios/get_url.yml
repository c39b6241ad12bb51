setup: |
  sh -e /srv/files/serve.sh
  cd /srv/www; echo one > a.txt; echo two > b.txt; sha256sum a.txt ./b.txt > SUMS; sha256sum --tag a.txt b.txt > TAGS
  sha1sum < a.txt | cut -c1-40 > a.sha1; touch -d 2020-01-01 ./*
vars: {at: "http://localhost:8000", one: 2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806}
ignore: [src]
steps:
  - {name: new, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/a, mode: "0640", owner: deploy}}
  - {name: older on the server, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/a}}
  - {name: newer on the server, setup: touch -d 2019-01-01 a, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/a, backup: true}}
  - {name: forced, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/a, force: true}}
  # Ansible leaves the mode wrong if the server answers 304.
  - {name: only the mode, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/a, mode: "0600"}, instead: {apply: {changed: true, mode: "0600"}, again: {mode: "0600"}, apply state: {/srv/t/a: ["f 600 deploy:root 1 ", one, sha1 c7059bb1]}}}
  - {name: checksum matches, get_url: {url: "http://localhost:8001/a", dest: /srv/t/a, checksum: "sha256:{{ one | upper }}", mode: "0644"}}
  - {name: checksum differs, setup: echo drift > a, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/a, checksum: "sha256:{{ one }}"}}
  - {name: wrong download, once: true, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/wrong, checksum: "sha256:{{ one }}"}}
  - {name: bad checksum, once: true, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/wrong, checksum: "{{ one }}"}}
  - {name: list of sums, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/b, checksum: "sha256:{{ at }}/SUMS"}}
  - {name: list of tagged sums, get_url: {url: "{{ at }}/b.txt", dest: /srv/t/tagged, checksum: "sha256:{{ at }}/TAGS"}}
  - {name: lone sum, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/lone, checksum: "sha1:{{ at }}/a.sha1"}}
  - {name: into a directory, get_url: {url: "{{ at }}/status/302/a.txt", dest: /srv/t}}
  - {name: named by the server, get_url: {url: "{{ at }}/named", dest: /srv/t/}}
  - {name: no such directory, once: true, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/no/a}}
  - {name: not found, once: true, get_url: {url: "{{ at }}/none", dest: /srv/t/none}}
  - {name: cut short, once: true, get_url: {url: "{{ at }}/cut", dest: /srv/t/cut}}
  - {name: gzip, get_url: {url: "{{ at }}/gzip", dest: /srv/t/gzip}}
  - {name: password, get_url: {url: "{{ at }}/digest", dest: /srv/t/secret, username: me, password: pw, tmp_dest: /var/tmp}}
  - {name: file url, get_url: {url: "file:///srv/www/a.txt", dest: /srv/t/local}}
  - {name: through a link, setup: ln -s b link, get_url: {url: "{{ at }}/a.txt", dest: /srv/t/link, force: true}}
