"""Dicts as Python prints them. The oracle is the value that was printed."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest

from streamprf.decode.formats.paths import parse_embedded
from streamprf.decode.values.printed import DEEPEST, LONGEST, parse_printed
from tests.decode.test_containers import cri, docker
from tests.support import cells, make_rows, recount

PIECES = [*"ab '\"\\\n{}[](),:é\x00\u200b😀", "True", "None", "np.int64(1)", '{"a": 1}', "{}"]


def make_text(rng):
    return "".join(
        rng.choices(PIECES[:2] + PIECES[-5:-2] if rng.random() < 0.7 else PIECES, k=rng.randrange(5))
    )


def make_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 5:
        return rng.choice([list, tuple])(make_value(rng, depth + 1) for _ in range(rng.randrange(4)))
    if kind == 6:
        return {make_text(rng): make_value(rng, depth + 1) for _ in range(rng.randrange(4))}
    number = rng.choice([rng.randrange(-9, 9), 10**25, rng.random() * 10 ** rng.randrange(-30, 30)])
    return [make_text(rng), number, rng.random() < 0.5, None, np.float64(number)][kind]


def make_records(count):
    rng = random.Random(0)
    return [{"a": make_value(rng), "b": make_value(rng)} for _ in range(count)]


def test_what_was_printed_is_read_back():
    for record in make_records(3000):
        assert json.dumps(parse_embedded(f"INFO:app:{record}")) == json.dumps(record)


def test_no_start_of_a_dict_passes_for_a_record():
    for text in map(str, make_records(300)):
        for end in range(1, len(text)):
            with pytest.raises(ValueError):
                parse_embedded(text[:end])


def test_damaged_text_raises_only_value_errors():
    rng, read = random.Random(1), 0
    for text in map(str, make_records(4000)):
        at = rng.randrange(len(text))
        piece = rng.choice([*PIECES, "<", "=", "...", "\\Uffffffff", "date(", "9" * 5000])
        with suppress(ValueError):
            read += isinstance(parse_printed(text[:at] + piece + text[at + rng.randrange(3) :]), dict)
    assert 0 < read < 4000


@pytest.mark.parametrize(
    ("value", "read"),
    [
        (np.float32(0.8), 0.8),
        (np.True_, True),
        (np.str_("cat"), "cat"),
        (np.array([[0.25, 1]], np.float32), [[0.25, 1]]),
        ({0: 0.5, np.int64(1): 0.5}, {"0": 0.5, "1": 0.5}),
        (Decimal("0.5"), "0.5"),
        (datetime(2026, 1, 5, 10, tzinfo=UTC), "2026-01-05T10:00:00Z"),
    ],
)
def test_values_of_libraries(value, read):
    assert parse_printed(str({"a": value})) == {"a": read}


def test_an_array_that_numpy_shortened_is_no_list():
    assert list(parse_printed(str({"a": np.arange(2000)}))["a"]) == ["repr"]


@pytest.mark.parametrize("inside", ["[" * (DEEPEST + 1) + "]" * (DEEPEST + 1), repr("a" * LONGEST)], ids=len)
def test_limits(inside):
    with pytest.raises(ValueError, match=r"too deeply|at most"):
        parse_printed(f"{{'a': {inside}}}")


def test_nothing_is_evaluated_and_an_object_spoils_only_its_column(folder):
    call = f"open({str(folder / 'made')!r}, 'w')"
    text = f"{{'y_true': 1, 'y_pred': 1, 'x': {call}}}\n{{'y_true': 1, 'y_pred': {call}}}\n"
    last = folder.read(text).last
    assert (last["n"], last["rejected"], (folder / "made").exists()) == (1, 1, False)


@pytest.mark.parametrize("write", ["{}\n".format, "INFO:app:served {}\n".format, cri, docker])
def test_a_log_of_printed_dicts(folder, write):
    rows = make_rows(50)
    printed = [row | {"y_pred": np.int64(row["y_pred"]), "body": '{"age": 7}'} for row in rows]
    last = folder.read("".join(write(str(row)) for row in printed)).last
    assert (cells(last), last["rejected"]) == (recount(rows), 0)


def test_a_dict_in_the_prefix_of_json():
    assert parse_embedded("""INFO {'user': 7} {"y_true": 1}""") == {"y_true": 1}
