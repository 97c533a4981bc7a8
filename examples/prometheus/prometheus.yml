# Scrape two shards, each a `streamprf run --follow` with its own `prometheus` port.
scrape_configs:
  - job_name: streamprf
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9464", "127.0.0.1:9465"]

rule_files: [rules.yml]
