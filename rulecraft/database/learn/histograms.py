"""One column's rows, summed by node, bin and class, and their form for the split search."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.database.learn.relations import table_changed
from rulecraft.database.learn.response import FIRST, ROWS, WEIGHT
from rulecraft.learn.split.buffers import MISSING_RANK, RANK_SHIFT, ROW_SHIFT, Lists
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

    def moved(self, places: Array, sign: int = 1) -> Histogram:
        """The cells with each node renumbered to its place, and dropped if that is -1."""
        nodes = self.nodes
        keys = self.keys + (places[nodes] - nodes) * (self.width * self.n_labels)
        kept = places[nodes] >= 0
        return evolve(self, keys=keys[kept], measures=sign * self.measures[kept])


def as_lists(columns: Sequence[Histogram], centres: Array) -> Lists:
    """Ordered cells as `CellLists` holds them. Numbers are moved by their node's centre."""
    ranks = [np.where(each.bins == each.width - 1, MISSING_RANK, each.bins) for each in columns]
    entries = np.concatenate(ranks) << RANK_SHIFT | np.concatenate([c.labels for c in columns])
    entries |= np.arange(len(entries)) << ROW_SHIFT
    sizes = np.concatenate([np.bincount(each.nodes, minlength=len(centres)) for each in columns])
    measures, y = np.concatenate([each.measures for each in columns]), NO_FLOATS
    weights, stops = measures[:, WEIGHT].copy(), sizes.cumsum()
    if measures.shape[1] > FIRST:
        y = measures[:, FIRST] / weights + np.tile(centres, len(columns)).repeat(sizes)
    return Lists(entries[None], stops - sizes, stops, y, weights)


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
