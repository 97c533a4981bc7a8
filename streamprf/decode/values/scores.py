"""Whose probability a score is: how to make it the positive class's, and what a log says about it.

The evidence is a histogram of the scores for each of two classes. Histograms add exactly, so the verdict is
the same however a log was cut into blocks.
"""

import math
from typing import Any

import numpy as np

from streamprf.counters.batch import Array

MEANINGS = {
    "positive": "the positive class's probability",
    "negative": "the negative class's probability",
    "predicted": "the confidence in the predicted class",
}

ROUNDING = 1e-6  # by how much a sum of float32 probabilities may pass 1

_STEPS = 100  # a bin for each, between one for scores below 0 and one for those from 1.01 up
_BINS = _STEPS + 3
_FEWEST_OF_A_CLASS, _FEWEST_PAIRS = 5, 100


def of_positive(score: Any, score_of: str, predicted_positive: Any = None) -> Any:
    """For one score or an array. Applied twice, it gives the written score back.

    >>> float(of_positive(0.9, "negative")), float(of_positive(0.9, "predicted", True))
    (0.1, 0.9)
    """
    if score_of == "positive":
        return score
    other = np.rint((1 - score) * 1e15) / 1e15  # a bare 1 - 0.9 falls below the threshold 0.1
    return other if score_of == "negative" else np.where(predicted_positive, score, other)


def histogram(scores: Array, positive: Array) -> Array:
    """Of scores as they were written, without NaN: a row for the negative events, then the positive."""
    bins = np.clip(scores, -1 / _STEPS, 1 + 1 / _STEPS)
    bins *= _STEPS
    bins += 1.5
    codes = bins.astype(np.uint8) + positive.view(np.uint8) * np.uint8(_BINS)
    return np.bincount(codes, minlength=2 * _BINS).reshape(2, _BINS)


def better_by_prediction(counts: Array, score_of: str = "positive") -> list[str]:
    """The values of `score_of` that fit a histogram by logged prediction far better than this one.

    A model predicts positive where that class's probability is high, whatever its threshold. So under the
    right reading, hardly any negative prediction outranks a positive one.
    """
    if not _is_enough(counts):
        return []
    negative, positive = counts
    disorder = {
        "positive": _outranking(negative, positive),
        "negative": _outranking(positive, negative),
        "predicted": _outranking(negative[::-1], positive) if _are_probabilities(counts) else 1.0,
    }
    ours = disorder[score_of]
    return [name for name, share in disorder.items() if ours >= 0.05 and share <= ours / 10]


def better_by_truth(counts: Array, score_of: str = "positive") -> list[str]:
    """The same from a histogram by truth, for a log without predictions. A weak model raises no doubt."""
    if not _is_enough(counts) or score_of == "predicted":
        return []
    negative, positive = counts if score_of == "positive" else counts[::-1]
    lead = _outranking(positive, negative) - _outranking(negative, positive)  # twice the AUC, less 1
    # Its standard deviation where scores say nothing, as in the Mann-Whitney test.
    noise = math.sqrt((counts.sum() + 1) / (3 * float(negative.sum()) * float(positive.sum())))
    found = [{"positive": "negative", "negative": "positive"}[score_of]] if lead < -0.1 - 3 * noise else []
    never_low = _are_probabilities(counts) and not counts[:, : _BINS // 2].any()
    return [*found, "predicted"] if never_low and lead < 0.2 and counts.sum() >= 50 else found


def doubt(by_prediction: Array | None, by_truth: Array | None, score_of: str) -> str | None:
    """A warning, if the data contradicts `score_of`."""
    if by_prediction is not None:
        witness, better = "y_pred", better_by_prediction(by_prediction, score_of)
    else:
        witness, better = "y_true", [] if by_truth is None else better_by_truth(by_truth, score_of)
    if not better:
        return None
    return (
        f"the score is counted as {MEANINGS[score_of]}, but beside {witness} it looks like "
        f"{' or '.join(MEANINGS[name] for name in better)}; if so, set score_of: {' or '.join(better)}"
    )


def _is_enough(counts: Array) -> bool:
    few, many = sorted(counts.sum(axis=1).tolist())
    return bool(few >= _FEWEST_OF_A_CLASS and few * many >= _FEWEST_PAIRS)


def _are_probabilities(counts: Array) -> bool:
    return not counts[:, [0, -1]].any()


def _outranking(first: Array, second: Array) -> float:
    """The share of pairs in which the first histogram's score is in a higher bin."""
    return float((first[1:] / first.sum()) @ (second.cumsum()[:-1] / second.sum()))
