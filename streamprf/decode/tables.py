"""From a block of records to a table, through the steps that serve every format."""

from collections import Counter
from dataclasses import replace as changed
from typing import Any

import numpy as np
from msgspec.structs import replace

from streamprf.decode.choose import choose
from streamprf.decode.formats.base import Format
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.sample import Sample
from streamprf.decode.formats.table import Table
from streamprf.decode.names import rank
from streamprf.decode.profile import Profile
from streamprf.decode.roles import Wanted
from streamprf.decode.rules import Rules
from streamprf.decode.signs import Sign
from streamprf.decode.steps import carrier
from streamprf.decode.steps.constants import Constants, add_constants
from streamprf.decode.values.column import from_values
from streamprf.state.format import Layout

SAMPLE_RECORDS = 1000


def is_open(layout: Layout | None, wanted: Wanted) -> bool:
    """Whether some role waits for its column. A header settles at once which columns there are."""
    if layout is None or not layout.columns or layout.incomplete:
        return True
    return not layout.header and bool(wanted.unfilled(layout.columns))


def choose_columns(layout: Layout, sample: Sample, wanted: Wanted) -> tuple[Layout, list[str]]:
    """Fill the open roles, and say what is notable. The columns that were chosen before stay."""
    rest = wanted.naming(layout.columns)
    if layout.columns and not wanted.unfilled(layout.columns):  # nor does a decision replace their score
        rest = changed(rest, sought=tuple(role for role in rest.sought if role != "y_pred"))
    choice = choose(rest, sample)
    return replace(layout, columns=choice.columns, incomplete=False), choice.notices


def order_of_times(sample: Sample, layout: Layout, rules: Rules) -> Counter[Sign]:
    """Which way a log runs that has times, where the order of its rows counts and its times are not read."""
    names = [name for name in sample.names if rank(name, "time") is not None]
    if not rules.follows_order or rules.side != "input" or "time" in layout.columns or len(names) != 1:
        return Counter()
    times, faults = rules.times.read(from_values(sample.column(names[0])), None)
    profile = Profile()
    profile.note_times(np.delete(times, list(faults)))
    return profile.signs


def decode(block: Block, columns: dict[str, str], format: Format, constants: Constants) -> Table:
    """These columns, from the records themselves or else from what carried them."""
    if not len(block):
        return Table(0, {})
    carried = carrier.carried_roles(block, columns, format)
    table = format.decode(block, carrier.own_columns(block, columns, format, carried))
    carrier.add_carried(table, carried)
    add_constants(table, format.layout, format.rules.wanted, constants)
    return table


def whole(block: Block, format: Format) -> tuple[list[dict[str, Any]], list[str]]:
    """The records with all their columns and those that carried them, and the lines that are no record."""
    records = format.whole(block)
    for name, column in carrier.all_carried(block, format).items():
        for record, value in enumerate(column):
            if record in records and value is not None:
                records[record].setdefault(name, value)
    others = (record for record in range(len(block)) if record not in records)
    prose = [block.text(record).decode() for record in others if not format.is_broken(block, record)]
    return list(records.values()), list(filter(str.strip, prose))
