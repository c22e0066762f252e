"""The top levels of a long table of few-valued columns, whose rows are counted and not sorted."""

from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import Factory, evolve, frozen

from rulecraft.learn.grow import Lease, Level
from rulecraft.learn.memory.counting import Counting, Jobs, ValueBins, count_cells, divide_by_bin
from rulecraft.learn.memory.levels import RowLevel, Workspace, children_of
from rulecraft.learn.split.binned import CellLists
from rulecraft.learn.split.buffers import RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.learn.split.chunks import chunks
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.learn.split.questions import Boundaries
from rulecraft.learn.summaries import Summary
from rulecraft.support.arrays import NO_FLOATS, NO_INTS, Floats, Ints, Mask, spans
from rulecraft.support.distinct import MOST_DISTINCT

# Counting pays while a level has no more sums than this for each cell of the table.
_SUMS_PER_CELL = 2
_MOST_SUMS = 2**22
# It is begun only for so many rows, and only if it would pay for so many nodes.
_LEAST_ROWS, _LEAST_NODES = 10_000, 128
# Subtracting cells pays where it spares this many cells of the table for each sum. It loses digits
# where a node has only a small part of its parent's squared error.
_SPARED_PER_SUM = 4
_LEAST_COST_LEFT = 1 / 8


def most_bins(n_rows: int, n_columns: int, n_classes: int) -> int:
    """The most bins, over all columns, with which counting is quicker than sorting."""
    affordable = _affordable_sums(n_rows * n_columns) // _LEAST_NODES // max(n_classes, 1)
    return min(affordable, MOST_DISTINCT) if n_rows >= _LEAST_ROWS else 0


def _affordable_sums(n_cells: int) -> int:
    return min(_SUMS_PER_CELL * n_cells, _MOST_SUMS)


@frozen(eq=False)
class CountedLevel:
    """`lists` has one list, of each node's rows in no column's order.

    `sort` gives the sorted lists of all the rows, for when the nodes have become too many.
    The levels of a tree share `latest`, which holds the cells of the last one opened, so that no
    others stay in memory. `parents` is each node's parent's place there, and `parent_costs` the
    parent's squared error.
    """

    lists: Lists
    summary: Summary
    space: Workspace
    bins: ValueBins
    sort: Callable[[], Ints]
    latest: list[Counting] = Factory(list)
    parents: Ints = NO_INTS
    parent_costs: Floats = NO_FLOATS
    open: Ints = NO_INTS
    lease: Lease = Factory(Lease)

    def opening(self, nodes: Ints) -> Level:
        self.lease.check()
        if not len(nodes):
            return evolve(self, open=nodes)
        n_sums = len(nodes) * len(self.bins.values) * max(len(self.space.schema.classes), 1)
        if n_sums > _affordable_sums(self.bins.of_rows.size):
            return self._sorted().opening(nodes)
        self.latest[:] = [self._counted(nodes)]
        return evolve(self, open=nodes, parents=NO_INTS)

    def _counted(self, nodes: Ints) -> Counting:
        lists, bins, schema, pool = self.lists, self.bins, self.space.schema, self.space.pool
        n_labels, sizes = len(schema.classes), (lists.stops - lists.starts)[nodes]
        jobs = self._jobs(nodes, sizes)
        every = np.arange(len(jobs.places))
        parts = chunks(jobs.starts, jobs.stops, every, len(schema.columns), pool)
        # No node has more cells in a column than sums or rows. The last row is for no heir.
        room = np.minimum(np.append(sizes, 0)[:, None], np.diff(bins.firsts) * max(n_labels, 1))
        room = room[jobs.places] + room[jobs.heirs]
        places = np.cumsum([0, *(room[a:b, c:d].sum() + 1 for a, b, c, d, _ in parts)]).tolist()
        # One block is large enough to get huge pages, which are far quicker to touch.
        entries, y, weights = np.empty((3, places[-1]))
        starts, stops = np.empty((2, len(nodes) * len(schema.columns)), np.int64)
        y = NO_FLOATS if n_labels else y
        cells = Lists(entries.view(np.int64)[None], starts, stops, y, weights)
        # A rate's cost depends on its distance from 0. Other numbers keep more digits as offsets.
        are_offsets = not (n_labels or schema.poisson)
        here = Counting(cells, self.summary.means[nodes] if are_offsets else np.zeros(len(nodes)))

        above = self.latest[0] if self.latest else here

        def count(i: int) -> None:
            sums = np.zeros((len(bins.values), n_labels or 2))
            count_cells(lists, bins, jobs, above, here, parts[i], places[i], sums)

        pool.map(count, range(len(parts)))
        return here

    def _jobs(self, nodes: Ints, sizes: Ints) -> Jobs:
        places, heirs = np.arange(len(nodes)), np.full(len(nodes), -1)
        parents = self.parents[nodes] if len(self.parents) else places
        if len(self.parents):
            is_pair = np.bincount(self.parents)[parents[1:]] == 2
            firsts = np.flatnonzero(is_pair & (parents[1:] == parents[:-1]))
            swapped = sizes[firsts] > sizes[firsts + 1]
            smaller, larger = firsts + swapped, firsts + ~swapped
            spared = sizes[larger] * self.bins.of_rows.shape[1]
            pays = spared > _SPARED_PER_SUM * len(self.bins.values)
            if self.summary.is_numeric:
                costs = self.summary.tallies[nodes[larger], 2]
                pays &= costs >= _LEAST_COST_LEFT * self.parent_costs[nodes[larger]]
            heirs[smaller[pays]], places = larger[pays], np.delete(places, larger[pays])
        ranges = self.lists.starts[nodes[places]], self.lists.stops[nodes[places]]
        return Jobs(places, *ranges, heirs[places], parents[places])

    def _bounds(self, columns: Ints, ranks: Ints, _: bool) -> Floats:
        return self.bins.values[self._bins(columns, ranks)]

    def _bins(self, columns: Ints, ranks: Ints) -> Ints:
        firsts = self.bins.firsts
        bins: Ints = np.minimum(firsts[columns] + ranks, firsts[columns + 1] - 1)
        return bins

    def _sorted(self) -> RowLevel:
        lists, sizes = self.lists, self.lists.stops - self.lists.starts
        self.latest.clear()
        # The rows of nodes that ended higher up lie between the ranges. They go last.
        node_of = np.full(lists.entries.shape[1], len(sizes), dtype=np.int32)
        rows = lists.entries[0, spans(lists.starts, sizes)] >> ROW_SHIFT & ROW_MASK
        node_of[rows] = np.arange(len(sizes)).repeat(sizes)
        in_order = lists._replace(entries=self.sort())
        return RowLevel.grouping(in_order, node_of, self.summary, self.space)

    def candidates(self, allowed: Mask | None = None) -> SplitCandidates:
        space, summary = self.space, self.summary.take(self.open)
        summary = evolve(summary, means=summary.means * space.schema.poisson)
        return self._opened.candidates(summary, space.constraints, space.pool, allowed)

    def boundaries(self, splits: Splits) -> Boundaries:
        space = self.space
        return self._opened.boundaries(splits, space.schema.columns, space.constraints.slots)

    def divide(self, splits: Splits) -> CountedLevel:
        space, bins, lease = self.space, self.bins, self.lease.pass_on()
        cells, owners, taken = self._opened.branches(splits, space.constraints.slots)
        ranks = self._opened.lists.entries[0, cells] >> RANK_SHIFT
        branches = np.zeros((len(splits), len(bins.values)), space.branch_of.dtype)
        branches[owners, self._bins(splits.columns[owners], ranks)] = taken
        lists, parents = children_of(self.lists, splits, space)

        work = partial(divide_by_bin, lists, parents, splits.columns, branches, bins)
        every = np.arange(len(splits))
        space.pool.map(work, chunks(parents.starts, parents.stops, every, 1, space.pool))
        nodes = splits.nodes.repeat(splits.branches)
        lineage = self.latest, self.open.searchsorted(nodes), self.summary.tallies[nodes, -1]
        summary = space.summary(lists)
        return CountedLevel(lists, summary, space, bins, self.sort, *lineage, lease=lease)

    @property
    def _opened(self) -> CellLists:
        return CellLists(self.latest[0].cells, self.open, self._bounds)
