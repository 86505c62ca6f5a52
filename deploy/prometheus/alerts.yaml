# docs/runbook.md says what to do about each.
# Every worker reports the same figures from the ledger, so those are read with max, never sum.
groups:
  - name: nightdesk
    rules:
      - alert: NightdeskNoWorker
        expr: absent(nightdesk_reachable)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is being scraped.
      - alert: NightdeskServiceUnreachable
        expr: nightdesk_reachable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Worker {{ $labels.instance }} cannot reach its {{ $labels.service }} service.
      - alert: NightdeskRunStalled
        expr: max(nightdesk_stalled_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A run that waits for nothing has made no progress for 30 minutes.
      - alert: NightdeskStepsFailing
        expr: sum(increase(nightdesk_step_seconds_count{outcome="error"}[15m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Steps keep failing with unexpected errors.
      - alert: NightdeskProviderDown
        expr: max by (provider) (nightdesk_provider_down) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} is down, and the runs that need it are held."
      - alert: NightdeskApprovalOverdue
        expr: max(nightdesk_longest_approval_wait_seconds) > 86400
        for: 5m
        labels: {severity: info}
        annotations:
          summary: An approval has waited for more than a day.
      - alert: NightdeskNoticesUndelivered
        expr: max(nightdesk_undelivered_notices) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Notifications have been waiting for the webhook for 30 minutes.
      - alert: NightdeskNoticesFailed
        expr: max(nightdesk_failed_notices) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Notifications were given up.
      - alert: NightdeskFiringMissed
        expr: >-
          max by (schedule) (nightdesk_missed_firings)
          > max by (schedule) (min_over_time(nightdesk_missed_firings[1d]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The schedule {{ $labels.schedule }} missed a firing in the last day.
      - alert: NightdeskSpendHigh
        expr: max(nightdesk_cost_today_usd) > 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Model spend today is over 50 USD.
