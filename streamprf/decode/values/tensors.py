"""A tensor of the Open Inference Protocol: an object with `shape` and `data`, which stands for a list."""

from itertools import accumulate, chain
from math import prod
from operator import mul
from typing import Any

from streamprf.decode.values.column import Bad

_MOST_AXES = 8
_SPARE_LISTS = 1_000_000  # beyond one for each value; axes of length one cost memory and hold nothing


def is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and "shape" in value and "data" in value


def nested(tensor: dict[str, Any], *, squeeze: bool = False) -> list[Any] | Bad:
    """The work is bounded by the data, whatever the shape claims. `squeeze` drops last axes of length one.

    >>> nested({"shape": [2, 2], "data": [1, 2, 3, 4]})
    [[1, 2], [3, 4]]
    """
    shape, data = tensor["shape"], tensor["data"]
    if not _is_shape(shape):
        return Bad(f"a tensor's shape must be 1 to {_MOST_AXES} whole numbers; only the first may be 0")
    for length in shape[1:]:  # the protocol also allows data that is nested already
        if isinstance(data, list) and all(isinstance(row, list) and len(row) == length for row in data):
            data = list(chain.from_iterable(data))
    if not isinstance(data, list) or len(data) != prod(shape):
        return Bad(f"the tensor's shape {shape} does not fit its data")
    axes = shape[1:]
    while squeeze and axes[-1:] == [1]:
        axes.pop()
    if sum(accumulate([shape[0], *axes][:-1], mul)) > len(data) + _SPARE_LISTS:
        return Bad(f"the tensor's shape {shape} stands for too many lists; leave out its axes of length 1")
    for length in reversed(axes):
        data = [data[at : at + length] for at in range(0, len(data), length)]
    return data


def _is_shape(shape: Any) -> bool:
    if not isinstance(shape, list) or not 0 < len(shape) <= _MOST_AXES:
        return False
    return all(type(length) is int and 0 <= length < 1 << 63 for length in shape) and 0 not in shape[1:]
