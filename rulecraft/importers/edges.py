"""The exact raw value at which another library's test changes its answer."""

from collections.abc import Callable

import numpy as np

from rulecraft.data.table import Array

# Floats are ranked by their bits, negated for negative numbers. This is the rank of infinity.
_LAST = 0x7FF0_0000_0000_0000


def last_at_most(rising: Callable[[Array], Array], bounds: Array) -> Array:
    """For each bound, the largest float64 x with `rising(x) <= bound`, or NaN if there is none.

    Scaling and narrowing never put two numbers out of order, so bisecting over all floats finds
    the edge without any reasoning about how each step rounds.
    """
    passes, fails = np.full(len(bounds), -_LAST - 1), np.full(len(bounds), _LAST + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(64):
            middle = (passes & fails) + ((passes ^ fails) >> 1)  # a mean that cannot overflow
            within = rising(_float_at(middle)) <= bounds
            passes, fails = np.where(within, middle, passes), np.where(within, fails, middle)
    return np.where(passes < -_LAST, np.nan, _float_at(passes))


def _float_at(ranks: Array) -> Array:
    numbers: Array = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return numbers
