"""Which column of a log plays which role."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from streamprf.decode.names import Rank, rank
from streamprf.errors import UserError
from streamprf.text import quote

GROUP = "group_by."  # a group column's role is this prefix and the column's name
WHERE = "where."  # likewise, a column that selects the rows
EACH = "for_each."  # one for whose every value an id may have a prediction
PROBABILITY = "probabilities."  # one class's, where each has a column
CHALLENGER_PREDICTION, CHALLENGER_SCORE = "challenger.y_pred", "challenger.score"  # a second model's

Steps = tuple[str | int, ...]


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """
    >>> fold(" Y True"), fold("# y_true")  # NumPy writes its header as a comment
    ('y_true', 'y_true')
    """
    return name.strip().strip("\ufeff").removeprefix("# ").casefold().replace(" ", "_")


def is_like_a_value(text: str) -> bool:
    """Numbers and times begin so, and a column's name seldom does."""
    return text.lstrip(" +-.")[:1].isdigit()


def has_few_values(role: str) -> bool:
    return role.startswith(("y_", GROUP, WHERE, EACH, CHALLENGER_PREDICTION))


def holds_lists(role: str, name: str) -> bool:
    """Whether a later step takes the column's cells apart."""
    return role == "probabilities" or len(split_path(name)) > 1


def parse_path(name: str) -> Steps:
    """The steps that a decoder takes: those before any `[*]`.

    >>> parse_path("response.outputs[0].score")
    ('response', 'outputs', 0, 'score')
    """
    return split_path(name)[0]


@lru_cache(maxsize=4096)
def split_path(name: str) -> tuple[Steps, ...]:
    """The steps before, between and after each `[*]`.

    >>> split_path("rows[*].scores[1]"), split_path("ids[*]")
    ((('rows',), ('scores', 1)), (('ids',), ()))
    """
    if not re.fullmatch(r"[^.\[\]]+(\.[^.\[\]]+|\[(-?\d{1,9}|\*)\])*", name):
        return ((name,),)
    return tuple(
        tuple(key or int(index) for key, index in re.findall(r"([^.\[\]]+)|\[(-?\d+)\]", part))
        for part in name.split("[*]")
    )


def spelled(name: str, available: Iterable[str]) -> str | None:
    """The log's own spelling of a name: exact if there is one, else regardless of case and outer spaces."""
    matches = [each for each in dict.fromkeys(available) if fold(each) == fold(name)]
    if len(matches) > 1 and name not in matches:
        raise UserError(f"{quote(name)} could be {' or '.join(map(quote, matches))}; spell it exactly")
    return name if name in matches else next(iter(matches), None)


@dataclass(frozen=True)
class Wanted:
    """The columns to read: `named` by the user, or `sought` by what their names say."""

    named: dict[str, str] = field(default_factory=dict)
    sought: tuple[str, ...] = ()
    needs_score: bool = False  # even where there is a prediction
    keys: dict[str, str] = field(default_factory=dict)  # the config key of a role, unless it is columns.ROLE
    needs_time: bool = False  # no clock can stand in for a time column
    bounded_scores: bool = False  # a score outside [0, 1] would be rejected
    needs_truth: bool = True  # else it is read if it comes

    def __contains__(self, role: str) -> bool:
        return role in self.named or role in self.sought

    def needs(self, role: str) -> bool:
        return role != "y_true" or self.needs_truth

    def key(self, role: str) -> str:
        """The config key that names this role's column."""
        return "group_by" if role.startswith(GROUP) else self.keys.get(role, f"columns.{role}")

    def recognises(self, available: Iterable[str]) -> int:
        """How many roles these names could fill: the evidence for a format or a header.

        A cell such as `Y` or `gold` may be a name by chance, so those count only if no role is left wanting.
        The same goes for any name that stands among values.
        """
        names = list(available)
        roles = self._roles(names, Rank.WORDED)
        if self.unfilled(roles):
            if any(is_like_a_value(name) or name.startswith("[") for name in names):
                return 0
            roles = self._roles(names, Rank.FIRST)
        unsure = ("time",) if "time" in self.sought else ()  # any line of a log may have one
        return len([role for role in roles if not role.startswith(WHERE) and role not in unsure])

    def naming(self, columns: dict[str, str]) -> "Wanted":
        """The same, with these columns settled."""
        sought = tuple(role for role in self.sought if role not in columns)
        return replace(self, named=self.named | columns, sought=sought)

    def is_header(self, cells: Sequence[str], last: Rank = Rank.WORDED) -> bool:
        """Whether the cells name every required column, and none repeats or looks like a value.

        Among rows, where cells such as `true` or `Y` abound, ask for the first rank.
        """
        names = [cell for cell in cells if cell.strip()]
        if len(set(map(fold, names))) < len(names) or any(map(is_like_a_value, names)):
            return False
        roles = self._roles(names, last)
        if "y_pred" in self.sought and "score" in roles:
            roles.add("y_pred")
        needed = {role for role in ("y_true", "y_pred", "id") if role in self and self.needs(role)}
        return bool(needed) and needed <= roles

    def _roles(self, names: list[str], last: Rank) -> set[str]:
        """Those that these names could fill, by a rank no later than `last`."""
        folded = set(map(fold, names))
        named = {
            role
            for role, name in self.named.items()
            if fold(name) in folded or fold(str(parse_path(name)[0])) in folded
        }
        ranks = ((role, rank(name, role)) for role in self.sought for name in names)
        return named | {role for role, each in ranks if each is not None and each <= last}

    def spellings(self, available: Sequence[str]) -> dict[str, str]:
        """The named columns, as a log spells them."""
        return {role: spelled(name, available) or name for role, name in self.named.items()}

    def unfilled(self, roles: Iterable[str]) -> list[str]:
        """The sought roles that counting needs and `roles` lacks. A score stands in for a prediction."""
        have = set(roles)
        have |= {"y_pred"} if "score" in have else set()
        needed = ("y_true", "y_pred", "id", "score" if self.needs_score else "")
        return [role for role in self.sought if role in needed and role not in have]
