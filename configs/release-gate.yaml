# Gate a pipeline on an evaluation log: the exit status is 3 if a rule fires.
#   streamprf run configs/release-gate.yaml eval.csv
input:
  on_error: fail  # a gate must not pass by skipping rows
  max_rejected: 0.01  # nor on what is left, should you let it skip some
task: multiclass
average: macro
alerts:
  - {metric: f1, below: 0.9}
  - {metric: accuracy, below: 0.95}
