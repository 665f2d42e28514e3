"""Parse formatted dates as Unix time. A time without an offset is interpreted as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from math import nan

from linreg.inputs.arrays import Array

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_DATE_PATTERN = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-/. ]+(\d{1,4}|[a-z]{3,9})(?:[-/., ]+(\d{1,4}))?"
    r"(?:[t, ]+(\d\d?)(:\d\d[\d:.]*) ?([ap]m)? ?(z|utc|[-+][\d:]+)?)?"
)
_ISO_PATTERN = re.compile(r"\d{4}-\d\d-\d\d|(19|20)\d{6}($|T\d{4})")
_MONTH_AND_SHORT_YEAR_PATTERN = re.compile(r"[a-zA-Z]+-\d\d")  # Excel's Jan-21; "Jan 21" is a day
DEFAULT_FIRST_YEAR = 1969  # as in POSIX strptime


def parse_date(text: str, order: str, first_year: int | None = None) -> float:
    """Return `text` as Unix time, or NaN. `order` ("dmy", "mdy" or "ymd") resolves ambiguity.

    A two-digit year is in the hundred years that start at `first_year`.
    """
    try:
        parsed = _parse_datetime(text, order, first_year or DEFAULT_FIRST_YEAR)
    except ValueError:
        return nan
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()


def has_two_digit_year(text: str, order: str) -> bool:
    """Return whether `text` is a date that depends on `first_year`."""
    return parse_date(text, order, 1600) < parse_date(text, order, 2000)


def to_datetime64(seconds: Array) -> Array:
    """Convert the Unix times `seconds` to datetime64, with NaT for NaN."""
    dates: Array = (seconds * 1e6).round().astype("datetime64[us]")
    return dates


def _parse_datetime(text: str, order: str, first_year: int) -> datetime:
    if _ISO_PATTERN.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    match = _DATE_PATTERN.fullmatch(text.lower())
    if not match:
        raise ValueError(text)
    first, second, third, hour, minutes, meridiem, offset = match.groups("")
    if not third:  # a month, such as 2024-03 or Mar 2024, denotes its first day
        year, month, day = (first, second, "1") if len(first) == 4 else (second, first, "1")
        year, month = (month, year) if year.isalpha() else (year, month)
    elif first.isalpha():
        month, day, year = first, second, third
    elif len(first) == 4 or (order == "ymd" and len(third) <= 2 and second.isdigit()):
        year, month, day = first, second, third
    elif second.isalpha() or order == "dmy":
        day, month, year = first, second, third
    elif order == "mdy":
        month, day, year = first, second, third
    else:
        raise ValueError(text)
    if len(year) == 2 and (third or _MONTH_AND_SHORT_YEAR_PATTERN.fullmatch(text)):
        year = str(first_year + (int(year) - first_year) % 100)
    if not "1000" < year < "3000" or len(year) != 4:
        raise ValueError(text)
    hours = int(hour) % 12 + 12 * (meridiem == "pm") if meridiem else int(hour or 0)
    time_of_day = time.fromisoformat(f"{hours:02}{minutes}{'' if offset.isalpha() else offset}")
    date = datetime(int(year), int(_MONTH_NUMBERS.get(month, month)), int(day))
    return datetime.combine(date, time_of_day)
