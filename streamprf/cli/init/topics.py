"""A topic's first messages as a file, which `init` can read as often as it has settings to try."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import IO

import pyarrow as pa

from streamprf.cli.init.shapes import LIKE_AN_ID
from streamprf.decode.formats.blocks import Block
from streamprf.decode.formats.jsonl import parse_line
from streamprf.decode.steps.carrier import TIME
from streamprf.errors import ConfigError, UserError
from streamprf.sources.kafka.address import Address
from streamprf.sources.kafka.client import Client, Unavailable
from streamprf.sources.kafka.messages import KEY, as_block, refuse_binary

_ATTEMPTS = 8  # of a few seconds each


def copy_of(url: str, rows: int) -> IO[bytes]:
    """So many messages, evenly from the partitions. The file is removed when it is dropped."""
    try:
        address = Address.parse(url)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    with closing(Client(address, {}, follow=False)) as client:
        for _ in range(_ATTEMPTS):
            try:
                blocks = list(_first_blocks(client, url, rows))
                break
            except Unavailable as error:
                cause = error
                client.stop_fetching()
        else:
            raise UserError(f"cannot read {url}: {cause}; check the address, and that the broker is up")
    if not any(blocks):
        raise UserError(f"{url} holds no message; give init a topic with some")
    refuse_binary(url, max(blocks, key=lambda block: len(block) - len(block.faults)))
    with_keys = not any(map(_has_id, blocks))
    file = tempfile.NamedTemporaryFile(suffix=".jsonl")  # noqa: SIM115
    file.writelines(line for block in blocks for line in _lines(block, with_keys))
    file.flush()
    return file


def _first_blocks(client: Client, url: str, rows: int) -> Iterator[Block]:
    if not (ranges := client.look().ranges):
        raise UserError(f"{url}: no such topic or partition; check the path")
    for number, held in ranges.items():
        if count := min(len(held), rows // len(ranges) + 1):
            yield as_block(client.first(number, held.start, count), {TIME, KEY})


def _has_id(block: Block) -> bool:
    for record in range(min(len(block), 100)):
        with suppress(ValueError):
            if any(map(LIKE_AN_ID.search, parse_line(block.text(record)))):
                return True
    return False


def _lines(block: Block, with_keys: bool) -> Iterator[bytes]:
    """The key becomes the record's own column, and the time a prefix, which is `@time` in a file."""
    times, keys = block.carried[TIME].cast(pa.string()).to_pylist(), block.carried[KEY].to_pylist()
    for record, (time, key) in enumerate(zip(times, keys, strict=True)):
        text = block.text(record)
        if with_keys and key is not None and text.startswith(b"{") and b'"' in text:
            text = f'{{"{KEY}": {json.dumps(key)}, '.encode() + text[1:]
        if record not in block.faults:
            yield f"{time} ".encode() * bool(time) + text + b"\n"
