"""Choose thresholds on the first half of a stream, and see how they fare on the second.

The data is river's Phishing set.
"""

from river import datasets, linear_model, preprocessing

from streamprf import ThresholdCounter


def main() -> None:
    data = datasets.Phishing()
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    earlier, later = ThresholdCounter(), ThresholdCounter()
    for index, (x, y) in enumerate(data):
        sweep = earlier if index < data.n_samples // 2 else later
        sweep.update(y, model.predict_proba_one(x)[True])
        model.learn_one(x, y)

    choices = {
        "best F0.5": earlier.best(beta=0.5),
        "best F1": earlier.best(),
        "best F2": earlier.best(beta=2),
        "most precision at 90% recall": earlier.best(beta=0, min_recall=0.9),
        "most recall at 95% precision": earlier.best(beta=float("inf"), min_precision=0.95),
    }
    print(f"{'':40}{'first half':>18}{'second half':>20}")
    print(f"{'goal':30} threshold  precision recall    precision recall")
    for goal, point in choices.items():
        if point is None:
            print(f"{goal:30} no threshold reaches it")
            continue
        held_out = later.at(point.threshold)
        print(
            f"{goal:30} {point.threshold:9.3f}  {point.precision:9.3f} {point.recall:6.3f}"
            f"    {held_out.precision():9.3f} {held_out.recall():6.3f}"
        )
    print(f"\naverage precision over the whole stream: {(earlier + later).average_precision():.3f}")


if __name__ == "__main__":
    main()
