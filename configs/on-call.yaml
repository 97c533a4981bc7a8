# From a service's log and late labels to a page. Copy this file to where the state should live.
name: ticket-router  # leads the text of each page
input:
  paths: [logs/predictions.jsonl]
  follow: true
columns: {id: ticket, time: ts, y_pred: routed_to, y_true: solved_by}
task: multiclass
truth:
  paths: [logs/resolutions.jsonl]
  time: ts  # an event counts when its label comes, so that the windows keep up
  wait: 7d
group_by: [version]
windows: [1h, all]
every: 5m
state: on-call.state.json
outputs: [snapshots.jsonl]
notify:
  - webhook: ${PAGER_URL}
alerts:
  # The last hour is under the floor. A version that is rolled back ends its alert an hour later.
  - {name: floor, metric: accuracy, window: 1h, below: 0.7, min_events: 200}
  # A slow fall from the earlier level, with the time when it began.
  - {name: decay, metric: accuracy, drop: 0.03}
  # One queue's fall, which the others would hide.
  - {name: queue, metric: recall, drop: 0.05, each_class: true}
  # Without these, a dead service or stalled labels would look like a steady score.
  - {name: silent, silent_for: 10m}
  - {name: labels, silent_for: 2h, feed: truth}
