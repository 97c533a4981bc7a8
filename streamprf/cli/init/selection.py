"""Find which of a log's lines are its rows, and name the cells of text that has no header."""

from collections import Counter
from collections.abc import Collection
from itertools import combinations

from streamprf.cli.init.fields import Field
from streamprf.decode.contents import Contents, share_classes
from streamprf.decode.roles import fold

# Any other column, such as a model's name, may take a new value one day, whose rows would then be ignored.
# For each name, how many values the rows may have: `type` with several is more likely a feature.
_KINDS = {
    **dict.fromkeys(("event", "event_name", "record_type", "log_type", "msg", "message"), 3),
    **dict.fromkeys(("event_type", "type", "kind", "action", "endpoint", "route", "path"), 1),
    **dict.fromkeys(("logger", "name", "level", "levelname", "severity"), 1),
}


def find_where(fields: list[Field], telling: list[Field], prose: int) -> dict[str, list[str]]:
    """The kind of the records that have a `telling` field, if that sets them apart from other lines."""
    rows = zip(*(each.column for each in telling), strict=True)
    is_ours = [any(value is not None for value in row) for row in rows]
    best, most = {}, 0
    for field in (each for name in _KINDS for each in fields if telling and fold(each.name) == name):
        kinds = [value.strip() if isinstance(value, str) else "" for value in field.column]
        ours = Counter(kind for kind, flag in zip(kinds, is_ours, strict=True) if flag)
        left_out = prose + len([kind for kind in kinds if kind not in ours])
        if len(ours) <= _KINDS[fold(field.name)] and "" not in ours and left_out > most:
            best, most = {field.path: list(ours)}, left_out
    return best


def find_header(lines: list[str], roles: Collection[str]) -> tuple[list[str], str] | None:
    """Names and a delimiter. Of two columns of classes the first is the truth, as is the custom."""
    if len(lines) < 2:
        return None
    for delimiter in ",\t;| ":
        rows = [line.split(delimiter.strip(" ") or None) for line in lines]
        whole = [row for row in rows if len(row) == len(rows[0])]
        if len(rows[0]) > 1 and len(whole) >= 0.99 * len(rows):
            columns = [Contents(list(cells)) for cells in zip(*whole, strict=True)]
            if names := _names(columns, roles):
                return [names.get(at, f"column_{at + 1}") for at in range(len(columns))], delimiter
    return None


def _names(columns: list[Contents], roles: Collection[str]) -> dict[int, str]:
    scores = [at for at, each in enumerate(columns) if each.has_probabilities]
    rest = [at for at, each in enumerate(columns) if at not in scores and each.size]
    classes = [at for at in rest if 2 * len(columns[at].counts) <= columns[at].size]
    # A first cell that never comes again is a header's, with a name that is not known.
    if any(columns[at].counts[columns[at].cells[0] or ""] == 1 for at in classes[-2:]):
        return {}
    names = {scores[0]: "score"} if len(scores) == 1 and "score" in roles else {}
    wanted = [role for role in ("y_true", "y_pred") if role in roles]
    pairs = [(a, b) for a, b in combinations(classes, 2) if share_classes(columns[a], columns[b])]
    if len(wanted) == 2 and pairs:
        return names | dict(zip(pairs[0], wanted, strict=True)) if len(pairs) == 1 else {}
    if len(wanted) == 2:
        return names | {classes[0]: "y_true"} if names and len(classes) == 1 else {}
    ids = [at for at in rest if at not in classes]
    if not ids or len(classes) > 1 or not (classes or names):
        return {}
    return names | {ids[0]: "id"} | dict(zip(classes, wanted, strict=False))
