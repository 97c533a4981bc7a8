# promtool test rules examples/prometheus/rules_test.yml
rule_files: [rules.yml]
tests:
  - name: predictions stop after five minutes, while labels go on
    interval: 1m
    input_series:
      - {series: 'up{job="streamprf", instance="a"}', values: 1x30}
      - {series: 'streamprf_last_read_timestamp_seconds{instance="a", feed="predictions"}', values: 0+60x5 300x24}
      - {series: 'streamprf_last_read_timestamp_seconds{instance="a", feed="truth"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: FeedSilent, exp_alerts: []}
      - eval_time: 16m
        alertname: FeedSilent
        exp_alerts:
          - exp_labels: {instance: a, feed: predictions}
            exp_annotations: {summary: a gets no more predictions}
      - {eval_time: 30m, alertname: MonitorDown, exp_alerts: []}

  - name: labels stall
    interval: 1m
    input_series:
      - {series: 'streamprf_last_read_timestamp_seconds{instance="a", feed="truth"}', values: 0x400}
    alert_rule_test:
      - {eval_time: 5h, alertname: FeedSilent, exp_alerts: []}
      - eval_time: 6h5m
        alertname: FeedSilent
        exp_alerts:
          - exp_labels: {instance: a, feed: truth}
            exp_annotations: {summary: a gets no more truth}

  - name: a monitor dies after ten minutes
    interval: 1m
    input_series:
      - {series: 'up{job="streamprf", instance="a"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: MonitorDown, exp_alerts: []}
      - {eval_time: 20m, alertname: MonitorDown, exp_alerts: [{exp_labels: {job: streamprf, instance: a}}]}

  - name: no monitor is scraped at all
    interval: 1m
    alert_rule_test:
      - {eval_time: 10m, alertname: MonitorDown, exp_alerts: [{exp_labels: {job: streamprf}}]}

  - name: recall is a half
    interval: 1m
    input_series:
      - {series: streamprf_true_positives_total, values: 0+10x60}
      - {series: streamprf_false_negatives_total, values: 0+10x60}
    alert_rule_test:
      - {eval_time: 30m, alertname: JointRecallLow, exp_alerts: [{}]}
