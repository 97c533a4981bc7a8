"""A column of label sets. Few cells repeat, but their labels do, so each distinct label is read once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array, Coded
from streamprf.decode.signs import Sign
from streamprf.decode.values.column import Bad, Column, Faults, distinct, is_arrow_list, nulls, read_each
from streamprf.decode.values.labels import LabelRules
from streamprf.decode.values.lists import is_list


@dataclass
class Sets:
    column: Coded  # each row's labels in order, or None
    faults: Faults
    has_sets: bool  # some cell was a list, or was parted into labels
    signs: Counter[Sign]


def read_sets(column: Column, rules: LabelRules, format: str, *, blank_is_empty: bool) -> Sets:
    """What `rules.read` makes of each cell. A blank one is missing, or else the empty set."""
    codes = np.empty(len(column), np.intp)
    lists, is_plain = _plain_lists(column, rules)
    rest = np.flatnonzero(~is_plain)
    others = distinct(column if len(rest) == len(column) else column.take(rest) if len(rest) else nulls(0))
    if blank_is_empty:
        others = others.map(lambda cell: [] if isinstance(cell, str) and not cell.strip() else cell)
    read, reasons = read_each(others, partial(rules.several, format=format, one=_remembering(rules)))
    codes[is_plain], codes[rest] = lists.codes, read.codes.astype(np.intp) + len(lists.values)
    faults = {int(rest[row]): reason for row, reason in reasons.items()}
    found = Sets(Coded([*lists.values, *read.values], codes), faults, any(lists.values), Counter())
    _note_spelling(found, others, read, rules)
    return found


def _note_spelling(found: Sets, written: Coded, read: Coded, rules: LabelRules) -> None:
    rows = np.bincount(written.codes.astype(np.intp), minlength=len(written.values)).tolist()
    for cell, labels, count in zip(written.values, read.values, rows, strict=True):
        if not labels:
            continue
        in_brackets = isinstance(cell, str) and is_list(cell.strip())
        found.has_sets |= in_brackets or len(labels) > 1 or not isinstance(cell, str)
        if in_brackets and "," in cell:
            found.signs[Sign.COMMA_LIST] += count
        elif in_brackets and " " in labels[0] and cell.strip()[1:-1].strip() == labels[0]:
            found.signs[Sign.SPACED_LIST] += 0 if rules.is_named(labels[0]) else count


def _remembering(rules: LabelRules) -> Callable[[Any], str | None]:
    """Only for text: lists cannot be keys, and 1 and True would be one."""
    of_text = cache(rules.one)
    return lambda item: of_text(item) if type(item) is str else rules.one(item)


def _plain_lists(column: Column, rules: LabelRules) -> tuple[Coded, Array]:
    """The sets of those rows that can only be lists of good labels, and which rows those are."""
    if not is_arrow_list(column):
        return Coded([], np.zeros(0, np.intp)), np.zeros(len(column), bool)
    sizes = column.value_lengths().fill_null(-1).to_numpy()
    owners = np.repeat(np.arange(len(column)), sizes.clip(0))
    items = distinct(column.flatten())
    labels = items.map(rules.one)
    flags = np.bincount(owners[items.where(lambda item: item in (0, 1))], minlength=len(column))
    is_plain = (flags < sizes) | (sizes == 0)  # [1, 0] may be a vector of flags
    is_plain[owners[labels.where(lambda label: label is None or isinstance(label, Bad))]] = False
    if not is_plain.all():
        kept = is_plain[owners]
        labels, owners = labels[kept].compact(), (np.cumsum(is_plain) - 1)[owners[kept]]
    return _as_sets(labels, owners, int(is_plain.sum())), is_plain


def _as_sets(labels: Coded, owners: Array, count: int) -> Coded:
    """For each of `count` owners, its labels in order and each once."""
    names = sorted(set(filter(None, labels.values)))
    rank = {name: at for at, name in enumerate(names)}
    ranks = np.array([rank.get(label, 0) for label in labels.values], np.int64).take(labels.codes)
    entries = np.sort(owners.astype(np.int64) << 32 | ranks, kind="stable")
    entries = entries[np.diff(entries, prepend=-1) > 0]
    starts = np.append(0, np.cumsum(np.bincount(entries >> 32, minlength=count)))
    # Arrow finds the equal sets, taking each one's ranks for a string of bytes.
    buffers = [None, pa.py_buffer(4 * starts), pa.py_buffer(entries.astype(np.uint32))]
    found = pa.Array.from_buffers(pa.large_binary(), count, buffers).dictionary_encode()
    _, offsets, data = found.dictionary.buffers()
    edges = (np.frombuffer(offsets, np.int64, len(found.dictionary) + 1) // 4).tolist() if count else [0]
    flat = tuple(Coded(names, np.frombuffer(data or b"", np.uint32, edges[-1])).tolist())
    return Coded(list(map(flat.__getitem__, map(slice, edges, edges[1:]))), found.indices.to_numpy())
