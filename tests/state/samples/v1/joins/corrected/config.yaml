input:
  paths:
  - log.jsonl
shard: sample
state: run.state
truth:
  duplicates: last
  paths:
  - labels.jsonl
