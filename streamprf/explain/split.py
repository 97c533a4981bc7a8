"""Split the change of a score into rate and mix, part by part. docs/methods.md gives the method.

A score is hits / size, and both add up over the parts, which are groups or classes. Rate is what a part adds
by getting better or worse. Mix is what it adds by taking more or less of the traffic.

>>> before = {("eu",): (540, 600), ("us",): (160, 400)}
>>> after = {("eu",): (420, 600), ("us",): (160, 400)}
>>> print(in_words(cause_of(split(["region"], before, after))))
region=eu got worse, from 0.900 to 0.700
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from streamprf.text import printable, shorten

Key = tuple[str | None, ...]  # a part's value in each column
Ratio = tuple[float, float]  # hits and size: for recall, TP and TP + FN
Kind = Literal["rate", "mix"]

_FALSE_BLAME = 0.05  # the most that chance may name a cause, over all parts and both kinds


class Part(NamedTuple):
    group: dict[str, str | None]
    rate: float
    mix: float
    error: float | None  # the standard error of `rate`; None where the counts are not of events
    before: float | None  # the part's own score; None in a period that it is absent from
    after: float | None
    share_before: float
    share_after: float
    size_before: float
    size_after: float


class Cause(NamedTuple):
    kind: Kind
    part: Part
    effect: float  # on the whole score


def split(columns: Sequence[str], before: Mapping[Key, Ratio], after: Mapping[Key, Ratio]) -> list[Part]:
    """The part that did most towards the change comes first. There are none if a period is empty."""
    (hits_0, total_0), (hits_1, total_1) = total(before), total(after)
    if not (total_0 and total_1):
        return []
    whole_0, whole_1 = hits_0 / total_0, hits_1 / total_1
    parts = []
    for key in {**before, **after}:
        (a_0, b_0), (a_1, b_1) = before.get(key, (0, 0)), after.get(key, (0, 0))
        if not (b_0 or b_1):
            continue
        score_0, score_1 = a_0 / b_0 if b_0 else None, a_1 / b_1 if b_1 else None
        share_0, share_1 = b_0 / total_0, b_1 / total_1
        pooled = (a_0 + a_1) / (b_0 + b_1)
        rate, error, score = 0.0, 0.0, pooled  # a part that is in one period only is all mix
        if score_0 is not None and score_1 is not None:
            share, score = (share_0 + share_1) / 2, (score_0 + score_1) / 2
            rate = share * (score_1 - score_0)
            error = share * math.sqrt(max(pooled * (1 - pooled), 0) * (1 / b_0 + 1 / b_1))
        mix = (share_1 - share_0) * (score - (whole_0 + whole_1) / 2)
        group = dict(zip(columns, key, strict=True))
        parts.append(Part(group, rate, mix, error, score_0, score_1, share_0, share_1, b_0, b_1))
    return sorted(parts, key=lambda part: part.rate + part.mix, reverse=whole_1 > whole_0)


def total(ratios: Mapping[Key, Ratio]) -> Ratio:
    return math.fsum(hits for hits, _ in ratios.values()), math.fsum(size for _, size in ratios.values())


def cause_of(parts: Sequence[Part]) -> Cause | None:
    """The largest effect in the direction of the change, unless chance could have made it."""
    change = math.fsum(part.rate + part.mix for part in parts)
    if not change or any(part.error is None for part in parts):
        return None
    effects = [Cause("rate", part, part.rate) for part in parts]
    effects += [Cause("mix", part, part.mix) for part in parts]
    cause = max(effects, key=lambda each: each.effect * change)
    return cause if _p_value(cause, parts) * len(effects) <= _FALSE_BLAME else None


def _p_value(cause: Cause, parts: Sequence[Part]) -> float:
    part = cause.part
    if cause.kind == "rate":
        return _differ(*_ratios(part))
    # Mix takes two things: the part's share has moved, and its score is unlike that of the others.
    totals = sum(each.size_before for each in parts), sum(each.size_after for each in parts)
    has_moved = _differ((part.size_before, totals[0]), (part.size_after, totals[1]))
    is_unlike = _differ(_pooled([part]), _pooled([each for each in parts if each is not part]))
    return max(has_moved, is_unlike)


def _ratios(part: Part) -> tuple[Ratio, Ratio]:
    before, after = (part.before or 0) * part.size_before, (part.after or 0) * part.size_after
    return (before, part.size_before), (after, part.size_after)


def _pooled(parts: Sequence[Part]) -> Ratio:
    ratios = [ratio for part in parts for ratio in _ratios(part)]
    return sum(hits for hits, _ in ratios), sum(size for _, size in ratios)


def _differ(one: Ratio, other: Ratio) -> float:
    """The p-value of a G-test of two proportions. A z-test would blame a small group for one miss."""
    both = one[0] + other[0], one[1] + other[1]
    gain = _log_likelihood(*one) + _log_likelihood(*other) - _log_likelihood(*both)
    return math.erfc(math.sqrt(max(gain, 0)))


def _log_likelihood(hits: float, size: float) -> float:
    return sum(count * math.log(count / size) for count in (hits, size - hits) if count > 0)


def name_of(group: Mapping[str, str | None]) -> str:
    pairs = (f"{column}={'(missing)' if value is None else value}" for column, value in group.items())
    return shorten(printable(", ".join(pairs)), 80)


def in_words(cause: Cause) -> str:
    """A clause that can follow "because"."""
    part, name = cause.part, name_of(cause.part.group)
    if cause.kind == "rate":
        way = "better" if cause.effect > 0 else "worse"
        return f"{name} got {way}, from {part.before:.3f} to {part.after:.3f}"
    has_grown = part.share_after > part.share_before
    standing = "higher" if has_grown == (cause.effect > 0) else "lower"
    shares = f"its share went from {part.share_before:.1%} to {part.share_after:.1%}"
    return f"traffic moved {'to' if has_grown else 'away from'} {name}, which scores {standing}: {shares}"
