# Predictions are logged now, and their labels come days later in other files.
# Run it from cron: each run reads only what is new.
input:
  paths: [predictions/*.jsonl]
columns:
  id: request_id
  y_true: is_fraud  # read from the truth's files
  score: response.outputs[0].score
  time: ts
threshold: 0.8
truth:
  paths: [labels/*.csv]
  time: labelled_at  # a pair counts on the day that its label came
  wait: 30d  # then a prediction expires
windows: [all, 7d]
every: 1d
betas: [2]
# alerts: [{name: decay, metric: recall, drop: 0.01}]  # exit 3 once it has fallen from its own level
state: fraud.state.json
outputs: [daily.csv]
