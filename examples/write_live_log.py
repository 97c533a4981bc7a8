"""A river model that serves and learns, and logs each prediction for `streamprf run --follow`.

    python examples/write_live_log.py predictions.jsonl &
    streamprf run configs/monitor.yaml predictions.jsonl

Every other pass over the data, the site's features drift, so there is something to see.
"""

import argparse
import itertools
import json
import time
from datetime import UTC, datetime

from river import datasets, linear_model, naive_bayes, preprocessing

parser = argparse.ArgumentParser(description="Append a model's predictions to a log.")
parser.add_argument("log")
parser.add_argument("--sites", type=int, help="stop after so many; by default, never")
parser.add_argument("--rate", type=float, default=50, help="sites a second")
options = parser.parse_args()

models = {
    "logistic": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    "bayes": naive_bayes.GaussianNB(),
}
sites = (
    ({name: 1 - value if drifted else value for name, value in features.items()}, is_phishing)
    for drifted in itertools.cycle([False, True])
    for features, is_phishing in datasets.Phishing()
)

with open(options.log, "a", buffering=1) as log:  # append mode, and whole lines
    for features, is_phishing in itertools.islice(sites, options.sites):
        for name, model in models.items():
            row = {"ts": datetime.now(UTC).isoformat(), "model": name, "y_true": is_phishing}
            print(json.dumps(row | {"y_pred": bool(model.predict_one(features))}), file=log)
            model.learn_one(features, is_phishing)
        time.sleep(1 / options.rate)
