"""Check a monitor's `score_of` against its events, as a run checks it against a log."""

import numpy as np

from streamprf.decode.evidence import Evidence
from streamprf.decode.values import scores
from streamprf.events import Events


def _champions(prediction: object) -> object:
    return prediction[0] if isinstance(prediction, tuple) else prediction


class ScoreCheck:
    def __init__(self) -> None:
        self._evidence = Evidence()

    def take(self, events: Events) -> None:
        """Their scores are the positive class's already."""
        if events.score is None or not (scored := ~np.isnan(events.score)).any():
            return
        champion = events.prediction and events.prediction.map(_champions)
        for role, column in ("y_pred", champion), ("y_true", events.truth):
            if column is not None:
                rows = scored & column.where(lambda label: label is not None)
                self._evidence.add_scores(
                    role, scores.histogram(events.score[rows], column.where(bool)[rows])
                )

    def doubt(self, score_of: str, has_decisions: bool) -> str | None:
        """Predictions that were made from the scores say nothing about them."""
        if (counts := self._evidence.scores.get("y_pred" if has_decisions else "y_true")) is None:
            return None
        written = counts.copy()
        mirrored = {"positive": [], "predicted": [0], "negative": [0, 1]}[score_of]
        written[mirrored] = counts[mirrored, ::-1]
        return (
            scores.doubt(written, None, score_of) if has_decisions else scores.doubt(None, written, score_of)
        )
