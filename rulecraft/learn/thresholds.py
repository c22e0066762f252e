"""The roundest threshold between two neighbouring training values."""

import math
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np

from rulecraft.learn.threshold_kernels import fill_between
from rulecraft.model.schema import Kind, microseconds, moment_at

_SECOND = 10**6
_DAY = 86_400 * _SECOND
_TIME_STEPS = (_DAY, 3_600 * _SECOND, 60 * _SECOND, *(10**power for power in range(6, -1, -1)))


def numbers_between(below: Sequence[float], above: Sequence[float]) -> list[float]:
    """For each gap, the shortest decimal in its middle half, or `below` where there is no room.

    >>> numbers_between([2, 1.3, 7], [3, 1.5, 12])
    [2.5, 1.4, 10.0]
    """
    ends = np.array([below, above, below], dtype=np.float64)
    fill_between(ends[0], ends[1], ends[2])
    return [
        near if 1e-7 < abs(near) < 1e22 else _tidied(near, float(below[i]), float(above[i]))
        for i, near in enumerate(ends[2].tolist())
    ]


def _tidied(threshold: float, below: float, above: float) -> float:
    """Far from 1, powers of ten are inexact, which spoils a short decimal's last bits."""
    tidy = float(f"{threshold:.15g}")
    return tidy if below <= tidy < above and math.isfinite(tidy) else threshold


def moment_between(below: int, above: int, kind: Kind) -> date:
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
