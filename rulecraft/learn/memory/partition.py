"""Dividing and copying the sorted lists of rows, compiled."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.split.buffers import MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.learn.split.chunks import Chunk
from rulecraft.support.arrays import Array, Ints, Mask
from rulecraft.support.compiling import kernel, step

_ALL_BUT_ROW = ~(ROW_MASK << ROW_SHIFT)


class Parents(NamedTuple):
    """The ranges that were split. Children `families[i]:families[i + 1]` are those of the i-th."""

    starts: Ints
    stops: Ints
    families: Ints
    branch_of: Array  # by row


@step
def _mark(rows: Ints, cut: Any, members: Ints, branch_of: Array, sizes: Ints) -> None:
    """Note each row's branch, and count each branch's rows. Only categories have `members`."""
    low = run = 0
    while low < len(rows):
        rank = rows[low] >> RANK_SHIFT
        if len(members):
            branch, last = members[run] >> RANK_SHIFT, rank
        elif low == 0:
            branch, last = 0, rows[cut.count - 1] >> RANK_SHIFT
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
def place_children(start: int, starts: Ints, stops: Ints) -> None:
    """Lay out a parent's children from its start, given their sizes in `stops`."""
    for branch in range(len(starts)):
        starts[branch] = stops[branch - 1] if branch else start
        stops[branch] += starts[branch]


@step
def reorder(rows: Ints, starts: Ints, branch_of: Array, spare: Ints) -> None:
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
    lists: Lists,
    parents: Parents,
    columns: Ints,
    cuts: Array,
    slots: Ints,
    members: Ints,
    chunk: Chunk,
    spare: Ints,
) -> None:
    """Split a chunk of the parents: set their children's ranges, and reorder the first list."""
    for i in range(chunk.first_node, chunk.last_node):
        start, stop, slot = parents.starts[i], parents.stops[i], slots[columns[i]]
        first, last = parents.families[i], parents.families[i + 1]
        firsts, lasts = lists.starts[first:last], lists.stops[first:last]
        listed = members[slot, start:stop] if slot >= 0 else firsts[:0]
        _mark(lists.entries[columns[i], start:stop], cuts[i], listed, parents.branch_of, lasts)
        place_children(start, firsts, lasts)
        reorder(lists.entries[0, start:stop], firsts, parents.branch_of, spare)


@kernel
def partition(lists: Lists, parents: Parents, wanted: Ints, chunk: Chunk, spare: Ints) -> None:
    """Reorder a chunk of the wanted parents."""
    for i in wanted[chunk.first_node : chunk.last_node]:
        firsts = lists.starts[parents.families[i] : parents.families[i + 1]]
        for column in range(chunk.first_column, chunk.last_column):
            rows = lists.entries[column, parents.starts[i] : parents.stops[i]]
            reorder(rows, firsts, parents.branch_of, spare)


@kernel
def copy_rows(old: Lists, wanted: Mask, new: Lists, origins: Ints, renamed: Array) -> None:
    """Copy each old range to the new one: all its rows, or those with `wanted[i, row]`.

    The copies get new numbers, and `origins` notes their old ones.
    """
    entries, starts, stops, _, _ = old
    copies, places = new.entries, new.starts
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
                number = np.int64(renamed[at(entry >> ROW_SHIFT & ROW_MASK)])
                out[written] = entry & _ALL_BUT_ROW | number << ROW_SHIFT
                read, written = read + at(1), written + at(number >= 0)
