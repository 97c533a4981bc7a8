"""Check the values that a `Monitor` is handed, and read them as a log's values would be read."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import structs

from streamprf.aggregates.plan import Group
from streamprf.config.config import Config
from streamprf.counters.classes import PADDING, check_padding
from streamprf.counters.indicators import check_thresholds
from streamprf.counters.labels import row_of, unboxed
from streamprf.counters.tally import as_weight
from streamprf.decode.values.column import Bad
from streamprf.decode.values.dates import parse_time
from streamprf.decode.values.labels import ID_SEPARATOR, LabelRules, id_text, plain_text
from streamprf.decode.values.scores import of_positive
from streamprf.text import quote
from streamprf.timing import DAY, now, parse_instant

_ONE = 1  # the default weight; `w is _ONE` is quick, and does not match True or 1.0
_SCALARS = frozenset({bool, int, str, type(None)})
_PLAIN = (str, int, float, np.integer, np.bool_)  # these cannot change, as a tensor can
_MOST_REMEMBERED = 100_000
_YEAR_1900 = -2_208_988_800_000_000


class Negative(str):
    """A label of a binary task that is not the positive one. Like that, it keeps its text for the checks."""

    __slots__ = ()

    def __bool__(self) -> bool:
        return False


class Arguments:
    """Each method takes a value and the name that its ValueError cites. A missing value gives None."""

    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self.challenger: Arguments | None = None  # reads the second of each pair
        if config.plan.paired:
            alone = structs.replace(config.plan, paired=False)
            self.challenger = Arguments(replace(config, plan=alone, rules=config.rules.for_challenger), warn)
        self.rules, self._task, self._group_by = config.rules, config.plan.task, config.plan.group_by
        self._warn, self._for_each = warn, config.join.for_each
        is_sequential = any(rule.false_alarm_every for rule in config.plan.alerts)
        self._refuses_weights = "audit: true" if config.plan.audit else is_sequential and "a sequential rule"
        self.has_decisions = False  # whether some score came with a predicted label
        # These two give text, or a tuple of text. In a binary task it is true for the positive class.
        self.truth = _remembering(partial(self._label, self.rules.truths))
        self.label = _remembering(partial(self._label, self.rules.predictions))  # a predicted one
        self.group_value = _remembering(_group_value)
        self._events: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        self._group_values: Any = itemgetter(*self._group_by) if self._group_by else _itself

    def event(self, y_true: Any, y_pred: Any, w: Any, score: Any, t: Any, group: Any) -> tuple[Any, ...]:
        """The truth, then as `predicted`. Loops repeat a few labels and groups, so those are read once."""
        try:
            values = self._group_values(group)
            row = self._events[y_true, y_pred, values, type(y_true), type(y_pred), type(values)]
        except Exception:
            # The event is new, unhashable, or lacks a group, for which each kind of frame has its own error.
            row = self.truth(y_true, "y_true"), *self.predicted(y_pred, w, score, t, group)
            self._remember_event(y_true, y_pred, group)
            return row
        if score is None and t is None and w is _ONE:
            return row
        label, score = (row[1], None) if score is None else self.output(y_pred, score)
        return row[0], label, row[2], score, *self._time_and_weight(t, w)

    def predicted(self, y_pred: Any, w: Any, score: Any, t: Any, group: Any) -> tuple[Any, ...]:
        """The label, group, score, time and weight."""
        label, score = self.output(y_pred, score)
        time, weight = self._time_and_weight(t, w)
        return label, self.group(group), score, time, weight

    def _time_and_weight(self, t: Any, w: Any) -> tuple[int | None, float]:
        return None if t is None else self.time(t, "t", now()), 1 if w is _ONE else self.weight(w, "w")

    def _remember_event(self, y_true: Any, y_pred: Any, group: Any) -> None:
        """Only where the key says all: inside a tuple, 1 and 1.0 would be one key and two groups."""
        with suppress(Exception):
            values = self._group_values(group)
            is_text = type(values) is tuple and all(type(each) is str for each in values)
            is_plain = all(map(_is_plain, (y_true, y_pred, None if is_text else values)))
            if is_plain and len(self._events) < _MOST_REMEMBERED:
                key = y_true, y_pred, values, type(y_true), type(y_pred), type(values)
                self._events[key] = (
                    self.truth(y_true, "y_true"),
                    *self.predicted(y_pred, 1, None, None, group),
                )

    def _label(self, rules: LabelRules, value: Any, name: str) -> Any:
        if self._task == "multilabel":
            return _sound(rules.read(_label_set(value, name)), name)
        label = rules.one(_scalar(value, name))
        if label == str(PADDING) and rules is self.rules.truths and not rules.is_named(label):
            check_padding([PADDING], None)
        return Negative(label) if _sound(rules.as_class(label), name) is False else label

    def output(self, y_pred: Any, score: Any) -> tuple[Any, float | None]:
        """One event's prediction and score. With a challenger: the pair, and the champion's score."""
        if self.challenger is None:
            return self._one_output(y_pred, score)
        # Only a tuple, since a list or an array of two scores is likelier one model's probabilities by class.
        labels, scores = (
            _both(y_pred, "y_pred"),
            _both(score, "score") if type(score) is tuple else (score, None),
        )
        champion, own_score = self._one_output(labels[0], scores[0])
        challenger, _ = self.challenger._one_output(labels[1], scores[1])
        check_has_challenger(y_pred, score)
        return None if champion is None or challenger is None else (champion, challenger), own_score

    def _one_output(self, y_pred: Any, score: Any) -> tuple[Any, float | None]:
        label, implied = self.prediction(y_pred, "y_pred")
        if score is None or (score := self.score(score, "score")) is None:
            return label, implied
        score = float(self.of_positive(score, bool(label), labelled=label is not None, alone=label is None))
        return score >= self.rules.threshold if label is None else label, score

    def prediction(self, value: Any, name: str) -> tuple[Any, float | None]:
        """The predicted label; and the score, if the value holds probabilities by class."""
        if type(value) in _SCALARS or not isinstance(value, Mapping):  # the first test is the quicker
            no_labels = self._task == "multilabel" and isinstance(value, str) and not value.strip()
            return () if no_labels else self.label(value, name), None
        if self._task == "multilabel":
            cuts = dict(zip(value, self.thresholds(value), strict=True))
            chosen = {key for key, each in value.items() if _share(_of_true(each), name) >= cuts[key]}
            return self.label(chosen, name), None
        shares = [(self.label(key, name), _share(each, name)) for key, each in value.items()]
        if not shares:
            return None, None
        if self._task == "multiclass":
            return max(shares, key=lambda pair: pair[1])[0], None
        score = min(sum(share for positive, share in shares if positive), 1.0)
        if score < self.rules.threshold and not any(label for label, _ in shares):
            return shares[0][0], score  # as text, so that a check sees if the classes are not the truth's
        return score >= self.rules.threshold, score

    def thresholds(self, names: Collection[Any], *, are_all: bool = False) -> list[float]:
        """The threshold for each of these predicted labels, which may be all that the model has."""
        rules = self.rules
        if not rules.label_thresholds:
            return [rules.threshold] * len(names)
        labels = [rules.predictions.one(_scalar(name, "y_pred")) for name in names]
        if are_all and not rules.labels.labels:
            check_thresholds(rules.label_thresholds, list(filter(None, labels)))
        return [_sound(rules.threshold_of(label), "y_pred") for label in labels]

    def score(self, value: Any, name: str) -> float | None:
        if (plain := value if type(value) is float else _scalar(value, name)) is None or plain != plain:
            return None
        if self._task != "binary":
            raise ValueError(f"{name}: scores are for task: binary, not {self._task}; leave it out")
        if not isinstance(plain, int | float):
            raise ValueError(f"{name}={quote(value)} is not a number; give the positive class's score")
        if self.rules.bounded_scores and not 0 <= plain <= 1:
            raise ValueError(f"{name}={quote(value)} is outside [0, 1]; set thresholds and threshold")
        return float(plain)

    def of_positive(self, score: Any, label: Any, *, labelled: bool, alone: bool) -> Any:
        """Scores as the positive class's. Some may be `labelled` with a prediction, and some `alone`."""
        if alone and self.rules.score_of == "predicted":
            raise ValueError("score: score_of is predicted, so a score needs its y_pred; give both")
        self.has_decisions |= labelled
        return of_positive(score, self.rules.score_of, label)

    def weight(self, value: Any, name: str) -> float:
        if (weight := float(as_weight(value, name))) != 1 and self._refuses_weights:
            raise ValueError(
                f"{name}={quote(value)}: {self._refuses_weights} counts events; leave out the weight"
            )
        return weight

    def time(self, value: Any, name: str, now: int) -> int | None:
        if value is None or type(value).__name__ == "NaTType":
            return None
        try:
            time = (
                parse_time(value, self.rules.times.zone, None, None)
                if isinstance(value, str)
                else parse_instant(value)
            )
        except ValueError as error:
            raise ValueError(f"{name}: {str(error).removeprefix('t=')}") from None
        if not _YEAR_1900 <= time <= now + DAY:
            raise ValueError(
                f"{name}={quote(value)} is before 1900 or more than a day ahead of the clock; check it"
            )
        return time

    def id(self, value: Any, name: str) -> str:
        if isinstance(value, tuple) and value:
            return ID_SEPARATOR.join(self.id(part, name) for part in value)
        is_uuid = type(value).__name__ == "UUID"
        return str(_sound(id_text(str(value) if is_uuid else _scalar(value, name)), name))

    def group(self, values: Any) -> Group | None:
        """None where there is no `group_by`."""
        if not self._group_by and values is None:
            return None
        return tuple([self.group_value(value, name) for name, value in self.by_name(values)]) or None

    def each(self, values: Any) -> Group:
        """A prediction's values for `truth.for_each`, which come with those of its group."""
        try:
            found = [(name, values[name]) for name in self._for_each]
        except Exception:  # each kind of frame has its own error for a missing key
            keys = quote(list(self._for_each))
            raise ValueError(f"group={quote(values)} does not fit truth.for_each; give it {keys}") from None
        return tuple([self.group_value(value, name) for name, value in found])

    def by_name(self, values: Any) -> list[tuple[str, Any]]:
        """Each `group_by` name with its value. Other keys are passed over, unless they may be misspelt."""
        try:
            if self._group_by:
                return [(name, values[name]) for name in self._group_by]
        except Exception:  # each kind of frame has its own error for a missing key
            pass
        values = {} if values is None else values
        if not isinstance(values, Mapping) or not set(values) <= {*self._group_by, *self._for_each}:
            mend = f"a mapping with the keys {quote(list(self._group_by))}"
            mend = mend if self._group_by else "the monitor a group_by"
            raise ValueError(f"group={quote(values)} does not fit group_by; give {mend}")
        for name in set(self._group_by).difference(values):
            self._warn(f"some events have no group value for {quote(name)}, and count under None")
        return [(name, values.get(name)) for name in self._group_by]


def _group_value(value: Any, name: str) -> str | None:
    return plain_text(value if hasattr(value, "isoformat") else _scalar(value, f"group {name}"))


def _label_set(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return {_scalar(key, name): _scalar(flag, name) for key, flag in value.items()}
    if isinstance(value, set | frozenset):  # it has no order, so it is never a vector of 0 and 1
        return {_scalar(each, name): True for each in value}
    if isinstance(row := row_of(value), Iterable) and not isinstance(row, str | bytes):
        return [_scalar(each, name) for each in row]
    return _scalar(row, name)


def check_has_challenger(y_pred: Any, score: Any) -> None:
    """With a lone score and nothing else, every event would be rejected unseen."""
    if y_pred is None and score is not None and not (isinstance(score, tuple) and len(score) == 2):
        raise ValueError(
            "a lone score is the champion's, and the challenger has no prediction; give the tuple "
            "score=(champion, challenger), with one score twice to compare two thresholds"
        )


def _both(pair: Any, name: str) -> tuple[Any, Any]:
    """The champion's and the challenger's."""
    if pair is None:
        return None, None
    if not (isinstance(pair, tuple | list) or getattr(pair, "ndim", 0) == 1) or len(pair) != 2:
        raise ValueError(f"{name}={quote(pair)} is not a pair; give (champion, challenger)")
    champion, challenger = pair
    return champion, challenger


def _scalar(value: Any, name: str) -> Any:
    """Plain text, a plain number or None."""
    if (plain := unboxed(value)) is None or type(plain).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(plain, str):
        return str.__str__(plain)
    if isinstance(plain, bool | bytes):
        return plain
    if isinstance(plain, int | float | Decimal):
        return int(plain) if isinstance(plain, int) else float(plain)
    raise ValueError(f"{name}={quote(value)} is not a single value; give text, a number or a boolean")


def _sound(value: Any, name: str) -> Any:
    if isinstance(value, Bad):
        raise ValueError(f"{name}: {value}")
    return value


def _itself(value: Any) -> Any:
    return value


def _is_plain(value: Any) -> bool:
    """Whether it can be found again as a key, which NaN cannot."""
    return value is None or (isinstance(value, _PLAIN) and bool(value == value))


def _remembering(read: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    """By type too, since True and 1 are one key to a dict and two labels here."""
    cached = lru_cache(_MOST_REMEMBERED, typed=True)(read)
    return lambda value, name: cached(value, name) if isinstance(value, _PLAIN) else read(value, name)


def _share(value: Any, name: str) -> float:
    share = _scalar(value, name)
    if not isinstance(share, int | float) or not 0 <= share <= 1 + 1e-6:  # a float32 sum may pass 1
        raise ValueError(f"{name} holds {quote(value)}, which is no probability; give numbers from 0 to 1")
    return share


def _of_true(value: Any) -> Any:
    """river gives each label of a multilabel prediction its own `{False: p, True: q}`."""
    return value.get(True, 0) if isinstance(value, Mapping) else value
