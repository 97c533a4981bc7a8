"""Days, weeks and months, against a recount by local date."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from streamprf import Monitor
from streamprf.errors import ConfigError
from tests.support import MARCH, cells, jsonl, parse, recount

KEYS = {
    "day": lambda day: day,
    "week": lambda day: day.isocalendar()[:2],
    "month": lambda day: (day.year, day.month),
}
# Clocks that change at night, skip midnight, repeat it, move by half an hour, and skip a whole day.
CHANGES = [
    ("Europe/Paris", "2025-03-30"),
    ("America/Santiago", "2024-09-08"),
    ("America/Santiago", "2025-04-06"),
    ("America/Havana", "2024-11-03"),
    ("Australia/Lord_Howe", "2025-04-06"),
    ("Asia/Kathmandu", "2025-03-01"),
    ("Pacific/Apia", "2011-12-30"),
]


def rows_around(day, days, gap):
    middle, rng = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()), random.Random(0)
    times = range(middle - days * 86_400, middle + days * 86_400, gap)
    return [
        {"ts": at, "y_true": rng.randrange(2), "y_pred": rng.randrange(2), "g": rng.choice("ab")}
        for at in times
    ]


def seconds(line):
    return datetime.fromisoformat(line["time"]).timestamp()


@pytest.mark.parametrize("period", KEYS)
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_each_period_holds_the_events_of_its_local_dates(folder, period, zone, day):
    rows, periods = rows_around(day, {"day": 3, "week": 10, "month": 35}[period], 900), defaultdict(list)
    for row in rows:
        periods[KEYS[period](datetime.fromtimestamp(row["ts"], ZoneInfo(zone)).date())].append(row)
    shuffled = random.Random(1).sample(rows, len(rows))
    lines = folder.read(shuffled, every=period, windows=[period, "36h"], calendar_timezone=zone).lines
    assert list(map(cells, lines[::2])) == list(map(recount, periods.values()))
    assert list(map(seconds, lines[:-2:2])) == [each[0]["ts"] for each in periods.values()][1:]
    for line in lines[1::2]:
        assert cells(line) == recount([row for row in rows if 0 < seconds(line) - row["ts"] <= 36 * 3600])


def test_every_way_to_run_gives_the_same_lines(folder):
    rows = rows_around("2025-03-30", 6, 1700)
    rows = rows[:150] + rows[400:]  # with a gap of some days
    job = {"every": "day", "windows": ["all", "day", {"half_life": "1d"}, 20], "group_by": ["g"]}
    job["input"] = {"timezone": "Europe/Paris"}

    def periodic(lines):
        return [
            (line["time"], line["window"], line["group"], [round(each, 6) for each in cells(line)])
            for line in lines
            if not line["final"]
        ]

    whole = folder.read(rows, "whole", **job).lines
    assert whole[0]["time"].endswith("T23:00:00Z")
    repeated = [
        line for stop in (70, 150, 151, 999) for line in folder.read(rows[:stop], state="s", **job).lines
    ]
    assert periodic(repeated) == periodic(whole)
    assert periodic(
        folder.call("run", folder.configure("whole", **job), "-", stdin=jsonl(rows)).lines
    ) == periodic(whole)
    given, closing = [], [line for line in whole if line["final"]]
    with Monitor.from_yaml(folder.configure("whole", **job), on_snapshot=given.extend) as monitor:
        for row in rows:
            monitor.update(row["y_true"], row["y_pred"], t=row["ts"], group=row)
        assert [line | {"final": True} for line in monitor.snapshot()][:6] == closing[:6]
    assert periodic(given) == periodic(whole)


def test_workers_and_shards_add_up(folder):
    rows = rows_around("2025-03-30", 9, 1700)
    job = {"every": "week", "windows": ["all", "week"], "calendar_timezone": "Europe/Paris"}
    whole = folder.read(rows, **job).lines
    assert folder.call("run", folder.configure("log", **job), "--jobs", 2).lines == whole
    for name, part in ("a", rows[::2]), ("b", rows[1::2]):
        folder.read(part, name, state=f"{name}.json", **job)
    assert parse(folder.call("merge", "a.json", "b.json").out) == whole[-2:]


def test_a_quiet_follow_ends_the_day(folder):
    folder.append("log", [{"ts": MARCH + 3600, "y_true": 1, "y_pred": 1}])
    job = {"every": "day", "windows": ["day"], "calendar_timezone": "-05:00", "outputs": ["out.jsonl"]}
    with folder.stepping("log", **job) as follow:
        assert follow.poll()["n"] == 1
        folder.clock.skip(timedelta(days=5).total_seconds())
        assert follow.poll()["n"] == 0
    assert [(line["time"], line["n"]) for line in folder.periodic()] == [
        ("2025-03-01T05:00:00Z", 1),
        ("2025-03-02T05:00:00Z", 0),
    ]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"every": "day", "windows": ["week"]}, "set every: week"),
        ({"every": "1d", "calendar_timezone": "Europe/Paris"}, "always cut in UTC"),
        ({"every": "weekly"}, "write it as week"),
        ({"every": "1 month"}, "write it as month"),
    ],
)
def test_what_does_not_fit_a_calendar_is_refused(folder, settings, named):
    with pytest.raises(ConfigError, match=named):
        folder.run("log", **settings)
