"""Print a simulated log of ten days, in whose last two recall falls.

python examples/make_incident_log.py mix      # a weak region's traffic grows; the model is as before
python examples/make_incident_log.py class    # one of five classes gets worse
"""

import random
import sys

START, DAY, EVENTS = 1_735_689_600, 86_400, 30_000  # from 2025-01-01
TOPICS = ["billing", "delivery", "login", "refund", "other"]

kind, rng = sys.argv[1] if len(sys.argv) > 1 else "mix", random.Random(0)
print("ts,region,y_true,y_pred")
for number in range(EVENTS):
    time = START + number * 10 * DAY // EVENTS
    is_late = time >= START + 8 * DAY
    partner_share = 0.35 if is_late and kind == "mix" else 0.05
    region = "partner" if rng.random() < partner_share else rng.choice(["eu", "us", "apac"])
    if kind == "mix":
        truth = int(rng.random() < 0.4)
        recall = 0.5 if region == "partner" else 0.9
        print(time, region, truth, int(rng.random() < (recall if truth else 0.06)), sep=",")
    else:
        topic = rng.choice(TOPICS)
        is_right = rng.random() < (0.5 if is_late and topic == "refund" else 0.88)
        print(time, region, topic, topic if is_right else rng.choice(TOPICS), sep=",")
