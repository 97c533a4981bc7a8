"""The join's ledger to and from blocks of ids, each an Arrow IPC stream."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from streamprf.counters.batch import Array
from streamprf.join.ledger import Ledger
from streamprf.state.format import IdBlock, SavedJoin
from streamprf.state.released import join_file

BLOCK_IDS = 50_000
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


def outline(ledger: Ledger) -> SavedJoin:
    """All but the ids."""
    return SavedJoin([], ledger.newest, ledger.labelled)


def blocks(ledger: Ledger) -> Iterator[IdBlock]:
    """All that it holds."""
    yield from _blocks(ledger, ledger.held())


def changed_blocks(ledger: Ledger) -> Iterator[IdBlock]:
    """What has changed since `ledger.note_changes`."""
    if ledger.forgotten:
        yield IdBlock(forgotten=_pack({"ids": pa.concat_arrays(ledger.forgotten)}))
    yield from _blocks(ledger, ledger.changed_slots())


def restore(ledger: Ledger, saved: SavedJoin) -> None:
    """It takes the blocks out of `saved` one by one, so that their memory can serve the ledger."""
    ledger.reserve(sum(len(block.held) for block in saved.blocks))
    saved.blocks.reverse()
    while saved.blocks:
        block = saved.blocks.pop()
        if block.released:
            ledger.restore(*join_file.unpack(block.released))
        elif block.forgotten:
            ledger.forget_ids(_unpack(block.forgotten)["ids"])
        else:
            held = _unpack(block.held)
            coded = {name: {"values": values, "codes": held[name]} for name, values in block.values.items()}
            ledger.restore(held | coded)
    ledger.newest, ledger.labelled = saved.newest, saved.labelled


def to_json(ledger: Ledger) -> str:
    """All that it holds, as a saved `Monitor` has it."""
    held = ledger.export(ledger.held())
    return json.dumps(held | {"ids": held["ids"].to_pylist()}, default=np.ndarray.tolist)


def _blocks(ledger: Ledger, slots: Array) -> Iterator[IdBlock]:
    for start in range(0, len(slots), BLOCK_IDS):
        held = ledger.export(slots[start : start + BLOCK_IDS])
        coded = {name: column for name, column in held.items() if isinstance(column, dict)}
        codes = {name: column["codes"] for name, column in coded.items()}
        yield IdBlock(_pack(held | codes), {name: column["values"] for name, column in coded.items()})


def _pack(columns: dict[str, Any]) -> bytes:
    batch, packed = pa.record_batch(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(packed, batch.schema, options=_COMPRESSED) as writer:
        writer.write_batch(batch)
    return bytes(packed.getvalue())


def _unpack(packed: bytes) -> dict[str, Any]:
    batch = pa.ipc.open_stream(packed).read_next_batch()
    batch.validate(full=True)
    return {name: batch[name] if name == "ids" else batch[name].to_numpy() for name in batch.schema.names}
