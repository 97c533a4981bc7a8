every: 10s
group_by:
- model
input:
  paths:
  - log.jsonl
lateness: 1m
shard: sample
state: run.state
truth:
  paths:
  - labels.jsonl
windows:
- all
- 4
- 30s
- half_life: 1m
