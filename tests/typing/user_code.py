"""Code as users write it, to be type-checked and never run.

Each mistake carries the ignore for its error. Strict mypy reports an ignore that is not needed.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import assert_type

import numpy as np

import streamprf
from streamprf import (
    Average,
    BinaryCounter,
    CountWindow,
    DecayWindow,
    Gain,
    Label,
    MulticlassCounter,
    MultilabelCounter,
    PairedCounter,
    Point,
    ThresholdCounter,
    TimeWindow,
)


class Alarms(BinaryCounter):
    pass


binary, classes, tags, sweep = BinaryCounter(), MulticlassCounter(), MultilabelCounter(), ThresholdCounter()
binary_window = TimeWindow(binary, "1m")
class_window = CountWindow(classes, 100)
tag_window = DecayWindow(tags, "1m")
sweep_window = CountWindow(sweep, 100)
pair_window = CountWindow(PairedCounter(), 100)


def right(average: Average, confusions: Mapping[tuple[str, str], int]) -> None:
    if total := sum([binary, binary]):  # the sum of nothing is 0
        assert_type(total.f1(), float)
    assert_type(sum([classes, classes], MulticlassCounter()), MulticlassCounter)
    if minute := sum([binary_window, binary_window]):
        assert_type(minute.counter, BinaryCounter)

    assert_type(binary.interval("f1"), tuple[float, float])
    assert_type(classes.jaccard(average=average), float)
    assert_type(classes.to_dict(metrics=["mcc"], prefix="val/", average="micro"), dict[str, float])
    assert_type(Alarms.from_counts(tp=np.int64(1), fp=Decimal(2), fn=0.5), Alarms)
    assert_type(MulticlassCounter.from_counts(confusions), MulticlassCounter)
    assert_type(MulticlassCounter.from_counts(classes.confusion_matrix()), MulticlassCounter)
    assert_type(streamprf.__version__.split("."), list[str])

    assert_type(binary_window.fbeta(2, zero_division=1), float)
    assert_type(binary_window.mcc() + class_window.kappa() + sweep_window.roc_auc(), float)
    assert_type(class_window.per_class(), dict[Label, BinaryCounter])
    assert_type(tag_window.specificity(average="samples"), float)
    assert_type(tag_window.to_dict(average="micro"), dict[str, float])
    assert_type(sweep_window.best(min_recall=0.9), Point | None)
    assert_type(pair_window.gain("fbeta", beta=2, anytime=False), Gain)
    assert_type(pair_window.challenger, BinaryCounter)
    assert_type(CountWindow(Alarms(), 100).f1(), float)


def wrong() -> None:
    classes.f1(average="marco")  # type: ignore[arg-type]
    binary.interval("acuracy")  # type: ignore[arg-type]
    binary.f1(average="macro")  # type: ignore[call-arg]
    tags.mcc()  # type: ignore[attr-defined]
    binary + classes  # type: ignore[operator]
    BinaryCounter.from_counts(tp="3")  # type: ignore[arg-type]

    binary_window.curve()  # type: ignore[misc]
    binary_window.per_class()  # type: ignore[misc]
    binary_window.gain("f1")  # type: ignore[misc]
    pair_window.f1()  # type: ignore[misc]
    pair_window.gain("mcc")  # type: ignore[arg-type]
    sweep_window.f1()  # type: ignore[misc]
    tag_window.mcc()  # type: ignore[misc]
    tag_window.confusion_matrix()  # type: ignore[misc]
    class_window.interval("f1")  # type: ignore[misc]

    class_window.f1(average="marco")  # type: ignore[arg-type]
    binary_window.f1(average="macro")  # type: ignore[call-arg]
    binary_window.recall(zero_divison=1)  # type: ignore[call-arg]
    binary_window.interval("acuracy")  # type: ignore[arg-type]
    sweep_window.best(min_precison=0.9)  # type: ignore[call-arg]
