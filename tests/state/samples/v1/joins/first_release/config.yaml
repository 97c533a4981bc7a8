every: 5
input:
  paths:
  - log.jsonl
shard: sample
state: run.state
truth:
  paths:
  - labels.jsonl
windows:
- all
- 4
