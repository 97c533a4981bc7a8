"""Seeded schedules of writes, rotations, runs and kills. Each row must be counted once, and in its turn.

For more of them, with the failing ones shrunk and told operation by operation:

    python -m tests.sources.test_rotation_schedules --schedules 5000
"""

import argparse
import random
import sys
from collections import Counter, defaultdict

import pytest

from tests.sources.schedule_player import ALL, KILL, Wrong, compare, play
from tests.sources.simulated_log import NAMINGS, PACKERS, Setup

RARE_STEPS = [("back_up",), ("delete_oldest",), ("set_clock_back",), ("set_clock_back",)]
STEPS_AT_REST = [("touch_all",), ("copy_folder",), ("restore", 2)]
HARD_SEEDS = [91, 305, 471, 483, 484, 545, 653, 1083, 1221, 1316, 1321, 1364, 1653, 2954, 3671, 4094]


def schedule(seed):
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


def shrink(setup, steps, kind):
    """A schedule with the same kind of fault, less all that one pass finds it can do without."""
    at = 0
    while at < len(candidates := list(_simpler(setup, steps))):
        if (fault := play(*candidates[at])) and fault.kind == kind:
            setup, steps = candidates[at]
        else:
            at += 1
    return setup, steps


def _simpler(setup, steps):
    yield from [(setup, steps[:-1])] if steps else ()
    for field, plain in Setup._field_defaults.items():
        if getattr(setup, field) != plain and (field, setup.naming) != ("glob", "subfolder"):
            yield setup._replace(**{field: plain}), steps
    for at in reversed(range(len(steps))):
        yield setup, steps[:at] + steps[at + 1 :]
    for at, step in enumerate(steps):
        required = 2 if step[0] in ("write", "move", "restore") else 1
        for part in range(required, len(step)):
            yield setup, [*steps[:at], step[:part] + step[part + 1 :], *steps[at + 1 :]]


def told(setup, steps):
    fault = play(setup, steps)
    unusual = (f"{key}={value!r}" for key, value in setup._asdict().items() if value != getattr(Setup(), key))
    call = f"play(Setup({', '.join(unusual)}), {steps})"
    if fault is None:
        return f"{call} failed, but not again; inodes may have been reused differently"
    return "\n    ".join([f"{fault.kind}: {fault.detail}", call, *fault.history[-60:]])


@pytest.mark.parametrize("first", range(0, 75, 25))
def test_each_row_counts_once_and_in_its_turn(first):
    for seed in range(first, first + 25):
        fault = play(*schedule(seed))
        assert fault is None, f"seed {seed}: {told(*shrink(*schedule(seed), fault.kind))}"


@pytest.mark.parametrize("seed", HARD_SEEDS)
def test_a_hard_schedule(seed):
    assert play(*schedule(seed)) is None


@pytest.mark.parametrize(
    ("counted", "kind"),
    [([1, 2, 2, 3], "doubled"), ([1, 3], "skipped"), ([2, 1, 3], "reordered"), ([1, 2], "unread")],
)
def test_the_comparison_names_the_fault(counted, kind):
    with pytest.raises(Wrong, match=kind):
        compare(counted, [1, 2, 3], complete=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--schedules", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--shrink", type=int, default=1, help="how many failures of each kind to show")
    options = parser.parse_args()
    failed, warned = defaultdict(list), []
    for seed in range(options.first, options.first + options.schedules):
        if fault := play(*schedule(seed), warned):
            failed[fault.kind].append(seed)
        if (seed + 1) % 250 == 0:
            print(f"up to seed {seed}: {dict(failed)}", flush=True)
    print(f"{sum(map(len, failed.values()))} of {options.schedules} schedules failed")
    print(f"in {len(warned)} more, the files were ambiguous and the run said so: {Counter(warned)}")
    for kind, seeds in failed.items():
        print(f"{kind}: {len(seeds)}, with the seeds {seeds[:30]}", flush=True)
    for kind, seeds in failed.items():
        for seed in seeds[: options.shrink]:
            print(f"\nseed {seed}, {told(*shrink(*schedule(seed), kind))}", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
