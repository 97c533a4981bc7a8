"""A pickle holds the saved form, so that attributes may change from release to release.

Beside it go the attributes that a user or a subclass has added. A subclass's constructor is not called.
"""

from typing import Any

from streamprf.counters import released


def restore(cls: type, shard_origin: Any, *state_arguments: Any) -> Any:
    """Pickles call this by name, so it may never move or lose an argument."""
    restored: Any = object.__new__(cls)
    _load(restored, shard_origin, *state_arguments)
    return restored


def get_user_attributes(accumulator: object) -> Any:
    """In the form of `object.__getstate__`: a dict, or a pair of them if a subclass has `__slots__`."""
    ours, state = _our_attributes(accumulator), object.__getstate__(accumulator)
    added = {name: value for name, value in vars(accumulator).items() if name not in ours}
    return (added, state[1]) if isinstance(state, tuple) else added


def set_attributes(accumulator: object, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    attributes = dict(attributes or {})
    if arguments := released.take_state(_our_classes(accumulator)[0].__name__, attributes):
        _load(accumulator, *arguments)
    vars(accumulator).update(attributes)
    for name, value in slots.items():
        setattr(accumulator, name, value)


def _load(accumulator: Any, shard_origin: Any, *state_arguments: Any) -> None:
    vars(accumulator).update(vars(_our_classes(accumulator)[0].from_state(*state_arguments)))
    accumulator.shard_origin = shard_origin


def _our_classes(accumulator: object) -> list[Any]:
    return [cls for cls in type(accumulator).__mro__ if cls.__module__.startswith("streamprf.")]


def _our_attributes(accumulator: object) -> set[str]:
    return {name for cls in _our_classes(accumulator) for name in cls.__annotations__}
