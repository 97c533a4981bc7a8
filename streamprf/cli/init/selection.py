"""Find which of a log's lines are its rows, and name the cells of text that has no header."""

from collections import Counter
from collections.abc import Collection
from itertools import combinations

from streamprf.cli.init.records import Record, Records
from streamprf.decode.guesses.values import Values
from streamprf.decode.roles import fold
from streamprf.decode.values.column import from_values

# Any other column, such as a model's name, may take a new value one day, whose rows would then be ignored.
# For each name, how many values the rows may have: `type` with several is more likely a feature.
_KINDS = {
    **dict.fromkeys(("event", "event_name", "record_type", "log_type", "msg", "message"), 3),
    **dict.fromkeys(("event_type", "type", "kind", "action", "endpoint", "route", "path"), 1),
    **dict.fromkeys(("logger", "name", "level", "levelname", "severity"), 1),
}


def find_where(records: Records, paths: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The kind of the records that have one of these paths, if that sets them apart from other lines."""
    ours: list[Record] = []
    others: list[Record] = []
    for record in records.records:
        has_one = any(record.get(path) is not None for path in paths)
        (ours if has_one else others).append(record)
    named = {path: fold(path.rpartition(".")[2]) for path in records.paths()}
    best, most = {}, 0
    for path in (path for kind in _KINDS for path, name in named.items() if name == kind):
        kinds = Counter(_kind(record, path) for record in ours)
        left_out = len(records.prose) + sum(_kind(record, path) not in kinds for record in others)
        if 0 < len(kinds) <= _KINDS[named[path]] and "" not in kinds and left_out > most:
            best, most = {path: tuple(kinds)}, left_out
    return best


def is_selected(record: Record, where: dict[str, tuple[str, ...]]) -> bool:
    return all(_kind(record, path) in kinds for path, kinds in where.items())


def _kind(record: Record, path: str) -> str:
    return value.strip() if isinstance(value := record.get(path), str) else ""


def find_header(lines: list[str], roles: Collection[str]) -> tuple[tuple[str, ...], str] | None:
    """Names and a delimiter. Of two columns of classes the first is the truth, as is the custom."""
    for delimiter in ",\t;| ":
        rows = [line.strip("\r").split(delimiter.strip(" ") or None) for line in lines]
        if (
            len(rows) < 2
            or len(rows[0]) < 2
            or sum(len(row) != len(rows[0]) for row in rows) > len(rows) / 100
        ):
            continue
        whole = (row for row in rows if len(row) == len(rows[0]))
        columns = [Values(from_values(list(cells))) for cells in zip(*whole, strict=True)]
        if names := _names(columns, roles):
            return tuple(names.get(at, f"column_{at + 1}") for at in range(len(columns))), delimiter
    return None


def _names(columns: list[Values], roles: Collection[str]) -> dict[int, str]:
    scores = [at for at, each in enumerate(columns) if each.has_probabilities]
    rest = [(at, each) for at, each in enumerate(columns) if at not in scores and each.size]
    classes = [at for at, each in rest if 2 * len(each.counts) <= each.size]
    # A first cell that never comes again is a header's, with a name that is not known.
    if any(columns[at].counts[columns[at].cells[0]] == 1 for at in classes[-2:]):
        return {}
    names = {scores[0]: "score"} if len(scores) == 1 and "score" in roles else {}
    wanted = [role for role in ("y_true", "y_pred") if role in roles]
    pairs = [(a, b) for a, b in combinations(classes, 2) if columns[a].terms & columns[b].terms]
    if len(wanted) == 2 and pairs:
        return names | dict(zip(pairs[-1], wanted, strict=True)) if len(pairs) == 1 else {}
    if len(wanted) == 2:
        return names | {classes[0]: "y_true"} if names and len(classes) == 1 else {}
    ids = [at for at, each in rest if at not in classes]
    if not ids or len(classes) > 1 or not (classes or names):
        return {}
    return names | {ids[0]: "id"} | dict(zip(classes, wanted, strict=False))
