"""A challenger beside the champion: the keys that it adds to a line, and its verdict in words."""

from collections.abc import Iterable, Sequence

from streamprf.measures.table import ACCURACY, FBETA, PRECISION, RECALL, Measure

COMPARED = (PRECISION, RECALL, FBETA, ACCURACY)
GAIN_RANGE = (-1.0, 1.0)
BETTER, WORSE, UNDECIDED = "surely better", "surely worse", "too close to call"


def challenger_key(key: str) -> str:
    return f"challenger_{key}"


def gain_key(key: str) -> str:
    return f"{key}_gain"


def added_to(measures: dict[str, Measure]) -> dict[str, Measure]:
    """What a challenger adds to these measures. Both are by their keys in a line."""
    added: dict[str, Measure] = {}
    for key, measure in measures.items():
        if measure in COMPARED:
            added |= {challenger_key(key): measure, gain_key(key): measure._replace(range=GAIN_RANGE)}
    return added


def compared_keys(keys: Iterable[str]) -> list[str]:
    """The scores whose gains are among a line's keys.

    >>> compared_keys(["recall", "challenger_recall", "recall_gain", "recall_gain_ci"])
    ['recall']
    """
    return [key.removesuffix("_gain") for key in keys if is_gain(key)]


def is_gain(key: str) -> bool:
    return key.endswith("_gain")


def verdict(interval: Sequence[float | None] | None) -> str:
    """What a gain's interval says of the challenger.

    >>> verdict([0.01, 0.04]), verdict([-0.01, 0.04])
    ('surely better', 'too close to call')
    """
    low, high = interval or (None, None)
    if low is None or high is None:
        return UNDECIDED
    return BETTER if low > 0 else WORSE if high < 0 else UNDECIDED
