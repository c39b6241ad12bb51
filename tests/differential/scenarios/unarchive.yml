controller: |
  mkdir -p app/bin app/empty; echo run > app/bin/run; echo conf > app/a.conf; echo old > app/b.txt
  chmod 755 app/bin/run; chmod 600 app/a.conf; chmod 750 app/empty; ln -s bin/run app/link; ln app/b.txt app/hard
  tar="tar --sort=name --mtime=2020-01-01 --owner=deploy:4321 --group=1234"
  $tar -czf a.tgz app; $tar -cJf a.txz app; $tar -cf a.tar app; $tar -cf dot.tar -C app .; $tar -cf deep.tar app/bin/run
  rm app/link; find app -exec touch -d 2020-01-01 {} +; python3 -m zipfile -c a.zip app
  echo text > no.tgz; head -c 200 a.tgz > cut.tgz
setup: |
  apt-get install -y -qq unzip xz-utils bzip2 zstd >/dev/null; (cd /srv/files; bzip2 -k a.tar; zstd -q a.tar)
  sh -e /srv/files/serve.sh; cp /srv/files/a.tgz /srv/www
ignore: [src, extract_results, size]
steps:
  - {name: new, unarchive: {src: a.tgz, dest: /srv/t, list_files: true}}
  - {name: a file is gone, setup: rm app/a.conf, unarchive: &same {src: a.tgz, dest: /srv/t}}
  - {name: content drifts, setup: echo nur > app/bin/run; touch -d 2020-01-01 app/bin/run, unarchive: *same}
  - {name: mode drifts, setup: chmod 777 app/a.conf, unarchive: *same}
  - {name: owner drifts, setup: chown root app/a.conf, unarchive: *same}
  - {name: time drifts, setup: touch app/a.conf, unarchive: *same}
  - {name: link drifts, setup: ln -sf x app/link, unarchive: *same}
  # Ansible reports a change at every run.
  - {name: keep newer, once: true, setup: echo mine > app/a.conf, unarchive: {src: a.tgz, dest: /srv/t, keep_newer: true}, instead: {apply: {changed: false}}}
  - {name: creates, unarchive: {src: a.tgz, dest: /srv/t, creates: /srv/t/app}}
  - {name: attributes, setup: &clear rm -rf ./*, unarchive: {src: a.txz, dest: /srv/t, owner: root, group: deploy, mode: "u=rwX,g=rX,o="}}
  - {name: bzip2, setup: *clear, unarchive: {src: /srv/files/a.tar.bz2, remote_src: true, dest: /srv/t}}
  - {name: zstd, setup: *clear, unarchive: {src: /srv/files/a.tar.zst, remote_src: true, dest: /srv/t}}
  - {name: strip, setup: *clear, unarchive: {src: /srv/files/a.tgz, remote_src: true, dest: /srv/t, extra_opts: [--strip-components=1]}}
  # Here too, as it takes root's files for ones with the wrong owner.
  - {name: transform, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t, extra_opts: [--transform, 's/^a\(p*\)/x\1/', --no-same-owner]}, instead: {again: {changed: false}}}
  - {name: exclude, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t, exclude: [bin, "*.conf"], list_files: true}}
  - {name: include, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t, include: [app/bin], list_files: true}}
  - {name: include what is not there, once: true, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t, include: [nope]}}
  - {name: wildcards, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t, extra_opts: [--strip, 2, --wildcards, "*/run"]}}
  - {name: implied directories, setup: *clear, unarchive: {src: deep.tar, dest: /srv/t, owner: deploy}}
  - {name: dot, setup: rm -rf ./*; mkdir -m 700 d, unarchive: {src: dot.tar, dest: /srv/t/d, list_files: true}}
  - {name: dot with an owner, setup: rm -rf ./*; mkdir -m 700 d, unarchive: {src: dot.tar, dest: /srv/t/d, owner: daemon}}
  - {name: url, setup: *clear, unarchive: {src: "http://localhost:8000/a.tgz", remote_src: true, dest: /srv/t}}
  - {name: zip, setup: *clear, unarchive: &zip {src: a.zip, dest: /srv/t}}
  - {name: zip drifts, setup: echo nur > app/bin/run; chmod 644 app/a.conf, unarchive: *zip}
  - {name: zip with attributes, setup: *clear, unarchive: {src: a.zip, dest: /srv/t, owner: deploy, mode: "0750", exclude: ["app/bin/*"]}}
  - {name: zip without paths, once: true, setup: *clear, unarchive: {src: a.zip, dest: /srv/t, extra_opts: [-j]}}
  - {name: no destination, once: true, setup: *clear, unarchive: {src: a.tgz, dest: /srv/t/none}}
  - {name: no archive, once: true, unarchive: {src: no.tgz, dest: /srv/t}}
  - {name: cut short, once: true, unarchive: {src: cut.tgz, dest: /srv/t}}
  - {name: unprivileged, setup: install -d -o deploy u, become: false, unarchive: {src: a.tgz, dest: /srv/t/u}}
