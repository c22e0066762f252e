"""One column's rows, summed by node, bin and class, and their form for the split search."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.database.learn.relations import table_changed
from rulecraft.database.learn.response import FIRST, ROWS, SECOND, WEIGHT
from rulecraft.learn.split.buffers import MISSING_RANK, RANK_SHIFT, ROW_MASK, ROW_SHIFT, Lists
from rulecraft.support.arrays import NO_FLOATS, Array


@frozen(eq=False)
class Histogram:
    """A key is `(node * width + bin) * n_labels + label`. The last bin holds missing values."""

    keys: Array
    measures: Array
    width: int
    n_labels: int

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def nodes(self) -> Array:
        return self.keys // (self.width * self.n_labels)

    @property
    def bins(self) -> Array:
        return np.asarray(self.keys // self.n_labels % self.width)

    @property
    def labels(self) -> Array:
        return self.keys % self.n_labels

    @property
    def copies(self) -> int:
        """How many weighted rows stand for a cell.

        For numbers, two a standard deviation either side of the mean have the cell's own sums.
        """
        return 2 if self.measures.shape[1] > FIRST else 1

    def moved(self, places: Array, sign: int = 1) -> "Histogram":
        """The cells with each node renumbered to its place, and dropped if that is -1."""
        nodes = self.nodes
        keys = self.keys + (places[nodes] - nodes) * (self.width * self.n_labels)
        kept = places[nodes] >= 0
        return evolve(self, keys=keys[kept], measures=sign * self.measures[kept])

    def lists(self, n_nodes: int) -> Lists:
        """The cells, which must be in order, as the sorted list of one column."""
        copies, bins, weights = self.copies, self.bins, self.measures[:, WEIGHT]
        ranks = np.where(bins == self.width - 1, MISSING_RANK, bins)
        entries = (ranks << RANK_SHIFT | self.labels).repeat(copies)
        entries |= np.arange(len(entries)) << ROW_SHIFT
        ends, y = np.searchsorted(self.nodes, np.arange(n_nodes + 1)) * copies, NO_FLOATS
        if copies > 1:
            means = self.measures[:, FIRST] / weights
            spreads = np.sqrt(np.maximum(self.measures[:, SECOND] / weights - means**2, 0.0))
            y = np.column_stack([means - spreads, means + spreads]).ravel()
        return Lists(entries[None], ends[:-1], ends[1:], y, (weights / copies).repeat(copies))

    def branches(self, nodes: Array, cuts: Array, members: Array | None) -> tuple[Array, ...]:
        """The cells of these nodes, which of the cuts each falls under, and the branch it takes."""
        cut_of = np.full(self.nodes[-1] + 1, -1)
        cut_of[nodes] = np.arange(len(nodes))
        cells = np.flatnonzero(cut_of[self.nodes] >= 0)
        own, starts = cut_of[self.nodes[cells]], np.searchsorted(self.nodes, nodes) * self.copies
        if members is None:
            beyond = cells * self.copies >= (starts + cuts["size"])[own]
            missing = self.bins[cells] == self.width - 1
            return cells, own, np.where(missing, cuts["missing"][own], beyond)
        ranges = zip(starts, starts + cuts["size"], strict=True)
        listed = np.concatenate([members[start:stop] for start, stop in ranges])
        # Each member is the first row of a category, whose other rows follow it.
        firsts = (listed >> ROW_SHIFT & ROW_MASK) // self.copies
        return cells, own, listed[np.searchsorted(firsts, cells, "right") - 1] >> RANK_SHIFT


def joined(parts: Sequence[Histogram]) -> Histogram:
    """All the cells, in order of their keys."""
    keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(keys, kind="stable")
    measures = np.concatenate([part.measures for part in parts])
    return evolve(parts[0], keys=keys[order], measures=measures[order])


def netted(cells: Histogram) -> Histogram:
    """Ordered cells of classes, with those of one key added up and the emptied ones dropped."""
    firsts = np.flatnonzero(np.diff(cells.keys, prepend=-1))
    sums = np.add.reduceat(cells.measures, firsts)
    kept = sums[:, ROWS] > 0
    if (sums[kept] <= 0).any() or sums[~kept].any():
        raise table_changed()
    return evolve(cells, keys=cells.keys[firsts[kept]], measures=sums[kept])
