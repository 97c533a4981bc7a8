"""One written time to an instant. This is the slow and thorough way; see `times` for whole columns."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from streamprf.text import quote
from streamprf.timing import DAY, EPOCH, SECOND, parse_instant, parse_zone

DAY_AND_MONTH = r"^\s*(?P<first>\d\d?)[/.-](?P<second>\d\d?)[/.-](?P<year>\d{4})"
DOTTED = r"\b\d\d?\.\d\d?\.\d{4}"  # day-first by custom, unless a date like it shows otherwise
# (below, times, over): an epoch number under `below` is `number * times // over` microseconds.
EPOCH_UNITS = ((10**11, SECOND, 1), (10**14, 1000, 1), (10**17, 1, 1), (10**20, 1, 1000))
EXCEL_EPOCH = parse_instant(datetime(1899, 12, 30))  # from which a spreadsheet counts days
NUMBER_FORMATS = ("excel", "seconds")  # values of input.time_format that say what a number means

_NUMBER = r"[+-]?\d{1,20}([.,]\d{0,30})?([eE][+-]?\d\d?)?"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:cut]: number for number, name in enumerate(_MONTHS.split(), 1) for cut in (3, 4, 9)}
# Abbreviations with one common meaning in logs. CST, IST and BST have several.
_HOURS_EAST = (
    dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0)
    | {"WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
    | {"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
    | {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
)
_COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])[0-5]\d(\d\d)?)?"  # 20250301
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_SECONDS = r"(?::(?P<sec>\d\d)(?:[.,](?P<fraction>\d+))?)?"
_CLOCK = rf"(?P<hour>\d\d?)(?::(?P<minute>\d\d){_SECONDS})? ?(?P<half>[ap]\.?m\.?)?"
_ZONE = r"(?: ?(?:utc|gmt)?(?P<offset>[+-]\d\d?(?::?\d\d)?))?(?: ?[\[(]?(?P<zone>[a-z][\w/+-]*)[\])]?)?"
_DATES = (
    r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)",
    DAY_AND_MONTH.removeprefix("^"),
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ /-](?P<month>[a-z]{3,9})[.,]?[ /-](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_FORMS = [
    *(
        re.compile(f"{_WEEKDAY}{date}(?:(?:[T_:]|,? (?:at |- )?){_CLOCK})?{_ZONE}", re.I | re.A)
        for date in _DATES
    ),
    re.compile(
        rf"{_WEEKDAY}(?P<month>[a-z]{{3}}) (?P<day>\d\d?) {_CLOCK}{_ZONE} (?P<year>\d{{4}})", re.I | re.A
    ),
]


def parse_time(text: str, zone: tzinfo, day_first: bool | None, time_format: str | None) -> int:
    """Microseconds since the epoch, or a ValueError that names the mend.

    >>> parse_time("Sat, 1 Mar 2025 11:00:00 CET", UTC, None, None) // SECOND
    1740823200
    """
    if time_format in NUMBER_FORMATS:
        if not re.fullmatch(_NUMBER, text, re.A):
            raise ValueError(f"{quote(text)} is not a number, as input.time_format: {time_format} needs")
        number = Decimal(text.replace(",", "."))
        if time_format == "seconds":
            return round(number * SECOND)
        # A spreadsheet keeps times to the millisecond, and its days are local ones.
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=round((EXCEL_EPOCH + number * DAY) / 1000))
    elif time_format is not None:
        try:
            moment = datetime.strptime(text, time_format)
        except ValueError:
            raise ValueError(f"{quote(text)} does not match input.time_format {quote(time_format)}") from None
        if "%Z" in time_format and not moment.tzinfo and re.search("UTC|GMT", text):  # strptime drops it
            moment = moment.replace(tzinfo=UTC)
    elif re.fullmatch(_COMPACT, text, re.A):
        moment = datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    elif re.fullmatch(_NUMBER, text, re.A):
        return _from_epoch(Decimal(text.replace(",", ".")))
    else:
        moment = _parse_calendar(" ".join(text.split()), zone, day_first)
    return parse_instant(moment) if moment.tzinfo else localize(moment, zone)


def localize(moment: datetime, zone: tzinfo) -> int:
    early, late = (parse_instant(moment.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if early != late:
        raise ValueError(
            f"{moment} came {'twice' if early < late else 'never'} in {zone}, as the clocks changed; "
            "log times with their offset, or set input.timezone to a fixed one such as +01:00"
        )
    return early


def _from_epoch(number: Decimal) -> int:
    for below, times, over in EPOCH_UNITS:
        if abs(number) < below:
            return round(number * times) // over
    raise ValueError(f"{number} is too large for epoch seconds to nanoseconds")


def _parse_calendar(text: str, zone: tzinfo, day_first: bool | None) -> datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([-_T ]\d\d)?(-\d\d){1,2}", text):
        raise ValueError(f"{quote(text)} may end in a time of day or in an offset; set input.time_format")
    if match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        parts = match.groupdict()
        month, day = _month_and_day(parts, text, day_first)
        hour = int(parts["hour"] or 0)
        if parts["half"] and 1 <= hour <= 12:
            hour = hour % 12 + {"a": 0, "p": 12}[parts["half"][0].lower()]
        minute, second = int(parts["minute"] or 0), int(parts["sec"] or 0)
        micros = int((parts["fraction"] or "")[:6].ljust(6, "0"))
        if (hour < 24 or (hour, minute, second) == (24, 0, 0)) and minute < 60 and second <= 60:
            try:
                midnight = datetime(int(parts["year"]), month, day)
            except ValueError as error:
                raise ValueError(f"{quote(text)} is no date ({error}); see input.time_format") from None
            moment = midnight + timedelta(hours=hour, minutes=minute, seconds=second, microseconds=micros)
            return _in_zone(moment, parts["offset"], parts["zone"], zone)
    try:
        return datetime.fromisoformat(text)  # ISO 8601's basic and week forms
    except ValueError:
        raise ValueError(
            f"{quote(text)} is not a time in any known form; describe it with input.time_format"
        ) from None


def _month_and_day(parts: dict[str, str], text: str, day_first: bool | None) -> tuple[int, int]:
    if "first" not in parts:
        month = parts["month"]
        return int(month) if month.isdigit() else _MONTH_NUMBERS.get(month.lower(), 0), int(parts["day"])
    first, second = int(parts["first"]), int(parts["second"])
    if day_first is None and first != second and max(first, second) <= 12:
        if re.search(DOTTED, text):
            return second, first
        raise ValueError(
            f"{quote(text)} may be day-first or month-first, and no other date settles it; "
            "set input.time_format, such as '%d/%m/%Y %H:%M'"
        )
    return (second, first) if (first > 12 if day_first is None else day_first) else (first, second)


def _in_zone(moment: datetime, offset: str | None, name: str | None, usual: tzinfo) -> datetime:
    if offset:
        return moment.replace(tzinfo=parse_zone(offset))
    if not name:
        return moment
    for fold in 0, 1:
        if (local := moment.replace(tzinfo=usual, fold=fold)).tzname() == name:
            return local
    if name.upper() in _HOURS_EAST:
        return moment.replace(tzinfo=timezone(timedelta(hours=_HOURS_EAST[name.upper()])))
    if "/" not in name:
        raise ValueError(
            f"the zone {quote(name)} is unknown or ambiguous; set input.timezone to the place it stands for"
        )
    return EPOCH + timedelta(microseconds=localize(moment, parse_zone(name)))
