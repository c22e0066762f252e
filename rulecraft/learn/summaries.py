"""The statistics of many nodes at once, as arrays, and their frozen form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from rulecraft.data.table import Array
from rulecraft.data.targets import Target
from rulecraft.learn.entries import ROW_SHIFT
from rulecraft.model.nodes import Leaf
from rulecraft.model.stats import Counts, Moments, Stats

_MANY_NODES = 200

NO_FLOATS = np.empty(0)
NO_NODES = np.empty(0, dtype=np.int64)


@frozen(eq=False)
class Summary:
    """A row for each node.

    For classes, `tallies` and `raw` are the weighted and raw counts, and `means` is empty. For
    numbers, `tallies` holds the weight and the weighted sums of the offsets from `means` and of
    their squares, and `raw` holds the rows, the mean and the variance.
    """

    tallies: Array
    means: Array
    raw: Array
    weights: Array = field(init=False)

    @weights.default
    def _add_up(self) -> Array:
        return self.tallies[:, 0] if self.means.size else _across(self.tallies)

    def __len__(self) -> int:
        return len(self.tallies)

    @property
    def is_numeric(self) -> bool:
        return bool(self.means.size)

    @property
    def rows(self) -> Array:
        return self.raw[:, 0] if self.is_numeric else _across(self.raw)

    @property
    def impure(self) -> Array:
        if self.is_numeric:
            return np.asarray(self.tallies[:, 2] > 0)
        return np.asarray(self.classes_present > 1)

    @property
    def classes_present(self) -> Array:
        return _across(np.sign(self.tallies))

    @property
    def estimates(self) -> Array:
        """Plain frequencies or means: [node, component]. Every node must have some weight."""
        return self.means[:, None] if self.is_numeric else self.tallies / self.weights[:, None]

    def take(self, nodes: Array) -> "Summary":
        means = self.means[nodes] if self.is_numeric else self.means
        return Summary(self.tallies[nodes], means, self.raw[nodes])

    def stats(self) -> list[Stats]:
        if self.is_numeric:
            rows, raw = self.raw[:, 0].astype(np.int64).tolist(), self.raw[:, 1:].T.tolist()
            weighted = _moments(self.tallies, self.means).T.tolist()
            return list(map(Moments, rows, *raw, *weighted))
        return list(map(Counts, as_tuples(self.raw.astype(np.int64)), as_tuples(self.tallies)))

    def leaves(self) -> list[Leaf]:
        """Each node as a leaf with its plain estimate. Every node must have some weight."""
        if self.is_numeric or len(self) < _MANY_NODES:
            return self._leaves()
        # Most nodes of a deep tree hold a few rows, so their counts recur and leaves can be shared.
        counts = np.hstack([self.raw, self.tallies])
        _, firsts, kinds = np.unique(
            counts @ np.sqrt(np.arange(counts.shape[1]) + np.pi), True, True
        )
        if not np.array_equal(counts[firsts][kinds], counts):
            return self._leaves()
        return list(map(self.take(firsts)._leaves().__getitem__, kinds.tolist()))

    def _leaves(self) -> list[Leaf]:
        return list(map(Leaf, self.stats(), as_tuples(self.estimates)))


def _across(matrix: Array) -> Array:
    """The sum of each row. numpy's own is slow over a short axis."""
    return np.asarray(np.einsum("ij->i", matrix))


def as_tuples(matrix: Array) -> list[tuple[Any, ...]]:
    """The rows of a matrix, as tuples of Python numbers."""
    return list(zip(*matrix.T.tolist(), strict=True))


def summary_of(stats: Sequence[Stats]) -> Summary:
    """The inverse of `Summary.stats`."""
    if counts := [each for each in stats if isinstance(each, Counts)]:
        weighted = np.array([each.weighted for each in counts], dtype=np.float64)
        return Summary(weighted, NO_FLOATS, np.array([each.raw for each in counts]))
    moments = [each for each in stats if isinstance(each, Moments)]
    return Summary(
        np.array([(m.weight, 0.0, m.weight * m.weighted_variance) for m in moments]),
        np.array([m.weighted_mean for m in moments]),
        np.array([(m.rows, m.mean, m.variance) for m in moments]),
    )


def summarise(
    entries: Array, starts: Array, stops: Array, n_classes: int, y: Array, weights: Array
) -> Summary:
    """The summary of each range of entries. `weights` is empty, or comes from `on_grid`."""
    from rulecraft.learn.summary_kernels import count_classes, sum_moments

    def tally(using: Array) -> tuple[Array, Array]:
        tallies = np.zeros((len(starts), n_classes or 3))
        if n_classes:
            count_classes(entries, starts, stops, using, tallies)
            return tallies, NO_FLOATS
        means = np.empty(len(starts))
        sum_moments(entries, starts, stops, y, using, tallies, means)
        return tallies, means

    weighted = tally(weights)
    raw = tally(NO_FLOATS) if len(weights) else weighted
    return Summary(*weighted, raw[0] if n_classes else _moments(*raw))


def on_grid(weights: Array | None) -> Array:
    """Weights rounded up to a grid so fine that they barely move, yet their sums are exact."""
    if weights is None:
        return NO_FLOATS
    spacing = grid_spacing(weights.max(), len(weights))
    return np.asarray(np.ceil(weights / spacing) * spacing)


def grid_spacing(heaviest: float, n_rows: int) -> float:
    """The step of the grid of `on_grid`: a power of two."""
    return float(np.ldexp(1.0, np.frexp(heaviest * n_rows)[1] - 53))


def group_stats(groups: Array, n_groups: int, target: Target, weights: Array | None) -> list[Stats]:
    """The statistics of the rows with each group number. Rows of no weight do not count."""
    rows = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    if weights is not None:
        rows = rows[weights[rows] > 0]
    sizes = np.bincount(groups[rows], minlength=n_groups)
    stops, n_classes = np.cumsum(sizes), len(target.classes)
    entries = rows << ROW_SHIFT | (target.values[rows] if n_classes else 0)
    y = NO_FLOATS if n_classes else np.array(target.values, dtype=np.float64)
    return summarise(entries, stops - sizes, stops, n_classes, y, on_grid(weights)).stats()


def _moments(tallies: Array, means: Array) -> Array:
    """The weight, mean and variance of each tally."""
    first, second = (tallies[:, 1:] / np.where(tallies[:, :1] > 0, tallies[:, :1], 1.0)).T
    return np.column_stack([tallies[:, 0], means, np.maximum(second - first * first, 0.0)])
