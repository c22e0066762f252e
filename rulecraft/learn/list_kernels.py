"""Making, dividing and copying the sorted lists of rows, compiled."""

from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.compiled import brief, kernel, step
from rulecraft.data.table import Array
from rulecraft.learn.entries import MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT

_MAGNITUDE = 2**63 - 1
_INFINITY = 0x7FF << 52
_ALL_BUT_ROW = ~(ROW_MASK << ROW_SHIFT)


@step
def _ordinal(bits: int) -> int:
    """An integer that sorts as the float does. No threshold parts -inf from the least float."""
    return bits if bits >= 0 else -min(bits & _MAGNITUDE, _INFINITY - 1)


@kernel
def pack_keys(bits: Array, payloads: Array, payload_bits: int, keys: Array, whole: Array) -> None:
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
def rank_keys(
    bits: Array, class_bits: int, payload_bits: int, keys: Array, whole: Array, unsure: Array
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


@brief
def extent(starts: Array, stops: Array, nodes: Array) -> tuple[int, int]:
    """The rows of these nodes together, and of the largest."""
    total = longest = 0
    for node in nodes:
        total, longest = (
            total + stops[node] - starts[node],
            max(longest, stops[node] - starts[node]),
        )
    return total, longest


@step
def _mark(rows: Array, cut: Any, members: Array, branch_of: Array, sizes: Array) -> None:
    """Note each row's branch, and count each branch's rows. Only categories have `members`."""
    low = run = 0
    while low < len(rows):
        rank = rows[low] >> RANK_SHIFT
        if len(members):
            branch, last = members[run] >> RANK_SHIFT, rank
        elif low == 0:
            branch, last = 0, rows[cut.size - 1] >> RANK_SHIFT
        elif rank < MISSING_RANK:
            branch, last = 1, MISSING_RANK - 1
        else:
            branch, last = cut.missing, MISSING_RANK
        high = low
        while high < len(rows) and rows[at(high)] >> RANK_SHIFT <= last:
            branch_of[at(rows[at(high)] >> ROW_SHIFT & ROW_MASK)] = branch
            high += 1
        sizes[branch] += high - low
        low, run = high, run + 1


@step
def _reorder(rows: Array, starts: Array, branch_of: Array, spare: Array) -> None:
    """Put a parent's rows in the order of its children, which begin at `starts`, stably."""
    kept = moved = at(0)
    if len(starts) == 2:
        for i in range(len(rows)):
            entry = rows[at(i)]
            side = at(branch_of[at(entry >> ROW_SHIFT & ROW_MASK)])
            rows[kept], spare[moved] = entry, entry
            kept, moved = kept + (at(1) - side), moved + side
    else:
        cursors = spare[len(rows) :]
        for branch in range(len(starts)):
            cursors[branch] = starts[branch] - starts[0]
        for entry in rows:
            branch = branch_of[at(entry >> ROW_SHIFT & ROW_MASK)]
            spare[cursors[branch]] = entry
            cursors[branch] += 1
    rest = rows[kept:]
    for i in range(len(rest)):
        rest[at(i)] = spare[at(i)]


@kernel
def divide(
    entries: Array,
    starts: Array,
    stops: Array,
    columns: Array,
    cuts: Array,
    slots: Array,
    members: Array,
    families: Array,
    branch_of: Array,
    children: Array,
    spare: Array,
) -> None:
    """Split each range, setting the starts and stops in `children`, and reorder the first list."""
    for i in range(len(starts)):
        start, stop, slot = starts[i], stops[i], slots[columns[i]]
        firsts, lasts = (
            children[0, families[i] : families[i + 1]],
            children[1, families[i] : families[i + 1]],
        )
        listed = members[slot, start:stop] if slot >= 0 else firsts[:0]
        _mark(entries[columns[i], start:stop], cuts[i], listed, branch_of, lasts)
        for branch in range(len(firsts)):
            firsts[branch] = lasts[branch - 1] if branch else start
            lasts[branch] += firsts[branch]
        _reorder(entries[0, start:stop], firsts, branch_of, spare)


@kernel
def partition(
    entries: Array,
    families: Array,
    starts: Array,
    stops: Array,
    branch_of: Array,
    spare: Array,
    parents: Array,
) -> None:
    """Reorder these parents' rows in each list. `spare` can hold one's rows and children."""
    for parent in parents:
        first, last = families[parent], families[parent + 1]
        for column in range(len(entries)):
            _reorder(
                entries[column, starts[first] : stops[last - 1]],
                starts[first:last],
                branch_of,
                spare,
            )


@kernel
def copy_rows(
    entries: Array,
    starts: Array,
    stops: Array,
    wanted: Array,
    places: Array,
    copies: Array,
    origins: Array,
    renamed: Array,
) -> None:
    """Copy each range of each list to `places[i]`: all its rows, or those with `wanted[i, row]`.

    The copies get new numbers, and `origins` notes their old ones.
    """
    for i in range(len(starts)):
        place = places[i]
        for entry in entries[0, starts[i] : stops[i]]:
            row = at(entry >> ROW_SHIFT & ROW_MASK)
            renamed[row] = -1
            if not len(wanted) or wanted[i, row]:
                origins[place], renamed[row] = row, place
                place += 1
        for column in range(len(entries)):
            rows, out = entries[column, starts[i] : stops[i]], copies[column, places[i] : place]
            read = written = at(0)
            while written < at(len(out)):
                entry = rows[read]
                new = np.int64(renamed[at(entry >> ROW_SHIFT & ROW_MASK)])
                out[written] = entry & _ALL_BUT_ROW | new << ROW_SHIFT
                read, written = read + at(1), written + at(new >= 0)
