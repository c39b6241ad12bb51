setup: |
  cd /lib/systemd/system
  run='[Service]\nExecStart=/bin/sleep 999\nExecReload=/bin/true\n'
  printf "$run[Install]\nWantedBy=multi-user.target\n" | tee demo.service > demo-many@.service
  printf "$run" > demo-static.service
  printf "$run[Install]\nAlso=demo.service\n" > demo-indirect.service
  printf '[Service]\nType=oneshot\nExecStart=/bin/true\n' > demo-job.service
  printf '[Service]\nType=oneshot\nExecStart=/bin/false\n' > demo-bad.service
  printf '[Timer]\nOnCalendar=yearly\nUnit=demo-job.service\n[Install]\nWantedBy=timers.target\n' > demo.timer
watch: [/etc/systemd/system]
probe: systemctl list-units --plain --no-legend --state=active,failed 'demo*' | cut -d' ' -f1
compare: [name, state, enabled, status.ActiveState, status.LoadState, status.Id]
steps:
  - {name: reload the manager, systemd: {daemon_reload: true}, once: true}
  - {name: only look, systemd_service: {name: demo}, once: true}
  - {name: start and enable, systemd: {name: demo, state: started, enabled: true}}
  - name: a link removed behind systemd's back
    setup: rm /etc/systemd/system/multi-user.target.wants/demo.service
    service: {name: demo, enabled: true}
  - {name: reload, service: {name: demo, state: reloaded, sleep: 1}, once: true}
  - {name: restart, systemd: {unit: demo.service, state: restarted, daemon-reload: true}, once: true}
  - {name: disable through another unit, systemd: {name: demo-indirect, enabled: false}}
  - {name: enable through another unit, systemd: {name: demo-indirect, enabled: true}}
  - {name: mask and stop, systemd: {name: demo, masked: true, enabled: false, state: stopped}}
  - {name: start what is masked, systemd: {name: demo, state: started}, once: true}
  - {name: unmask and reload what is stopped, systemd: {name: demo, masked: false, state: reloaded}, once: true}
  - {name: enabled until the next boot, setup: systemctl disable demo; systemctl enable --runtime demo, systemd: {name: demo, enabled: true}}
  - {name: unmask what was enabled, setup: systemctl mask demo, systemd: {name: demo, masked: false, enabled: false}}
  - {name: an instance, systemd: {name: demo-many@a, enabled: true, state: started}}
  - {name: a timer, systemd: {name: demo.timer, enabled: true, state: started}}
  - {name: an alias, service: {name: sshd, enabled: true, state: started}, once: true}
  - {name: enable a static unit, systemd: {name: demo-static, enabled: true}, once: true}
  - {name: disable a static unit, systemd: {name: demo-static, enabled: false}}
  - {name: a job, systemd: {name: demo-job, state: started}}
  - {name: a unit that fails, service: {name: demo-bad, state: started}, once: true}
  - {name: start what is missing, service: {name: nope, state: started}, once: true, compare: [msg]}
  - {name: stop what is missing, service: {name: nope, state: stopped}, once: true, compare: [msg]}
  - {name: mask what is missing, systemd: {name: nope, masked: true}}
  - {name: a pattern, systemd: {name: "demo*", state: started}, once: true}
  - name: a unit that the reload makes
    setup: echo 'tmpfs /demo tmpfs noauto 0 0' >> /etc/fstab
    systemd: {name: demo.mount, state: started, daemon_reload: true}
  - name: an init script
    setup: |
      printf '#!/bin/sh\n### BEGIN INIT INFO\n# Provides: demo-old\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n' > /etc/init.d/demo-old
      chmod +x /etc/init.d/demo-old
    service: {name: demo-old, state: started, enabled: true, daemon_reload: true}
  - name: facts
    service_facts:
    once: true
    compare: ["*.services.demo*", "*.services.ssh*", "*.services.cron*", "*.services.auditd*", "*.services.sudo*"]
