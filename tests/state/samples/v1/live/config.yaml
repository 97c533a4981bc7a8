alerts:
- below: 0.9
  false_alarm_every: 1000
  metric: recall
every: 20
group_by:
- model
input:
  paths:
  - log.jsonl
shard: sample
state: run.state
windows:
- all
- 5
- 30s
- half_life: 1m
