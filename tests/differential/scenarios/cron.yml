setup: useradd ann
watch: [/etc/cron.d]
probe: crontab -l; crontab -u ann -l
steps:
  - {name: a job, cron: {name: tidy up, job: /bin/true, minute: 5, hour: "*/2"}}
  - {name: another time, cron: {name: tidy up, job: /bin/true, special_time: reboot}}
  - {name: disable, cron: {name: tidy up, job: /bin/true, disabled: true}}
  - {name: a variable, cron: {name: MAILTO, env: true, value: root}}
  - {name: a variable after it, cron: {name: PATH, env: true, job: "/bin:/sbin", insertafter: MAILTO}}
  - {name: an empty variable, cron: {name: MAILTO, env: true, job: ""}}
  - {name: remove a variable, cron: {name: MAILTO, env: true, state: absent}}
  - {name: remove a job, cron: {name: tidy up, state: absent}}
  - {name: a job written by hand, setup: "echo '0 1 * * * date' | crontab -u ann -", cron: {name: date, user: ann, job: date, minute: 0, hour: 1}}
  - {name: the last job, cron: {name: date, user: ann, state: absent}}
  - {name: a file, cron: {name: report, cron_file: reports, user: ann, job: "date +\\%F", weekday: 1}}
  - {name: a file needs a user, cron: {name: report, cron_file: reports, job: date}, once: true}
  - {name: the last job of a file, cron: {name: report, cron_file: reports, state: absent}}
  - {name: no such user, cron: {name: report, user: nope, job: date}, once: true, compare: []}
