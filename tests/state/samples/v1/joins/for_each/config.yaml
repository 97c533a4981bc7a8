group_by:
- model
input:
  paths:
  - log.jsonl
shard: sample
state: run.state
truth:
  for_each:
  - model
  paths:
  - labels.jsonl
