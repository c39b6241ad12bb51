setup: |
  apt-get install -y -qq git >/dev/null
  git config --system user.name t; git config --system user.email t@localhost; git config --system protocol.file.allow always
  cat > /usr/bin/commit <<'END'
  #!/bin/sh -e
  export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
  cd /srv/$1; echo $2 > file; git add .; git commit -qm $2; [ -z "$3" ] || git tag -am $3 $3
  END
  chmod +x /usr/bin/commit
  git init -qb main /srv/up; commit up 1 v1; git -C /srv/up branch side; commit up 2; git clone -q /srv/up /srv/mirror
  git init -qb main /srv/sub; commit sub 1; git init -qb main /srv/top; git -C /srv/top submodule -q add /srv/sub; commit top 1
watch: []
probe: |
  cd /srv/t; for repo in */; do
    echo $repo $(git -C $repo rev-parse HEAD --symbolic-full-name HEAD) $(git -C $repo rev-list --count HEAD)
    echo $repo $(git -C $repo remote -v | head -n 1) $(git -C $repo status -s) $(cat $repo/file $repo/sub/file) $(stat -c %a $repo/file)
  done; tar -tf out.tgz
steps:
  - {name: clone, git: &head {repo: /srv/up, dest: /srv/t/a}}
  - {name: new commit, setup: commit up 3, git: *head}
  - {name: no update, setup: commit up 4, git: {repo: /srv/up, dest: /srv/t/a, update: false}}
  - {name: branch, git: {repo: /srv/up, dest: /srv/t/a, version: side}}
  - {name: back to the default, git: *head}
  - {name: tag, git: {repo: /srv/up, dest: /srv/t/a, version: v1}}
  - {name: main, git: &main {repo: /srv/up, dest: /srv/t/a, version: main}}
  - {name: local edits, once: true, setup: echo edit > a/file, git: *main}
  - {name: force, git: {repo: /srv/up, dest: /srv/t/a, version: main, force: true}}
  - {name: untracked files, setup: touch a/extra, git: *main}
  - {name: local commit, once: true, setup: commit t/a mine, git: *main}
  - {name: other remote, setup: git -C /srv/mirror pull -q; git -C a reset -q --hard origin/main, git: {repo: /srv/mirror, dest: /srv/t/a, version: main}}
  - {name: unknown version, once: true, git: {repo: /srv/mirror, dest: /srv/t/a, version: nope}}
  - {name: no repository, once: true, git: {repo: /srv/none, dest: /srv/t/none}, compare: []}
  - {name: commit, setup: rm -rf ./*, git: {repo: /srv/up, dest: /srv/t/b, version: afb367055f3908ad4182600414f649d855612bf4}}
  - {name: short commit, git: {repo: /srv/up, dest: /srv/t/c, version: "afb36705"}}
  - {name: shallow, setup: rm -rf ./*, git: &shallow {repo: "file:///srv/up", dest: /srv/t/d, version: main, depth: 1, umask: "077", remote: up}}
  - {name: shallow update, setup: commit up 5, git: *shallow}
  - {name: shallow tag, git: {<<: *shallow, version: v1}}
  - {name: shallow branch, git: {<<: *shallow, version: side}}
  - {name: bare, setup: rm -rf ./*, git: &bare {repo: /srv/up, dest: /srv/t/e, bare: true}}
  - {name: bare update, setup: commit up 6, git: *bare}
  - {name: submodules, setup: rm -rf ./*, git: &top {repo: /srv/top, dest: /srv/t/f}}
  - {name: submodule moves, setup: commit sub 2; git -C /srv/top/sub pull -q; commit top 2, git: *top}
  - {name: submodule is tracked, setup: commit sub 3, git: {<<: *top, track_submodules: true, force: true}}
  - {name: archive, setup: rm -rf ./*, git: {repo: /srv/up, dest: /srv/t/g, archive: /srv/t/out.tgz, archive_prefix: p/}}
  - {name: only look, git: {repo: /srv/up, clone: false, update: false}}
  - {name: unsigned, once: true, git: {repo: /srv/up, dest: /srv/t/h, verify_commit: true}, compare: []}
  - name: over SSH, to an unknown host
    once: true
    setup: |
      rm -rf ./*; ssh-keygen -qN '' -t ed25519 -f /srv/key; install -D /srv/key.pub /root/.ssh/authorized_keys
    git: &ssh {repo: "root@localhost:/srv/up", dest: /srv/t/i, key_file: /srv/key, ssh_opts: -o ConnectTimeout=20}
    compare: []
  - {name: over SSH, git: {<<: *ssh, accept_newhostkey: true}}
  - {name: update over SSH, setup: commit up 7, git: {<<: *ssh, repo: "ssh://root@localhost:22/srv/up", accept_hostkey: true}}
