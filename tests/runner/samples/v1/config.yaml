input: {paths: [log.csv]}
columns: {score: p, weight: w}
truth: {paths: [labels.jsonl], wait: 1d}
windows: [all, 5, 30s, {half_life: 1m}, {half_life: 10}]
group_by: [model]
every: 10s
lateness: 15s
alerts: [{metric: recall, window: all, below: 0.99}]
state: run.state
shard: sample
