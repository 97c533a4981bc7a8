"""What a decoder makes of a block."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from streamprf.counters.batch import Array
from streamprf.decode.signs import Sign
from streamprf.decode.values.column import Column, Faults


@dataclass
class Table:
    """The wanted columns by role. A record that is neither a row here nor a fault was blank or a header."""

    size: int
    columns: dict[str, Column]  # a role that no row has is left out
    records: Array | None = None  # each row's record in the block; None if every record is a row
    faults: Faults = field(default_factory=dict)  # by record
    notices: list[str] = field(default_factory=list)
    # Where `[*]` has made several rows of a record:
    positions: Array | None = None  # each row's in its record's list; -1 if it stands for the whole record
    row_faults: Faults = field(default_factory=dict)
    ignored: Array | None = None  # for each line that `where` left out, how many records came before it
    signs: Counter[Sign] = field(default_factory=Counter)  # how many rows show each

    def record_numbers(self) -> Array:
        return np.arange(self.size) if self.records is None else self.records
