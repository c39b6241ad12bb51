setup: printf '# top\na=1\n#b=2\na=3\nend' > base
ignore: [size]
steps:
  - {name: append, setup: &reset cp base f, lineinfile: {path: &f /srv/t/f, line: new, backup: true}}
  - {name: last line is there, setup: *reset, lineinfile: {path: *f, line: end}}
  - {name: replace the last match, setup: *reset, lineinfile: {path: *f, regexp: ^a=, line: a=9, mode: "0600"}}
  - {name: replace the first match, setup: *reset, lineinfile: {path: *f, search_string: a=, line: a=9, firstmatch: true}}
  - {name: after, setup: *reset, lineinfile: {path: *f, regexp: ^b=, line: b=9, insertafter: "^#b"}}
  - {name: before, setup: *reset, lineinfile: {path: *f, line: b=9, insertbefore: ^a}}
  - {name: there but elsewhere, setup: *reset, lineinfile: {path: *f, line: a=1, insertafter: ^end}}
  - {name: back references, setup: *reset, lineinfile: {path: *f, regexp: '^#?b=(\d)', line: 'b=\g<1>', backrefs: true}}
  - {name: remove lines, setup: *reset, lineinfile: {path: *f, regexp: ^a, state: absent}}
  - {name: create, lineinfile: {path: /srv/t/d/new, line: x, create: true, owner: deploy}}
  - {name: do not create, once: true, lineinfile: {path: /srv/t/none, line: x}}
  - {name: refused, once: true, lineinfile: {path: *f, line: x, validate: "false %s"}}
  - {name: saved on Windows, setup: printf 'a=1\r\nb=2\r\n' > f, lineinfile: {path: *f, regexp: ^a=, line: a=2}}
  - {name: there on Windows, setup: printf 'a=1\r\nb=2\r\n' > f, lineinfile: {path: *f, line: a=1}}
  - {name: not UTF-8, once: true, setup: printf 'caf\351\na=1\n' > f, lineinfile: {path: *f, regexp: ^a=, line: a=2}}
  - {name: through a link, setup: cp base f; ln -s f l, lineinfile: {path: /srv/t/l, line: linked}}
  - {name: block, setup: *reset, blockinfile: {path: *f, block: "x\ny", insertafter: ^a=1}}
  - {name: other block, blockinfile: {path: *f, block: z, prepend_newline: true, append_newline: true}}
  - {name: second block, blockinfile: {path: *f, block: w, marker: "; {mark}", insertbefore: BOF}}
  - {name: remove a block, blockinfile: {path: *f, state: absent}}
  - {name: block in a new file, blockinfile: {path: /srv/t/e/new, block: x, create: true, mode: "0600"}}
  - {name: block and not UTF-8, once: true, setup: printf 'caf\351\n' > f, blockinfile: {path: *f, block: x}}
  - {name: replace, setup: *reset, replace: {path: *f, regexp: '^a=(\d)$', replace: 'c=\1'}}
  - {name: replace between, setup: *reset, replace: {path: *f, regexp: a=, replace: c=, after: "#b", before: end}}
  - {name: replace on Windows, setup: printf 'a=1\r\nb=2\r\n' > f, replace: {path: *f, regexp: a=1, replace: a=2}}
  - {name: replace and not UTF-8, once: true, setup: printf 'caf\351\na\n' > f, replace: {path: *f, regexp: ^a$, replace: b}}
