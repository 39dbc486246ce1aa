groups:
  - name: up
    rules:
      - alert: InstanceDown
        expr: up == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer"
