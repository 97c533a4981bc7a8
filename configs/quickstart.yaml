# A logistic regression that learned online to spot phishing sites, scored as it went.
input:
  paths: [../examples/phishing.csv]  # relative to this file
columns:
  y_true: is_phishing
  y_pred: flagged
  score: probability  # adds the best threshold and average precision
windows: [all, 200]  # everything so far, and the last 200 events
every: 400  # a snapshot after each 400 events
betas: [1, 2]  # F2 leans to recall
