"""A level of rows in memory: each node is one range in every column's sorted list."""

from collections.abc import Sequence

import numpy as np
from attrs import Factory, evolve, frozen

from rulecraft.learn.grow import Lease
from rulecraft.learn.memory.partition import Parents, copy_rows, divide, partition
from rulecraft.learn.split.buffers import Lists
from rulecraft.learn.split.chunks import Chunk, chunks
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits, find_splits
from rulecraft.learn.split.questions import Boundaries, boundaries_of
from rulecraft.learn.summaries import Summary, on_grid, summarise
from rulecraft.model.schema import Schema
from rulecraft.support.arrays import NO_INTS, Array, Floats, Ints, Mask
from rulecraft.support.threads import ALONE, Pool

_MANY_PER_COLUMN = 16
_ALL_ROWS = np.empty((0, 0), dtype=np.bool_)


@frozen(eq=False)
class Workspace:
    """What all the levels of one tree share. `origins` maps list rows to rows of `values`."""

    schema: Schema
    values: Sequence[Array]
    origins: Ints | None
    constraints: Constraints
    pool: Pool
    branch_of: Array

    def summary(self, lists: Lists) -> Summary:
        return summarise(lists, len(self.schema.classes), self.pool)

    def values_at(self, columns: Ints, rows: Ints, _: bool) -> Floats:
        """The value of each row in its own column."""
        rows = rows if self.origins is None else self.origins[rows]
        if len(rows) < _MANY_PER_COLUMN * len(self.values):
            cells = zip(columns.tolist(), rows.tolist(), strict=True)
            return np.array([self.values[j].item(row) for j, row in cells], dtype=np.float64)
        found = np.empty(len(rows))
        for j, values in enumerate(self.values):
            own = (columns == j).nonzero()[0]
            found[own] = values[rows[own]]
        return found

    def spare(self, n_rows: int) -> Ints:
        return np.empty(n_rows + self.constraints.most_branches, dtype=np.int64)


def children_of(lists: Lists, splits: Splits, space: Workspace) -> tuple[Lists, Parents]:
    """The lists with an empty range for each child of the splits, and the ranges to divide."""
    families = np.zeros(len(splits) + 1, dtype=np.int64)
    np.add.accumulate(splits.branches, out=families[1:])
    starts, stops = np.zeros((2, families[-1]), dtype=np.int64)
    ranges = lists.starts[splits.nodes], lists.stops[splits.nodes]
    children = Lists(lists.entries, starts, stops, lists.y, lists.weights)
    return children, Parents(*ranges, families, space.branch_of)


@frozen(eq=False)
class RowLevel:
    """Dividing reorders only the first list, which is enough to summarise the children.

    `opening` reorders the others, and only for those `parents` that have a child to search.
    """

    lists: Lists
    summary: Summary
    space: Workspace
    parents: Parents | None = None
    open: Ints = NO_INTS
    lease: Lease = Factory(Lease)

    @staticmethod
    def grouping(lists: Lists, node_of: Array, summary: Summary, space: Workspace) -> RowLevel:
        """The level in which each row has this node, or none if its number is past the last."""
        ends, n_rows = np.append(0, summary.rows.astype(np.int64).cumsum()), len(node_of)
        whole = Parents(np.array([0]), np.array([n_rows]), np.array([0, len(ends)]), node_of)
        _partition(lists._replace(starts=ends), whole, np.array([0]), space, len(ends))
        return RowLevel(lists._replace(starts=ends[:-1], stops=ends[1:]), summary, space)

    def opening(self, nodes: Ints) -> RowLevel:
        self.lease.check()
        lists, parents, space = self.lists, self.parents, self.space
        if parents is not None and len(nodes):
            opened = nodes.searchsorted(parents.families)
            wanted = (opened[1:] > opened[:-1]).nonzero()[0]
            others = Lists(lists.entries[1:], *lists[1:])
            _partition(others, parents, wanted, space, 0)
        return RowLevel(lists, self.summary, space, None, nodes, self.lease)

    def candidates(
        self, allowed: Mask | None = None, windows: Ints | None = None, steady: bool = False
    ) -> SplitCandidates:
        self.lease.check()
        constraints, pool = self.space.constraints, self.space.pool
        return find_splits(
            self.lists, self.summary, self.open, constraints, pool, allowed, windows, steady
        )

    def boundaries(self, splits: Splits) -> Boundaries:
        space, lists, slots = self.space, self.lists, self.space.constraints.slots
        own, starts = np.arange(len(slots)), lists.starts[splits.nodes]
        columns = space.schema.columns
        return boundaries_of(splits, columns, lists.entries, own, slots, starts, space.values_at)

    def divide(self, splits: Splits) -> RowLevel:
        space, lease = self.space, self.lease.pass_on()
        lists, parents = children_of(self.lists, splits, space)
        how = splits.columns, splits.cuts, space.constraints.slots, splits.members

        def work(chunk: Chunk) -> None:
            divide(lists, parents, *how, chunk, space.spare(chunk.longest))

        parts = chunks(self.lists.starts, self.lists.stops, splits.nodes, 1, space.pool)
        space.pool.map(work, parts)
        return RowLevel(lists, space.summary(lists), space, parents, lease=lease)

    def copies(self, nodes: Ints) -> RowLevel:
        """A level with a copy of each of these open nodes, for one thread to try splits on."""
        sizes = self.lists.stops[nodes] - self.lists.starts[nodes]
        lists, _, space = self._copied(nodes, sizes, _ALL_ROWS)
        return RowLevel(lists, self.summary.take(nodes), space)

    def samples(self, weights: Floats) -> RowLevel:
        """A level with a copy of the root for each row of `weights`, less the rows of no weight."""
        wanted = weights > 0
        sizes = np.count_nonzero(wanted, axis=1)
        lists, rows, space = self._copied(0 * sizes, sizes, wanted)
        lists = lists._replace(weights=on_grid(weights[np.arange(len(sizes)).repeat(sizes), rows]))
        return RowLevel(lists, space.summary(lists), space)

    def _copied(self, nodes: Ints, sizes: Ints, wanted: Mask) -> tuple[Lists, Ints, Workspace]:
        """New lists, the old number of each of their rows, and a workspace for one thread."""
        (entries, starts, stops, _, _), space, ends = self.lists, self.space, sizes.cumsum()
        old = self.lists._replace(starts=starts[nodes], stops=stops[nodes])
        copies, rows = np.empty((len(entries), ends[-1]), np.int64), np.empty(ends[-1], np.int64)
        new = old._replace(entries=copies, starts=ends - sizes, stops=ends)
        copy_rows(old, wanted, new, rows, np.empty(entries.shape[1], np.int32))
        y, weights = (each[rows] if len(each) else each for each in (old.y, old.weights))
        origins = rows if space.origins is None else space.origins[rows]
        branch_of = np.empty(len(rows), space.branch_of.dtype)
        space = evolve(space, origins=origins, branch_of=branch_of, pool=ALONE)
        return new._replace(y=y, weights=weights), rows, space


def _partition(lists: Lists, parents: Parents, wanted: Ints, space: Workspace, extra: int) -> None:
    def work(chunk: Chunk) -> None:
        partition(lists, parents, wanted, chunk, space.spare(chunk.longest + extra))

    n_lists = len(lists.entries)
    space.pool.map(work, chunks(parents.starts, parents.stops, wanted, n_lists, space.pool))
