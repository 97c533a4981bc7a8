"""Rows that are lost, misread, misdated or out of order."""

import math
from datetime import datetime

from streamprf import timing
from streamprf.decode.checks.base import ENOUGH, FIRST_ROWS, RARE, Case, Doubt
from streamprf.decode.signs import Sign
from streamprf.decode.values.dates import EXCEL_EPOCH

_ALWAYS_ALLOWED = 10  # rejected rows, unless a limit is named


def too_many_rejected(case: Case) -> Doubt | None:
    """Rejected rows are seldom a random sample, so the rest may flatter the model."""
    profile = case.profile
    for side, rejected in profile.rejected.items():
        rows = profile.rows[side]
        if not exceeds_limit(rejected, rows, case.rules.max_rejected, ended=case.ended):
            continue
        cause, count = profile.causes.most_common(1)[0]
        are_other_lines = 2 * profile.signs[Sign.NO_RECORD] > rejected and not case.rules.where
        mend = f"select the rows with {side}.where" if are_other_lines else "mend them or the config"
        limit = RARE if case.rules.max_rejected is None else case.rules.max_rejected
        return Doubt(
            "input.max_rejected",
            None,
            f"{rejected:,} of {rows:,} rows{' of the truth' if side == 'truth' else ''} were rejected, which "
            f"may bias the rest; {mend}, or raise input.max_rejected from {limit:g}. "
            f"The commonest cause, in {count:,} rows, is like this: {profile.examples[cause]}",
        )
    return None


def exceeds_limit(rejected: int, rows: int, limit: float | None, *, ended: bool = True) -> bool:
    """Unless the rows have `ended`, they are a sample of at least a thousand, some of them yet to come."""
    rows = max(rows, 1 if ended else FIRST_ROWS)
    if limit is not None:
        return rejected / rows > limit
    by_chance = 0 if ended else 3 * math.sqrt(RARE * rows)  # how far a sample may pass the log's own share
    return rejected > max(_ALWAYS_ALLOWED, RARE * rows + by_chance)


def escaped_quotes(case: Case) -> Doubt | None:
    for side, rows in case.profile.escaped.most_common():
        if rows and (key := f"{side}.escape") not in case.rules.named:
            text = (
                rf"""quotes in cells seem to be written \", as by Spark; set {key} to '\', or else to '"'"""
            )
            return Doubt(key, "\\", text, firm=rows >= ENOUGH and case.is_common(rows))
    return None


def swallowed_rows(case: Case) -> Doubt | None:
    for side, rows in case.profile.swallowed.most_common():
        if rows and (key := f"{side}.escape") not in case.rules.named:
            return Doubt(
                key,
                None,
                f"{rows:,} lines that look like rows lie inside quoted cells; if the quotes are stray ones, "
                f"""write the file with quoting, and if they are meant, set {key} to '"'""",
                firm=case.is_common(rows),
            )
    return None


def bare_words(case: Case) -> Doubt | None:
    if not (rows := case.profile.signs[Sign.BARE_WORD]):
        return None
    return Doubt(
        "input.format",
        None,
        "a bare word follows a label, and is left out of it; "
        "put labels that hold spaces in quotes, or if it is no part of them, set input.format: logfmt",
        firm=case.is_common(rows),
    )


def spreadsheet_days(case: Case) -> Doubt | None:
    """As epoch seconds, a spreadsheet's day numbers all fall on the first day of 1970."""
    first, last = timing.parse_instant(datetime(1990, 1, 1)), timing.now() + timing.DAY
    low, high = ((instant - EXCEL_EPOCH) / timing.DAY * timing.SECOND for instant in (first, last))
    times = case.profile.times
    if not case.rules.reads_logs or not low <= times.low <= times.high <= high:
        return None
    return Doubt(
        "input.time_format",
        "excel",
        "the times fall in 1970, like a spreadsheet's days; set input.time_format: excel, or seconds",
    )


def newest_first(case: Case) -> Doubt | None:
    earlier, later = case.profile.signs[Sign.EARLIER], case.profile.signs[Sign.LATER]
    if not case.rules.follows_order or earlier <= 4 * later:
        return None
    return Doubt(
        "lateness",
        None,
        "the times run backwards, and windows of N events and every: N follow the order of reading; "
        "sort the events oldest first, go by time instead, or to take them as they come, set lateness: 0s",
        firm=earlier + 1 >= ENOUGH,
    )
