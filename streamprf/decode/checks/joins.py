"""Rows that a join drops as duplicates, though they say something else than the row that it kept."""

from streamprf.decode.checks.base import Case, Doubt
from streamprf.events import are_many_repeats


def labels_disagree(case: Case) -> Doubt | None:
    if not (share := _differing(case, "truth")):
        return None
    return Doubt(
        "truth.duplicates",
        "last",
        f"{share} labels disagree with an earlier one for the same id; "
        "set truth.duplicates: last if they are corrections, or first to drop them",
    )


def predictions_differ(case: Case) -> Doubt | None:
    if not (share := _differing(case, "input")):
        return None
    return Doubt(
        "truth.for_each",
        None,
        f"{share} predictions differ from an earlier one for the same id; if several models predict, name "
        "their column in truth.for_each; if the id is not unique, add to columns.id; "
        "or set truth.duplicates: first to drop them",
    )


def _differing(case: Case, side: str) -> str | None:
    rows, differing = case.profile.joined[side], case.profile.differing[side]
    return f"{differing:,} of {rows:,}" if are_many_repeats(differing, rows) else None
