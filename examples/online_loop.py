"""Test, then train, with labels that come late: a window and a group show a drop that the whole hides.

The data is river's Phishing set. Part-way through, one of two crawlers loses the model's best features.
"""

from collections import deque

from river import datasets, linear_model, preprocessing

from streamprf import Monitor

DELAY = 20  # pages between a prediction and its label
OUTAGE_AT = 750
LOST = ("empty_server_form_handler", "popup_window", "https", "request_from_other_domain")


def show(lines: list[dict]) -> None:
    scores = (f"{line['f1']:.3f}" for line in lines if line["window"] == "all" and not line["group"])
    recent = (f"{line['f1']:.3f}" for line in lines if line["window"] == "last_100" and line["group"])
    print(
        f"{lines[0]['events']:6}", *(f"{text:>9}" for text in (*scores, *recent)), f"{lines[0]['pending']:9}"
    )


def main() -> None:
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    on_their_way = deque()
    print("F1 over all events, and over each crawler's last 100")
    print("events       all      east      west   pending")
    with Monitor(
        windows=["all", 100],
        group_by=["crawler"],
        every=200,
        truth={},
        alerts=[{"metric": "recall", "window": "last_100", "below": 0.7, "min_events": 100}],
        on_snapshot=show,  # alerts go to the logger "streamprf", and to on_alert if you give one
    ) as monitor:
        for page, (x, y) in enumerate(datasets.Phishing()):
            crawler = "west" if page % 2 else "east"
            if crawler == "west" and page >= OUTAGE_AT:
                x = {name: value for name, value in x.items() if name not in LOST}
            monitor.add_prediction(page, model.predict_proba_one(x), group={"crawler": crawler})
            on_their_way.append((page, x, y))

            if len(on_their_way) > DELAY:
                old_page, old_x, label = on_their_way.popleft()
                monitor.add_truth(old_page, label)
                model.learn_one(old_x, label)

    print(f"\n{monitor.counter_of('all')}")


if __name__ == "__main__":
    main()
