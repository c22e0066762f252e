"""A level of rows in memory: each node is one range in every column's sorted list."""

from collections.abc import Sequence

import numpy as np
from attrs import Factory, evolve, frozen

from rulecraft.learn.grow import Lease
from rulecraft.learn.memory.partition import Parents, copy_rows, divide, partition
from rulecraft.learn.split.buffers import Lists
from rulecraft.learn.split.chunks import Chunk, chunks, extent
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits, find_splits
from rulecraft.learn.split.questions import questions_for
from rulecraft.learn.summaries import Summary, on_grid, summarise
from rulecraft.model.questions import Question
from rulecraft.model.schema import Schema
from rulecraft.support.arrays import NO_INTS, Array, Floats, Ints, Mask
from rulecraft.support.threads import ALONE, Pool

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
        return summarise(lists, len(self.schema.classes))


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

    def opening(self, nodes: Ints) -> "RowLevel":
        self.lease.check()
        if self.parents is not None and len(nodes):
            self._partition(self.parents, nodes)
        return RowLevel(self.lists, self.summary, self.space, None, nodes, self.lease)

    def _partition(self, parents: Parents, nodes: Ints) -> None:
        lists, space, opened = self.lists, self.space, nodes.searchsorted(parents.families)
        wanted = (opened[1:] > opened[:-1]).nonzero()[0]

        def work(chunk: Chunk) -> None:
            partition(lists, parents, wanted, chunk, self._spare(chunk.longest))

        n_others = len(lists.entries) - 1
        space.pool.map(work, chunks(parents.starts, parents.stops, wanted, n_others, space.pool))

    def candidates(
        self, allowed: Mask | None = None, windows: Ints | None = None, steady: bool = False
    ) -> SplitCandidates:
        self.lease.check()
        constraints, pool = self.space.constraints, self.space.pool
        return find_splits(
            self.lists, self.summary, self.open, constraints, pool, allowed, windows, steady
        )

    def questions(self, splits: Splits) -> list[Question]:
        space = self.space

        def values(columns: list[int], rows: Ints, _: bool) -> list[float]:
            origins = (rows if space.origins is None else space.origins[rows]).tolist()
            return [space.values[j].item(row) for j, row in zip(columns, origins, strict=True)]

        columns, slots = space.schema.columns, space.constraints.slots
        return questions_for(splits, self.lists, columns, slots, values)

    def divide(self, splits: Splits) -> "RowLevel":
        lists, space, lease = self.lists, self.space, self.lease.pass_on()
        families = np.zeros(len(splits) + 1, dtype=np.int64)
        np.add.accumulate(splits.branches, out=families[1:])
        ranges = lists.starts[splits.nodes], lists.stops[splits.nodes]
        parents, slots = Parents(*ranges, families, space.branch_of), space.constraints.slots
        spare = self._spare(extent(lists.starts, lists.stops, splits.nodes)[1])
        starts, stops = np.zeros((2, families[-1]), dtype=np.int64)
        lists = Lists(lists.entries, starts, stops, lists.y, lists.weights)
        divide(lists, parents, splits.columns, splits.cuts, slots, splits.members, spare)
        return RowLevel(lists, space.summary(lists), space, parents, lease=lease)

    def copies(self, nodes: Ints) -> "RowLevel":
        """A level with a copy of each of these open nodes, for one thread to try splits on."""
        sizes = self.lists.stops[nodes] - self.lists.starts[nodes]
        lists, _, space = self._copied(nodes, sizes, _ALL_ROWS)
        return RowLevel(lists, self.summary.take(nodes), evolve(space, pool=ALONE))

    def samples(self, weights: Floats) -> "RowLevel":
        """A level with a copy of the root for each row of `weights`, less the rows of no weight."""
        wanted = weights > 0
        sizes = np.count_nonzero(wanted, axis=1)
        lists, rows, space = self._copied(0 * sizes, sizes, wanted)
        lists = lists._replace(weights=on_grid(weights[np.arange(len(sizes)).repeat(sizes), rows]))
        return RowLevel(lists, space.summary(lists), space)

    def _copied(self, nodes: Ints, sizes: Ints, wanted: Mask) -> tuple[Lists, Ints, Workspace]:
        """New lists, the old number of each of their rows, and a workspace for them."""
        (entries, starts, stops, _, _), space, ends = self.lists, self.space, sizes.cumsum()
        old = self.lists._replace(starts=starts[nodes], stops=stops[nodes])
        copies, rows = np.empty((len(entries), ends[-1]), np.int64), np.empty(ends[-1], np.int64)
        new = old._replace(entries=copies, starts=ends - sizes, stops=ends)
        copy_rows(old, wanted, new, rows, np.empty(entries.shape[1], np.int32))
        y, weights = (each[rows] if len(each) else each for each in (old.y, old.weights))
        origins = rows if space.origins is None else space.origins[rows]
        space = evolve(space, origins=origins, branch_of=np.empty(len(rows), space.branch_of.dtype))
        return new._replace(y=y, weights=weights), rows, space

    def _spare(self, n_rows: int) -> Ints:
        return np.empty(n_rows + self.space.constraints.most_branches, dtype=np.int64)
