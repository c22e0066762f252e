"""Searching rows that are known only by their sums in each bin of each column.

A *cell* is the rows of one node in one bin, and of one class. It stands in the sorted list as one
weighted row, so the search for rows serves as it is. A numeric cell's row is at its mean: the
spread around that is the same under every split, and stays in the node's total.
"""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.learn.split.buffers import CUT, MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits, find_splits
from rulecraft.learn.split.questions import Boundaries, boundaries_of
from rulecraft.learn.summaries import Summary
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Floats, Ints, Mask, spans
from rulecraft.support.threads import Pool


@frozen(eq=False)
class CellLists:
    """The cells of some `nodes`, in one list. Its ranges go by column, and then by node.

    A cell's rank is its bin, and its row is its place in the list. `bounds(columns, bins, highest)`
    gives the greatest or the least encoded value in each bin, and NaN for `MISSING_RANK`.
    """

    lists: Lists
    nodes: Ints
    bounds: Callable[[Ints, Ints, bool], Floats]

    def candidates(
        self, summary: Summary, constraints: Constraints, pool: Pool, allowed: Mask | None
    ) -> SplitCandidates:
        """Each range is searched as a node with one column. `summary` has a row for each node."""
        shape = len(constraints.slots), len(self.nodes)
        gains, cuts = np.full(shape, -np.inf), np.zeros(shape, CUT)
        members, tolerances = self.lists.entries[:0], np.zeros(shape[1])
        wanted = np.ones(shape, dtype=np.bool_) if allowed is None else allowed.T
        kinds = np.column_stack([np.minimum(constraints.slots, 0), constraints.directions])
        for slot, direction in set(map(tuple, kinds.tolist())):
            searched = wanted & (kinds == (slot, direction)).all(axis=1)[:, None]
            if not len(ranges := np.flatnonzero(searched)):
                continue
            own, lists = ranges % shape[1], self.lists
            lists = lists._replace(starts=lists.starts[ranges], stops=lists.stops[ranges])
            alike = evolve(constraints, slots=np.array([slot]), directions=np.array([direction]))
            found = find_splits(lists, summary.take(own), np.arange(len(own)), alike, pool)
            gains[searched], cuts[searched] = found.gains[:, 0], found.cuts[:, 0]
            members, tolerances[own] = found.members if slot == 0 else members, found.tolerances
        return SplitCandidates(self.nodes, gains.T.copy(), tolerances, cuts.T, members)

    def boundaries(self, splits: Splits, columns: Sequence[Column], slots: Ints) -> Boundaries:
        entries, starts = self.lists.entries, self.lists.starts[self._ranges(splits)]

        def values(on: Ints, cells: Ints, highest: bool) -> Floats:
            return self.bounds(on, entries[0, cells] >> RANK_SHIFT, highest)

        only = np.minimum(slots, 0)
        return boundaries_of(splits, columns, entries, 0 * slots, only, starts, values)

    def branches(self, splits: Splits, slots: Ints) -> tuple[Ints, Ints, Ints]:
        """The cells that the splits divide, the split that each falls under, and its branch."""
        ranges, counts = self._ranges(splits), splits.cuts["count"]
        starts = self.lists.starts[ranges]
        sizes = self.lists.stops[ranges] - starts
        cells, owners = spans(starts, sizes), np.arange(len(splits)).repeat(sizes)
        offsets = cells - starts[owners]
        missing = self.lists.entries[0, cells] >> RANK_SHIFT == MISSING_RANK
        branches = np.where(missing, splits.cuts["missing"][owners], offsets >= counts[owners])
        if (grouped := (slots[splits.columns] >= 0)[owners]).any():
            members = splits.members[0, cells[grouped & (offsets < counts[owners])]]
            # Each member is the first cell of a category, whose other cells follow it.
            members = members[np.argsort(members >> ROW_SHIFT & ROW_MASK)]
            own = (members >> ROW_SHIFT & ROW_MASK).searchsorted(cells[grouped], "right") - 1
            branches[grouped] = members[own] >> RANK_SHIFT
        return cells, owners, branches

    def _ranges(self, splits: Splits) -> Ints:
        return splits.columns * len(self.nodes) + self.nodes.searchsorted(splits.nodes)
