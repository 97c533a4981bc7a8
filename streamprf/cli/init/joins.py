"""Find the columns that join a log with its truth."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product

from streamprf.cli.init.fields import Field
from streamprf.cli.init.logs import Log
from streamprf.decode.choose import Unsettled
from streamprf.decode.names import squeeze
from streamprf.decode.roles import WHERE, Wanted
from streamprf.decode.rules import Rules
from streamprf.text import quote

LIKE_AN_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|key|identifier)s?)$|[a-z](?:Id|ID)s?$")
_MOST_IDS = 6


def id_candidates(fields: list[Field], others: Collection[str], *, in_batches: bool) -> list[str]:
    """Columns that are named like an id, or else like one of the other log's. A message's key comes last."""
    like = [each for each in fields if LIKE_AN_ID.search(each.name)]
    if in_batches and (lists := [each.elements().path for each in like if each.is_list]):
        return lists
    names = [each.path for each in like if not each.is_list and "[" not in each.path]
    names = names or [each.path for each in fields if each.path in others]
    own = [name for name in names if name != "@key"]
    return ([name for name in own if "." not in name] or own or names)[:_MOST_IDS]


def ids_in(log: Log, rules: Rules, path: str) -> list[str]:
    """Of all its records, since the two logs need not be in one order."""
    wanted = Wanted({"id": path} | {WHERE + name: name for name in rules.where})
    readings = log.readings(replace(rules, wanted=wanted))
    return [each for reading in readings if reading.events.size for each in reading.events.ids.to_pylist()]


def shared_id(ours: dict[str, set[str]], theirs: dict[str, set[str]]) -> tuple[str, str]:
    """The one pair of columns whose values occur in both logs."""
    shared = {(left, right): len(ours[left] & theirs[right]) for left, right in product(ours, theirs)}
    pairs = [pair for pair, count in shared.items() if 2 * count > max(shared.values())]
    pairs = [(left, right) for left, right in pairs if squeeze(left) == squeeze(right)] or pairs
    if len(pairs) == 1:
        return pairs[0]
    options = " or by ".join(" and ".join(map(quote, dict.fromkeys(pair))) for pair in pairs[:3])
    cause = f"could be joined by {options}" if pairs else "share no id in their first rows"
    raise Unsettled(
        f"it and its truth {cause}; set columns.id and truth.id, each to a column or a list of them",
        "columns.id",
        list(ours),
    )
