"""Seeded schedules of writes, rotations, runs and kills. Each row must be counted once.

For more of them, with the failing ones shrunk and told operation by operation:

    python -m tests.sources.test_rotation_schedules --schedules 10000 --jobs 2 --folder /dev/shm

With --repetitive the files are tiny and their rows alike. The counts may then be wrong only after a warning.
"""

import argparse
import gc
import multiprocessing
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest

from tests.sources.schedule_player import ALL, KILL, Wrong, compare, play
from tests.sources.simulated_log import NAMINGS, PACKERS, Setup

RARE_STEPS = [("back_up",), ("delete_oldest",), ("set_clock_back",), ("set_clock_back",)]
STEPS_AT_REST = [("touch_all",), ("copy_folder",), ("restore", 2)]
LOGBACK_SHARE = 0.125
HARD_SEEDS = [91, 305, 471, 483, 484, 545, 653, 1083, 1221, 1316, 1321, 1364, 1653, 2954, 3671, 4094]


def schedule(seed, logback=0.0, repetitive=False):
    """`logback` is the chance of its way of rotating. The variants leave the seed's other draws alone."""
    setup, steps = _plain_schedule(seed)
    rng = random.Random(f"variants of {seed}")
    if rng.random() < logback:
        setup, steps = _as_logback(rng, setup, steps)
    if repetitive:
        shares = rng.choice([(1, 1, 1, 1), (4, 1, 1, 4), (1, 1, 1, 17), (0, 0, 0, 1)])
        repeats = "".join(rng.choices("0123", shares, k=61))
        setup = setup._replace(repeats=repeats, width=0, old_copies=min(setup.old_copies, 3))
    return setup, steps


def _as_logback(rng, setup, steps):
    kept = {
        key: getattr(setup, key)
        for key in ("header", "width", "old_copies", "glob", "follow", "small_blocks")
    }
    with_packing = []
    for step in steps:
        with_packing.append(step)
        if step[0] in ("write", "rotate") and rng.random() < 0.6:
            with_packing.append(("pack", rng.choice([1, 2, 3, 4, 4, 6, ALL])))
    return Setup(logback=rng.choice([1, 2, 4]), packed=".gz", keeps_times=False, **kept), with_packing


def _plain_schedule(seed):
    rng = random.Random(seed)
    setup, steps = _setup(rng), []
    for _ in range(rng.randint(2, 4)):
        for _ in range(rng.choice([1, 1, 2, 3])):
            if rng.random() < 0.3:
                steps.append(rng.choice(RARE_STEPS))
            if rng.random() < 0.9:
                steps.append(("write", rng.choice([1, 2, 3, 5, 17]), rng.random() < 0.2))
            if rng.random() < 0.8:
                steps.append(("rotate", rng.choice([0, 0, 1, 2])))
        steps.append(("move", rng.choice([0, rng.randrange(8), rng.randrange(25), ALL])))
        steps += [("read", *_interruptions(rng, setup)) for _ in range(rng.choice([1, 1, 2]))]
        if rng.random() < 0.3:
            steps.append(("restart",))
        if rng.random() < 0.15:
            steps.append(rng.choice(STEPS_AT_REST))
    return setup, steps


def _setup(rng):
    naming = rng.choice([*NAMINGS, "numbered", "numbered"])
    old_copies = 70 if rng.random() < 0.015 else rng.choice([0, 0, 1, 3])
    setup = Setup(
        naming=naming,
        copytruncate=rng.random() < 0.35,
        packed=rng.choice(["", "", "", ".gz", ".gz", ".gz", *PACKERS]),
        delay=rng.random() < 0.5,
        temporary=rng.random() < 0.2,
        keeps_times=rng.random() < 0.6,
        header=rng.choice(["", "", "each", "once"]),
        width=rng.choice([0, 0, 0, 300, 1500]),
        old_copies=0 if naming == "only_one" else old_copies,
        glob=naming == "subfolder" or rng.random() < 0.5,  # no reader looks into other folders unasked
        follow=rng.random() < 0.5,
        small_blocks=rng.random() < 0.3,
        direct=rng.random() < 0.2,
    )
    if (
        setup.glob and not NAMINGS[naming].tells_order
    ):  # then only times can order copies that were never read
        setup = setup._replace(keeps_times=True)
    # Inputs such as app-1.log and app.log may begin with a few equal bytes by chance, and be unrelated.
    needs_content = setup.glob and setup.copytruncate and not NAMINGS[naming].name(1).startswith("app.log")
    return setup._replace(width=max(setup.width, 300)) if needs_content else setup


def _interruptions(rng, setup):
    reach = rng.choice([5, 20, 60, 200]) * (1 + setup.old_copies // 10)
    moves = [1, 1, 2, 3, 6, ALL]
    found = [(rng.randrange(reach), rng.choice(moves)) for _ in range(rng.choice([0, 1, 2, 4, 8]))]
    return [*found, (rng.randrange(reach), KILL)] if rng.random() < 0.2 else found


def shrink(setup, steps, kind, folder=None):
    """A schedule with the same kind of fault, less all that one pass finds it can do without."""
    at = 0
    while at < len(candidates := list(_simpler(setup, steps))):
        fault = play(*candidates[at], folder).fault
        if fault and fault.kind == kind:
            setup, steps = candidates[at]
        else:
            at += 1
    return setup, steps


def _simpler(setup, steps):
    yield from [(setup, steps[:-1])] if steps else ()
    needed = {"repeats"}
    if setup.naming == "subfolder":
        needed.add("glob")
    if setup.logback:
        needed.add("packed")
    for field, plain in Setup._field_defaults.items():
        if getattr(setup, field) != plain and field not in needed:
            yield setup._replace(**{field: plain}), steps
    for at in reversed(range(len(steps))):
        yield setup, steps[:at] + steps[at + 1 :]
    for at, step in enumerate(steps):
        required = 2 if step[0] in ("write", "move", "restore", "pack") else 1
        for part in range(required, len(step)):
            yield setup, [*steps[:at], step[:part] + step[part + 1 :], *steps[at + 1 :]]


def told(setup, steps, folder=None):
    fault = play(setup, steps, folder).fault
    unusual = (f"{key}={value!r}" for key, value in setup._asdict().items() if value != getattr(Setup(), key))
    call = f"play(Setup({', '.join(unusual)}), {steps})"
    if fault is None:
        return f"{call} failed, but not again; inodes may have been reused differently"
    return "\n    ".join([f"{fault.kind}: {fault.detail}", call, *fault.history[-60:]])


def check(seed, **variant):
    setup, steps = schedule(seed, **variant)
    outcome = play(setup, steps)
    assert outcome.fault is None, f"seed {seed}: {told(*shrink(setup, steps, outcome.fault.kind))}"
    assert not outcome.reordered or "out of order" in outcome.warnings, f"seed {seed} is reordered in silence"


def test_each_row_counts_once():
    for seed in range(25):
        check(seed)


@pytest.mark.parametrize("seed", HARD_SEEDS)
def test_a_hard_schedule(seed):
    check(seed)


@pytest.mark.parametrize("seed", [80210, 90097, 90288, 90332, 90508, 110161, 111397, 112046, 120834, 122454])
def test_a_log_that_is_away_or_half_packed_while_it_is_listed(seed):
    assert play(*schedule(seed, LOGBACK_SHARE)).fault is None


@pytest.mark.parametrize("seed", [300016, 504529])
def test_a_log_that_is_truncated_and_outgrows_its_old_size_during_a_match(seed):
    assert play(*schedule(seed, LOGBACK_SHARE)).fault is None


@pytest.mark.parametrize("seed", [201053, 901840])
def test_a_log_or_its_copy_in_a_subfolder_that_is_away_while_they_are_listed(seed):
    assert play(*schedule(seed, LOGBACK_SHARE)).fault is None


@pytest.mark.parametrize("seed", [600591, 600671, 600802, 600945, 910771])
def test_a_short_copy_that_is_miscounted_is_told_of_as_a_doubt_and_not_as_a_loss(seed):
    outcome = play(*schedule(seed, LOGBACK_SHARE, repetitive=True))
    assert outcome.fault is None
    assert "cannot tell whether" in outcome.warnings


@pytest.mark.parametrize("seed", [900383, 900673])
def test_an_old_empty_copy_does_not_turn_the_numbers_round(seed):
    check(seed, logback=LOGBACK_SHARE)


def test_a_short_copy_that_is_packed_and_renamed_while_its_log_is_away():
    assert play(*schedule(956383, LOGBACK_SHARE)).fault is None


def test_each_row_counts_once_under_logback():
    for seed in range(8):
        check(seed, logback=1)


def test_repetitive_logs_are_never_wrong_in_silence():
    for seed in range(8):
        check(seed, logback=LOGBACK_SHARE, repetitive=True)


@pytest.mark.parametrize(
    ("counted", "kind"),
    [([1, 2, 2, 3], "doubled"), ([1, 3], "skipped"), ([1, 2, 3, 4], "unwanted"), ([1, 2], "unread")],
)
def test_the_comparison_names_the_fault(counted, kind):
    with pytest.raises(Wrong, match=kind):
        compare(counted, [1, 2, 3], complete=True)


def _options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--schedules", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--shrink", type=int, default=1, help="how many failures of each kind to show")
    parser.add_argument("--repetitive", action="store_true", help="tiny files whose rows are alike")
    parser.add_argument("--logback", type=float, default=LOGBACK_SHARE, help="the share that rotates its way")
    parser.add_argument("--folder", help="where to play, such as /dev/shm")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes play")
    return parser.parse_args()


def _verdict(options, seed):
    """The kind of fault, or None, and what else is worth counting."""
    outcome = play(*schedule(seed, options.logback, options.repetitive), options.folder)
    if outcome.fault:
        return outcome.fault.kind, None
    if outcome.reordered:
        return None, "reordered, warned" if "out of order" in outcome.warnings else "reordered in silence"
    if outcome.miscounted:
        return None, 'wrong after "cannot tell"'
    return None, 'right after "cannot tell"' if "cannot tell" in outcome.warnings else None


def main():
    options, started = _options(), time.monotonic()
    seeds = range(options.first, options.first + options.schedules)
    failed, noted = defaultdict(list), defaultdict(list)
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn"), _freeze) as pool:
        verdicts = pool.map(partial(_verdict, options), seeds, chunksize=10)
        for seed, (kind, note) in zip(seeds, verdicts, strict=True):
            if kind:
                failed[kind].append(seed)
            if note:
                noted[note].append(seed)
    seconds = time.monotonic() - started
    print(f"{sum(map(len, failed.values()))} of {len(seeds)} schedules failed, in {seconds:.0f} s")
    _list(failed)
    warned, silent = len(noted["reordered, warned"]), len(noted["reordered in silence"])
    if not options.repetitive:
        print(f"{warned + silent} others were read out of order, {warned} of them with a warning")
    _list(noted)
    for kind, found in failed.items():
        for seed in found[: options.shrink]:
            shrunk = shrink(*schedule(seed, options.logback, options.repetitive), kind, options.folder)
            print(f"\nseed {seed}, {told(*shrunk, options.folder)}", flush=True)
    return 1 if failed else 0


def _freeze():
    """Once a worker has imported this module, spare its collector the objects of all the imports."""
    gc.freeze()


def _list(seeds_by_kind):
    for kind, seeds in seeds_by_kind.items():
        if seeds:
            print(f"  {kind}: {len(seeds)}, with the seeds {seeds[:30]}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
