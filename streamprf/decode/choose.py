"""Choose a log's columns. Names rank the candidates, and the first stands unless the rows speak against it.

The chooser only picks columns. Whether their values fit the settings is for `doubts`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple, TypeVar

from streamprf.decode.checks.base import ENOUGH
from streamprf.decode.contents import (
    Contents,
    agreement,
    decides,
    is_confidence,
    recodes,
    share_classes,
)
from streamprf.decode.formats.sample import Sample
from streamprf.decode.names import Rank, rank
from streamprf.decode.roles import CHALLENGER_SCORE, WHERE, Wanted, fold
from streamprf.errors import UserError
from streamprf.text import quote

T = TypeVar("T")
Ranked = dict[str, Rank]  # candidates for one role, the likeliest first
_BEYOND_CHANCE = 3  # standard deviations


class Choice(NamedTuple):
    columns: dict[str, str]
    notices: list[str]


class Unsettled(UserError):
    """Only the user can give this key its value."""

    def __init__(self, problem: str, key: str = "", candidates: Sequence[str] = (), role: str = "") -> None:
        super().__init__(problem)
        self.key, self.candidates, self.role = key, candidates, role


def choose(wanted: Wanted, sample: Sample) -> Choice:
    """A role without a candidate is left out. Raises `Unsettled` where the rows leave several."""
    return _Chooser(wanted, sample).choose()


def may_be_chosen(name: str, wanted: Wanted) -> bool:
    """For a format in which each column of a sample costs a read."""
    roles = {*wanted.sought, "score"}
    return bool(wanted.recognises([name])) or any(rank(name, role) is not None for role in roles)


class _Chooser:
    def __init__(self, wanted: Wanted, sample: Sample) -> None:
        self.wanted, self.sample = wanted, sample
        self.named = wanted.spellings(sample.names)
        self.held = cache(lambda name: Contents(sample.column(name)))
        # A log's only score may serve the champion too, at another threshold.
        self.taken = {
            name for role, name in self.named.items() if not role.startswith((WHERE, CHALLENGER_SCORE))
        }
        leads = ("y_pred", "score") if "y_pred" in wanted else ("y_true",)
        self.is_flat = any(
            self.named.get(role) in sample.names or self._plain(self._among(sample.names, role))
            for role in leads
        )

    def choose(self) -> Choice:
        columns = self.named | self._truth_and_output()
        if "score" in self.wanted.sought and self.wanted.needs_score and "score" not in columns:
            columns |= self._score(self._scores())
        for role in ("time", "id"):
            if role in self.wanted.sought:
                # Where the clock can stand in for a time, a name such as `date` is not worth the risk.
                last = Rank.FIRST if role == "time" and not self.wanted.needs_time else Rank.SECOND
                found = {name: each for name, each in self._candidates(role).items() if each <= last}
                columns |= self._only(role, _likeliest(found))
        notices = [
            f"the rows speak against {quote(name)} as {role}; to be sure, set {self.wanted.key(role)}"
            for role in ("y_true", "y_pred")
            for name, each in self._candidates(role).items()
            if each is Rank.FIRST and name != columns.get(role)
        ]
        in_order = {role: columns[role] for role in (*self.named, *self.wanted.sought) if role in columns}
        return Choice(in_order, notices)

    # Candidates

    def _candidates(self, role: str) -> Ranked:
        """Paths into the records count only where the model's output is not at the top."""
        if role not in self.wanted.sought:
            return {self.named[role]: Rank.FIRST} if role in self.named else {}
        return self._called(role)

    def _called(self, role: str) -> Ranked:
        top = self._among(self.sample.names, role)
        if self.is_flat or self._plain(top):
            return top
        return self._among(self.sample.paths, role, by_last_key=True) or top

    def _among(self, names: Iterable[str], role: str, *, by_last_key: bool = False) -> Ranked:
        free = [name for name in names if name not in self.taken]
        ranks = {name: rank(name.rpartition(".")[2] if by_last_key else name, role) for name in free}
        found = {name: each for name, each in ranks.items() if each is not None}
        return dict(sorted(found.items(), key=lambda item: item[1]))

    def _plain(self, found: Ranked) -> bool:
        return any(each < Rank.WORDED and not self.held(name).has_objects for name, each in found.items())

    def _truths(self) -> Ranked:
        """A truth holds classes. The name of a first line stands all the same, if it has no rival."""
        found = self._candidates("y_true")
        classes = {
            name: each
            for name, each in found.items()
            if not self.held(name).has_objects
            and not (self.held(name).has_fractions and len(self.held(name).counts) >= ENOUGH)
        }
        return classes or {name: each for name, each in found.items() if each is Rank.FIRST}

    def _scores(self) -> Ranked:
        """Also where none is wanted, since a score helps to tell a decision from a truth."""
        if "score" in self.named:
            return self._candidates("score")
        found = {
            name: each
            for name, each in self._called("score").items()
            if each < Rank.WORDED or (each is Rank.WORDED and self.held(name).has_probabilities)
        }
        own = {name: each for name, each in found.items() if name != self.named.get(CHALLENGER_SCORE)}
        return own or found

    def _outputs(self, truths: Ranked) -> tuple[Ranked, Ranked]:
        """The decisions and the scores. A column that is named as a prediction is whichever it holds."""
        decisions, scores = self._candidates("y_pred"), self._scores()
        if "y_pred" not in self.wanted.sought:
            return decisions, scores
        if "score" in self.named:  # the user may mean it to decide, so only the plainest names come before it
            decisions = {name: each for name, each in decisions.items() if each is Rank.FIRST}
        for name, each in list(decisions.items()):
            held = self.held(name)
            # Classes may be fractional too, as ratings are. Then the truth shows it.
            if held.has_fractions and not any(self.held(truth).has_fractions for truth in truths):
                if "score" in self.wanted.sought and (each < Rank.WORDED or held.has_probabilities):
                    scores[name] = each
                if "score" in self.wanted or "probabilities" in self.wanted or len(decisions) > 1:
                    del decisions[name]
            elif held.has_objects and (len(decisions) > 1 or (scores and "score" in self.wanted)):
                del decisions[name]
        scores = {name: each for name, each in scores.items() if each < Rank.MENTIONED}
        kept = {
            name: each for name, each in decisions.items() if self._is_decision(name, each, truths, scores)
        }
        return kept, scores

    def _is_decision(self, name: str, its_rank: Rank, truths: Ranked, scores: Ranked) -> bool:
        """The less a name says, the more its rows must."""
        held = self.held(name)
        if its_rank < Rank.VAGUE or (its_rank < Rank.MENTIONED and not scores):
            return True
        if its_rank < Rank.MENTIONED:
            is_like_truth = any(share_classes(held, self.held(truth)) for truth in truths)
            is_like_classes = its_rank is Rank.WORDED and held.has_few_values
            return is_like_truth or is_like_classes or self._follows_score(name, scores)
        if scores and "score" in self.wanted and len(held.counts) <= 2:
            is_varied = held.size >= ENOUGH and min(held.counts.values()) >= 3
            return is_varied and any(decides(self.held(score), held) for score in scores)
        return self._is_borne_out(name, self._candidates("y_pred"), truths)

    def _is_borne_out(self, name: str, rivals: Ranked, opposite: Ranked) -> bool:
        """Whether a column recodes a rival with a better name, or agrees with the other side."""
        held = self.held(name)
        better = [rival for rival, each in rivals.items() if each < Rank.MENTIONED]
        return any(recodes(held, self.held(rival)) for rival in better) or (
            held.has_few_values
            and any(agreement(held, self.held(each)) > _BEYOND_CHANCE for each in opposite)
        )

    def _follows_score(self, name: str, scores: Ranked) -> bool:
        held = self.held(name)
        return any(decides(self.held(each), held) or is_confidence(self.held(each), held) for each in scores)

    # The choice

    def _truth_and_output(self) -> dict[str, str]:
        truths = self._truths()
        decisions, scores = self._outputs(truths)
        if not decisions and "y_pred" in self.wanted.sought:
            decisions = self._label_as_decision(truths, scores)
        truths = {
            name: each
            for name, each in truths.items()
            if "y_true" in self.named or (name not in decisions and self._is_truth(name, truths, decisions))
        }
        if truths and decisions:
            columns = self._pair(truths, decisions)
        else:
            columns = self._only("y_true", _likeliest(truths)) | self._only("y_pred", _likeliest(decisions))
        if "score" not in self.wanted:
            return columns
        if decisions:
            self._check_against_score(columns["y_pred"], decisions, scores)
            return columns
        return columns | self._score(scores)

    def _is_truth(self, name: str, truths: Ranked, decisions: Ranked) -> bool:
        held = self.held(name)
        if truths[name] < Rank.WORDED or not self.sample.records:
            return truths[name] < Rank.MENTIONED
        if truths[name] is Rank.MENTIONED:
            return self._is_borne_out(name, truths, decisions)
        if decisions:
            return any(share_classes(held, self.held(each)) for each in decisions)
        if "y_pred" not in self.wanted:
            return held.has_few_values
        return len(held.counts) == 2 or held.counts.keys() in ({"0"}, {"1"})

    def _label_as_decision(self, truths: Ranked, scores: Ranked) -> Ranked:
        """Hugging Face and PyCaret write the predicted class as `label`, beside its score and the truth."""
        label = next((name for name in truths if fold(name).rpartition(".")[2] == "label"), None)
        if label is None or "y_true" in self.named or not self._follows_score(label, scores):
            return {}
        held = self.held(label)
        alike = [
            name
            for name in dict.fromkeys([*truths, *self.sample.names])
            if name not in self.taken
            and name not in scores
            and self.held(name).cells != held.cells
            and share_classes(self.held(name), held)
        ]
        if any(truths.get(name, Rank.VAGUE) < Rank.VAGUE for name in alike):
            return {label: Rank.FIRST}
        # A perfect model's score decides the truth too, so any other column must agree with the label.
        related = [name for name in alike if agreement(self.held(name), held) > _BEYOND_CHANCE]
        if any(name in truths for name in related):
            return {label: Rank.FIRST}
        if related:
            cause = f"{quote(label)} goes with the score as a prediction does, so "
            raise self._unsettled("y_true", [*related, label], cause)
        return {}

    def _pair(self, truths: Ranked, decisions: Ranked) -> dict[str, str]:
        """The likeliest pair; or if the rows speak against it, the likeliest that they speak for."""
        ranks = {pair: truths[pair[0]] + decisions[pair[1]] for pair in product(truths, decisions)}
        best = _likeliest(ranks)
        if len(ranks) > 1:
            sound = [pair for pair in ranks if not self._clash(*pair, [*truths, *decisions])]
            shared = {pair: ranks[pair] for pair in sound if share_classes(*map(self.held, pair))}
            best = [pair for pair in best if pair in sound] or _likeliest(shared) or best
        ours, theirs = zip(*best, strict=True)
        return self._only("y_true", ours) | self._only("y_pred", theirs)

    def _clash(self, truth_name: str, decision_name: str, candidates: list[str]) -> bool:
        """Whether they have no class in common, or have their classes coded in two ways."""
        truth, decision = self.held(truth_name), self.held(decision_name)
        if not truth.words or not decision.words:
            return False
        if truth.words.keys().isdisjoint(decision.words):
            is_varied = len(truth.counts) > 1 and len(decision.counts) > 1
            signs = [is_varied, truth.size >= ENOUGH, truth.is_numeric != decision.is_numeric]
            return signs.count(True) >= 2
        others = [self.held(name) for name in candidates if name not in (truth_name, decision_name)]
        is_recoded = any(recodes(one, other) for one in (truth, decision) for other in others)
        return is_recoded and agreement(truth, decision) < -_BEYOND_CHANCE

    def _check_against_score(self, name: str, decisions: Ranked, scores: Ranked) -> None:
        """A name that is not in the table, such as shadow_prediction, may be another model's."""
        if decisions[name] < Rank.WORDED or not scores or len(self.held(name).counts) != 2:
            return
        if not self._follows_score(name, scores):
            raise Unsettled(
                f"{quote(name)} does not go with {quote(next(iter(scores)))}, so it may be another model's; "
                "set columns.y_pred, or columns.score",
                "columns.y_pred",
                [name],
            )

    def _score(self, scores: Ranked) -> dict[str, str]:
        fitting = {
            name: each
            for name, each in scores.items()
            if self.held(name).is_numeric
            and not (self.wanted.bounded_scores and self.held(name).share_outside > 0.5)
        }
        return self._only("score", _likeliest(fitting or scores))

    def _only(self, role: str, names: Iterable[str]) -> dict[str, str]:
        found = list(dict.fromkeys(names))
        if len(found) > 1:
            raise self._unsettled(role, found)
        return {role: found[0]} if found else {}

    def _unsettled(self, role: str, names: list[str], cause: str = "") -> Unsettled:
        listed, key = " and ".join(map(quote, names[:5])), self.wanted.key(role)
        return Unsettled(
            f"{cause}{listed} could each be the column for {role}; name one with {key}", key, names, role
        )


def _likeliest(ranks: Mapping[T, int]) -> list[T]:
    first = min(ranks.values(), default=None)
    return [each for each in ranks if ranks[each] == first]
