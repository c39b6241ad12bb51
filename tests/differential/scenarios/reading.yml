setup: |
  mkdir -p d/e .h; echo one > a.txt; printf 'x\nkey=1\n' > d/b.log; head -c 3000 /dev/zero > d/e/big.txt; touch .dot .h/in.txt
  ln -s d dir-link; ln -s a.txt link; ln -s none dangling; chmod 600 a.txt; chown 4321 d/b.log; touch -d 2020-01-01 a.txt
ignore: ["*.blocks", "*.disk_usage_bytes", "*.version", "*.attr_flags", "*.attributes", "*.block_size"]
steps:
  - {name: stat a file, once: true, stat: {path: /srv/t/a.txt, checksum_algorithm: sha256}}
  - {name: stat a link, once: true, stat: {path: /srv/t/dangling}}
  - {name: stat through a link, once: true, stat: {path: /srv/t/link, follow: true, get_mime: false}}
  # Ansible fails.
  - {name: stat nothing, once: true, stat: {path: /srv/t/a.txt/x}, instead: {apply: {failed: false, stat.exists: false}}}
  - {name: stat what is closed, once: true, become: false, stat: {path: /root/x}}
  - {name: slurp, once: true, slurp: {path: /srv/t/link}}
  - {name: slurp as text, once: true, slurp: {src: /srv/t/a.txt, armor: false}}
  - {name: slurp a directory, once: true, slurp: {src: /srv/t}}
  - {name: find one, once: true, find: {paths: /srv/t/d, get_checksum: true}}
  - {name: find files, once: true, find: {paths: /srv/t}, compare: &found [matched, examined, "files.*.path"]}
  - {name: find all, once: true, find: {paths: /srv/t/, recurse: true, file_type: any}, compare: *found}
  - {name: find hidden, once: true, find: {paths: /srv/t, recurse: true, hidden: true, excludes: "*.log,a*"}, compare: *found}
  - {name: find to a depth, once: true, find: {paths: /srv/t, recurse: true, depth: 2, patterns: ["*.txt", "*.log"]}, compare: *found}
  - {name: find through links, once: true, find: {paths: /srv/t, recurse: true, follow: true, patterns: "*.log,link"}, compare: *found}
  - {name: find directories, once: true, find: {paths: /srv/t, recurse: true, file_type: directory, size: 1g}, compare: *found}
  - {name: find links, once: true, find: {paths: /srv/t, file_type: link}, compare: *found}
  - {name: find by regex, once: true, find: {paths: /srv/t, recurse: true, use_regex: true, patterns: "b"}, compare: *found}
  - {name: find large, once: true, find: {paths: /srv/t, recurse: true, size: 2K}, compare: *found}
  - {name: find small and new, once: true, find: {paths: /srv/t, recurse: true, size: -1k, age: -1d}, compare: *found}
  - {name: find old, once: true, find: {paths: /srv/t, age: 4w}, compare: *found}
  - {name: find by line, once: true, find: {paths: /srv/t, recurse: true, contains: "key|ne"}, compare: *found}
  - {name: find by content, once: true, find: {paths: /srv/t, recurse: true, contains: 'x\nk|ne', read_whole_file: true}, compare: *found}
  - {name: find by mode, once: true, find: {paths: /srv/t, recurse: true, mode: "u=rw"}, compare: *found}
  - {name: find by some mode, once: true, find: {paths: /srv/t, recurse: true, mode: "0044", exact_mode: false}, compare: *found}
  - {name: find a few, once: true, find: {paths: /srv/t, recurse: true, patterns: "*.txt", limit: 1}, compare: [matched, "files.*.path"]}
  - {name: find nowhere, once: true, find: {paths: [/srv/none, /srv/t/a.txt]}, compare: [matched, examined]}
  - {name: find a bad age, once: true, find: {paths: /srv/t, age: soon}}
  - {name: wait for a port, once: true, wait_for: {port: 22, host: localhost, search_regex: "SSH-(2)"}}
  - {name: wait for a closed port, once: true, wait_for: {port: 8001, state: stopped}}
  - {name: wait for a drain, once: true, wait_for: {port: 8001, state: drained}}
  - {name: wait for a drain in vain, once: true, wait_for: {port: 22, host: 0.0.0.0, state: drained, timeout: 1}}
  - {name: wait for others to drain, once: true, wait_for: {port: 22, host: 0.0.0.0, state: drained, exclude_hosts: 10.77.0.1, timeout: 1}}
  - {name: wait for text, once: true, wait_for: {path: /srv/t/d/b.log, search_regex: '^(?P<k>\w+)=(\d)'}}
  - {name: wait in vain, once: true, wait_for: {port: 8001, timeout: 1, msg: mine}, compare: [msg]}
  - {name: only wait, once: true, wait_for: {timeout: 0}}
