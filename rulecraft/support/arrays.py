"""The types of arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Mask = NDArray[np.bool_]
# An array of records, or one whose type follows the user's data.
type Array = NDArray[Any]

# Compiled code takes an empty array where Python would take None.
NO_FLOATS: Floats = np.empty(0)
NO_INTS: Ints = np.empty(0, dtype=np.int64)


def record(**fields: type) -> np.dtype[np.void]:
    """The type of an array whose items have named fields, in Python as in compiled code."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def spans(starts: Ints, sizes: Ints) -> Ints:
    """Several ranges, one after another.

    >>> spans(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    shifts: Ints = starts + sizes - sizes.cumsum()
    return np.arange(sizes.sum(), dtype=np.int64) + shifts.repeat(sizes)
