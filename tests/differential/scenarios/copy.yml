controller: |
  mkdir -p tree/sub tree/empty one void parts; echo a > tree/a; echo b > tree/sub/b; chmod 750 tree/a; echo only > one/only
  ln -s a tree/link; ln -s sub tree/dir-link; ln -s none tree/dangling; echo text > text; head -c 300000 /dev/zero > large
  echo 1 > parts/10; printf 2 > parts/20; echo 3 > parts/30.bak; echo 0 > parts/.hidden
  printf '{%% for n in [1, 2] %%}\n  {%% if n %%}\n{{ word }} {{ n }}\n  {%% endif %%}\n{%% endfor %%}\n' > loop.j2
  printf 'echo "$#: $1" > made\necho out\n' > script.sh
vars: {word: café}
ignore: [src, size]
steps:
  - {name: content, copy: {content: "one\n", dest: /srv/t/c, mode: "0640", owner: deploy}}
  - {name: keeps the attributes, copy: {content: "two\n", dest: /srv/t/c, backup: true}}
  - {name: only the mode, copy: {content: "two\n", dest: /srv/t/c, mode: o+r}}
  - {name: no force, copy: {content: "three\n", dest: /srv/t/c, force: false, mode: "0600"}}
  - {name: data, copy: {content: {b: [1, é], a: null}, dest: /srv/t/c}}
  - {name: valid, copy: {content: "good\n", dest: /srv/t/c, validate: grep -q good %s}}
  - {name: invalid, once: true, copy: {content: "bad\n", dest: /srv/t/c, validate: grep -q good %s}}
  - {name: follow, setup: ln -s c l, copy: {src: text, dest: /srv/t/l, follow: true}}
  - {name: replace a link, copy: {src: text, dest: /srv/t/l}}
  - {name: into a new directory, setup: &clear rm -rf ./*, copy: {src: text, dest: /srv/t/x/y/, directory_mode: "0700", group: deploy}}
  - {name: no directory, once: true, copy: {src: text, dest: /srv/t/no/text}}
  - {name: no owner, once: true, copy: {src: text, dest: /srv/t/x/y/text, owner: nobody-here}}
  - {name: large, copy: {src: large, dest: /srv/t}}
  - {name: preserve, copy: {src: tree/a, dest: /srv/t/a, mode: preserve}}
  - {name: tree, setup: *clear, copy: &tree {src: tree, dest: /srv/t, owner: deploy, mode: "0640", directory_mode: "0750"}}
  - {name: tree drifts, setup: echo x > tree/sub/b; chmod 600 tree/a, copy: *tree}
  - {name: content of a tree, setup: *clear, copy: {src: tree/, dest: /srv/t/d, local_follow: false}}
  - {name: tree of one file, setup: *clear, copy: {src: one/, dest: /srv/t/d}}
  - {name: empty tree, setup: *clear, copy: {src: void, dest: /srv/t/d}}
  - {name: remote file, setup: *clear, copy: {src: /srv/files/tree/a, remote_src: true, dest: /srv/t/a}, ignore: [md5sum]}
  - {name: remote tree, setup: rm -rf ./* /srv/files/tree/dangling, copy: &remote {src: /srv/files/tree, remote_src: true, dest: /srv/t, owner: deploy}}
  - {name: remote tree drifts, setup: echo x > tree/sub/b, copy: *remote}
  - {name: template, setup: *clear, template: {src: loop.j2, dest: /srv/t/t, lstrip_blocks: true, mode: "0600"}}
  - {name: template for Windows, template: {src: loop.j2, dest: /srv/t/t, trim_blocks: false, newline_sequence: '\r\n', output_encoding: utf-16}}
  - {name: assemble, assemble: {src: /srv/files/parts, dest: /srv/t/all, mode: "0600"}}
  - {name: assemble some, assemble: {src: parts, remote_src: false, dest: /srv/t/all, regexp: '\d$|hid', ignore_hidden: true, delimiter: '#\t-'}}
  - {name: assemble nothing, once: true, assemble: {src: /srv/none, dest: /srv/t/all}}
  - {name: script, script: {cmd: "script.sh 'a b' $HOME", chdir: /srv/t, creates: /srv/t/made}, compare: [rc, stdout_lines]}
  - {name: fetch, fetch: {src: /srv/t/made, dest: got}, ignore: [md5sum, remote_md5sum]}
  - {name: fetch flat, fetch: {src: /srv/t/made, dest: got/, flat: true}, ignore: [md5sum, remote_md5sum]}
  - {name: fetch nothing, once: true, fetch: {src: /srv/t/none, dest: got}}
  - {name: fetch nothing quietly, once: true, fetch: {src: /srv/t/none, dest: got, fail_on_missing: false}}
