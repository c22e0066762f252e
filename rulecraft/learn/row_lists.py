"""A level of rows in memory: each node is one range in every column's sorted list."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array
from rulecraft.learn import list_kernels as kernels
from rulecraft.learn.questions import questions_for
from rulecraft.learn.search import Lists, Rules, Splits, Survey, search
from rulecraft.learn.summaries import NO_NODES, Summary, on_grid, summarise
from rulecraft.learn.tiles import Tile, tiles
from rulecraft.model.questions import Question
from rulecraft.model.schema import Schema
from rulecraft.threads import ALONE, Workers

_ALL_ROWS = np.empty((0, 0), dtype=np.bool_)


@frozen(eq=False)
class Workspace:
    """What all the levels of one tree share. `origins` maps list rows to rows of `values`."""

    schema: Schema
    values: Sequence[Array]
    origins: Array | None
    rules: Rules
    team: Workers
    branch_of: Array


@frozen(eq=False)
class Parents:
    """The ranges that were split. Children `families[i]:families[i + 1]` are those of the i-th."""

    starts: Array
    stops: Array
    families: Array


@frozen(eq=False)
class RowLevel:
    """Dividing reorders only the first list, which is enough to summarise the children.

    `opening` reorders the others, and only for those `parents` that have a child to search.
    """

    lists: Lists
    summary: Summary
    space: Workspace
    parents: Parents | None = None
    open: Array = NO_NODES

    def opening(self, nodes: Array) -> "RowLevel":
        if self.parents is not None and len(nodes):
            self._partition(self.parents, nodes)
        return RowLevel(self.lists, self.summary, self.space, None, nodes)

    def _partition(self, parents: Parents, nodes: Array) -> None:
        lists, space, opened = self.lists, self.space, nodes.searchsorted(parents.families)
        wanted = (opened[1:] > opened[:-1]).nonzero()[0]

        def work(tile: Tile) -> None:
            kernels.partition(
                lists.entries[1 + tile.first_column : 1 + tile.last_column],
                parents.families,
                lists.starts,
                lists.stops,
                space.branch_of,
                self._spare(tile.longest),
                wanted[tile.first_node : tile.last_node],
            )

        space.team.map(
            work, tiles(parents.starts, parents.stops, wanted, len(lists.entries) - 1, space.team)
        )

    def search(
        self, allowed: Array | None = None, windows: Array | None = None, steady: bool = False
    ) -> Survey:
        rules, team = self.space.rules, self.space.team
        return search(self.lists, self.summary, self.open, rules, team, allowed, windows, steady)

    def questions(self, splits: Splits) -> list[Question]:
        space = self.space

        def values(columns: list[int], rows: Array, _: bool) -> list[float]:
            origins = (rows if space.origins is None else space.origins[rows]).tolist()
            return [space.values[j].item(row) for j, row in zip(columns, origins, strict=True)]

        return questions_for(splits, self.lists, space.schema.columns, space.rules.slots, values)

    def divide(self, splits: Splits) -> "RowLevel":
        lists, space = self.lists, self.space
        families = np.zeros(len(splits) + 1, dtype=np.int64)
        np.add.accumulate(splits.branches, out=families[1:])
        parents = Parents(lists.starts[splits.nodes], lists.stops[splits.nodes], families)
        children = np.zeros((2, families[-1]), dtype=np.int64)
        kernels.divide(
            lists.entries,
            parents.starts,
            parents.stops,
            splits.columns,
            splits.cuts,
            space.rules.slots,
            splits.members,
            families,
            space.branch_of,
            children,
            self._spare(kernels.extent(lists.starts, lists.stops, splits.nodes)[1]),
        )
        lists = Lists(lists.entries, children[0], children[1], lists.y, lists.weights)
        return RowLevel(lists, _summarise(lists, space), space, parents)

    def copies(self, nodes: Array) -> "RowLevel":
        """A level with a copy of each of these open nodes, for one thread to try splits on."""
        lists, _, space = self._copied(
            nodes, self.lists.stops[nodes] - self.lists.starts[nodes], _ALL_ROWS
        )
        return RowLevel(lists, self.summary.take(nodes), evolve(space, team=ALONE))

    def samples(self, weights: Array) -> "RowLevel":
        """A level with a copy of the root for each row of `weights`, less the rows of no weight."""
        wanted = weights > 0
        sizes = np.count_nonzero(wanted, axis=1)
        lists, rows, space = self._copied(0 * sizes, sizes, wanted)
        lists = evolve(lists, weights=on_grid(weights[np.arange(len(sizes)).repeat(sizes), rows]))
        return RowLevel(lists, _summarise(lists, space), space)

    def _copied(self, nodes: Array, sizes: Array, wanted: Array) -> tuple[Lists, Array, Workspace]:
        """New lists, the old number of each of their rows, and a workspace for them."""
        lists, space, ends = self.lists, self.space, sizes.cumsum()
        entries = np.empty((len(lists.entries), ends[-1]), np.int64)
        rows, renamed = np.empty(ends[-1], np.int64), np.empty(lists.entries.shape[1], np.int32)
        starts, stops = lists.starts[nodes], lists.stops[nodes]
        kernels.copy_rows(
            lists.entries, starts, stops, wanted, ends - sizes, entries, rows, renamed
        )
        y, weights = (each[rows] if len(each) else each for each in (lists.y, lists.weights))
        origins = rows if space.origins is None else space.origins[rows]
        space = evolve(space, origins=origins, branch_of=np.empty(len(rows), space.branch_of.dtype))
        return Lists(entries, ends - sizes, ends, y, weights), rows, space

    def _spare(self, n_rows: int) -> Array:
        return np.empty(n_rows + self.space.rules.most_branches, dtype=np.int64)


def root_level(entries: Array, y: Array, weights: Array, space: Workspace) -> RowLevel:
    lists = Lists(entries, np.array([0]), np.array([entries.shape[1]]), y, weights)
    return RowLevel(lists, _summarise(lists, space), space)


def _summarise(lists: Lists, space: Workspace) -> Summary:
    n_classes = len(space.schema.classes)
    return summarise(lists.entries[0], lists.starts, lists.stops, n_classes, lists.y, lists.weights)
