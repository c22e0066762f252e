"""Making, dividing and copying the sorted lists of rows, compiled."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.compiled import kernel, step
from rulecraft.data.table import Array
from rulecraft.learn.entries import CLASS_MASK, MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT

_MAGNITUDE = 2**63 - 1
_INFINITY = 0x7FF << 52


@step
def _ordinal(bits: int) -> int:
    """An integer that sorts as the float does. No finite threshold parts -inf from the least float."""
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
            lead = np.int64(at(_ordinal(values[at(i)]) - low) >> at(shift))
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


@kernel
def mark_branches(
    entries: Array,
    starts: Array,
    stops: Array,
    columns: Array,
    cuts: Array,
    slots: Array,
    members: Array,
    firsts: Array,
    branch_of: Array,
    sizes: Array,
) -> None:
    """Note the branch of each row of each node, and count the rows of child `firsts[node] + branch`."""
    for node in range(len(starts)):
        rows, cut = entries[columns[node], starts[node] : stops[node]], cuts[node]
        slot, low, run = slots[columns[node]], 0, 0
        while low < len(rows):
            rank = rows[low] >> RANK_SHIFT
            if slot >= 0:
                branch, last = members[slot, starts[node] + run] >> RANK_SHIFT, rank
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
            sizes[firsts[node] + branch] += high - low
            low, run = high, run + 1


@kernel
def partition(
    entries: Array,
    firsts: Array,
    lasts: Array,
    starts: Array,
    stops: Array,
    branch_of: Array,
    spare: Array,
) -> None:
    """Reorder each parent's rows, in each list, into its children `firsts[i]:lasts[i]`, stably.

    `spare` has room for a parent's rows and its children.
    """
    for parent in range(len(firsts)):
        first, last = firsts[parent], lasts[parent]
        for column in range(len(entries)):
            rows = entries[column, starts[first] : stops[last - 1]]
            kept = moved = at(0)
            if last - first == 2:
                for i in range(len(rows)):
                    entry = rows[at(i)]
                    side = at(branch_of[at(entry >> ROW_SHIFT & ROW_MASK)])
                    rows[kept], spare[moved] = entry, entry
                    kept, moved = kept + (at(1) - side), moved + side
            else:
                cursors, moved = spare[len(rows) :], at(len(rows))
                for child in range(first, last):
                    cursors[child - first] = starts[child] - starts[first]
                for entry in rows:
                    branch = branch_of[at(entry >> ROW_SHIFT & ROW_MASK)]
                    spare[cursors[branch]] = entry
                    cursors[branch] += 1
            rest = rows[kept:]
            for i in range(len(rest)):
                rest[at(i)] = spare[at(i)]


@kernel
def copy_nodes(
    entries: Array,
    starts: Array,
    stops: Array,
    places: Array,
    copies: Array,
    origins: Array,
    renamed: Array,
) -> None:
    """Copy each range of each list to `places[i]`, giving the rows new numbers, noted in `origins`."""
    for node in range(len(starts)):
        start, count, place = starts[node], stops[node] - starts[node], places[node]
        for i in range(count):
            row = entries[0, start + i] >> ROW_SHIFT & ROW_MASK
            origins[place + i], renamed[row] = row, place + i
        for column in range(len(entries)):
            rows, out = (
                entries[column, start : start + count],
                copies[column, place : place + count],
            )
            for i in range(count):
                entry = rows[at(i)]
                row = np.int64(renamed[at(entry >> ROW_SHIFT & ROW_MASK)])
                out[at(i)] = (
                    entry >> RANK_SHIFT << RANK_SHIFT | row << ROW_SHIFT | entry & CLASS_MASK
                )
