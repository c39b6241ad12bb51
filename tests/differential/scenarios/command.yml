mask: {'j\d+\.\d+': JOB}
steps:
  - {name: words, once: true, command: "printf '%s|' 'a b' $HOME ~ *"}
  - {name: argv, once: true, command: {argv: [echo, $HOME], expand_argument_vars: false}}
  - {name: input, once: true, command: {cmd: cat, stdin: text, strip_empty_ends: false}}
  - {name: creates, command: {cmd: touch made, chdir: /srv/t, creates: ma*}}
  - {name: removes, shell: {cmd: rm /srv/t/made, removes: /srv/t/made}}
  - {name: fails, once: true, shell: echo out; echo err >&2; exit 3, compare: [rc, stdout, stderr]}
  - {name: no such program, once: true, command: nothing-here}
  - {name: no such directory, once: true, command: {cmd: "true", chdir: /srv/none}}
  - {name: other shell, once: true, shell: {cmd: 'echo ${BASH_VERSION:+bash} $MARK', executable: /bin/bash}, environment: {MARK: 1}}
  - {name: another user, once: true, become_user: deploy, command: id -un}
  - {name: ping, once: true, ping: {data: x}}
  - {name: job, once: true, shell: sleep 0.2; echo done, async: 10, poll: 1}
  - {name: job fails, once: true, shell: exit 3, async: 10, poll: 1}
  # Ansible starts a job even in check mode.
  - {name: job runs out of time, once: true, command: sleep 30, async: 1, poll: 1, instead: {check: {skipped: true}}}
  - {name: job is left to run, once: true, command: sleep 30, async: 60, poll: 0, instead: {check: {skipped: true}}}
  - {name: no such job, once: true, async_status: {jid: none}, compare: [finished, msg]}
