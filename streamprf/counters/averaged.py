"""What the counters with several classes share: one-vs-rest results and their averages."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from operator import mul
from typing import Any, ClassVar

from streamprf.counters import scores
from streamprf.counters.base import Counter
from streamprf.counters.binary import BinaryCounter
from streamprf.counters.flat import flat_dict
from streamprf.counters.labels import Label, as_declared, in_order
from streamprf.counters.report import MOST_ROWS, Report, amount, share
from streamprf.counters.scores import Average
from streamprf.counters.tally import Tally, masses, remainder, weight
from streamprf.measures import table
from streamprf.text import quote

Outcomes = tuple[Tally, Tally, Tally]  # TP, FP and FN of one class


def mean(values: Sequence[float], weights: Sequence[int], undefined: float) -> float:
    """The weighted mean of the values that are not NaN; the plain mean if none of them has weight."""
    if math.isnan(sum(values)):
        defined = [not math.isnan(value) for value in values]
        values, weights = list(compress(values, defined)), list(compress(weights, defined))
    if not any(weights):
        return math.fsum(values) / len(values) if values else undefined
    unit = 1 << max(weights).bit_length()  # a power of two, so the weights' scale cannot show in the result
    shares = [weight / unit for weight in weights]
    return math.fsum(map(mul, values, shares)) / math.fsum(shares)


class AveragedCounter(Counter):
    AVERAGES: ClassVar[tuple[str, ...]] = ("macro", "micro", "weighted")
    _labels: tuple[Label, ...] | None
    _declared: frozenset[Label] | None

    def __init__(self, *, labels: Iterable[Label] | None = None) -> None:
        self._labels = as_declared(labels)
        self._declared = None if self._labels is None else frozenset(self._labels)
        self._clear()

    @abstractmethod
    def seen_labels(self) -> Iterable[Label]:
        """The classes now in truth or prediction."""

    @abstractmethod
    def _outcomes(self, labels: Iterable[Label]) -> list[Outcomes]: ...

    @abstractmethod
    def _right(self) -> Tally:
        """The events whose prediction was wholly right."""

    @property
    def tp(self) -> float:
        return weight(self.tallies()[0])

    @property
    def fp(self) -> float:
        return weight(self.tallies()[1])

    @property
    def fn(self) -> float:
        return weight(self.tallies()[2])

    @property
    def tn(self) -> float:
        return weight(self.tallies()[3])

    def precision(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """Precision over the classes; the keywords mean what they mean in scikit-learn."""
        return self.averaged_score(table.precision, average, zero_division)

    def recall(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """Recall over the classes."""
        return self.averaged_score(table.recall, average, zero_division)

    def f1(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """F1 over the classes."""
        return self.averaged_score(table.f1, average, zero_division)

    def fbeta(self, beta: float = 1, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """F-beta over the classes: the average of their F scores, not the F of averaged P and R."""
        return self.averaged_score(scores.fbeta_of(beta), average, zero_division)

    def accuracy(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """The share of events whose prediction was wholly right. It is the same for every `average`."""
        self._check_average(average)
        undefined = scores.check_zero_division(zero_division)
        try:
            return self._right() / self.total_tally()
        except ZeroDivisionError:
            return undefined

    def jaccard(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """TP / (TP + FP + FN) over the classes."""
        return self.averaged_score(table.jaccard, average, zero_division)

    def specificity(self, *, average: Average = "macro", zero_division: float = 0.0) -> float:
        """TN / (TN + FP) over the classes."""
        return self.averaged_scores([table.specificity], average, zero_division)[0]

    def score(self, measure: table.Measure, zero_division: float = 0.0) -> float:
        """A measure of margins, with each event as wholly right or wrong."""
        assert measure.of_margins is not None
        right, total = masses((self._right(), self.total_tally()))
        return measure.of_margins([right], [total], [total], scores.check_zero_division(zero_division))

    def to_dict(
        self,
        *,
        metrics: Iterable[str] | None = None,
        prefix: str = "",
        average: Average = "macro",
        zero_division: float = 0.0,
    ) -> dict[str, float]:
        """Plain numbers under a snapshot's keys: by default n, the four counts and the four usual scores."""
        self._check_average(average)
        return flat_dict(self, metrics, prefix, zero_division, average=average)

    def per_class(self) -> dict[Label, BinaryCounter]:
        """Each class against the rest, as counters of their own."""
        return {label: BinaryCounter.from_tallies(*cells) for label, cells in self.tallies_by_class().items()}

    def of_class(self, label: Label) -> BinaryCounter:
        """One class against the rest; not public."""
        return BinaryCounter.from_tallies(*self.tallies_by_class([label])[label])

    def tallies_by_class(
        self, labels: Sequence[Label] = ()
    ) -> dict[Label, tuple[Tally, Tally, Tally, Tally]]:
        """TP, FP, FN and TN of these classes, or of all; not public."""
        labels, total = labels or self._labels or in_order(self.seen_labels()), self.total_tally()
        return {
            label: (tp, fp, fn, remainder(total, tp + fp + fn))
            for label, (tp, fp, fn) in zip(labels, self._outcomes(labels), strict=True)
        }

    def tallies(self) -> list[Tally]:
        """TP, FP, FN and TN, summed over the classes and unrounded."""
        return [sum(column) for column in zip(*self.tallies_by_class().values(), strict=True)] or [0] * 4

    def averaged_score(self, formula: table.OfCells, average: str, zero_division: float) -> float:
        """By a formula that needs no TN."""
        return self.averaged_scores([formula], average, zero_division)[0]

    def averaged_scores(
        self, wanted: Sequence[table.OfCells], average: str, zero_division: float
    ) -> list[float]:
        """Several scores from one pass over the classes."""
        self._check_average(average)
        undefined = scores.check_zero_division(zero_division)
        rows, weights = self._averaged_over(average)
        return [mean([formula(*row, undefined) for row in rows], weights, undefined) for formula in wanted]

    def _averaged_over(self, average: str) -> tuple[list[tuple[int, int, int, int]], Sequence[int]]:
        """The (TP, FP, FN, TN) of each thing that is averaged, and how much each weighs."""
        flat = masses(list(chain.from_iterable(self.tallies_by_class().values())))
        tp, fp, fn, tn = flat[0::4], flat[1::4], flat[2::4], flat[3::4]
        if average == "micro":
            return [(sum(tp), sum(fp), sum(fn), sum(tn))], [1]
        rows = list(zip(tp, fp, fn, tn, strict=True))
        return rows, [1] * len(rows) if average == "macro" else [row[0] + row[2] for row in rows]

    @classmethod
    def _check_average(cls, average: str) -> None:
        if average not in cls.AVERAGES:
            raise ValueError(
                f"average={quote(average)} is not valid here; choose from {', '.join(cls.AVERAGES)}, "
                "or use per_class() for each class on its own"
            )

    def get_settings(self) -> dict[str, Any]:
        return {"labels": self._labels}

    def merge_settings(self) -> dict[str, Any]:
        return {"labels": self._labels and in_order(self._labels)}

    def to_report(self) -> Report:
        rows = [["class", "precision", "recall", "f1", "support"]]
        classes = self.per_class()
        for label, each in list(classes.items())[:MOST_ROWS]:
            found = (share(each.fbeta(beta, zero_division=math.nan)) for beta in (0, math.inf, 1))
            rows.append([str(label), *found, amount(each.support_weight())])
        if len(classes) > MOST_ROWS:
            rows.append([f"({len(classes) - MOST_ROWS:,} more)", "", "", "", ""])
        for average in self.AVERAGES if self.n else ():
            averages = self.averaged_scores([table.precision, table.recall, table.f1], average, 0.0)
            rows.append([f"{average} average", *map(share, averages), ""])
        return Report(f"{self._heading()}, accuracy {share(self.accuracy(zero_division=math.nan))}", rows)
