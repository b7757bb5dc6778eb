groups:
  - name: riffle
    rules:
      - alert: RiffleDown
        expr: up{job="riffle"} == 0 or riffle_serving == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} is not serving; see its log" }
      - alert: RiffleFailing
        expr: sum by (instance) (increase(riffle_calls_total{code="INTERNAL"}[10m])) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has failed calls of its own accord; see its log" }
      - alert: RiffleOverloaded
        expr: histogram_quantile(0.9, rate(riffle_phase_seconds_bucket{phase="queue"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Calls wait for memory on {{ $labels.instance }}; add a server" }
      - alert: RiffleNearlyFull
        expr: riffle_memory_resident_bytes / riffle_memory_limit_bytes > 0.9
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Resident tensors nearly fill {{ $labels.instance }}; release some" }
      - alert: RiffleRefusingCallers
        expr: sum by (instance) (rate(riffle_calls_total{code="UNAUTHENTICATED"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Callers of {{ $labels.instance }} have wrong tokens" }
