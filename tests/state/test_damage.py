"""Whatever a file holds, loading gives a working object or a ValueError, and leaves the file alone."""

import copy
import json
import pickle
import random
import zlib
from pathlib import Path

import pytest

from streamprf import BinaryCounter, dumps, load, loads, merge_files
from tests.library_support import is_paired, when

FOLDER = Path(__file__).parent / "samples" / "v1"
SAMPLES = sorted(FOLDER.glob("*.json"))
every_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
GOOD = dumps(BinaryCounter()).encode()
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, -1.5, 1e308, 2**63, -(2**63), 10**400, -(10**400)),
    *("", "tp", "event", "binary", "multilabel", "counter", "time_window", "\ud800"),
    *("0x0p0", "0x1p9999", "0x1p-1074", "0x1p-9999", "-0x1p0"),
    *([], [[]], [1, 2], ["a", "b"], [[1], [2]], ["0x0p0"] * 3, {}, {"a": 1}, {"thresholds": [10**400]}),
]


def sealed(document):
    """The text of a document with a right checksum, worked out as docs/state.md describes."""
    body = {key: value for key, value in document.items() if key not in ("format", "version", "crc32")}
    checksum = zlib.crc32(json.dumps(body, sort_keys=True, separators=(",", ":")).encode())
    return json.dumps(document | {"crc32": checksum})


def places(node):
    """Each (container, key) in a tree."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate(document, rng):
    spots = list(places(document))
    (node, key), (donor, donated) = rng.choice(spots), rng.choice(spots)
    match rng.randrange(6):
        case 0:
            del node[key]
        case 1:
            node[key] = copy.deepcopy(donor[donated])
        case 2 if isinstance(node, list):
            node.insert(key, copy.deepcopy(node[key]))
        case 3 if isinstance(node[key], int):
            node[key] += rng.choice([-1, 1]) * 10 ** rng.randrange(20)
        case _:
            node[key] = copy.deepcopy(rng.choice(ODD_VALUES))


def opens(text):
    """Whether the text opens. What does must report, take events and be saved again."""
    try:
        loaded = loads(text)
    except ValueError:
        return False
    str(loaded)
    assert loads(dumps(loaded)) == loaded
    positive = getattr(loaded, "counter", loaded).get_settings().get("pos_label")
    value = {1} if "Multilabel" in repr(loaded) else 1 if positive is None else positive
    guess = 1 if "Threshold" in repr(loaded) else value
    loaded.update(value, (guess, guess) if is_paired(loaded) else guess, **when(loaded, 1_800_000_000))
    assert loaded.n >= 0
    return True


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short"),
        (GOOD[:-20], "cut short"),
        (GOOD + GOOD, "corrupt"),
        (bytes(200), "corrupt"),
        (b"[" * 100_000, "corrupt"),
        (pickle.dumps(BinaryCounter()), "not a streamprf state"),
        (b"y_true,y_pred\n1,1\n", "not a streamprf state"),
        (b'{"y_true": 1}', "is not a streamprf state"),
        (b"[1]", "is not a streamprf state"),
        (GOOD.replace(b'"cells":[]', b'"cells":[["tp",1]]'), "checksum"),
        (GOOD.replace(b'"version":1', b'"version":true'), "no valid version"),
        (b'{"format": "streamprf", "version": 3}', "version 3, from a newer streamprf.*upgrade"),
    ],
    ids=range(12),
)
def test_an_unusable_file_is_refused_by_name_and_left_as_it_is(tmp_path, content, message):
    (path := tmp_path / "state.json").write_bytes(content)
    for attempt in lambda: load(path), lambda: merge_files([FOLDER / "binary.json", path]):
        with pytest.raises(ValueError, match=rf"state\.json .*{message}"):
            attempt()
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


def test_a_file_cut_anywhere_is_refused():
    text = (FOLDER / "merged.json").read_text().rstrip()
    assert not any(opens(text[:length]) for length in range(len(text)))


@every_sample
def test_damaged_bytes_never_open_as_other_counts(sample):
    rng, good = random.Random(sample.name), sample.read_bytes()
    for _ in range(300):
        damaged, at = bytearray(good), rng.randrange(len(good))
        damaged[at : at + rng.randrange(3)] = rng.choice([b"", b"7", b"-", b'"', b"]", rng.randbytes(1)])
        assert not opens(bytes(damaged)) or loads(bytes(damaged)) == loads(good)


@every_sample
def test_mutations_behind_a_right_checksum_are_refused_or_work(sample):
    rng, opened = random.Random(sample.name), 0
    assert opens(sealed(json.loads(sample.read_text())))
    for _ in range(600):
        document = json.loads(sample.read_text())
        for _ in range(rng.choice([1, 1, 2])):
            mutate(document, rng)
        opened += opens(sealed(document))
    assert 0 < opened < 600


@pytest.mark.parametrize(
    ("sample", "change"),
    [
        ("binary", {"cells": [["tp", -1]]}),
        ("binary", {"cells": [["tp", 10**400]]}),
        ("binary", {"cells": [["tp", 1], ["tp", 1]]}),
        ("binary", {"cells": [["other", 1]]}),
        ("binary", {"cells": [["tp", ["0x0p0", "0x1p0", "0x1p0"]]]}),
        ("binary", {"cells": [["tp", ["0x1p0", "0x1p1000", "0x1p0"]]]}),
        ("threshold", {"cells": [[[99, True], 1]]}),
        ("threshold", {"settings": {"thresholds": [10**400]}}),
        ("count_window", {"size": 1}),
        ("count_window", {"weights": [1]}),
        ("time_window", {"newest": None}),
        ("time_window", {"newest": 0}),
        ("time_window", {"newest": 2**60}),
        ("decay_window", {"newest": None}),
        ("decay_window", {"newest": 0}),
        ("decay_window", {"base": -(10**400)}),
    ],
    ids=range(16),
)
def test_a_state_that_no_counting_can_reach_is_refused(sample, change):
    document = json.loads((FOLDER / f"{sample}.json").read_text())
    document["shards"][0]["content"].update(change)
    with pytest.raises(ValueError, match="corrupt"):
        loads(sealed(document))


def test_unlike_shards_in_one_file_are_damage():
    document = json.loads((FOLDER / "merged.json").read_text())
    document["shards"] += json.loads((FOLDER / "multiclass.json").read_text())["shards"]
    with pytest.raises(ValueError, match="corrupt"):
        loads(sealed(document))


def test_a_shard_repeated_in_one_file_counts_once():
    document = json.loads((FOLDER / "merged.json").read_text())
    document["shards"] *= 2
    assert loads(sealed(document)) == load(FOLDER / "merged.json")


def test_a_shard_that_includes_itself_is_damage():
    document = json.loads((FOLDER / "binary.json").read_text())
    document["shards"][0]["includes"] = {"binary": 2**60}
    with pytest.raises(ValueError, match="includes itself"):
        loads(sealed(document))
