"""Sorting each column once, into the lists of entries that the search reads."""

from collections.abc import Sequence

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.entries import RANK_SHIFT, ROW_MASK, ROW_SHIFT
from rulecraft.learn.list_kernels import pack_keys, rank_keys
from rulecraft.threads import Workers

# The columns of a row-major array share cache lines, so they are read a band of rows at a time.
_BAND_ROWS = 16_384
_CELLS_PER_SORT = 2**18


def sorted_lists(
    columns: Sequence[Array], rows: Array | None, labels: Array | None, team: Workers
) -> Array:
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

    def sort(keys: Array) -> None:
        bits, whole = keys.copy(), np.empty(len(keys), dtype=np.bool_)
        pack_keys(bits, payloads, payload_bits, keys, whole)
        keys.sort(axis=1)
        unsure = np.empty(keys.size, dtype=np.int32)
        if count := rank_keys(bits, class_bits, payload_bits, keys, whole, unsure):
            _settle(keys, bits.view(np.float64), unsure[:count].astype(np.int64))

    team.map(load, range(0, n_rows, _BAND_ROWS))
    group = max(1, _CELLS_PER_SORT // n_rows)
    team.map(sort, [entries[first : first + group] for first in range(0, len(columns), group)])
    return entries


def _settle(entries: Array, values: Array, flat_places: Array) -> None:
    """Order and rank the few entries whose keys were too short to tell their values apart."""
    columns, places = np.divmod(flat_places, entries.shape[1])
    unranked = entries[columns, places] & ((1 << RANK_SHIFT) - 1)
    exact = np.maximum(values[columns, unranked >> ROW_SHIFT & ROW_MASK], np.finfo(float).min)
    order = np.lexsort((exact, columns))
    exact = exact[order]
    is_new = np.append(True, (exact[1:] != exact[:-1]) | (columns[1:] != columns[:-1]))
    ranks = places[np.maximum.accumulate(np.where(is_new, np.arange(len(places)), 0))]
    entries[columns, places] = ranks << RANK_SHIFT | unranked[order]
