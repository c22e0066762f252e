"""Sorting each column once, into the lists of entries that the search reads.

numpy sorts integers many times faster than it argsorts floats. So each value's leading bits are
packed above its row's number, and the few values that those bits leave tied are settled after.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.split.buffers import MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT
from rulecraft.support.arrays import Array, Floats, Ints, Mask
from rulecraft.support.compiling import kernel, step
from rulecraft.support.threads import Pool

# The columns of a row-major array share cache lines, so they are read a band of rows at a time.
_BAND_ROWS = 16_384
_CELLS_PER_SORT = 2**18
# As numpy's integers, these wrap round in plain Python as they do in compiled code.
_MAGNITUDE: Any = np.int64(2**63 - 1)
_INFINITY: Any = np.int64(0x7FF << 52)


def sorted_lists(
    columns: Sequence[Array], rows: Ints | None, labels: Array | None, pool: Pool
) -> Ints:
    """The entries of the given rows (None for all), renumbered from 0: [column, place]."""
    n_rows = len(columns[0] if rows is None else rows)
    entries = np.empty((len(columns), n_rows), dtype=np.int64)
    class_bits = 0 if labels is None else int(labels.max()).bit_length()
    payload_bits = n_rows.bit_length() + class_bits
    payloads = np.arange(0, n_rows << class_bits, 1 << class_bits)
    if labels is not None:
        payloads |= labels

    def load(start: int) -> None:
        band = slice(start, start + _BAND_ROWS)
        wanted = band if rows is None else rows[band]
        for values, out in zip(columns, entries.view(np.float64)[:, band], strict=True):
            out[:] = values[wanted]

    def sort(keys: Ints) -> None:
        bits, whole = keys.copy(), np.empty(len(keys), dtype=np.bool_)
        _pack_keys(bits, payloads, payload_bits, keys, whole)
        keys.sort(axis=1)
        unsure = np.empty(keys.size, dtype=np.int32)
        if count := _rank_keys(bits, class_bits, payload_bits, keys, whole, unsure):
            _settle(keys, bits.view(np.float64), unsure[:count].astype(np.int64))

    pool.map(load, range(0, n_rows, _BAND_ROWS))
    group = max(1, _CELLS_PER_SORT // n_rows)
    pool.map(sort, [entries[first : first + group] for first in range(0, len(columns), group)])
    return entries


def _settle(entries: Ints, values: Floats, flat_places: Ints) -> None:
    """Order and rank the few entries whose keys were too short to tell their values apart."""
    columns, places = np.divmod(flat_places, entries.shape[1])
    unranked = entries[columns, places] & ((1 << RANK_SHIFT) - 1)
    exact = np.maximum(values[columns, unranked >> ROW_SHIFT & ROW_MASK], np.finfo(float).min)
    order = np.lexsort((exact, columns))
    exact = exact[order]
    is_new = np.append(True, (exact[1:] != exact[:-1]) | (columns[1:] != columns[:-1]))
    ranks = places[np.maximum.accumulate(np.where(is_new, np.arange(len(places)), 0))]
    entries[columns, places] = ranks << RANK_SHIFT | unranked[order]


@step
def _ordinal(bits: int) -> int:
    """An integer that sorts as the float does. No threshold parts -inf from the least float."""
    return bits if bits >= 0 else -min(bits & _MAGNITUDE, _INFINITY - 1)


@kernel
def _pack_keys(bits: Ints, payloads: Ints, payload_bits: int, keys: Ints, whole: Mask) -> None:
    """Put the leading bits of each value above its row's payload, so that sorting carries the row.

    `whole[column]` says whether the keys hold all that tells the values apart.
    """
    top = _MAGNITUDE >> payload_bits
    for column in range(len(bits)):
        values, low, high, used = bits[column], _MAGNITUDE, -_MAGNITUDE, 0
        for i in range(len(values)):
            present, ordinal = values[at(i)] & _MAGNITUDE <= _INFINITY, _ordinal(values[at(i)])
            low = min(low, ordinal if present else _MAGNITUDE)
            high = max(high, ordinal if present else -_MAGNITUDE)
            used |= ordinal if present else 0
        shift = 0
        while at(high - low) >> at(shift) >= at(top):
            shift += 1
        whole[column] = not used & ((1 << shift) - 1)
        out = keys[column]
        for i in range(len(values)):
            lead = int(np.int64(at(_ordinal(values[at(i)]) - low) >> at(shift)))
            lead = lead if values[at(i)] & _MAGNITUDE <= _INFINITY else top
            out[at(i)] = lead << payload_bits | payloads[at(i)]


@kernel
def _rank_keys(
    bits: Ints, class_bits: int, payload_bits: int, keys: Ints, whole: Mask, unsure: Array
) -> int:
    """Turn sorted keys into entries. A rank is the place of the first of the equal keys.

    Lists in `unsure` the flat places where equal keys hide unequal values, and returns their count.
    """
    top, count, width = _MAGNITUDE >> payload_bits, 0, keys.shape[1]
    for column in range(len(keys)):
        out, values, trusted = keys[column], bits[column], whole[column]
        previous, rank, listed = -1, 0, 0
        for i in range(width):
            key = out[at(i)]
            lead, row = key >> payload_bits, (key & ((1 << payload_bits) - 1)) >> class_bits
            rank, previous = rank if lead == previous else i, lead
            if not trusted and rank < i and lead != top:
                leader = out[at(rank)] >> ROW_SHIFT & ROW_MASK
                if listed > rank or values[at(row)] != values[at(leader)]:
                    for place in range(max(listed, rank), i + 1):
                        unsure[count], count = column * width + place, count + 1
                    listed = i + 1
            label = key & ((1 << class_bits) - 1)
            out[at(i)] = (
                (MISSING_RANK if lead == top else rank) << RANK_SHIFT | row << ROW_SHIFT | label
            )
    return count
