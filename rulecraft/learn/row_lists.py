"""A level of rows in memory: each node is one range in every column's sorted list."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array, Series
from rulecraft.learn.questions import questions_on
from rulecraft.learn.search import Lists, Rules, Splits, Survey, search, tiles
from rulecraft.learn.summaries import Summary, summarise
from rulecraft.model.questions import Question
from rulecraft.threads import ALONE, Workers

_NO_NODES = np.empty(0, dtype=np.int64)


@frozen(eq=False)
class Workspace:
    """What all the levels of one tree share. `origins` maps list rows to rows of `features`."""

    features: Sequence[Series]
    origins: Array | None
    n_classes: int
    rules: Rules
    team: Workers
    branch_of: Array


@frozen(eq=False)
class RowLevel:
    """Children `families[i]:families[i + 1]` share a parent.

    Dividing reorders only the first list, which is enough to summarise the children. `opening`
    reorders the others, and only where a child is to be searched.
    """

    lists: Lists
    summary: Summary
    space: Workspace
    families: Array = _NO_NODES
    open: Array = _NO_NODES

    def opening(self, nodes: Array) -> "RowLevel":
        if len(self.families) and len(nodes):
            wanted = np.zeros(len(self.summary), dtype=np.bool_)
            wanted[nodes] = True
            parents = np.flatnonzero(np.logical_or.reduceat(wanted, self.families[:-1]))
            firsts, lasts = self.families[parents], self.families[parents + 1]
            _partition(self.lists, self.lists.entries[1:], firsts, lasts, self.space)
        return RowLevel(self.lists, self.summary, self.space, open=nodes)

    def search(
        self,
        allowed: Array | None = None,
        windows: Array | None = None,
        *,
        every_column: bool = False,
        steady: bool = False,
    ) -> Survey:
        return search(
            self.lists,
            self.summary,
            self.open,
            self.space.rules,
            self.space.team,
            allowed=allowed,
            windows=windows,
            every_column=every_column,
            steady=steady,
        )

    def questions(self, splits: Splits) -> list[Question]:
        asked: dict[int, Question] = {}
        for j in set(splits.columns.tolist()):
            own = np.flatnonzero(splits.columns == j)
            asked.update(zip(own.tolist(), self._questions_on(j, splits, own), strict=True))
        return [asked[i] for i in range(len(splits))]

    def _questions_on(self, j: int, splits: Splits, own: Array) -> list[Question]:
        series, origins, slot = (
            self.space.features[j],
            self.space.origins,
            self.space.rules.slots[j],
        )
        return questions_on(
            series.column,
            splits.cuts[own],
            self.lists.starts[splits.nodes[own]],
            self.lists.entries[j],
            splits.members[slot] if slot >= 0 else None,
            lambda rows, _: series.values[rows if origins is None else origins[rows]],
        )

    def divide(self, splits: Splits) -> "RowLevel":
        from rulecraft.learn.list_kernels import mark_branches

        lists, space, branches = self.lists, self.space, splits.branches
        starts, stops = lists.starts[splits.nodes], lists.stops[splits.nodes]
        families = np.zeros(len(splits) + 1, dtype=np.int64)
        np.cumsum(branches, out=families[1:])
        sizes = np.zeros(families[-1], dtype=np.int64)
        mark_branches(
            lists.entries,
            starts,
            stops,
            splits.columns,
            splits.cuts,
            space.rules.slots,
            splits.members,
            families,
            space.branch_of,
            sizes,
        )
        ends = sizes.cumsum()
        ends += (stops - ends[families[1:] - 1]).repeat(branches)
        children = Lists(lists.entries, ends - sizes, ends, lists.y, lists.weights)
        _partition(children, lists.entries[:1], families[:-1], families[1:], space)
        return RowLevel(children, _summarise(children, space), space, families)

    def copies(self, nodes: Array) -> "RowLevel":
        """A level with a copy of each of these open nodes, for one thread to try splits on."""
        from rulecraft.learn.list_kernels import copy_nodes

        lists, space = self.lists, self.space
        starts, stops = lists.starts[nodes], lists.stops[nodes]
        ends = (stops - starts).cumsum()
        places, total = ends - (stops - starts), int(ends[-1])
        entries, rows = np.empty((len(lists.entries), total), np.int64), np.empty(total, np.int64)
        renamed = np.empty(lists.entries.shape[1], np.int32)
        copy_nodes(lists.entries, starts, stops, places, entries, rows, renamed)
        y, weights = (each[rows] if len(each) else each for each in (lists.y, lists.weights))
        origins = rows if space.origins is None else space.origins[rows]
        space = evolve(
            space, origins=origins, team=ALONE, branch_of=np.empty(total, space.branch_of.dtype)
        )
        return RowLevel(Lists(entries, places, ends, y, weights), self.summary.take(nodes), space)


def root_level(entries: Array, y: Array, weights: Array, space: Workspace) -> RowLevel:
    lists = Lists(entries, np.array([0]), np.array([entries.shape[1]]), y, weights)
    return RowLevel(lists, _summarise(lists, space), space)


def _summarise(lists: Lists, space: Workspace) -> Summary:
    return summarise(
        lists.entries[0], lists.starts, lists.stops, space.n_classes, lists.y, lists.weights
    )


def _partition(
    children: Lists, entries: Array, firsts: Array, lasts: Array, space: Workspace
) -> None:
    from rulecraft.learn.list_kernels import partition

    sizes = children.stops[lasts - 1] - children.starts[firsts]

    def partition_tile(tile: Array) -> None:
        parents = slice(tile[0], tile[1])
        spare = np.empty(sizes[parents].max() + space.rules.most_branches + 1, dtype=np.int64)
        partition(
            entries[tile[2] : tile[3]],
            firsts[parents],
            lasts[parents],
            children.starts,
            children.stops,
            space.branch_of,
            spare,
        )

    space.team.map(partition_tile, tiles(sizes, len(entries), space.team))
