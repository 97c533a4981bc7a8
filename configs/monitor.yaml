# Follow a service's log for months. Copy this file to where the state and snapshots should live.
input:
  paths: [/var/log/model/predictions.jsonl]  # its rotated copies are found too
  follow: true
  rejects: rejected.jsonl
windows: [all, 500, 5m]
group_by: [model]
every: 10s
lateness: 2s  # how long a boundary waits for stragglers
state: monitor.state.json  # a restart carries on from here, counting each line once
outputs: [snapshots.jsonl]
prometheus: 9464
alerts:
  # With confidence, a small or unlucky window does not page anyone.
  - {metric: recall, window: last_500, below: 0.8, min_events: 200, confidence: 0.95}
