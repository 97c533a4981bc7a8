"""A live state, with its commits folded in, is the state that a whole write would have made."""

import json
import random
import shutil
from pathlib import Path

import pytest

from streamprf import Monitor, load
from streamprf.aggregates import saved
from streamprf.errors import UserError
from streamprf.join import saved as saved_join
from streamprf.runner.commit import Committer
from streamprf.runner.saved import progress_of, saved_run
from streamprf.state import codec, document
from streamprf.state.changes import assign, changed, plain, pointer
from streamprf.state.format import Document, Progress, SavedRun, Shard
from streamprf.state.shards import Found
from tests.support import MARCH, cells, make_rows, parse, recount, some

SAMPLE = Path(__file__).parent / "samples" / "v1" / "live"
WINDOWS = ["all", 7, 40, "2m", {"half_life": "1m"}, {"half_life": 20}]
RULES = [
    {"metric": "recall", "below": 0.7, "false_alarm_every": 1000},
    {"metric": "precision", "below": 0.8, "window": "2m", "for": 2},
]
JOBS = {
    "plain": {},
    "by events": {"every": 25, "windows": WINDOWS, "alerts": RULES},
    "by time": {"every": "30s", "lateness": "1m", "windows": WINDOWS, "alerts": RULES},
    "weighted sweeps": {
        "every": "1m",
        "windows": WINDOWS,
        "metrics": ["roc_auc"],
        "columns": {"weight": "w", "score": "p"},
    },
    "multiclass": {"task": "multiclass", "every": "1m", "windows": WINDOWS},
    "multilabel": {
        "task": "multilabel",
        "windows": ["all", 9],
        "columns": {"y_true": "tags", "y_pred": "guessed"},
    },
    "corrected": {
        "every": "30s",
        "lateness": "1m",
        "windows": ["all", "2m", {"half_life": "1m"}],
        "truth": {"paths": ["truth"], "duplicates": "last"},
    },
    "expiring": {"truth": {"paths": ["truth"], "duplicates": "last", "wait": "20s"}},
}


def varied_rows(count, seed):
    rng, rows = random.Random(seed), make_rows(count, seed)
    for row in rows:
        row["ts"] -= rng.choice([0, 0, 0, 20, 200])
        row["model"] = rng.choice([row["model"]] * 6 + ["rare", "é", None])
        row |= {"w": rng.choice([1] * 9 + [0.3]), "p": rng.random()}
        row |= {name: rng.sample("abc", rng.randrange(3)) for name in ("tags", "guessed")}
    return rows


def unordered(value):
    """JSON in which the order of rows, and how a count window lists its events, make no difference."""
    if isinstance(value, list):
        items = list(map(unordered, value))
        return sorted(items, key=repr) if all(isinstance(each, list) for each in items) else items
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "count_window":
        weights = value["weights"] or [1] * len(value["events"])
        return repr([(value["keys"][at], float(w)) for at, w in zip(value["events"], weights, strict=True)])
    return {name: unordered(each) for name, each in sorted(value.items()) if each != []}


def as_json(value):
    return json.loads(json.dumps(plain(value)))


def rows_of(ledger):
    """What is held for each id, and the ledger's times."""
    columns = json.loads(saved_join.to_json(ledger))
    for name, column in columns.items():
        if isinstance(column, dict):
            columns[name] = [column["values"][code] for code in column["codes"]]
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    # A slot without a label, or without a prediction, may hold anything in that side's columns.
    unused = {1: ("truth",), 2: ("prediction", "group", "time"), 3: ()}
    held = {row["ids"]: row | dict.fromkeys(unused[row["status"] & 3]) for row in rows}
    return held, ledger.newest, ledger.labelled


@pytest.fixture
def checked(monkeypatch):
    """Compare the file with memory after every commit. Gives the bytes appended as of each."""
    real, appended = Committer._save, []

    def save(self, state, due):
        real(self, state, due)
        found, counts = document.read(state.path), self.stream.counts
        run = SavedRun(self._run.counting, counts.plan, saved.encode(counts), self.marks)
        shard = Shard(self.shard, found.shards[0].saved, codec.encode(counts.whole()), run=run)
        ids, found.shards[0].join = found.shards[0].join, None
        if join := self.stream.join:
            saved_join.restore(twin := type(join.ledger)(), ids)
            assert rows_of(twin) == rows_of(join.ledger)
        shard.sessions = self._run.sessions
        assert unordered(as_json(Document(found.shards))) == unordered(as_json(Document([shard])))
        assert counts.whole() == counts.lifetime()[()]
        again = saved.decode(saved_run(Found(found.shards[0], "")).counts, counts.plan)
        assert counts.steps_held() == again.steps_held()
        place = progress_of(self.stream) | {"sides": self.sides, "outlets": due}
        was = as_json(Progress()) | found.checkpoint
        assert {name: was.get(name) or None for name in place} == {
            name: value or None for name, value in as_json(place).items()
        }
        appended.append(state.appended)

    monkeypatch.setattr(Committer, "_save", save)
    return appended


def trickle(folder, rows, job, rng):
    with folder.stepping("log", **job) as follow:
        done = 0
        while done < len(rows):
            part = rows[done : (done := done + rng.choice([1, 1, 2, 5, 12]))]
            folder.append("log", part)
            relabelled = [row | {"y_true": rng.randrange(2)} for row in rng.sample(rows[:done], 1)]
            folder.append("truth", part + relabelled)
            follow.poll()


@pytest.mark.parametrize("name", JOBS)
def test_every_commit_leaves_what_is_in_memory(folder, checked, name):
    job = {"state": "state", "outputs": ["out.jsonl"], "group_by": ["model"], **JOBS[name]}
    rows, rng = varied_rows(160, seed=len(name)), random.Random(name)
    for part in rows[:80], rows[80:]:
        trickle(folder, part, job, rng)
    assert sum(map(bool, checked)) > len(checked) / 3
    assert checked.count(0) > 2, "the file was never rewritten"


def test_commits_follow_files_that_sleep_wake_come_and_rotate(folder, checked, monkeypatch):
    monkeypatch.setattr("streamprf.sources.files.watching.AWAKE", 2)
    monkeypatch.setattr("streamprf.sources.files.source.AWAKE", 2)
    rng, rows = random.Random(0), make_rows(120)
    for number in range(20):
        folder.write(f"logs/{number}.jsonl", [rows[number]])
    with folder.stepping("logs/*.jsonl", state="state") as follow:
        (source,) = follow.loop.sources
        for number in range(20, len(rows)):
            name = folder.append(f"logs/{rng.randrange(24)}.jsonl", [rows[number]])
            if number % 25 == 0:
                follow.poll()
                (folder / name).rename(folder / f"{name}.{number}")
            if number % 10 == 0:
                follow.poll()
            follow.follower.poll(scan=False)
            follow.loop.checkpoint(force=True)
            assert source.position() == [family.saved() for family in source._scanner.families.values()]
    assert cells(folder.run("logs/*.jsonl", state="state").last) == recount(rows)


def test_commits_after_a_migration(folder, checked):
    job = {"state": "state", "outputs": ["out.jsonl"], "group_by": ["model"], **JOBS["corrected"]}
    rows, rng = varied_rows(120, seed=1), random.Random(1)
    trickle(folder, rows[:60], job | {"windows": ["all"]}, rng)
    assert (folder / "state").read_text().count("\n") > 3
    folder.migrate("log", **job)
    trickle(folder, rows[60:], job, rng)
    assert load(folder / "state").n == 120


def test_a_monitor_commits_changes_around_a_merge_and_ends_compacted(folder, checked):
    options = {"windows": ["all", "2m"], "every": "1m", "group_by": ["model"]}
    other = Monitor(**options)
    other.update(1, 1, t=MARCH, group={"model": "other"})
    with Monitor(state=folder / "state", **options) as monitor:
        for number, row in enumerate(make_rows(30)):
            monitor.update(row["y_true"], row["y_pred"], t=row["ts"], group={"model": row["model"]})
            if number == 15:
                monitor.merge(other)
            monitor._commit()
    assert any(checked[:15]) and any(checked[-10:])
    assert (folder / "state").read_text().count("\n") == 2 and load(folder / "state").n == 31


def test_changed_keys_turn_any_value_into_any_other():
    rng = random.Random(0)

    def vary(value, depth=0):
        if isinstance(value, list) and rng.random() < 0.9:
            value = [vary(each, depth + 1) if rng.random() < 0.2 else each for each in value]
            at = rng.randint(0, len(value))
            value[at : at + rng.randrange(3)] = [vary(None, depth + 1) for _ in range(rng.randrange(4))]
            return value
        if isinstance(value, dict) and rng.random() < 0.9:
            return {name: vary(value.get(name), depth + 1) for name in ("a", "~1", "/") if rng.random() < 0.9}
        return rng.choice([None, 2, 3, "text", *([[], {}] * (depth < 4))])

    old = {"part": []}
    for _ in range(3000):
        new = as_json({"part": vary(old["part"])})
        for key, value in list(changed(("part",), old["part"], new["part"])):
            assign(old, pointer(key), as_json(value))
        assert old == new


def live_state(folder, groups=30):
    """A state's bytes after each of several commits, each of one more event."""
    rows = [row | {"model": f"m{number % groups}"} for number, row in enumerate(make_rows(groups + 4))]
    states = []
    with folder.stepping(folder.write("log", rows[:groups]), state="state", group_by=["model"]) as follow:
        follow.poll()
    with folder.stepping("log", state="state", group_by=["model"]) as follow:
        for row in [None, *rows[groups:]]:
            folder.append("log", [row] if row else "")
            follow.poll()
            states.append((folder / "state").read_bytes())
    assert all(map(bytes.startswith, states[1:], states))
    return rows, states


def size_of(data):
    return document.from_text(data, "state").shards[0].run["counts"]["size"]


def test_a_commit_is_as_long_among_many_groups_as_among_few(folder):
    few, many = (
        live_state(type(folder)(place), groups)[1]
        for groups in (30, 1000)
        for place in [folder / str(groups)]
        if not place.mkdir()
    )
    assert len(many[-1]) - len(many[-2]) < 1.2 * (len(few[-1]) - len(few[-2]))


def test_a_copy_made_at_any_moment_is_the_last_complete_commit(folder):
    _, states = live_state(folder)
    ends = [len(state) - short for state in states[1:] for short in (0, 1, 2)]
    for length in *ends, *some(range(len(states[0]), len(states[-1]))):
        complete = sum(len(each) <= length for each in states[1:])
        assert size_of(states[-1][:length]) == 30 + complete
    assert size_of(states[-1][:-20] + bytes(20)) == 33
    assert size_of(states[-1] + bytes(20)) == 34


def test_damage_to_a_commit_is_refused(folder):
    _, states = live_state(folder)
    good, lines = states[-1], states[-1].splitlines(keepends=True)
    flipped = (good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(len(states[0]), len(good)))
    shuffled = lines[:3] + lines[4:], [*lines, lines[-1]], [*lines[:-2], lines[-1], lines[-2]]
    for damaged in (*flipped, *map(b"".join, shuffled), good + b"junk", good + lines[0]):
        with pytest.raises(UserError, match="corrupt"):
            size_of(damaged)


def test_a_torn_commit_is_made_again_and_a_finished_run_leaves_it_compacted(folder):
    rows, states = live_state(folder)
    folder.write("state", states[-1][:-9])
    assert cells(folder.run("log", state="state", group_by=["model"]).last) == recount(rows)
    first, _ = (folder / "state").read_text().splitlines()
    assert json.loads(first) == {"format": "streamprf", "version": 2}


@pytest.mark.parametrize("meddle", [Path.unlink, lambda path: path.write_text("other")])
def test_a_state_that_is_taken_away_from_a_run_is_written_whole(folder, meddle):
    rows = make_rows(3)
    with folder.stepping(folder.write("log", rows[:2]), state="state") as follow:
        follow.poll()
        meddle(folder / "state")
        folder.append("log", rows[2:])
        follow.poll()
    assert load(folder / "state").n == 3


def test_many_ids_are_not_written_again_by_a_later_run(folder, checked, monkeypatch):
    monkeypatch.setattr(saved_join, "BLOCK_IDS", 50)
    rows, job = make_rows(400), {"state": "state", "truth": {"paths": [folder.write("truth", "")]}}
    folder.read(rows, **job)
    before = (folder / "state").read_bytes()
    folder.append("truth", rows[:5])
    assert cells(folder.run("log", **job).last) == recount(rows[:5])
    after = (folder / "state").read_bytes()
    assert after.startswith(before) and len(after) < 1.5 * len(before)
    with pytest.raises(UserError, match="cut short"):
        size_of(b"".join(before.splitlines(keepends=True)[:4]))
    folder.write("state", after[: len(before) + 20])
    folder.append("truth", rows[5:])
    assert cells(folder.run("log", **job).last) == recount(rows)


def test_the_commands_read_a_killed_run_s_state(folder):
    rows, _ = live_state(folder)
    assert cells(folder.call("merge", "state").last) == recount(rows)
    folder.call("report", "state", "-o", "page.html")
    folder.call("plot", "state", "-o", "picture.svg")
    assert "m29" in (folder / "page.html").read_text()


def test_a_document_with_numbers_for_keys_keeps_its_checksum(tmp_path):
    """Such as the partitions of a topic, where 10 sorts after 9 only as a number."""
    shards = document.read(SAMPLE.parent / "binary.json").shards
    (tmp_path / "state").write_text(document.to_text(Document(shards, dict.fromkeys(range(12), 0))))
    assert len(document.from_text((tmp_path / "state").read_text(), "state").checkpoint) == 12


def test_the_sample_of_a_killed_run_carries_on(folder):
    shutil.copytree(SAMPLE, folder.path, dirs_exist_ok=True)
    assert (folder / "run.state").read_text().count("\n") > 3
    resumed = folder.call("run", "config.yaml").lines
    (folder / "run.state").unlink()
    anew = folder.call("run", "config.yaml").lines
    ours, theirs = (
        [cell for line in lines if line["final"] for cell in cells(line)] for lines in (resumed, anew)
    )
    assert ours == pytest.approx(theirs, rel=1e-12)  # decay rounds differently in other batches
    assert load(SAMPLE / "run.state").n == len(parse((SAMPLE / "log.jsonl").read_text())) - 3
