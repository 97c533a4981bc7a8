"""The columns whose names suggest a role."""

import re
from collections.abc import Sequence
from enum import IntEnum

from streamprf.decode.roles import CHALLENGER_SCORE, COMMON_NAMES, USUAL_NAMES, WHERE, Wanted, fold, squeeze

_MOST_RELATED = 8
_STEMS = {
    "y_true": {"label", "target", "truth", "actual", "true", "gold", "class"},
    "y_pred": {"prediction", "predicted", "pred", "predict"},
}


class Rank(IntEnum):
    """How much a name says. A name is tried only if those before it give no reading."""

    USUAL = 0  # or set by the user
    COMMON = 1
    RELATED = 2  # such as label_id; tried only in place of a guess that the data contradicts
    ABSENT = 3


class Candidates:
    def __init__(self, wanted: Wanted, names: Sequence[str], nested: Sequence[str]) -> None:
        """`nested` are paths into the records, which count only if no top-level name fits a role."""
        self._wanted, self._nested = wanted, [] if wanted.recognises(names) else list(nested)
        self.named = wanted.spellings(names)
        taken = {name for role, name in self.named.items() if not role.startswith(WHERE)}
        self._top = [name for name in dict.fromkeys(names) if name not in taken]
        self._repeated = {name for name in self._top if names.count(name) > 1}
        # A log's only score may serve the champion too, at another threshold.
        if (shared := self.named.get(CHALLENGER_SCORE)) in names and not (
            self.of("y_pred") or self.of("score")
        ):
            self._top.append(str(shared))

    def of(self, role: str) -> dict[str, Rank]:
        """The likeliest first."""
        if role not in self._wanted.sought:
            return {self.named[role]: Rank.USUAL} if role in self.named else {}
        found = dict.fromkeys(self.called(USUAL_NAMES.get(role, ()), exactly=True), Rank.USUAL)
        if role != "time" or self._wanted.needs_time or self._wanted.proposing:
            for name in self.called(COMMON_NAMES.get(role, ())):
                found.setdefault(name, Rank.USUAL if self._wanted.proposing else Rank.COMMON)
        related = [name for name in self._top if _related_role(name) == role and name not in self._repeated]
        return found | {name: Rank.RELATED for name in related[:_MOST_RELATED] if name not in found}

    def called(self, known: Sequence[str], *, exactly: bool = False) -> list[str]:
        """The columns with one of these names, in their order. Unless `exactly`, predLabel is pred_label."""
        form = fold if exactly else squeeze
        order = {name: index for index, name in enumerate(dict.fromkeys(map(form, known)))}
        keys = {name: form(name) for name in self._top if exactly or name not in self._repeated}
        if self._wanted.proposing:  # a flattened record, as in `output.label`
            keys |= {name: form(name.rpartition(".")[2]) for name, key in keys.items() if key not in order}
        if order.keys().isdisjoint(keys.values()):
            keys = {path: form(path.rpartition(".")[2]) for path in self._nested}
        return sorted((name for name in keys if keys[name] in order), key=lambda name: order[keys[name]])


def _related_role(name: str) -> str | None:
    """
    >>> [_related_role(name) for name in ("label_id", "indexedLabel", "pred_label_id", "latency")]
    ['y_true', 'y_true', 'y_pred', None]
    """
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return next((role for role in ("y_pred", "y_true") if words & _STEMS[role]), None)
