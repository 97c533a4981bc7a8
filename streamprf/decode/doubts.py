"""The table of checks. A run refuses a doubt, `init` applies it, and `check` lists it."""

from collections.abc import Callable, Sequence

from streamprf.decode.checks import codings, joins, marks, rows, scores, tasks
from streamprf.decode.checks.base import Case, Doubt
from streamprf.decode.profile import Profile
from streamprf.decode.rules import Rules

__all__ = ["Doubt", "doubts", "explain"]

# Each check, and the keys that settle it once they are named. A cause stands before what may follow from it.
CHECKS: dict[Callable[[Case], Doubt | None], tuple[str, ...]] = {
    rows.escaped_quotes: (),  # each log has a key of its own
    rows.swallowed_rows: (),
    rows.bare_words: ("input.format",),
    rows.spreadsheet_days: ("input.time_format",),
    marks.mark_as_class: ("input.missing",),
    tasks.sets_in_a_binary_task: ("task",),
    tasks.other_separator: ("input.label_separator",),
    tasks.words_in_brackets: ("input.label_separator",),
    tasks.vectors_of_two: ("labels",),
    tasks.sets_as_classes: ("labels",),
    codings.two_cases: ("ignore_case",),
    codings.no_shared_class: ("relabel",),
    codings.unnamed_positions: ("classes",),
    tasks.more_classes: (),
    tasks.three_signs: ("task", "pos_label"),
    marks.class_as_mark: ("labels", "input.missing"),
    codings.unnamed_probabilities: ("relabel",),
    codings.two_spellings: ("relabel",),
    codings.absent_positive: ("labels",),
    codings.positive_in_other_words: ("labels",),
    codings.outliers_as_negatives: ("relabel",),
    scores.paired_scores: ("score_of",),
    scores.outside_the_grid: ("thresholds",),
    scores.cut_as_probabilities: ("threshold",),
    scores.other_meaning: ("score_of",),
    scores.finer_than_the_grid: ("thresholds",),
    joins.predictions_differ: ("truth.duplicates",),
    joins.labels_disagree: ("truth.duplicates",),
    rows.newest_first: ("lateness",),
    rows.too_many_rejected: (),
}


def doubts(profile: Profile, rules: Rules, *, ended: bool = True) -> list[Doubt]:
    """Unless they have `ended`, more rows may come."""
    case = Case(profile, rules, ended)
    found = (check(case) for check, keys in CHECKS.items() if rules.named.isdisjoint(keys))
    return list(filter(None, found))


def explain(found: Sequence[Doubt]) -> str | None:
    """The refusal, if a doubt is firm. Advice goes with it, since it may name the cause."""
    if not any(doubt.firm for doubt in found):
        return None
    return ". Also, ".join(doubt.text for doubt in found)
