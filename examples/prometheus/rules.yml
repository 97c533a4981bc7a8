groups:
  - name: streamprf
    rules:
      # A rule from streamprf's own config, on any shard.
      - alert: StreamprfRuleFiring
        expr: streamprf_alert_firing == 1
        for: 5m
        annotations:
          summary: "{{ $labels.alert }} is firing on {{ $labels.instance }}"

      # The last hour's recall over all shards. Add the counts, then divide: ratios do not average.
      # With truth.duplicates: last, subtract the increase of each withdrawn_ counter first.
      - alert: JointRecallLow
        expr: |
          sum(increase(streamprf_true_positives_total[1h]))
            / (sum(increase(streamprf_true_positives_total[1h])) + sum(increase(streamprf_false_negatives_total[1h])))
            < 0.8
        for: 15m

      # A score that has stopped moving says nothing about the model.
      - alert: FeedSilent
        expr: |
          time() - streamprf_last_read_timestamp_seconds{feed="predictions"} > 600
            or time() - streamprf_last_read_timestamp_seconds{feed="truth"} > 6 * 3600
        annotations:
          summary: "{{ $labels.instance }} gets no more {{ $labels.feed }}"

      # A monitor that is down cannot say so itself.
      - alert: MonitorDown
        expr: up{job="streamprf"} == 0 or absent(up{job="streamprf"})
        for: 5m
