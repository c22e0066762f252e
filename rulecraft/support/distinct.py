"""Numbering the values of a long column that has few distinct ones, with no sort."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.support.arrays import Array, Ints
from rulecraft.support.compiling import kernel

MOST_DISTINCT = 2**16 - 1
_MULTIPLIER = 0x9E3779B97F4A7C15


def numbered(keys: Ints, most: int) -> tuple[Array, Ints] | None:
    """A number for each key, and the first row with each number; None if there are over `most`."""
    most, keys = min(most, MOST_DISTINCT), keys.view()
    keys.flags.writeable = False  # numba would compile again for an array that is read-only
    numbers, slots = np.empty(len(keys), np.uint16), np.zeros(4 << most.bit_length(), np.uint16)
    distinct, firsts = np.empty((2, most), np.int64)
    count = _number(keys, 62 - most.bit_length(), slots, distinct, firsts, numbers)
    return None if count < 0 else (numbers, firsts[:count])


@kernel
def _number(
    keys: Ints, shift: int, slots: Array, distinct: Ints, firsts: Ints, numbers: Array
) -> int:
    """A hash table with linear probing. A slot holds a key's number plus 1, or 0 if it is free."""
    count = 0
    for row in range(len(keys)):
        key = keys[row]
        slot = (at(key) ^ at(key) >> at(32)) * at(_MULTIPLIER) >> at(shift)
        while slots[slot] and distinct[at(slots[slot]) - at(1)] != key:
            slot = (slot + at(1)) & at(len(slots) - 1)
        if not slots[slot]:
            if count == len(distinct):
                return -1
            distinct[count], firsts[count], count = key, row, count + 1
            slots[slot] = count
        numbers[row] = slots[slot] - 1
    return count
