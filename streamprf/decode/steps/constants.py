"""Columns that have one value for a whole file, such as those that Hive's `key=value` folders give."""

from collections.abc import Mapping
from typing import TypeAlias
from urllib.parse import unquote

import numpy as np

from streamprf.counters.batch import Coded
from streamprf.decode.formats.table import Table
from streamprf.decode.roles import Wanted, spelled
from streamprf.decode.values.column import distinct
from streamprf.state.format import Layout

Constants: TypeAlias = Mapping[str, str | None]  # by the column's name

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_columns(name: str) -> Constants:
    """What the folders in a file's or an object's name say. Of two with one key, the inner counts.

    >>> partition_columns("lake/model=a%2Fb/region=__HIVE_DEFAULT_PARTITION__/x=1.csv")
    {'model': 'a/b', 'region': None}
    """
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): None if value == _NULL else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def constant_roles(constants: Constants, wanted: Wanted) -> dict[str, str | None]:
    """The value of each role that the user has given a constant's name. None is ever guessed."""
    keys = {role: spelled(name, constants) for role, name in wanted.named.items()}
    return {role: constants[key] for role, key in keys.items() if key is not None}


def add_constants(table: Table, layout: Layout, wanted: Wanted, constants: Constants) -> None:
    """The file's own column wins. Without a header, each record decides that by having a value or not."""
    for role, value in constant_roles(constants, wanted).items():
        if role not in table.columns:
            table.columns[role] = Coded([value], np.zeros(table.size, np.intp))
        elif not layout.header:
            own = distinct(table.columns[role])
            table.columns[role] = Coded([value if each is None else each for each in own.values], own.codes)
