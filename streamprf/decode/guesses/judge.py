"""What a log's first rows say against a reading of its columns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import Wanted, fold
from streamprf.text import quote

ENOUGH = 20  # rows, for a pattern not to be chance


class Objection(NamedTuple):
    fact: str
    mend: str
    certain: bool = True  # else it only makes way for a better reading


@dataclass
class Judge:
    wanted: Wanted
    sample: Mapping[str, Values]  # of the same rows; a column without a value is left out
    truths: Sequence[str]  # the columns with a known name for each role
    decisions: Sequence[str]
    scores: Sequence[str]

    def objection(self, columns: Mapping[str, str]) -> Objection | None:
        truth, decision, score = (
            name if (name := columns.get(role)) in self.sample else None
            for role in ("y_true", "y_pred", "score")
        )
        checks = [
            self._of_truth(truth) if truth else (),
            self._of_decision(decision, truth) if decision else (),
            self._of_pair(truth, decision) if truth and decision else (),
            self._of_score(score) if score and "y_pred" not in columns else (),
        ]
        return next((found for check in checks for found in check), None)

    def agree(self, columns: Mapping[str, str]) -> bool:
        """Whether the rows speak for a reading, and do not merely lack anything against it."""
        if not all(name in self.sample for name in columns.values()):
            return False
        truth, decision = (self.sample.get(columns.get(role, "")) for role in ("y_true", "y_pred"))
        if truth and decision:
            return 2 * len(truth.terms & decision.terms) >= len(truth.terms | decision.terms)
        return not truth or len(truth.counts) == 2

    def is_decision(self, name: str) -> bool:
        """Hugging Face and PyCaret write the predicted class as `label`, beside its score and the truth."""
        if fold(name.rpartition(".")[2]) != "label" or name not in self.sample:
            return False
        if len(self.truths) < 2 or any(
            not self.sample[each].has_scores for each in self.decisions if each in self.sample
        ):
            return False
        others = [self.sample[each] for each in self.truths if each != name and each in self.sample]
        return bool(self.truths_beside(name, others))

    def goes_with_score(self, name: str) -> bool:
        scores = (self.sample[each] for each in self.scores if each in self.sample)
        return any(
            _is_confidence(each, self.sample[name]) or _decides(each, self.sample[name]) for each in scores
        )

    def truths_beside(self, name: str, others: Sequence[Values]) -> list[Values]:
        """The columns that could be the truth, if the score goes with `name` as with a prediction."""
        label, scores = self.sample[name], [self.sample[each] for each in self.scores if each in self.sample]
        others = [other for other in others if other.terms & label.terms and other.cells != label.cells]
        if any(_is_confidence(score, label) for score in scores):
            return others
        # A perfect model's score decides the truth too, so the other column must be related to it.
        decided = any(_decides(score, label) for score in scores)
        return [other for other in others if decided and _agreement(other, label) > 2]

    def _of_truth(self, name: str) -> Iterator[Objection]:
        truth, mend = self.sample[name], f"name the truth with {self.wanted.key('y_true')}"
        if truth.has_records:
            yield Objection(f"{quote(name)} holds objects, not labels", mend, certain=False)
        if truth.has_scores and len(truth.counts) >= ENOUGH:
            yield Objection(f"{quote(name)} holds fractions, not classes", mend)
        if self.is_decision(name):
            yield Objection(f"{quote(name)} goes with the score as a prediction does", mend)

    def _of_decision(self, name: str, truth_name: str | None) -> Iterator[Objection]:
        decision, truth = self.sample[name], self.sample.get(truth_name or "")
        if decision.has_records:
            yield Objection(
                f"{quote(name)} holds objects, not labels", "name a path with columns.y_pred", False
            )
        # Classes may be fractional too, as ratings are. Then the truth shows it, or there are few of them.
        if truth:
            are_classes = bool(len(truth.fractions)) and not truth.terms.isdisjoint(decision.terms)
        else:
            are_classes = "score" not in self.wanted and len(decision.counts) < ENOUGH
        if decision.has_scores and not are_classes:
            yield Objection(
                f"{quote(name)} holds scores, not classes",
                "name a score with columns.score, or the predicted class with columns.y_pred",
                certain=len(decision.fractions) >= 3,
            )

    def _of_pair(self, truth_name: str, decision_name: str) -> Iterator[Objection]:
        truth, decision = self.sample[truth_name], self.sample[decision_name]
        both = f"{quote(truth_name)} and {quote(decision_name)}"
        mend = f"name columns in the same terms with {self.wanted.key('y_true')} and columns.y_pred"
        if truth.has_lists or decision.has_lists:
            if are_batches(truth, decision):
                yield Objection(
                    f"the lists in {both} pair up as batches of events do, unlike label sets",
                    "end the columns' names in [*], or if they are label sets, set task: multilabel",
                    certain=self.wanted.proposing,
                )
        elif truth.terms.isdisjoint(decision.terms):
            varied, many = min(len(truth.counts), len(decision.counts)) > 1, truth.size >= ENOUGH
            unlike = truth.is_numeric != decision.is_numeric
            if varied + many + unlike >= 2:
                examples = " against ".join(
                    quote(each.counts.most_common(1)[0][0]) for each in (truth, decision)
                )
                yield Objection(
                    f"{both} have no class in common ({examples})",
                    mend,
                    # A config for many classes can be printed with the doubt: its scores are plainly 0.
                    certain=varied and not (self.wanted.proposing and len(truth.counts) > 2),
                )
        elif _agreement(truth, decision) < -3 and self._is_recoded(truth, decision):
            yield Objection(f"{both} agree less than by chance, and another column recodes one", mend, False)
        elif self.wanted.proposing and _share_few_classes(truth, decision):
            yield Objection(f"{both} each have common classes that the other lacks", mend, False)

    def _is_recoded(self, *pair: Values) -> bool:
        others = [each for each in self.sample.values() if each not in pair]
        return any(_is_recoding(one, other) for one in pair for other in others)

    def _of_score(self, name: str) -> Iterator[Objection]:
        """Against a score that is to make the decisions."""
        score = self.sample[name]
        if not score.is_numeric:
            yield Objection(f"{quote(name)} holds no numbers", "name the score with columns.score", False)
        outside = np.count_nonzero(abs(score.numbers - 0.5) > 0.5)
        if self.wanted.bounded_scores and score.size >= ENOUGH and 2 * outside > score.size:
            yield Objection(f"most of {quote(name)} is outside [0, 1]", "set thresholds and threshold")
        for other in self.decisions if "score" in self.wanted.sought else ():
            logged = self.sample.get(other)
            if logged and not len(logged.fractions) and logged.counts.keys() == {"0", "1"}:
                opposite = np.where(score.numbers >= 0.5, "0", np.where(score.numbers < 0.5, "1", ""))
                if (np.array(logged.cells, object) == opposite).any():
                    yield Objection(
                        f"{quote(name)} decides otherwise than {quote(other)}", "set columns.y_pred"
                    )


def _agreement(one: Values, other: Values) -> float:
    """By how many standard deviations two columns of labels agree more often than chance has them."""
    pairs = [pair for pair in zip(one.cells, other.cells, strict=False) if None not in pair]
    chance = sum(count * other.counts[cell] for cell, count in one.counts.items()) / (one.size * other.size)
    spread = math.sqrt(len(pairs) * chance * (1 - chance))
    return (sum(ours == theirs for ours, theirs in pairs) - len(pairs) * chance) / spread if spread else 0


def _is_recoding(one: Values, other: Values) -> bool:
    """Whether they hold the same classes under other names, as after Spark's StringIndexer."""
    pairs = set(zip(one.cells, other.cells, strict=False))
    return one.cells != other.cells and len(pairs) == len(set(one.cells)) == len(set(other.cells))


def _share_few_classes(one: Values, other: Values) -> bool:
    """Whether a quarter of each column's rows have a class that the other never has."""
    return one.size >= max(ENOUGH, 5 * len(one.counts | other.counts)) and all(
        4 * sum(count for cell, count in ours.counts.items() if cell not in theirs.counts) >= ours.size
        for ours, theirs in ((one, other), (other, one))
    )


def _is_confidence(score: Values, label: Values) -> bool:
    """The confidence in a class is never less than an even share."""
    if min(label.size, score.size) < ENOUGH // 2 or len(label.counts) < 2 or label.has_lists:
        return False
    return score.has_probabilities and bool(np.nanmin(score.numbers) >= 1 / len(label.counts))


def _decides(score: Values, label: Values) -> bool:
    cells, known = np.fromiter(label.cells, object), ~np.isnan(score.numbers)
    if min(label.size, int(known.sum())) < ENOUGH or len(label.counts) < 2 or label.has_lists:
        return False
    sides = [score.numbers[known & (cells == each)] for each in list(label.counts)[:3]]
    if len(sides) > 2 or min(map(len, sides)) < 3:
        return False
    return bool(sides[0].max() < sides[1].min() or sides[1].max() < sides[0].min())


def are_batches(truth: Values, decision: Values) -> bool:
    """Label sets differ in size now and then, and repeat no label. Vectors of 0 and 1 have one length."""
    rows = zip(truth.cells, decision.cells, strict=True)
    pairs = [(ours, theirs) for ours, theirs in rows if isinstance(ours, tuple) and isinstance(theirs, tuple)]
    if not pairs or any(len(ours) != len(theirs) for ours, theirs in pairs):
        return False
    lengths = {len(ours) for ours, _ in pairs}
    if truth.terms | decision.terms <= {"0", "1"}:
        return len(lengths) > 1
    repeats = sum(len(set(ours)) < len(ours) for ours, _ in pairs)
    mistakes = sum(set(ours) != set(theirs) for ours, theirs in pairs)
    return 2 * repeats > len(pairs) or (len(lengths) > 1 and mistakes >= ENOUGH)
