"""Recall where every flagged prediction gets a label, and 2% of the others do.

The data is the California Housing set (Pace and Barry, 1997), as NannyML has made it into a classifier's log.
Only its files are needed:

    pip install --no-deps --ignore-requires-python nannyml==0.13.1
"""

from importlib.metadata import distribution

import numpy as np

from streamprf import Monitor


def california() -> tuple[np.ndarray, np.ndarray]:
    """The truths and the predictions."""

    def column(file: str, name: str) -> np.ndarray:
        path = distribution("nannyml").locate_file(f"nannyml/datasets/data/california_housing_{file}.csv")
        return np.genfromtxt(str(path), delimiter=",", names=True, usecols=[name])[name]

    return column("analysis_gt", "clf_target"), column("analysis", "y_pred")


def main() -> None:
    truth, flagged = california()
    is_audited = np.random.default_rng(0).random(len(truth)) < 0.02
    known = np.where((flagged == 1) | is_audited, truth, np.nan)  # NaN is no label

    print(f"{'':30}labels  recall  95% interval")
    for title, labels, audit in [
        ("with every label", truth, None),
        ("the labelled, as they are", known, False),
        ("the audit's estimate", known, True),
    ]:
        monitor = Monitor(audit=audit)
        monitor.update_many(labels, flagged)
        (line,) = monitor.snapshot()
        low, high = line["recall_ci"]
        print(f"{title:30}{line['n']:6,}{line['recall']:8.3f}  {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
