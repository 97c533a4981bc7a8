"""Find the classes that a log's probabilities stand for."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

from streamprf.cli.init import shapes
from streamprf.cli.init.records import Records
from streamprf.cli.init.trials import Logs
from streamprf.decode.roles import PROBABILITY, Wanted
from streamprf.decode.values.labels import NEGATIVE, POSITIVE, LabelRules
from streamprf.errors import UserError
from streamprf.text import quote

_AS_TEXT = LabelRules("multiclass")
_MOST_COMPARED = 200


def probabilities_in(columns: dict[str, str]) -> dict[str, str]:
    return {role: name for role, name in columns.items() if role.startswith("probabilities")}


def find_classes(logs: Logs, columns: dict[str, str], records: Records) -> tuple[Logs, dict[str, str]]:
    """Only where no decision is logged: one that is needs no guess at the classes."""
    if "y_pred" in columns:
        return logs, columns
    truth = {"y_true": columns["y_true"]}
    counts = (logs.truth or logs.predictions).read(Wanted(truth), _AS_TEXT).classes("y_true")
    seen = [label for label, _ in counts.most_common() if label != "?"]
    if not seen or any("|" in label or label.startswith("[") for label in seen):
        return logs, columns
    classes = None
    if path := columns.get("probabilities"):
        if width := shapes.width_of(records, path):
            classes = _of_positions(path, width, seen)
    elif ("score" not in columns or len(seen) > 2) and (found := shapes.find_class_columns(records, seen)):
        columns = {role: name for role, name in columns.items() if role != "score"}
        columns |= {PROBABILITY + name: name for name in found}
        classes = None if list(found) == list(found.values()) else tuple(found.values())
    logs = replace(logs, predictions=replace(logs.predictions, classes=classes))
    if path:
        sample = logs.read(truth | {"probabilities": path}, _AS_TEXT)
        _check(path, Counter(zip(*(sample.values.get(r, ()) for r in ("y_true", "y_pred")), strict=True)))
    return logs, columns


def _of_positions(path: str, width: int, seen: list[str]) -> tuple[str, ...] | None:
    """In sorted order, as scikit-learn has them; None for 0, 1, ..."""
    flags = width == 2 and {label.casefold() for label in seen} <= POSITIVE | NEGATIVE
    if set(seen) <= set(map(str, range(width))) or (flags and len(seen) != 2):
        return None
    if len(seen) != width:
        raise UserError(
            f"{quote(path)} holds {width} probabilities, and the truth {len(seen):,} classes; "
            "write a config with columns.probabilities, and name the positions with classes"
        )
    are_numbers = all(label.removeprefix("-").isdecimal() for label in seen)
    return tuple(sorted(seen, key=int) if are_numbers else sorted(seen))


def _check(path: str, pairs: Counter[tuple[str, str]]) -> None:
    """Refuse classes that the truth lacks, or two that fit clearly better in each other's place."""
    truths, likeliest = ({pair[side] for pair in pairs} for side in (0, 1))
    mend = "write a config with columns.probabilities, and name its classes in the truth's terms with classes"
    are_flags = {label.casefold() for label in truths | likeliest} <= POSITIVE | NEGATIVE
    if len(likeliest) > 1 and truths.isdisjoint(likeliest) and not are_flags:
        raise UserError(
            f"the classes of {quote(path)}, such as {quote(min(likeliest))}, are no truth's; {mend}"
        )
    for one, other in combinations(sorted(truths)[:_MOST_COMPARED], 2):
        right, swapped = pairs[one, one] + pairs[other, other], pairs[one, other] + pairs[other, one]
        if swapped - right > 3 * (swapped + right) ** 0.5:
            raise UserError(f"{quote(path)} seems to have {quote(one)} and {quote(other)} swapped; {mend}")
