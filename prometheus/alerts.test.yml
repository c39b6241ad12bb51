# promtool test rules prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a broken host pages after five minutes, through a new plan, until it is mended
    interval: 1m
    input_series:
      - {series: 'moorline_host_converged{environment="prod",host="web1"}', values: 0x10 1x10}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 1x6 0 1x2 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: MoorlineHostUnconverged, exp_alerts: []}
      - eval_time: 7m
        alertname: MoorlineHostUnconverged
        exp_alerts:
          - exp_labels: {environment: prod, host: web1, severity: critical}
            exp_annotations:
              summary: web1 in prod is not in the state that Git describes
              runbook_url: docs/runbooks.md#moorlinehostunconverged
      - {eval_time: 11m, alertname: MoorlineHostUnconverged, exp_alerts: []}

  - name: a hold ends the page at once
    interval: 1m
    input_series:
      - {series: 'moorline_host_converged{environment="prod",host="web1"}', values: 0x10}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 1x6 0x3}
      - {series: 'moorline_host_state{environment="prod",host="web1",state="held"}', values: _x7 1x3}
    alert_rule_test:
      - eval_time: 6m
        alertname: MoorlineHostUnconverged
        exp_alerts:
          - exp_labels: {environment: prod, host: web1, severity: critical}
            exp_annotations:
              summary: web1 in prod is not in the state that Git describes
              runbook_url: docs/runbooks.md#moorlinehostunconverged
      - {eval_time: 7m, alertname: MoorlineHostUnconverged, exp_alerts: []}

  - name: hosts that a fault of their environment holds up do not page as well
    interval: 1m
    input_series:
      - {series: 'moorline_host_converged{environment="prod",host="web1"}', values: 0x10}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 1x10}
      - {series: 'moorline_fault{environment="prod"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: MoorlineHostUnconverged, exp_alerts: []}

  - name: a held host raises nothing, even if it is down and owes a handler
    interval: 1m
    input_series:
      - {series: 'up{job="moorline"}', values: 1x60}
      - {series: 'moorline_host_converged{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_host_state{environment="prod",host="web1",state="held"}', values: 1x60}
      - {series: 'moorline_host_owed_handlers{environment="prod",host="web1"}', values: 1x60}
      - {series: 'moorline_host_verified_timestamp_seconds{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_sweep_interval_seconds{environment="prod"}', values: 60x60}
      - {series: 'moorline_rollout_batch{environment="prod"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[2h])', eval_time: 1h, exp_samples: []}

  - name: a rollout that takes an hour raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="moorline"}', values: 1x60}
      - {series: 'moorline_host_converged{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_host_state{environment="prod",host="web1",state="applying"}', values: 1x60}
      - {series: 'moorline_host_owed_handlers{environment="prod",host="web1"}', values: 1x60}
      - {series: 'moorline_host_verified_timestamp_seconds{environment="prod",host="web1"}', values: 0x60}
      - {series: 'moorline_sweep_interval_seconds{environment="prod"}', values: 60x60}
      - {series: 'moorline_rollout_batch{environment="prod"}', values: 1+1x60}
      - {series: 'moorline_rollout_progress_timestamp_seconds{environment="prod"}', values: 0+60x60}
      - {series: 'moorline_rollout_halted{environment="prod"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[2h])', eval_time: 1h, exp_samples: []}

  - name: a reboot is not an alert, and a longer absence is
    interval: 1m
    input_series:
      - {series: 'moorline_host_state{environment="prod",host="web1",state="unreachable"}', values: 1x3 stale _x5 1x10}
    alert_rule_test:
      - {eval_time: 8m, alertname: MoorlineHostUnreachable, exp_alerts: []}
      - eval_time: 16m
        alertname: MoorlineHostUnreachable
        exp_alerts:
          - exp_labels: {environment: prod, host: web1, state: unreachable, severity: warning}
            exp_annotations:
              summary: web1 in prod does not answer
              runbook_url: docs/runbooks.md#moorlinehostunreachable

  - name: a host flaps
    interval: 1m
    input_series:
      - {series: 'moorline_host_state{environment="prod",host="web1",state="flapping"}', values: 1x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: MoorlineHostFlapping
        exp_alerts:
          - exp_labels: {environment: prod, host: web1, state: flapping, severity: warning}
            exp_annotations:
              summary: Something keeps undoing the heals of web1 in prod
              runbook_url: docs/runbooks.md#moorlinehostflapping

  - name: a failed run leaves a handler owed
    interval: 1m
    input_series:
      - {series: 'moorline_host_owed_handlers{environment="prod",host="web1"}', values: 1x11 0x3}
      - {series: 'moorline_host_needs_attention{environment="prod",host="web1"}', values: 1x15}
    alert_rule_test:
      - eval_time: 11m
        alertname: MoorlineHandlerOwed
        exp_alerts:
          - exp_labels: {environment: prod, host: web1, severity: warning}
            exp_annotations:
              summary: web1 in prod has changed files that no handler has loaded
              runbook_url: docs/runbooks.md#moorlinehandlerowed
      - {eval_time: 13m, alertname: MoorlineHandlerOwed, exp_alerts: []}

  - name: one host of two is no longer swept
    interval: 1m
    input_series:
      - {series: 'moorline_host_verified_timestamp_seconds{environment="prod",host="web1"}', values: 0x30}
      - {series: 'moorline_host_verified_timestamp_seconds{environment="prod",host="web2"}', values: 0+60x30}
      - {series: 'moorline_sweep_interval_seconds{environment="prod"}', values: 60x30}
      - {series: 'moorline_rollout_batch{environment="prod"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 12m, alertname: MoorlineVerificationStale, exp_alerts: []}
      - eval_time: 20m
        alertname: MoorlineVerificationStale
        exp_alerts:
          - exp_labels: {environment: prod, severity: critical}
            exp_annotations:
              summary: 1 of the hosts in prod have missed their sweeps
              runbook_url: docs/runbooks.md#moorlineverificationstale

  - name: an hourly sweep is not stale in between
    interval: 1m
    input_series:
      - {series: 'moorline_host_verified_timestamp_seconds{environment="prod",host="web1"}', values: 0x90}
      - {series: 'moorline_sweep_interval_seconds{environment="prod"}', values: 3600x90}
      - {series: 'moorline_rollout_batch{environment="prod"}', values: 0x90}
    alert_rule_test:
      - {eval_time: 90m, alertname: MoorlineVerificationStale, exp_alerts: []}

  - name: a halt that the first retry lifts pages nobody, and one that lasts does
    interval: 1m
    input_series:
      - {series: 'moorline_rollout_halted{environment="prod"}', values: 1x2 0x5 1x10}
    alert_rule_test:
      - {eval_time: 7m, alertname: MoorlineRolloutHalted, exp_alerts: []}
      - eval_time: 15m
        alertname: MoorlineRolloutHalted
        exp_alerts:
          - exp_labels: {environment: prod, severity: critical}
            exp_annotations:
              summary: A failed host has halted the rollout in prod
              runbook_url: docs/runbooks.md#moorlinerollouthalted

  - name: a batch never ends
    interval: 1m
    input_series:
      - {series: 'moorline_rollout_batch{environment="prod"}', values: 1x125 0x5}
      - {series: 'moorline_rollout_progress_timestamp_seconds{environment="prod"}', values: 0x130}
    alert_rule_test:
      - {eval_time: 119m, alertname: MoorlineRolloutStalled, exp_alerts: []}
      - eval_time: 124m
        alertname: MoorlineRolloutStalled
        exp_alerts:
          - exp_labels: {environment: prod, severity: warning}
            exp_annotations:
              summary: A batch in prod has run for over two hours
              runbook_url: docs/runbooks.md#moorlinerolloutstalled
      - {eval_time: 128m, alertname: MoorlineRolloutStalled, exp_alerts: []}

  - name: faults of the environment and of the daemon
    interval: 1m
    input_series:
      - {series: 'moorline_commit_refused{environment="prod"}', values: 1x20}
      - {series: 'moorline_fetch_ok{environment="prod"}', values: 0x20}
      - {series: 'moorline_fault{environment="prod"}', values: 1x20}
      - {series: 'moorline_config_error{instance="ops1"}', values: 1x20}
    alert_rule_test:
      - eval_time: 6m
        alertname: MoorlineCommitRefused
        exp_alerts:
          - exp_labels: {environment: prod, severity: warning}
            exp_annotations:
              summary: The newest commit for prod is refused
              runbook_url: docs/runbooks.md#moorlinecommitrefused
      - {eval_time: 6m, alertname: MoorlineGitUnreachable, exp_alerts: []}
      - eval_time: 16m
        alertname: MoorlineGitUnreachable
        exp_alerts:
          - exp_labels: {environment: prod, severity: warning}
            exp_annotations:
              summary: The repository of prod can't be fetched
              runbook_url: docs/runbooks.md#moorlinegitunreachable
      - eval_time: 6m
        alertname: MoorlineEnvironmentStopped
        exp_alerts:
          - exp_labels: {environment: prod, severity: critical}
            exp_annotations:
              summary: Moorline can neither check nor change the hosts of prod
              runbook_url: docs/runbooks.md#moorlineenvironmentstopped
      - eval_time: 6m
        alertname: MoorlineConfigRejected
        exp_alerts:
          - exp_labels: {instance: ops1, severity: warning}
            exp_annotations:
              summary: The daemon at ops1 does not use the moorline.yml that is on disk
              runbook_url: docs/runbooks.md#moorlineconfigrejected

  - name: the daemon is down
    interval: 1m
    input_series:
      - {series: 'up{job="moorline",instance="ops1"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: MoorlineDaemonAbsent, exp_alerts: []}
      - eval_time: 7m
        alertname: MoorlineDaemonAbsent
        exp_alerts:
          - exp_labels: {job: moorline, instance: ops1, severity: critical}
            exp_annotations:
              summary: Prometheus can't reach a Moorline daemon, so nothing watches its hosts
              runbook_url: docs/runbooks.md#moorlinedaemonabsent

  - name: the daemon is not scraped at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 7m
        alertname: MoorlineDaemonAbsent
        exp_alerts:
          - exp_labels: {job: moorline, severity: critical}
            exp_annotations:
              summary: Prometheus can't reach a Moorline daemon, so nothing watches its hosts
              runbook_url: docs/runbooks.md#moorlinedaemonabsent
