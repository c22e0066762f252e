"""Dates and times as people spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from itertools import product

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)? *(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# The first shape is that of 01/02/2024.
EITHER_ORDER, *_OTHER_SHAPES = (
    re.compile(_WEEKDAY + shape + _TIME, re.IGNORECASE | re.ASCII)
    for shape in (
        # With dots and a short year, 1.2.10 is more often a version.
        rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(?P<day>\d\d?)(?P<by>[-/.])(?P<month>\d\d?)(?P=by){_YEAR}",
        r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)",
        rf"{_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    )
)

ISO = re.compile(r"(?!0000)\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)


def has_date_shape(text: str) -> bool:
    return _match(text) is not None


def shows_day_first(texts: Iterable[str], usual: bool | None) -> bool | None:
    """The order of the first date that fits only one; the usual order if all fit both."""
    for found in filter(None, map(EITHER_ORDER.fullmatch, texts)):
        first, second = int(found["day"]), int(found["month"])
        # Where dots part the numbers, hardly anyone writes the month first.
        if min(first, second) <= 12 < max(first, second) or (found["by"] == "." and usual is None):
            return second <= 12
    return usual


def likely_format(text: str, day_first: bool | None) -> str:
    """A format for `strptime` that fits a date with a two-digit year.

    >>> likely_format("3/25/19 8:05", False), likely_format("1-Feb-24 1:05:09 PM", None)
    ('%m/%d/%y %H:%M', '%d-%b-%y %I:%M:%S %p')
    """
    orders = ["%m/%d/"] * (day_first is False) + ["%d/%m/", "%d/%b/", "%d/%B/", "%b/%d/", "%b/%d,/"]
    clocks = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
    for order, by, clock, zone in product(orders, "/-. ", clocks, ("", "%z")):
        with suppress(ValueError):
            datetime.strptime(text, spelling := f"{order.replace('/', by)}%y{clock}{zone}")
            return spelling
    return "%d/%m/%y"


def in_format(text: str, date_format: str) -> datetime:
    """`strptime`, which from Python 3.15 refuses a day without a year. That is put in 1900."""
    if re.search("%[YyGcxDF]", date_format):
        return datetime.strptime(text, date_format)
    return datetime.strptime(f"{text};1900", f"{date_format};%Y")


def parse_instant(text: str, day_first: bool | None, date_format: str | None) -> date | None:
    """The date or time; None if the text is none, or leaves its order or its century open."""
    if date_format:
        with suppress(ValueError, re.error):
            instant = in_format(text, date_format)
            return instant if re.search("%[HIXcz]", date_format) else instant.date()
    found = _match(text)
    if found is None or len(found["year"]) < 4:
        return None
    day = int(found["day"])
    month = _MONTH_NUMBERS.get(found["month"].lower()) or int(found["month"])
    if found.re is EITHER_ORDER and not day_first:
        if day_first is None and day != month:
            return None
        day, month = month, day
    try:
        midnight = date(int(found["year"]), month, day)
        return datetime.fromisoformat(f"{midnight}T{_clock(found)}") if found["hour"] else midnight
    except ValueError:
        return None


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (s.fullmatch(text) for s in (EITHER_ORDER, *_OTHER_SHAPES))), None)


def _clock(found: re.Match[str]) -> str:
    hour, zone = int(found["hour"]), found["zone"] or ""
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    return f"{hour:02}:{found['minute']}:{found['second'] or '00'}{'Z' if zone.isalpha() else zone}"
