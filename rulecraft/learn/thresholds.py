"""The roundest threshold between two neighbouring training values."""

import math
import sys
from datetime import date, datetime

from rulecraft.model.schema import Bound, Kind, microseconds, moment_at

_LARGEST = sys.float_info.max
_SECOND = 10**6
_DAY = 86_400 * _SECOND
_TIME_STEPS = (_DAY, 3_600 * _SECOND, 60 * _SECOND, *(10**power for power in range(6, -1, -1)))


def threshold_between(below: float, above: float, kind: Kind) -> Bound:
    """A threshold with `below <= threshold < above`, for the encoded values of a column."""
    if kind == "number":
        return number_between(below, above)
    return _moment_between(int(below), int(above), kind)


def number_between(below: float, above: float) -> float:
    """The shortest decimal in the middle half of the gap, or `below` where there is no room.

    >>> number_between(2.0, 3.0), number_between(1.3, 1.5), number_between(7.0, 12.0)
    (2.5, 1.4, 10.0)
    """
    if below < -_LARGEST:
        below = max(min(above, 1.0) - 2 * max(abs(min(above, 1.0)), 1.0), -_LARGEST)
    middle, reach = below / 2 + above / 2, above / 4 - below / 4
    if 0 < reach < math.inf:
        # The half holds at most one multiple of the first power of ten tried, and some of the next.
        digits = -math.ceil(math.log10(2 * reach) + 1e-9)
        for places in (digits, digits + 1, digits + 2):
            candidate = (
                round(middle, places) if abs(middle) < _LARGEST / 2 or places > -300 else middle
            )
            if abs(candidate - middle) <= reach and below <= candidate < above:
                return candidate + 0.0
    return below + 0.0


def _moment_between(below: int, above: int, kind: Kind) -> date:
    """The start of a year, a month, a day, an hour and so on: the first that lies mid-gap."""
    middle = (below + above) // 2
    moment = moment_at(middle, "timestamp")
    year, month = moment.year, moment.month
    years = [(year, 1), (year + 1, 1)]
    months = [(year, month), (year + month // 12, month % 12 + 1)]
    choices = [
        *(
            [microseconds(date(y, m, 1)) for y, m in pair if y <= datetime.max.year]
            for pair in (years, months)
        ),
        *(
            [middle // step * step, (middle // step + 1) * step]
            for step in _TIME_STEPS[: 1 if kind == "date" else None]
        ),
    ]
    for candidates in choices:
        ticks = min(candidates, key=lambda each: abs(each - middle))
        if 3 * below + above <= 4 * ticks <= below + 3 * above and float(ticks) == ticks:
            return moment_at(ticks, kind)
    return moment_at(below, kind)
