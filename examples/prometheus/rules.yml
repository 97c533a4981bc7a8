groups:
  - name: streamprf
    rules:
      # A rule from streamprf's own config, on any shard.
      - alert: ModelScoreLow
        expr: streamprf_alert_firing == 1
        for: 5m
        annotations:
          summary: "{{ $labels.alert }} is firing on {{ $labels.instance }}"

      # The last hour's recall over all shards. Add the counts, then divide: ratios do not average.
      - alert: JointRecallLow
        expr: |
          sum(increase(streamprf_true_positives_total[1h]))
            / (sum(increase(streamprf_true_positives_total[1h])) + sum(increase(streamprf_false_negatives_total[1h])))
            < 0.8
        for: 15m

      # A score that has stopped moving says nothing about the model.
      - alert: PredictionLogSilent
        expr: time() - streamprf_last_event_timestamp_seconds > 600
