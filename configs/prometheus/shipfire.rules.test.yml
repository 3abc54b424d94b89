# promtool test rules shipfire.rules.test.yml
rule_files: [shipfire.rules.yml]
evaluation_interval: 15s

tests:
  - name: alarms fire at once, and a drill is never a fire
    interval: 15s
    input_series:
      - {series: 'shipfire_alarms_active{camera="a", kind="fire"}', values: 0 1 1 0 0}
      - {series: 'shipfire_alarms_total{camera="b", kind="smoke"}', values: 0 1 1 1 1}
      - {series: 'shipfire_drills_active{camera="c", kind="fire"}', values: 0 1 1 1 1}
    alert_rule_test:
      - {eval_time: 0s, alertname: ShipfireFire}
      - eval_time: 15s
        alertname: ShipfireFire
        exp_alerts:
          - {exp_labels: {camera: a, kind: fire, severity: critical}, exp_annotations: {summary: Fire on a}}
      - eval_time: 15s
        alertname: ShipfireSmoke
        exp_alerts:
          - {exp_labels: {camera: b, kind: smoke, severity: critical}, exp_annotations: {summary: Smoke on b}}
      - {eval_time: 1m, alertname: ShipfireFire}
      - {eval_time: 1m, alertname: ShipfireSmoke}
      - eval_time: 1m
        alertname: ShipfireDrill
        exp_alerts:
          - {exp_labels: {camera: c, kind: fire, severity: info}, exp_annotations: {summary: "DRILL: fire on c"}}

  - name: each fault raises one alert, and an inhibit is not a fault
    interval: 15s
    input_series:
      - {series: 'shipfire_faults_active{camera="a", kind="frozen"}', values: 1+0x8}
      - {series: 'shipfire_faults_active{camera="b", kind="inhibited"}', values: 1+0x8}
      - {series: 'shipfire_faults_active{instance="one", camera="c", kind="analysis_behind"}', values: 1+0x8}
      - {series: 'shipfire_faults_active{instance="one", camera="@node", kind="engine_on_cpu"}', values: 1+0x8}
      - {series: 'shipfire_faults_active{instance="one", camera="@node", kind="disk_full"}', values: 1+0x8}
    alert_rule_test:
      - eval_time: 1m
        alertname: ShipfireCameraFault
        exp_alerts:
          - exp_labels: {camera: a, kind: frozen, severity: warning}
            exp_annotations: {summary: "a is not protected: frozen"}
      - eval_time: 1m
        alertname: ShipfireFallingBehind
        exp_alerts:
          - exp_labels: {instance: one, severity: warning}
            exp_annotations: {summary: one does not look at its cameras every 2 s}
      - eval_time: 1m
        alertname: ShipfireOnCpu
        exp_alerts:
          - exp_labels: {instance: one, camera: "@node", kind: engine_on_cpu, severity: warning}
            exp_annotations: {summary: one has fallen back from its GPU to the CPU}
      - eval_time: 1m
        alertname: ShipfireNodeFault
        exp_alerts:
          - exp_labels: {instance: one, camera: "@node", kind: disk_full, severity: warning}
            exp_annotations: {summary: "one: disk_full"}

  - name: late looks count before they become a fault
    interval: 1m
    input_series:
      - {series: 'shipfire_look_gap_seconds_bucket{instance="slow", le="2.5"}', values: 0+20x6}
      - {series: 'shipfire_look_gap_seconds_count{instance="slow"}', values: 0+25x6}
      - {series: 'shipfire_look_gap_seconds_bucket{instance="fine", le="2.5"}', values: 0+30x6}
      - {series: 'shipfire_look_gap_seconds_count{instance="fine"}', values: 0+30x6}
    alert_rule_test:
      - eval_time: 5m
        alertname: ShipfireFallingBehind
        exp_alerts:
          - exp_labels: {instance: slow, severity: warning}
            exp_annotations: {summary: slow does not look at its cameras every 2 s}

  - name: a daemon that stays down is absent, and one that restarts is not
    interval: 15s
    input_series:
      - {series: 'up{job="shipfire", instance="down"}', values: 1 0 0 0}
      - {series: 'up{job="shipfire", instance="restarted"}', values: 1 1 0 1}
    alert_rule_test:
      - eval_time: 30s
        alertname: ShipfireAbsent
        exp_alerts:
          - exp_labels: {job: shipfire, instance: down, severity: critical}
            exp_annotations: {summary: shipfire does not answer at down; its cameras are not watched}

  - name: so is one that was never configured
    alert_rule_test:
      - eval_time: 1m
        alertname: ShipfireAbsent
        exp_alerts:
          - exp_labels: {job: shipfire, severity: critical}
            exp_annotations: {summary: shipfire does not answer; its cameras are not watched}

  - name: a renewed inhibit is still a long one
    interval: 1m
    input_series:
      - {series: 'shipfire_faults_active{camera="a", kind="inhibited"}', values: 1+0x120 0 1+0x130}
    alert_rule_test:
      - {eval_time: 3h, alertname: ShipfireLongInhibit}
      - eval_time: 4h5m
        alertname: ShipfireLongInhibit
        exp_alerts:
          - exp_labels: {camera: a, kind: inhibited, severity: warning}
            exp_annotations: {summary: a has been inhibited for over 4 hours}
