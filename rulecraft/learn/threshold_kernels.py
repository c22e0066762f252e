"""The shortest decimal between two floats, compiled."""

import math
import sys

import numpy as np

from rulecraft.compiled import brief, step
from rulecraft.data.table import Array

_LARGEST = sys.float_info.max
# Exact up to 1e22, and so then is a whole number times or over one of them, correctly rounded.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])


@step
def _between(below: float, above: float) -> float:
    if below < -_LARGEST:
        near = min(above, 1.0)
        below = max(near - 2 * max(abs(near), 1.0), -_LARGEST)
    middle, reach = below / 2 + above / 2, above / 4 - below / 4
    if 0 < reach < math.inf:
        # The half holds at most one multiple of the first power of ten tried, and some of the next.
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
def fill_between(below: Array, above: Array, thresholds: Array) -> None:
    for i in range(len(below)):
        thresholds[i] = _between(below[i], above[i])
