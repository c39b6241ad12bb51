# Moorline's alerts. `critical` is meant to page; a `warning` gives the cause, or can wait for the morning.
# The Helm chart reads this same file.
groups:
  - name: moorline
    rules:
      - alert: MoorlineHostUnconverged
        # The range bridges the moments in which the daemon plans anew. A fault pages once, and not for each host.
        expr: |
          moorline_host_converged == 0
          and max_over_time(moorline_host_needs_attention[2m]) == 1
          unless ignoring (state) moorline_host_state{state="held"}
          unless ignoring (host) moorline_fault == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host }} in {{ $labels.environment }} is not in the state that Git describes"
          runbook_url: docs/runbooks.md#moorlinehostunconverged

      - alert: MoorlineHostUnreachable
        expr: moorline_host_state{state="unreachable"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} in {{ $labels.environment }} does not answer"
          runbook_url: docs/runbooks.md#moorlinehostunreachable

      - alert: MoorlineHostFlapping
        expr: moorline_host_state{state="flapping"} == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Something keeps undoing the heals of {{ $labels.host }} in {{ $labels.environment }}"
          runbook_url: docs/runbooks.md#moorlinehostflapping

      - alert: MoorlineHandlerOwed
        expr: moorline_host_owed_handlers > 0 and moorline_host_needs_attention == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} in {{ $labels.environment }} has changed files that no handler has loaded"
          runbook_url: docs/runbooks.md#moorlinehandlerowed

      - alert: MoorlineVerificationStale
        # No sweep runs during a rollout, and a host that is down has its own alert.
        expr: |
          count without (host) (
            time() - moorline_host_verified_timestamp_seconds
              > ignoring (host) group_left 2 * moorline_sweep_interval_seconds + 600
            unless ignoring (state) moorline_host_state{state=~"unreachable|held|failed"}
          )
          unless moorline_rollout_batch > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} of the hosts in {{ $labels.environment }} have missed their sweeps"
          runbook_url: docs/runbooks.md#moorlineverificationstale

      - alert: MoorlineRolloutHalted
        # Unlike the rollout's state, this holds while the failed host is retried.
        expr: moorline_rollout_halted == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A failed host has halted the rollout in {{ $labels.environment }}"
          runbook_url: docs/runbooks.md#moorlinerollouthalted

      - alert: MoorlineRolloutStalled
        expr: time() - moorline_rollout_progress_timestamp_seconds > 2 * 3600 and moorline_rollout_batch > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A batch in {{ $labels.environment }} has run for over two hours"
          runbook_url: docs/runbooks.md#moorlinerolloutstalled

      - alert: MoorlineCommitRefused
        expr: moorline_commit_refused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The newest commit for {{ $labels.environment }} is refused"
          runbook_url: docs/runbooks.md#moorlinecommitrefused

      - alert: MoorlineGitUnreachable
        expr: moorline_fetch_ok == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The repository of {{ $labels.environment }} can't be fetched"
          runbook_url: docs/runbooks.md#moorlinegitunreachable

      - alert: MoorlineEnvironmentStopped
        expr: moorline_fault == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Moorline can neither check nor change the hosts of {{ $labels.environment }}"
          runbook_url: docs/runbooks.md#moorlineenvironmentstopped

      - alert: MoorlineConfigRejected
        expr: moorline_config_error == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not use the moorline.yml that is on disk"
          runbook_url: docs/runbooks.md#moorlineconfigrejected

      - alert: MoorlineDaemonAbsent
        expr: up{job="moorline"} == 0 or absent(up{job="moorline"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus can't reach a Moorline daemon, so nothing watches its hosts
          runbook_url: docs/runbooks.md#moorlinedaemonabsent
