"""Lines that Docker or a CRI runtime split count as if they had not been split."""

import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamprf.runner import parallel
from streamprf.sources.base import BLOCK
from streamprf.sources.files import ranges
from tests.support import cells, make_rows, recount

STAMP = "2026-01-05T10:00:00.000000000Z"
HIT, MISS = '{"y_true":1,"y_pred":1}', '{"y_true":1,"y_pred":0}'
KINDS = [(runtime, form) for runtime in ("cri", "docker") for form in ("json", "logfmt")]


def cri(text, last=True, stream="stdout"):
    return f"{STAMP} {stream} {'F' if last else 'P'} {text}\n"


def docker(text, last=True, stream="stdout"):
    return json.dumps({"log": text + "\n" * last, "stream": stream, "time": STAMP}, separators=",:") + "\n"


WRITERS = {"cri": cri, "docker": docker}


def text_of(row, form):
    row = {"note": 'a "b"\n', **row}
    if form == "json":
        return json.dumps(row | {"inner": {"a": 1}})
    return " ".join(f"{key}={json.dumps(value)}" for key, value in row.items())


def split_log(rows, runtime, form, seed=0):
    """Lines of both streams, split anywhere and mixed. Each comes with the row that it completes, if any."""
    rng, queues = random.Random(seed), {"stdout": [], "stderr": []}
    for row in rows:
        text, stream = text_of(row, form), rng.choice(list(queues))
        cuts = sorted(rng.sample(range(1, len(text)), rng.choice([0, 0, 1, 3])))
        for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
            queues[stream].append(
                (WRITERS[runtime](text[start:stop], not stop, stream), None if stop else row)
            )
    turns = [stream for stream, queue in queues.items() for _ in queue]
    rng.shuffle(turns)
    return [queues[stream].pop(0) for stream in turns]


def joined(lines):
    return "".join(line for line, _ in lines)


def outcome(line):
    return cells(line), line["rejected"], line["unlabelled"]


def rejects(folder):
    return [(each["line"], each["reason"]) for each in folder.lines("bad")]


@pytest.mark.parametrize("block", [97, BLOCK])
@pytest.mark.parametrize(("runtime", "form"), KINDS)
def test_a_split_log_reads_as_the_plain_one(folder, runtime, form, block):
    lines, job = split_log(make_rows(200), runtime, form), {"every": 7, "windows": ["all", 5]}
    plain = folder.read([row for _, row in lines if row], **job).lines
    folder.block = block
    assert folder.read(joined(lines), **job).lines == plain


@pytest.mark.parametrize(("runtime", "form"), KINDS)
def test_a_run_may_stop_and_a_log_rotate_between_any_two_parts(folder, runtime, form):
    rng, lines = random.Random(1), split_log(make_rows(25), runtime, form)
    folder.run(folder.write("log", WRITERS[runtime](text_of(make_rows(1, 9)[0], form))), state="state")
    done = make_rows(1, 9)
    for number, (line, row) in enumerate(lines):
        if rng.random() < 0.3:
            (folder / "log").rename(folder / f"log.20260105-10{number:04}")
        folder.append("log", line)
        done += [row] if row else []
        if rng.random() < 0.7 or number == len(lines) - 1:
            assert outcome(folder.run("log", state="state").last) == (recount(done), 0, 0)


@pytest.mark.parametrize(("runtime", "form"), KINDS)
def test_a_follow_joins_parts_as_their_bytes_arrive(folder, runtime, form):
    data = joined(split_log(rows := make_rows(30), runtime, form))
    with folder.stepping("log") as follow:
        for start in range(0, len(data), 61):
            folder.append("log", data[start : start + 61])
            line = follow.poll()
    assert outcome(line) == (recount(rows), 0, 0)


@pytest.mark.parametrize(("runtime", "form"), KINDS)
def test_workers_and_rotated_copies_change_nothing(folder, monkeypatch, runtime, form):
    monkeypatch.setattr(ranges, "_SMALLEST_RANGE", 2000)
    monkeypatch.setattr(ranges, "SAMPLE", 500)
    lines = split_log(rows := make_rows(400), runtime, form)
    cut = next(number for number in range(200, 400) if lines[number - 1][1] is None)
    folder.write("log.1", joined(lines[:cut]))
    folder.write("log", joined(lines[cut:]) + WRITERS[runtime]("never ended", last=False))
    serial = folder.run(input={"paths": ["log*"], "rejects": "bad"}).last
    assert (outcome(serial), rejects(folder)[0][0]) == ((recount(rows), 1, 0), len(lines) - cut + 1)
    with ThreadPoolExecutor(2) as pool:
        assert folder.run("log*", workers=parallel.Workers(pool, 9)).last == serial


@pytest.mark.parametrize("block", [97, BLOCK])
@pytest.mark.parametrize("write", [cri, docker])
def test_rejects_name_the_first_line_of_their_record(folder, write, block):
    folder.block = block
    log = [
        write(HIT),
        write('{"y_true":1,', last=False),
        write(MISS, stream="stderr"),
        write('"y_pred":"maybe"}'),
        write('{"y_true":1,"y_pred":1,"text":"', last=False),
        *[write("x" * 700, last=False)] * 5,
        write('"}'),
        write(HIT),
        write('{"y_true":1,', last=False),
    ]
    folder.write("log", "".join(log))
    line = folder.run(input={"paths": ["log"], "rejects": "bad"}, limits={"line_bytes": 500}).last
    assert outcome(line) == ((2, 0, 1, 0), 3, 0)
    causes = [(2, "maybe"), (5, "line_bytes"), (13, "last part is missing")]
    for (number, reason), (expected, cause) in zip(rejects(folder), causes, strict=True):
        assert (number, cause in reason) == (expected, True)


@pytest.mark.parametrize("write", [cri, docker])
def test_a_first_record_may_be_longer_than_the_sample_and_come_packed_through_a_pipe(folder, write):
    text = json.dumps({"text": "x" * 100_000, "y_true": 1, "y_pred": 0})
    parts = [text[start : start + 16384] for start in range(0, len(text), 16384)]
    log = "".join(write(part, part is parts[-1]) for part in parts)
    assert outcome(folder.read(log).last) == ((0, 0, 1, 0), 0, 0)
    assert outcome(folder.call("run", "-", stdin=gzip.compress(log.encode())).last) == ((0, 0, 1, 0), 0, 0)


def test_a_whole_docker_record_needs_no_line_end(folder):
    full = HIT[:-1].ljust(16383) + "}"  # Docker sends its line end as a part of its own
    log = [docker(HIT, False), docker(HIT[:9], False), docker(MISS, False), docker(full, False), docker("")]
    assert outcome(folder.read("".join(log)).last) == ((2, 0, 1, 0), 1, 0)


def test_logfmt_that_is_split_after_an_object_is_not_whole(folder):
    log = docker('y_true=1 meta={"a":1}', last=False) + docker(" y_pred=0")
    assert outcome(folder.read(log).last) == ((0, 0, 1, 0), 0, 0)


def test_a_split_inside_a_character_keeps_the_label(folder):
    log = cri("y_true=né y_pred=né").encode() + cri("y_true=né y_pred=n@", False).encode() + cri("#").encode()
    log = log.replace(b"@", b"\xc3").replace(b"#", b"\xa9")
    assert folder.read(log, task="multiclass").last["accuracy"] == 1


def test_records_with_a_log_field_of_their_own_are_not_joined(folder):
    rows = [{"log": "served", "stream": "stdout", **row} for row in make_rows(9)]
    assert outcome(folder.read(rows).last) == (recount(rows), 0, 0)


def test_paths_lead_into_logfmt_in_dockers_log(folder):
    log = docker("listening") + docker('t=1 p="0" meta={"a":1}') + docker('t=1 p="1')
    line = folder.read(log, columns={"y_true": "log.t", "y_pred": "log.p"}).last
    assert outcome(line) == ((0, 0, 1, 0), 1, 1)
