input:
  paths:
  - log.jsonl
shard: sample
state: run.state
truth:
  default: 0
  paths:
  - labels.jsonl
  wait: 20s
