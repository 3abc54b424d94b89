groups:
  - name: shipfire
    rules:
      # The counter covers an alarm that was closed between two scrapes.
      - alert: ShipfireFire
        expr: shipfire_alarms_active{kind="fire"} > 0 or increase(shipfire_alarms_total{kind="fire"}[30s]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Fire on {{ $labels.camera }}"

      - alert: ShipfireSmoke
        expr: shipfire_alarms_active{kind="smoke"} > 0 or increase(shipfire_alarms_total{kind="smoke"}[30s]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Smoke on {{ $labels.camera }}"

      - alert: ShipfireDrill
        expr: shipfire_drills_active > 0
        labels: {severity: info}
        annotations:
          summary: "DRILL: {{ $labels.kind }} on {{ $labels.camera }}"

      - alert: ShipfireCameraFault
        expr: shipfire_faults_active{camera!="@node", kind!~"inhibited|analysis_behind"} > 0
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} is not protected: {{ $labels.kind }}"

      - alert: ShipfireFallingBehind
        expr: |
          sum by (job, instance) (shipfire_faults_active{kind="analysis_behind"}) > 0
          or
          sum by (job, instance) (rate(shipfire_look_gap_seconds_bucket{le="2.5"}[5m]))
            / sum by (job, instance) (rate(shipfire_look_gap_seconds_count[5m])) < 0.95
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not look at its cameras every 2 s"

      - alert: ShipfireOnCpu
        expr: shipfire_faults_active{kind="engine_on_cpu"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has fallen back from its GPU to the CPU"

      - alert: ShipfireNodeFault
        expr: shipfire_faults_active{camera="@node", kind!="engine_on_cpu"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }}"

      - alert: ShipfireAbsent
        expr: up{job="shipfire"} == 0 or absent(up{job="shipfire"})
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: 'shipfire does not answer{{ with $labels.instance }} at {{ . }}{{ end }}; its cameras are not watched'

      # The window bridges a restart, and the moment between an inhibit and its renewal.
      - alert: ShipfireLongInhibit
        expr: max_over_time(shipfire_faults_active{kind="inhibited"}[2m]) > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} has been inhibited for over 4 hours"
