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
  # Sequential rules: each tells when the fall began, and seldom pages for bad luck however often it looks.
  - {name: floor, metric: recall, below: 0.8, false_alarm_every: 1000000}
  - {name: decay, metric: f1, drop: 0.01}  # from its own earlier level; rename it to accept a new one
