"""What may be a label in the library: text, a whole number or a boolean."""

from collections.abc import Iterable
from typing import Any

from streamprf.text import quote

Label = str | int | bool
PLAIN = frozenset((str, int, bool))  # a value of exactly such a type is a label as it stands


def unboxed(value: Any) -> Any:
    """The Python value in a scalar of NumPy, Arrow or a tensor library; None if it is masked."""
    if hasattr(value, "item") and not getattr(value, "ndim", 0):
        return None if getattr(value, "mask", False) else value.item()
    return value.as_py() if hasattr(value, "as_py") else value


def row_of(value: Any) -> Any:
    """One event's labels, as a NumPy array if they are in a tensor or another library's array."""
    if not hasattr(value, "__array__"):
        return value
    from streamprf.counters.arrays import Matrix, unpacked

    return row.cells if isinstance(row := unpacked(value, nested=False), Matrix) else row


def as_label(value: Any, name: str) -> Label:
    """The plain Python label for `value`. `name` is the argument that an error cites."""
    if type(value) in PLAIN:
        return value  # type: ignore[no-any-return]
    if isinstance(value := unboxed(value), bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType":
        mend = "leave out events whose label is missing"
    elif isinstance(value, float):
        mend = "count scores with ThresholdCounter, or compare them with a threshold first"
    else:
        mend = "give text, a whole number or a boolean"
    raise ValueError(f"{name}={quote(value)} is not a label; {mend}")


def is_positive(value: Any, pos_label: Label | None, name: str) -> bool:
    label = as_label(value, name)
    if pos_label is not None:
        return label == pos_label
    if label not in (1, 0, -1):
        raise ValueError(
            f"{name}={quote(label)} is not a binary label; give True/False or 1/0/-1, "
            "name the positive one with pos_label, or count several classes"
        )
    return label == 1


def as_pos_label(value: Any) -> Label | None:
    return None if value is None else as_label(value, "pos_label")


def as_declared(labels: Iterable[Any] | None) -> tuple[Label, ...] | None:
    """Check the `labels` setting."""
    if labels is None:
        return None
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise ValueError(f"labels={quote(labels)} is not a list; give one such as ['cat', 'dog']")
    declared = tuple(as_label(label, "labels") for label in labels)
    if not declared or len(set(declared)) < len(declared):
        raise ValueError(f"labels={quote(list(declared))} must name at least one class, and each only once")
    return in_order(declared) if isinstance(labels, set | frozenset) else declared


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Numbers first, then text."""
    found = list(labels)
    try:
        found.sort()
    except TypeError:
        found.sort(key=lambda label: (isinstance(label, str), label))
    return tuple(found)
