"""What a log's first rows say against a reading of its columns."""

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
        label = self.sample[name]
        if len(self.truths) < 2 or any(
            not self.sample[each].has_scores for each in self.decisions if each in self.sample
        ):
            return False
        others = [self.sample[each] for each in self.truths if each != name and each in self.sample]
        return any(other.terms & label.terms and other.cells != label.cells for other in others) and any(
            _goes_with(self.sample[score], label) for score in self.scores if score in self.sample
        )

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
        if truth.has_lists or decision.has_lists:
            if _are_batches(truth, decision):
                yield Objection(
                    f"the lists in {both} pair up as batches of events do, unlike label sets",
                    "write one event on each line, or if they are label sets, set task: multilabel",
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
                    f"name columns in the same terms with {self.wanted.key('y_true')} and columns.y_pred",
                    # A config for many classes can be printed with the doubt: its scores are plainly 0.
                    certain=varied and not (self.wanted.proposing and len(truth.counts) > 2),
                )

    def _of_score(self, name: str) -> Iterator[Objection]:
        """Against a score that is to make the decisions."""
        score = self.sample[name]
        if not score.is_numeric:
            yield Objection(f"{quote(name)} holds no numbers", "name the score with columns.score", False)
        for other in self.decisions if "score" in self.wanted.sought else ():
            logged = self.sample.get(other)
            if logged and not len(logged.fractions) and logged.counts.keys() == {"0", "1"}:
                opposite = np.where(score.numbers >= 0.5, "0", np.where(score.numbers < 0.5, "1", ""))
                if (np.array(logged.cells, object) == opposite).any():
                    yield Objection(
                        f"{quote(name)} decides otherwise than {quote(other)}", "set columns.y_pred"
                    )


def _goes_with(score: Values, label: Values) -> bool:
    """Whether the score decides the label, or is the confidence in it: never less than an even share."""
    cells, known = np.fromiter(label.cells, object), ~np.isnan(score.numbers)
    if min(label.size, int(known.sum())) < ENOUGH or len(label.counts) < 2 or label.has_lists:
        return False
    if score.has_probabilities and score.numbers[known].min() >= 1 / len(label.counts):
        return True
    sides = [score.numbers[known & (cells == each)] for each in list(label.counts)[:3]]
    if len(sides) > 2 or min(map(len, sides)) < 3:
        return False
    return bool(sides[0].max() < sides[1].min() or sides[1].max() < sides[0].min())


def _are_batches(truth: Values, decision: Values) -> bool:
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
