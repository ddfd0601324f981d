global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [rules.yml]

scrape_configs:
  - job_name: agewatch
    static_configs:
      - targets: ["worker-1:9464", "worker-2:9464"]
