"""The rules of docs/labels.md, applied one row at a time with dictionaries, and feeds to try them on."""

import random
from collections import Counter
from dataclasses import dataclass

from tests.support import MARCH


@dataclass
class Remembered:
    """An id's label, and the predictions' time from which `wait` runs for it."""

    label: object
    since: float | None = None
    matched: bool = False


class NaiveJoin:
    def __init__(self, wait=None, default=None, duplicates="first", for_each=(), live=True):
        self.wait, self.default, self.last, self.for_each = wait, default, duplicates == "last", for_each
        self.predictions = {}  # id: {values of for_each: row}; a row has `y_true` once it is counted
        self.labels, self.counted, self.newest = {}, [], None
        self._totals = Counter()
        self.live, self.labelled = live, 0  # the time of the newest prediction that has got a label

    def add(self, row):
        (self._add_label if "y_true" in row else self._add_prediction)(dict(row))

    def settle(self, finished=False):
        """Both sides have been read to their ends; if `finished`, for good."""
        if self.wait is None:
            if finished and self.default is not None:
                self._let_go(float("inf"))
        elif self.newest is not None:
            for label in self.labels.values():
                if label.matched and label.since is None:
                    label.since = self.newest
            self._let_go(self.limit())

    def limit(self):
        held = self.live and self.default is not None
        return min(self.newest - self.wait, self.labelled + 0.5 if held else float("inf"))

    def horizon(self):
        """With a default: the stream's time."""
        waiting = [row["ts"] for rows in self.predictions.values() for row in rows.values()]
        return min([self.newest - self.wait, *waiting])

    def events(self):
        return [dict(row) for row in self.counted]

    def totals(self):
        names = ["expired", "unmatched", "duplicates"]
        names += ["defaulted"] * (self.default is not None) + ["corrected"] * self.last
        pending = sum("y_true" not in row for rows in self.predictions.values() for row in rows.values())
        return {"pending": pending} | {name: self._totals[name] for name in names}

    def _add_prediction(self, row):
        self.newest = max(self.newest or 0, row["ts"])
        rows, key = self.predictions.setdefault(row["id"], {}), tuple(row[name] for name in self.for_each)
        if key in rows:
            self._totals["duplicates"] += 1
            return
        rows[key] = row
        if row["id"] in self.labels:
            self._match(self.labels[row["id"]], [row])

    def _add_label(self, row):
        known, rows = self.labels.get(row["id"]), self.predictions.get(row["id"], {}).values()
        if known is None:
            self.labels[row["id"]] = known = Remembered(row["y_true"])
            self._totals["unmatched"] += 1
            if rows:
                self._match(known, rows)
        elif self.last and known.label != row["y_true"]:
            self._totals["corrected"] += 1
            known.label = row["y_true"]
            for each in rows:
                if "y_true" in each:
                    each["y_true"] = known.label
        else:
            self._totals["duplicates"] += 1

    def _match(self, label, rows):
        self._totals["unmatched"] -= not label.matched
        label.matched, label.since = True, None
        self.labelled = max(self.labelled, *(row["ts"] for row in rows))
        if self.default is None:
            for row in rows:
                self._count(row, label.label)

    def _count(self, row, label):
        row["y_true"] = label
        self.counted.append(row)

    def _let_go(self, horizon):
        for name, rows in self.predictions.items():
            label = self.labels.get(name)
            for key, row in list(rows.items()):
                if "y_true" in row or row["ts"] >= horizon:
                    continue
                del rows[key]
                if self.default is None:
                    self._totals["expired"] += 1
                else:
                    self._totals["defaulted"] += label is None
                    self._count(row, label.label if label else self.default)
        for name, label in list(self.labels.items()):
            if self.default is not None and label.matched:
                over = not self.predictions[name]
            else:
                over = label.matched and label.since < horizon  # a stray was read long after these times
            if over:
                del self.labels[name]
                self.predictions.pop(name, None)


def make_feed(seed, classes, models, count=60):
    """Predictions and labels in the order of their arrival.

    Some predictions come late or twice. An id has up to four labels, before it, soon or long after.
    """
    rng, clock, timed = random.Random(seed), MARCH, []
    for number in range(count):
        clock += rng.randrange(16)
        name = f"e{number}"
        for model in rng.sample(["old", "new"], rng.choice([0, 1, 1, *[models] * 7])):
            for _ in range(rng.choice([1] * 9 + [2])):
                row = {"id": name, "ts": clock + rng.choice([0, 0, 9]), "model": model}
                row |= {"y_pred": rng.choice(classes), "w": rng.choice([1, 1, 0.5, 3])}
                timed.append((row["ts"] + rng.choice([0] * 12 + [25, 70, 200]), row))
        for _ in range(rng.choice([0, 1, 1, 2, 3, 4])):
            delay = rng.uniform(*rng.choice([(-150, 0), (-20, 20), (0, 60), (0, 60), (60, 300)]))
            timed.append((clock + delay, {"id": name, "y_true": rng.choice(classes)}))
    return [row for _, row in sorted(timed, key=lambda each: each[0])]
