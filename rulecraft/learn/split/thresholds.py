"""The roundest threshold between two neighbouring training values."""

import math
import sys
from datetime import MAXYEAR, date

import numpy as np
from numpy.typing import ArrayLike

from rulecraft.model.schema import Kind, instant_at, microseconds
from rulecraft.support.arrays import Floats
from rulecraft.support.compiling import brief, step

_LARGEST = sys.float_info.max
# Exact up to 1e22, and so then is a whole number times or over one of them, correctly rounded.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])
_SECOND = 10**6
_DAY = 86_400 * _SECOND
_TIME_STEPS = (_DAY, 3_600 * _SECOND, 60 * _SECOND, *(10**power for power in range(6, -1, -1)))


def numbers_between(below: ArrayLike, above: ArrayLike) -> list[float]:
    """For each gap, the shortest decimal in its middle half, or `below` where there is no room.

    >>> numbers_between([2, 1.3, 7], [3, 1.5, 12])
    [2.5, 1.4, 10.0]
    """
    low, high, near = np.array([below, above, below], dtype=np.float64)
    _fill_between(low, high, near)
    sizes = np.abs(near)
    for i in ((sizes <= 1e-7) | (sizes >= 1e22)).nonzero()[0].tolist():
        near[i] = _tidied(near[i], low[i], high[i])
    return list(near.tolist())


@step
def _between(below: float, above: float) -> float:
    if below < -_LARGEST:
        near = min(above, 1.0)
        below = max(near - 2 * max(abs(near), 1.0), -_LARGEST)
    middle, reach = below / 2 + above / 2, above / 4 - below / 4
    if 0 < reach < math.inf:
        # Start at a power of ten just wider than the middle half, and refine until a multiple fits.
        coarsest = -math.ceil(math.log10(2 * reach) + 1e-9)
        for places in range(coarsest, coarsest + 3):
            power = _POWERS_OF_TEN[min(abs(places), 308)]
            near = (
                np.rint(middle * power) / power if places > 0 else np.rint(middle / power) * power
            )
            if abs(near - middle) <= reach and below <= near < above:
                return float(near) + 0.0
    return below + 0.0


@brief
def _fill_between(below: Floats, above: Floats, thresholds: Floats) -> None:
    for i in range(len(below)):
        thresholds[i] = _between(below[i], above[i])


def _tidied(threshold: float, below: float, above: float) -> float:
    """Far from 1, powers of ten are inexact, which spoils a short decimal's last bits."""
    tidy = float(f"{threshold:.15g}")
    return tidy if below <= tidy < above and math.isfinite(tidy) else threshold


def instant_between(below: int, above: int, kind: Kind) -> date:
    """The start of a year, a month, a day, an hour and so on: the first that lies mid-gap."""
    middle = (below + above) // 2
    instant = instant_at(middle, "timestamp")
    year, month = instant.year, instant.month
    years = [(year, 1), (year + 1, 1)]
    months = [(year, month), (year + month // 12, month % 12 + 1)]
    starts = ([date(y, m, 1) for y, m in pair if y <= MAXYEAR] for pair in (years, months))
    choices = [list(map(microseconds, pair)) for pair in starts]
    for size in _TIME_STEPS[: 1 if kind == "date" else None]:
        choices.append([middle // size * size, (middle // size + 1) * size])
    for candidates in choices:
        ticks = min(candidates, key=lambda each: abs(each - middle))
        if 3 * below + above <= 4 * ticks <= below + 3 * above and float(ticks) == ticks:
            return instant_at(ticks, kind)
    return instant_at(below, kind)
