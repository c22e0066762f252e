"""Counting the rows of few-valued columns by value, compiled. That needs no sorted lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.learn.memory.partition import Parents, place_children, reorder
from rulecraft.learn.split import buffers
from rulecraft.learn.split.buffers import RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.learn.split.chunks import Chunk
from rulecraft.learn.split.tallies import row_weight
from rulecraft.support.arrays import Array, Floats, Ints
from rulecraft.support.compiling import kernel, step
from rulecraft.support.distinct import numbered
from rulecraft.support.threads import Pool

_GLANCE = 1_024
_BAND_ROWS = 2**16


class ValueBins(NamedTuple):
    """Each column has a bin for each of its values, in order, and a last one for missing values.

    Bins are numbered through all the columns: column j has those from `firsts[j]` on.
    """

    of_rows: Array  # [row, column]
    firsts: Ints
    values: Floats  # by bin
    spare: Ints  # room to divide the rows in


def binned(columns: Sequence[Array], rows: Ints | None, most: int, pool: Pool) -> ValueBins | None:
    """The bins of the given rows (None for all), or None if they would be more than `most`."""

    def is_continuous(values: Array) -> bool:
        sample = np.sort(values[:: len(values) // _GLANCE + 1])
        return bool(np.count_nonzero(sample[1:] > sample[:-1]) > 0.98 * len(sample))

    def number(values: Array) -> tuple[Array, Floats] | None:
        floats = np.ascontiguousarray(values if rows is None else values[rows], dtype=np.float64)
        found = numbered(floats.view(np.int64), most)
        return found and (found[0], floats[found[1]])

    if any(map(is_continuous, columns)):
        return None
    found = list(filter(None, pool.map(number, columns)))
    if len(found) < len(columns) or sum(len(distinct) + 1 for _, distinct in found) > most:
        return None
    # No threshold parts -inf from the least float.
    ranked = [np.append(np.maximum(each, np.finfo(float).min), np.nan) for _, each in found]
    places, ranks = zip(*(np.unique(each, True, True)[1:] for each in ranked), strict=True)
    firsts = np.cumsum([0, *map(len, places)])
    of_rows = np.empty((len(found[0][0]), len(columns)), np.uint16)

    def fill(start: int) -> None:
        band = slice(start, start + _BAND_ROWS)
        for j, (numbers, _) in enumerate(found):
            _renumber(numbers[band], firsts[j] + ranks[j], of_rows[band], j)

    pool.map(fill, range(0, len(of_rows), _BAND_ROWS))
    values = [np.append(each, np.nan)[own] for (_, each), own in zip(found, places, strict=True)]
    return ValueBins(of_rows, firsts, np.concatenate(values), np.empty(2 * len(of_rows), np.int64))


@kernel
def _renumber(numbers: Array, bins: Ints, of_rows: Array, column: int) -> None:
    for row in range(len(numbers)):
        of_rows[row, at(column)] = bins[numbers[row]]


class Counting(NamedTuple):
    """Some nodes' cells, and for numbers the origin that each node's are measured from."""

    cells: Lists
    origins: Floats


class Jobs(NamedTuple):
    """The open nodes to count, by their places among the open ones.

    Each may have an *heir*: a larger sibling, whose cells are their parent's less its own.
    """

    places: Ints
    starts: Ints
    stops: Ints
    heirs: Ints  # -1 for none
    parents: Ints


@step
def _count(
    rows: Ints, lists: Lists, bins: Array, chunk: Chunk, origin: float, sums: Floats
) -> None:
    """Add the rows to each bin's sums: the weight of each class, or the weight and the offset."""
    for entry in rows:
        row, weight = at(entry >> ROW_SHIFT & ROW_MASK), row_weight(lists.weights, entry)
        own_bins = bins[row, chunk.first_column : chunk.last_column]
        if len(lists.y):
            offset = weight * (lists.y[row] - origin)
            for own in own_bins:
                sums[own, 0], sums[own, 1] = sums[own, 0] + weight, sums[own, 1] + offset
        else:
            for own in own_bins:
                sums[own, at(entry & buffers.CLASS_MASK)] += weight


@step
def _add(source: Counting, node: int, column: int, sign: int, origin: float, sums: Floats) -> None:
    """Add a node's cells in one column to that column's sums, or take them away."""
    cells, pair = source.cells, column * len(source.origins) + node
    for place in range(at(cells.starts[pair]), at(cells.stops[pair])):
        entry, weight = cells.entries[0, place], sign * cells.weights[place]
        own = at(min(entry >> RANK_SHIFT, len(sums) - 1))
        sums[own, at(entry & buffers.CLASS_MASK)] += weight
        if len(cells.y):
            sums[own, 1] += weight * (cells.y[place] + (source.origins[node] - origin))


@step
def _list(sums: Floats, target: Counting, node: int, column: int, place: int) -> int:
    """Make one column's sums a node's cells, from this place on, and set the sums back to 0."""
    cells, pair = target.cells, column * len(target.origins) + node
    cells.starts[pair] = place
    for own in range(len(sums)):
        rank = own if own < len(sums) - 1 else buffers.MISSING_RANK
        for label in range(1 if len(cells.y) else sums.shape[1]):
            # An empty cell is written too, and then written over: a test would be guessed wrong.
            weight, sums[own, label] = sums[own, label], 0.0
            cells.entries[0, at(place)] = rank << RANK_SHIFT | place << ROW_SHIFT | label
            cells.weights[at(place)] = weight
            if len(cells.y):
                cells.y[at(place)], sums[own, 1] = sums[own, 1] / weight, 0.0
            place += weight > 0
    cells.stops[pair] = place
    return place


@kernel
def count_cells(
    lists: Lists,
    bins: ValueBins,
    jobs: Jobs,
    above: Counting,
    here: Counting,
    chunk: Chunk,
    place: int,
    sums: Floats,
) -> None:
    """List the cells of a chunk of the jobs, and those of their heirs, from this place on."""
    for i in range(chunk.first_node, chunk.last_node):
        node, heir = jobs.places[i], jobs.heirs[i]
        rows = lists.entries[0, jobs.starts[i] : jobs.stops[i]]
        _count(rows, lists, bins.of_rows, chunk, here.origins[node], sums)
        for column in range(chunk.first_column, chunk.last_column):
            own = sums[bins.firsts[column] : bins.firsts[column + 1]]
            place = _list(own, here, node, column, place)
            if heir >= 0:
                _add(above, jobs.parents[i], column, 1, here.origins[heir], own)
                _add(here, node, column, -1, here.origins[heir], own)
                place = _list(own, here, heir, column, place)


@kernel
def divide_by_bin(
    lists: Lists, parents: Parents, columns: Ints, branches: Array, bins: ValueBins, chunk: Chunk
) -> None:
    """Split a chunk of the parents, where `branches[parent, bin]` says which way a row goes."""
    for i in range(chunk.first_node, chunk.last_node):
        rows, column = lists.entries[0, parents.starts[i] : parents.stops[i]], at(columns[i])
        family = slice(parents.families[i], parents.families[i + 1])
        starts, stops, branch_of = lists.starts[family], lists.stops[family], branches[i]
        spare = bins.spare[parents.starts[i] + parents.families[i] :]
        if len(starts) == 2:
            kept = moved = at(0)
            for entry in rows:
                side = at(branch_of[bins.of_rows[at(entry >> ROW_SHIFT & ROW_MASK), column]])
                rows[kept], spare[moved] = entry, entry
                kept, moved = kept + (at(1) - side), moved + side
            for place in range(moved):
                rows[kept + place] = spare[place]
            stops[0], stops[1] = kept, moved
            place_children(parents.starts[i], starts, stops)
            continue
        for entry in rows:
            row = at(entry >> ROW_SHIFT & ROW_MASK)
            parents.branch_of[row] = branch_of[bins.of_rows[row, column]]
            stops[parents.branch_of[row]] += 1
        place_children(parents.starts[i], starts, stops)
        reorder(rows, starts, parents.branch_of, spare)
