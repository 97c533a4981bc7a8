"""Every stream of a compressed file is read, and no damage passes in silence."""

import bz2
import gzip
import io
import lzma
import struct

import pyarrow as pa
import pytest

from streamprf.decode.unpacking import Unpacker, packing_of, zstd
from streamprf.errors import UserError
from tests.support import cells, jsonl, make_rows, recount

ROWS = make_rows(90)
TEXTS = [jsonl(ROWS[start : start + 30]).encode() for start in (0, 30, 60)]
SKIPPABLE = struct.pack("<II", 0x184D2A53, 3) + b"abc"
PACKERS = {
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
BETWEEN = {"gzip": bytes(3), "xz": bytes(8), "bzip2": b"", "zstd": SKIPPABLE}


def streams(kind):
    return [PACKERS[kind](text) for text in TEXTS]


def unpack(data, piece=1 << 20, size=1 << 20):
    file = io.BytesIO(data)
    unpacker = Unpacker(packing_of(data), lambda most: file.read(min(most, piece)))
    parts = list(iter(lambda: unpacker.read(size), b""))
    assert max(map(len, parts), default=0) <= size
    return b"".join(parts)


@pytest.mark.parametrize("kind", PACKERS)
def test_every_stream_is_read(folder, kind):
    data = BETWEEN[kind].join([PACKERS[kind](b""), *streams(kind), b""])
    for piece, size in (1, 7), (5, 1 << 20), (1 << 20, 1):
        assert unpack(data, piece, size) == b"".join(TEXTS)
    assert cells(folder.read(data).last) == recount(ROWS)


def test_every_stream_is_read_from_a_pipe(folder):
    assert cells(folder.call("run", "-", stdin=BETWEEN["xz"].join(streams("xz"))).last) == recount(ROWS)


@pytest.mark.parametrize("kind", PACKERS)
def test_no_cut_or_changed_byte_in_a_later_stream_loses_rows_in_silence(kind):
    first, second, third = streams(kind)
    for at in range(1, len(second)):
        with pytest.raises(EOFError):
            unpack(first + second[:at])
        with pytest.raises((EOFError, UserError)):
            unpack(first + second[:at] + third)
    for at in range(len(second)):
        changed = second[:at] + bytes([second[at] ^ 0xFF]) + second[at + 1 :]
        try:
            unpacked = unpack(first + changed + third)
        except (EOFError, UserError):
            continue
        assert unpacked == b"".join(TEXTS)  # such a byte as gzip's time stamp


@pytest.mark.parametrize("kind", PACKERS)
def test_other_bytes_after_a_stream_are_damage(folder, kind):
    folder.write("log", streams(kind)[0] + TEXTS[1])
    assert "damaged" in folder.call("run", "log", status=1).said


@pytest.mark.parametrize("kind", PACKERS)
def test_a_follow_reads_streams_as_they_are_appended(folder, kind):
    data = BETWEEN[kind].join(streams(kind))
    edge = len(streams(kind)[0])
    with folder.stepping("log") as follow:
        for part in data[:edge], data[edge : edge + 2], data[edge + 2 : -9], data[-9:]:
            folder.append("log", part)
            line = follow.poll()
    assert (cells(line), line["rejected"]) == (recount(ROWS), 0)


def test_zstd_may_begin_with_a_skippable_frame_and_have_a_long_window(folder):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    long = packer.compress(TEXTS[0]) + packer.flush()
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(long)
    data = SKIPPABLE + long + pa.compress(TEXTS[1] + TEXTS[2], "zstd", asbytes=True)
    assert cells(folder.read(data).last) == recount(ROWS)
