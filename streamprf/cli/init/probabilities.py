"""Find a log's probabilities by class, and the classes that they stand for."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from streamprf.cli.init.fields import Field, called, is_ranking, mostly
from streamprf.decode.choose import Unsettled
from streamprf.decode.values.labels import label_text
from streamprf.events import Events
from streamprf.text import quote

_TOLERANCE = 0.03  # of a sum of rounded probabilities
_MOST_COMPARED = 200


def find_probabilities(fields: list[Field]) -> Field | None:
    """The column that holds them all. It needs a telling name unless they sum to 1."""
    fields = [each for each in fields if "[*]" not in each.path]
    named = [each for each in called(fields, "score", "y_pred") if _are_by_class(each.values)]
    others = [each for each in fields if are_distributions(each.values)]
    return next(iter(named or (others if len(others) == 1 else ())), None)


def find_class_columns(fields: list[Field], classes: Sequence[str]) -> dict[str, str]:
    """The class of each column, where these are named as `red`, `green` or `p_red`, `p_green`."""
    shares = [each for each in fields if mostly(list(map(_is_share, each.values)))]
    for prefix in (each.path.removesuffix(classes[0]) for each in shares if each.path.endswith(classes[0])):
        alike = [each for each in shares if each.path.startswith(prefix)]
        of = {each.path: label_text(each.path.removeprefix(prefix)) for each in alike}
        # Try the columns named after a known class, then all with the prefix: a class may be unseen yet.
        fractional = [each for each in alike if _has_fraction(_shares(list(filter(_is_share, each.values))))]
        for some in [each for each in alike if of[each.path] in classes], fractional:
            rows = [list(row) for row in zip(*(each.column for each in some), strict=True) if any(row)]
            if are_distributions(rows):
                return {each.path: of[each.path] for each in some}
    return {}


def check_order(events: Events) -> None:
    """Sorted order is only a custom, so two classes must not fit clearly better in each other's place."""
    assert events.truth is not None and events.prediction is not None
    pairs = Counter(zip(events.truth.tolist(), events.prediction.tolist(), strict=True))
    for one, other in combinations(sorted({truth for truth, _ in pairs})[:_MOST_COMPARED], 2):
        right, swapped = pairs[one, one] + pairs[other, other], pairs[one, other] + pairs[other, one]
        if swapped - right > 3 * (swapped + right) ** 0.5:
            problem = f"the probabilities seem to have {quote(one)} and {quote(other)} swapped"
            raise Unsettled(f"{problem}; name their positions with classes", "classes")


def are_distributions(values: list[Any]) -> bool:
    return _are_by_class(values) and mostly([abs(sum(_shares(each)) - 1) <= _TOLERANCE for each in values])


def _are_by_class(values: list[Any]) -> bool:
    rows = list(map(_shares, values))
    return mostly([len(row) > 1 for row in rows]) and any(map(_has_fraction, rows))


def _has_fraction(shares: list[float]) -> bool:
    return any(0 < share < 1 for share in shares)


def _shares(value: Any) -> list[float]:
    """The probabilities in a list, a mapping or a ranking; none if it is something else."""
    if is_ranking(value):
        value = [each["score"] for each in value]
    numbers = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return list(map(float, numbers)) if all(map(_is_share, numbers)) else []


def _is_share(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and 0 <= float(value) <= 1
    except (TypeError, ValueError, OverflowError):
        return False
