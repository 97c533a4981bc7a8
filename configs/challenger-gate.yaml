# Gate a new model on a log in which it and the one in service scored the same events.
# The exit status is 3 if a rule fires.
#   streamprf run configs/challenger-gate.yaml eval.csv
input:
  on_error: fail  # a gate must not pass by skipping rows
columns: {y_true: label, y_pred: champion}
challenger:
  y_pred: challenger
  anytime: false  # a test set gets one look, which allows narrower intervals
alerts:
  - {name: recall_is_worse, metric: recall_gain, below: 0, confidence: 0.95}
  - {name: precision_is_worse, metric: precision_gain, below: 0, confidence: 0.95}
  # Those two need evidence, which a small log lacks. This one goes by the value alone.
  - {name: f1_has_fallen, metric: f1_gain, below: -0.01}
