"""From a block of records to a table, through the steps that serve every format."""

from functools import partial

from msgspec.structs import replace

from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.decoders import DECODERS
from streamprf.decode.formats.delimited import NewHeader
from streamprf.decode.formats.table import Table
from streamprf.decode.rules import Rules
from streamprf.decode.steps import carrier, selection
from streamprf.decode.steps.constants import Constants, add_constants
from streamprf.state.format import Layout


def decode(block: Block, layout: Layout, rules: Rules, constants: Constants) -> Table:
    """The columns of `layout`, from the records themselves or else from what carried them."""
    carried = carrier.carried_roles(block, layout, rules.wanted)
    own = replace(layout, columns=carrier.own_columns(block, layout, carried))
    table = DECODERS[layout.format](block, own, rules.wanted)
    carrier.add_carried(table, carried)
    add_constants(table, layout, rules.wanted, constants)
    return table


def select(block: Block, layout: Layout, rules: Rules, constants: Constants) -> selection.Selection:
    return selection.select(block, layout, rules, partial(decode, rules=rules, constants=constants))


def sample(block: Block, layout: Layout, rules: Rules, constants: Constants) -> Block:
    """The records to guess from: the selected ones, up to any further header."""
    try:
        return select(block, layout, rules, constants).block
    except NewHeader as change:
        return sample(block.first(change.record), layout, rules, constants)
