ignore: [size]
steps:
  - {name: directories, file: {path: /srv/t/a/b, state: directory, mode: "2750", owner: deploy}}
  - {name: touch, file: {path: /srv/t/a/f, state: touch, mode: u=rw}}
  - {name: touch once, file: {path: /srv/t/a/g, state: touch, access_time: preserve, modification_time: preserve}}
  - {name: time, file: {path: /srv/t/a/f, modification_time: "202001020304.05"}}
  - {name: set-id and owner, file: {path: /srv/t/a/f, mode: "4755", owner: deploy}}
  - {name: owner keeps set-id, file: {path: /srv/t/a/f, mode: "4755", owner: daemon}}
  - {name: recurse, file: {path: /srv/t/a, recurse: true, mode: "u=rwX,g=rX,o=", group: deploy}}
  - {name: link, file: {path: /srv/t/l, src: a/f, state: link, mode: "0600"}}
  - {name: relink, file: {path: /srv/t/l, src: a/g, state: link, owner: deploy, follow: false}}
  - {name: through a link, file: {path: /srv/t/l, mode: "0604"}}
  - {name: link to nothing, once: true, file: {path: /srv/t/n, src: none, state: link}}
  - {name: forced link to nothing, file: {path: /srv/t/n, src: none, state: link, force: true}}
  - {name: link over a file, once: true, file: {path: /srv/t/a/g, src: f, state: link}}
  - {name: forced link over a file, file: {path: /srv/t/a/g, src: f, state: link, force: true}}
  - {name: hard link, file: {path: /srv/t/h, src: /srv/t/a/f, state: hard}}
  - {name: no such file, once: true, file: {path: /srv/t/none, mode: "0600"}}
  - {name: directory over a file, once: true, file: {path: /srv/t/h, state: directory}}
  - {name: no such owner, once: true, file: {path: /srv/t/h, owner: nobody-here}}
  - {name: remove a link, file: {path: /srv/t/l, state: absent}}
  - {name: remove a tree, file: {path: /srv/t/a, state: absent}}
  - {name: temporary file, tempfile: {path: /srv/t, prefix: tmp-, suffix: .x}, once: true}
  - {name: temporary directory, tempfile: {path: /srv/t, prefix: tmp-, state: directory}, once: true}
  - {name: touch with an owner that is refused, once: true, setup: install -d -o deploy own, become: false, file: {path: /srv/t/own/f, state: touch, owner: root}}
  - {name: temporary file elsewhere, once: true, tempfile: {path: /srv/t/own, prefix: ../}}
mask: {'tmp-\w+': tmp}
