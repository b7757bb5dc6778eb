rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'riffle_serving{instance="a"}', values: 1x5 0x20 }
      - { series: 'riffle_memory_resident_bytes{instance="a"}', values: 95x20 }
      - { series: 'riffle_memory_limit_bytes{instance="a"}', values: 100x20 }
    alert_rule_test:
      - { eval_time: 6m, alertname: RiffleDown, exp_alerts: [] }
      - eval_time: 9m
        alertname: RiffleDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a is not serving; see its log" }
      - eval_time: 11m
        alertname: RiffleNearlyFull
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "Resident tensors nearly fill a; release some" }
