# Follow predictions and their labels in two topics, joined by each message's key. See docs/sources.md.
input:
  paths: [kafka://localhost:9092/predictions]
  follow: true
  # kafka:  # settings for librdkafka
  #   security.protocol: SASL_SSL
  #   sasl.mechanism: SCRAM-SHA-512
  #   sasl.username: monitor
  #   sasl.password: ${KAFKA_PASSWORD}
truth:
  paths: [kafka://localhost:9092/labels]
  time: "@time"  # a pair counts when its label came
  wait: 1d
columns:
  id: "@key"
  y_true: label
  score: score
windows: [all, 1h]
every: 1m
state: kafka.state.json  # holds the offsets too
outputs: [snapshots.jsonl]
