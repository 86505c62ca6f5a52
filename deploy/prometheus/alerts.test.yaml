# promtool test rules alerts.test.yaml
# Each alert is first quiet, then fires once.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'nightdesk_reachable{service="ledger"}', values: 1x20 stale}
    alert_rule_test:
      - {alertname: NightdeskNoWorker, eval_time: 20m}
      - alertname: NightdeskNoWorker
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker is being scraped."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_reachable{instance="a",service="ledger"}', values: 1x20 0x20}
    alert_rule_test:
      - {alertname: NightdeskServiceUnreachable, eval_time: 23m}
      - alertname: NightdeskServiceUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, service: ledger}
            exp_annotations: {summary: "Worker a cannot reach its ledger service."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_stalled_seconds{instance="a"}', values: 0+60x60}
      - {series: 'nightdesk_stalled_seconds{instance="b"}', values: 0+60x60}
    alert_rule_test:
      - {alertname: NightdeskRunStalled, eval_time: 29m}
      - alertname: NightdeskRunStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A run that waits for nothing has made no progress for 30 minutes."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_step_seconds_count{outcome="waiting"}', values: 0+50x60}
      - {series: 'nightdesk_step_seconds_count{outcome="error"}', values: 0x20 1+1x30}
    alert_rule_test:
      - {alertname: NightdeskStepsFailing, eval_time: 22m}
      - alertname: NightdeskStepsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Steps keep failing with unexpected errors."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_provider_down{provider="anthropic"}', values: 1x30}
    alert_rule_test:
      - {alertname: NightdeskProviderDown, eval_time: 5m}
      - alertname: NightdeskProviderDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, provider: anthropic}
            exp_annotations: {summary: "anthropic is down, and the runs that need it are held."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_longest_approval_wait_seconds', values: 85200+60x40}
    alert_rule_test:
      - {alertname: NightdeskApprovalOverdue, eval_time: 20m}
      - alertname: NightdeskApprovalOverdue
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "An approval has waited for more than a day."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_undelivered_notices', values: 1x20 0 1x40}
    alert_rule_test:
      - {alertname: NightdeskNoticesUndelivered, eval_time: 40m}
      - alertname: NightdeskNoticesUndelivered
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Notifications have been waiting for the webhook for 30 minutes."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_failed_notices', values: 0x20 1x20}
    alert_rule_test:
      - {alertname: NightdeskNoticesFailed, eval_time: 20m}
      - alertname: NightdeskNoticesFailed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Notifications were given up."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_missed_firings{schedule="weekly"}', values: 3x20 4x20}
    alert_rule_test:
      - {alertname: NightdeskFiringMissed, eval_time: 20m}
      - alertname: NightdeskFiringMissed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, schedule: weekly}
            exp_annotations: {summary: "The schedule weekly missed a firing in the last day."}
  - interval: 1m
    input_series:
      - {series: 'nightdesk_cost_today_usd{instance="a"}', values: 30x20 51x20}
      - {series: 'nightdesk_cost_today_usd{instance="b"}', values: 30x20 51x20}
    alert_rule_test:
      - {alertname: NightdeskSpendHigh, eval_time: 20m}
      - alertname: NightdeskSpendHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Model spend today is over 50 USD."}
