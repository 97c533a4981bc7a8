"""Write the sample logs of configs/fastapi.yaml, kserve.yaml and chargebacks.yaml. All of it is synthetic.

python examples/make_serving_logs.py examples/serving
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2025, 3, 1, tzinfo=UTC)
rng = random.Random(0)


def stamp(**after):
    return f"{START + timedelta(**after):%Y-%m-%dT%H:%M:%SZ}"


def probabilities(truth, classes):
    """Those of a model that is right more often than not."""
    weights = [rng.random() ** 2 + 0.3 * (each == truth) for each in range(classes)]
    return [round(weight / sum(weights), 3) for weight in weights]


def fastapi():
    """Uvicorn's lines between structlog's, with batches of predictions and, for most, feedback."""
    log = ["INFO:     Application startup complete.", json.dumps({"event": "model_loaded"})]
    for request in range(30):
        truths = {f"m{request}-{place}": rng.randrange(2) for place in range(rng.randint(1, 4))}
        batch = {"ids": list(truths), "probas": [probabilities(truth, 2) for truth in truths.values()]}
        common = {"level": "info", "timestamp": stamp(minutes=request)}
        log.append(json.dumps(batch | {"event": "prediction"} | common))
        log.append('INFO:     127.0.0.1:50312 - "POST /predict HTTP/1.1" 200 OK')
        for key, truth in truths.items():
            if rng.random() < 0.9:
                feedback = {"id": key, "label": ("ham", "spam")[truth], "event": "feedback"}
                log.append(json.dumps(feedback | common))
    return {"fastapi.log": log}


def kserve():
    """Responses of the Open Inference Protocol, and a label for each row of a request."""
    log, labels = [], ["id,species"]
    for request in range(30):
        truths = [rng.randrange(3) for _ in range(rng.randint(1, 4))]
        data = [share for truth in truths for share in probabilities(truth, 3)]
        tensor = {"name": "predict_proba", "shape": [len(truths), 3], "datatype": "FP64", "data": data}
        log.append(json.dumps({"model_name": "iris", "id": f"r{request}", "outputs": [tensor]}))
        species = ("setosa", "versicolor", "virginica")
        labels += [f"r{request}:{place},{species[truth]}" for place, truth in enumerate(truths)]
    return {"kserve.jsonl": log, "kserve-labels.csv": labels}


def chargebacks():
    """Two models score each payment. Only fraud is reported, and some reports are taken back."""
    log, reports = ["payment_id,ts,model,score"], []
    for payment in range(120):
        is_fraud, hour = rng.random() < 0.2, 12 * payment
        for model in "live", "shadow":
            log.append(f"p{payment},{stamp(hours=hour)},{model},{probabilities(is_fraud, 2)[1]}")
        if is_fraud or rng.random() < 0.05:
            hour += rng.randrange(24, 240)
            reports.append((stamp(hours=hour), f"p{payment}", "1"))
            if not is_fraud:
                reports.append((stamp(hours=hour + 72), f"p{payment}", "0"))
    rows = ["reported_at,payment_id,is_fraud", *map(",".join, sorted(reports))]
    return {"payments.csv": log, "chargebacks.csv": rows}


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for name, lines in (fastapi() | kserve() | chargebacks()).items():
    (folder / name).write_text("\n".join(lines) + "\n")
