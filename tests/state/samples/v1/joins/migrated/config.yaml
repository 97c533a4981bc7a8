group_by:
- model
input:
  paths:
  - log.jsonl
shard: sample
state: run.state
truth:
  duplicates: last
  paths:
  - labels.jsonl
windows:
- all
- half_life: 1h
