"""What one cell of a counter holds: an amount of events that adds and subtracts exactly.

Events of weight 1 are a plain `int`. Any other weight makes a `Weighted`, whose sums are integers in
units of the smallest float, so no addition ever rounds and the order of additions cannot matter.
"""

from __future__ import annotations

import math
import numbers
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

from streamprf.counters.labels import unboxed
from streamprf.text import quote

SCALE = 1074  # every finite float is a whole multiple of 2**-1074
LARGEST = sys.float_info.max
EXACT_BELOW = 2.0**53  # larger whole numbers may round as floats
_ONE = 1 << SCALE
_FRACTION = _ONE - 1
_SCALES = (SCALE, SCALE, 2 * SCALE)
FEW = 48  # events; below this, NumPy's overhead outweighs its speed
_MOST_BITS = 200  # of a number of events: beyond any stream, and far from overflowing a float


class Weighted:
    """The number of some events and the sum of their weights, times 2**SCALE; and of the squared weights,
    times 4**SCALE. Made by `from_sums`, so that equal amounts are always equal objects."""

    __slots__ = ("n", "squares", "total")

    def __init__(self, n: int, total: int, squares: int) -> None:
        self.n, self.total, self.squares = n, total, squares

    def __add__(self, other: Tally) -> Tally:
        if isinstance(other, Weighted):
            n, total, squares = self.n + other.n, self.total + other.total, self.squares + other.squares
            return Weighted(n, total, squares) if n != total else from_sums(n, total, squares)
        if not other:
            return self
        n, total, squares = sums(other)
        return from_sums(self.n + n, self.total + total, self.squares + squares)

    __radd__ = __add__

    def __neg__(self) -> Weighted:
        return Weighted(-self.n, -self.total, -self.squares)

    def __sub__(self, other: Tally) -> Tally:
        return self + -other

    def __rsub__(self, other: Tally) -> Tally:
        return -self + other

    def __truediv__(self, other: Tally) -> float:
        return self.total / sums(other)[1]

    def __rtruediv__(self, other: Tally) -> float:
        return sums(other)[1] / self.total

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Weighted) and sums(self) == sums(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Weighted, sums(self)


Tally: TypeAlias = int | Weighted
Cells: TypeAlias = dict[Any, Tally]
SavedCells: TypeAlias = list[tuple[Any, int | list[str]]]


def sums(tally: Tally) -> tuple[int, int, int]:
    if isinstance(tally, Weighted):
        return tally.n, tally.total, tally.squares
    scaled = tally << SCALE
    return scaled, scaled, scaled << SCALE


def from_sums(n: int, total: int, squares: int) -> Tally:
    """The three sums agree only if every weight is 1, and then the tally is an `int` again."""
    if n == total and not n & _FRACTION and squares == n << SCALE:
        return n >> SCALE
    return Weighted(n, total, squares)


def as_weight(w: Any, name: str = "w") -> float:
    """Check a weight, and return it as a plain `int` or `float`."""
    if isinstance(w, float) and 0.0 <= w <= LARGEST:
        return float(w)
    if type(w) not in (float, int):
        w = unboxed(w)
        if isinstance(w, numbers.Number) and not isinstance(w, complex):
            w = int(w) if isinstance(w, int) else float(w)  # type: ignore[arg-type]
    if type(w) not in (float, int) or not 0 <= w <= LARGEST:
        raise ValueError(f"{name}={quote(w)} is not a weight; give a finite number that is 0 or more")
    return w  # type: ignore[no-any-return]


def weigh(w: Any) -> Tally:
    """The tally of one event."""
    if (w := as_weight(w)) == 1:
        return 1
    top, bottom = w.as_integer_ratio()
    shift = SCALE + 1 - bottom.bit_length()
    return Weighted(_ONE, top << shift, top * top << 2 * shift)


def is_possible(tally: Tally) -> bool:
    """Whether any events with weights of 0 or more have these sums."""
    if isinstance(tally, int):
        return tally >= 0
    n, total, squares = sums(tally)
    return n > 0 and total >= 0 and squares <= total * total and total * total << SCALE <= n * squares


def fade(tally: Tally, half_lives: float) -> Tally:
    """The tally with each event worth 2**-half_lives of itself. This is the only step that rounds."""
    if not half_lives:
        return tally
    shift = 60 + math.floor(half_lives)
    factor = round(2.0 ** (shift - half_lives))
    n, total, squares = sums(tally)
    if not (n := _shrink(n * factor, shift)):
        return 0
    return from_sums(n, _shrink(total * factor, shift), _shrink(squares * factor * factor, 2 * shift))


def _shrink(value: int, shift: int) -> int:
    """`value * 2**-shift`, cut to 120 significant bits so that saved states stay short."""
    cut = max(value.bit_length() - 120, shift, 0)
    return value >> cut << cut - shift


def remainder(whole: Tally, part: Tally) -> Tally:
    """`whole - part`, less the residue that is left where both were rounded by `fade`."""
    rest = whole - part
    if isinstance(rest, Weighted) and (rest.n << 100 < sums(whole)[0] or rest.total < 0):
        return 0
    if isinstance(rest, Weighted) and rest.squares <= 0:  # squares fade twice as fast, and are lost first
        return from_sums(rest.n, rest.total, rest.total**2)
    return rest


def removal(held: Cells, old: Cells, *, rounded: bool) -> Cells:
    """What to add to `held` to take `old` out of it. Sums that were `rounded` leave no residue."""
    found = {}
    for cell, part in old.items():
        whole = held.get(cell, 0)
        rest = whole - part
        if rounded:
            (n, total, squares), (its_n, its_total, its_squares) = sums(rest), sums(part)
            total = total if total << 36 > its_total else 0
            squares = squares if total and squares << 36 > its_squares else total * total
            rest = from_sums(n, total, squares) if n << 36 > its_n else 0
        found[cell] = rest - whole
    return found


def events(tally: Tally) -> float:
    return tally if isinstance(tally, int) else _number(tally.n)


def weight(tally: Tally) -> float:
    return tally if isinstance(tally, int) else _number(tally.total)


def _number(scaled: int) -> float:
    """An `int` where the value is whole (or too large for a float), else the nearest float."""
    bits = scaled.bit_length() - SCALE
    return scaled >> SCALE if bits > 1023 or (bits <= 64 and not scaled & _FRACTION) else scaled / _ONE


def masses(tallies: Sequence[Tally]) -> Sequence[int]:
    """The tallies' weights as integers on one scale, for exact ratios."""
    if Weighted not in map(type, tallies):
        return tallies  # type: ignore[return-value]
    return [tally << SCALE if isinstance(tally, int) else tally.total for tally in tallies]


def effective_size(tally: Tally) -> float:
    """Kish's effective sample size: (sum of weights)² / (sum of squared weights)."""
    if isinstance(tally, int):
        return tally
    return tally.total**2 / tally.squares if tally.squares else 0


def add_up(tallies: Collection[Tally]) -> Tally:
    """`sum`, without making a tally at each step."""
    if Weighted not in map(type, tallies):
        return sum(tallies)
    n = total = squares = 0
    for its_n, its_total, its_squares in map(sums, tallies):
        n, total, squares = n + its_n, total + its_total, squares + its_squares
    return from_sums(n, total, squares)


def add_into(cells: Cells, amounts: Iterable[tuple[Any, Tally]]) -> None:
    get = cells.get
    for cell, amount in amounts:
        cells[cell] = get(cell, 0) + amount


def bump(cells: Cells, cell: Any, amount: Tally) -> None:
    """Change one cell, and drop it when it empties."""
    if total := cells.get(cell, 0) + amount:
        cells[cell] = total
    else:
        cells.pop(cell, None)


def encode_cells(cells: Cells) -> SavedCells:
    return [(cell, tally if isinstance(tally, int) else _encode_sums(tally)) for cell, tally in cells.items()]


def frozen(value: Any) -> Any:
    """JSON's lists as the tuples that they were."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def _encode_sums(tally: Tally) -> list[str]:
    """Each sum as a hexadecimal float with as many digits as it needs: 0x3p-1 is 1.5."""
    texts = []
    for value, scale in zip(sums(tally), _SCALES, strict=True):
        zeros = (value & -value).bit_length() - 1 if value else scale
        texts.append(f"{value >> zeros:#x}p{zeros - scale}")
    return texts


def decode_tally(saved: int | list[str]) -> Tally:
    if isinstance(saved, int):
        if not 0 < saved < 1 << _MOST_BITS:
            raise ValueError(f"{quote(saved)} is not a number of events")
        return saved
    values = []
    for text, scale in zip(saved, _SCALES, strict=True):
        if not (match := re.fullmatch(r"(0x[0-9a-f]+)p(-?\d{1,4})", text)):
            raise ValueError(f"{quote(text)} is not a sum of weights")
        values.append(int(match[1], 16) << int(match[2]) + scale)
    n, total, squares = values
    if not (
        0 < n < 1 << SCALE + _MOST_BITS
        and total < 1 << SCALE + 1024 + _MOST_BITS
        and total * total < squares + 1 << _MOST_BITS  # the effective sample size is a number of events too
    ):
        raise ValueError(f"no events have the sums {quote(saved)}")
    return from_sums(n, total, squares)
