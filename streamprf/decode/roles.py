"""Which column of a log plays which role."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from streamprf.errors import UserError
from streamprf.text import quote

USUAL_NAMES = {
    "y_true": ("y_true", "label", "target", "truth", "actual"),
    "y_pred": ("y_pred", "prediction", "predicted", "pred"),
    "score": ("score", "probability"),
    "time": ("timestamp", "time", "ts"),
    "id": ("id", "request_id"),
}
GROUP = "group_by."  # a group column's role is this prefix and the column's name

Steps = tuple[str | int, ...]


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
    return role.startswith(("y_", GROUP))


def parse_path(name: str) -> Steps:
    """
    >>> parse_path("response.outputs[0].score")
    ('response', 'outputs', 0, 'score')
    """
    if not re.fullmatch(r"[^.\[\]]+(\.[^.\[\]]+|\[-?\d{1,9}\])*", name):
        return (name,)
    return tuple(key or int(index) for key, index in re.findall(r"([^.\[\]]+)|\[(-?\d+)\]", name))


def spelled(name: str, available: Iterable[str]) -> str | None:
    """The log's own spelling of a name: exact if there is one, else regardless of case and outer spaces."""
    matches = [each for each in dict.fromkeys(available) if fold(each) == fold(name)]
    if len(matches) > 1 and name not in matches:
        raise UserError(f"{quote(name)} could be {' or '.join(map(quote, matches))}; spell it exactly")
    return name if name in matches else next(iter(matches), None)


@dataclass(frozen=True)
class Wanted:
    """The columns to read: `named` by the user, or `sought` by their usual names."""

    named: dict[str, str] = field(default_factory=dict)
    sought: tuple[str, ...] = ()
    needs_score: bool = False  # even where there is a prediction
    keys: dict[str, str] = field(default_factory=dict)  # the config key of a role, unless it is columns.ROLE

    def __contains__(self, role: str) -> bool:
        return role in self.named or role in self.sought

    def key(self, role: str) -> str:
        """The config key that names this role's column."""
        return "group_by" if role.startswith(GROUP) else self.keys.get(role, f"columns.{role}")

    def recognises(self, available: Iterable[str]) -> int:
        """How many roles these names could fill: the evidence for a format or a header."""
        names = set(map(fold, available))
        roles = [*self.named, *(role for role in self.sought if role != "time")]
        return sum(self._has_role(role, names) for role in roles)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether the cells name every required column, and none repeats or looks like a value."""
        names = set(map(fold, cells)) - {""}
        needed = [role for role in ("y_true", "y_pred", "id") if role in self]
        for role in needed:
            by_score = role == "y_pred" and role in self.sought and self._has_role("score", names)
            if not by_score and not self._has_role(role, names):
                return False
        each_once = len(names) == sum(bool(cell.strip()) for cell in cells)
        return bool(needed) and each_once and not any(map(is_like_a_value, names))

    def _has_role(self, role: str, names: set[str]) -> bool:
        if name := self.named.get(role):
            return fold(name) in names or fold(str(parse_path(name)[0])) in names
        return role in self.sought and not names.isdisjoint(USUAL_NAMES[role])

    def bind(self, available: Iterable[str], nested: Iterable[str] = ()) -> dict[str, str]:
        """Choose a column for each role. Nested paths are tried only if no top-level name fits a role."""
        names = list(dict.fromkeys(available))
        bound = {role: spelled(name, names) or name for role, name in self.named.items()}
        deep = [] if self.recognises(names) else list(nested)
        for role in self.sought:
            if role == "score" and "y_pred" in bound and not self.needs_score:
                continue
            usual = USUAL_NAMES[role]
            found = [name for name in names if fold(name) in usual and name not in bound.values()]
            found = found or [path for path in deep if fold(path.rpartition(".")[2]) in usual]
            if len(found) > 1:
                raise UserError(
                    f"{' and '.join(map(quote, found[:3]))} could each be the column for {role}; "
                    f"name one with {self.key(role)}"
                )
            if found:
                bound[role] = found[0]
        return bound

    def unfilled(self, roles: Iterable[str]) -> list[str]:
        """The sought roles that counting needs and `roles` lacks. A score stands in for a prediction."""
        have = set(roles)
        have |= {"y_pred"} if "score" in have else set()
        needed = ("y_true", "y_pred", "id", "score" if self.needs_score else "")
        return [role for role in self.sought if role in needed and role not in have]
