"""Bisection over all the float64 numbers, which needs no reasoning about how a step rounds."""

from collections.abc import Callable

import numpy as np

from rulecraft.support.arrays import Array

# A call of a fitted step costs as much as this many more numbers in it.
_PROBES = 2048


def last_where(holds: Callable[[Array], Array], lows: Array, highs: Array) -> Array:
    """For each range, the last float of the run that starts at `low` and for which `holds`.

    It must hold at `low` and fail at `high`. It is asked about a row of probes for each range.
    """
    passes, fails, rows = _rank(lows), _rank(highs), np.arange(len(lows))
    n_parts = max(2, _PROBES // max(len(lows), 1))
    while ((gaps := fails - passes) > 1).any():
        strides = np.maximum(gaps // n_parts, 1)[:, None]
        offsets = np.minimum(strides * np.arange(n_parts + 1, dtype=np.uint64), gaps[:, None])
        offsets[:, -1] = gaps
        ranks = passes[:, None] + offsets
        n_passed = np.logical_and.accumulate(holds(_float_at(ranks[:, 1:-1])), axis=1).sum(axis=1)
        passes, fails = ranks[rows, n_passed], ranks[rows, n_passed + 1]
    return _float_at(passes)


def _rank(numbers: Array) -> Array:
    """Whole numbers in the order of the floats: the bits of the size, up or down from 2**63."""
    sizes, zero = np.abs(numbers).view(np.uint64), np.uint64(2**63)
    return np.where(numbers < 0, zero - sizes, zero + sizes)


def _float_at(ranks: Array) -> Array:
    signed = (ranks - np.uint64(2**63)).view(np.int64)
    numbers: Array = np.copysign(np.abs(signed).view(np.float64), signed)
    return numbers
