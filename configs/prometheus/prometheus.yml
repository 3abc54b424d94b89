global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - shipfire.rules.yml

scrape_configs:
  - job_name: shipfire # the rules and the dashboard rely on this name
    static_configs:
      - targets:
          - 127.0.0.1:9556 # one line for each node's metrics.listen
