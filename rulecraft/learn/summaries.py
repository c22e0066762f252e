"""The statistics of many nodes at once, as arrays, and their frozen form."""

from collections import deque
from collections.abc import Iterable, Sequence
from ctypes import PYFUNCTYPE, py_object, pythonapi
from itertools import repeat, starmap
from struct import Struct
from typing import Any

import numpy as np
from attrs import evolve, field, fields, frozen

from rulecraft.data.targets import Target
from rulecraft.learn.split.buffers import ROW_SHIFT, Lists
from rulecraft.model.nodes import Leaf
from rulecraft.model.stats import Counts, Moments, Stats
from rulecraft.support.arrays import NO_FLOATS, Array, Floats, Ints, Mask
from rulecraft.support.threads import ALONE, Pool

_FEW_NODES, _MANY_NODES, _FEW_CLASSES = 32, 200, 8
_BETWEEN_COLLECTIONS = 256
untrack = PYFUNCTYPE(None, py_object)(("PyObject_GC_UnTrack", pythonapi))


@frozen(eq=False)
class Summary:
    """A row for each node.

    For classes, `tallies` and `raw` are the weighted and raw counts, and `means` is empty. For
    numbers, `tallies` holds the weight and the weighted sums of the offsets from `means` and of
    their squares, and `raw` holds the rows, the mean and the variance.
    """

    tallies: Floats
    means: Floats
    raw: Floats
    weights: Floats = field(init=False)

    @weights.default
    def _add_up(self) -> Floats:
        return self.tallies[:, 0] if self.means.size else _across(self.tallies)

    def __len__(self) -> int:
        return len(self.tallies)

    @property
    def is_numeric(self) -> bool:
        return bool(self.means.size)

    @property
    def rows(self) -> Floats:
        return self.raw[:, 0] if self.is_numeric else _across(self.raw)

    @property
    def impure(self) -> Mask:
        if self.is_numeric:
            return np.asarray(self.tallies[:, 2] > 0)
        return np.asarray(self.classes_present > 1)

    @property
    def classes_present(self) -> Floats:
        return _across(np.sign(self.tallies))

    @property
    def estimates(self) -> Floats:
        """Plain frequencies or means: [node, component]. Every node must have some weight."""
        return self.means[:, None] if self.is_numeric else self.tallies / self.weights[:, None]

    def take(self, nodes: Ints) -> Summary:
        means = self.means[nodes] if self.is_numeric else self.means
        return Summary(self.tallies[nodes], means, self.raw[nodes])

    def stats(self) -> list[Stats]:
        if self.is_numeric:
            rows, raw = self.raw[:, 0].astype(np.int64).tolist(), self.raw[:, 1:].T.tolist()
            weighted = _moments(self.tallies, self.means).T.tolist()
            return many(Moments, rows, *raw, *weighted)
        return many(Counts, row_tuples(self.raw.astype(np.int64)), row_tuples(self.tallies))

    def leaves(self) -> list[Leaf]:
        """Each node as a leaf with its plain estimate. Every node must have some weight."""
        if self.is_numeric or len(self) < _MANY_NODES:
            return self._leaves()
        # Most nodes of a deep tree hold a few rows, so their counts recur and leaves can be shared.
        # A sum with irrational coefficients tells them apart many times faster than sorting rows.
        counts = np.hstack([self.raw, self.tallies])
        _, firsts, kinds = np.unique(
            counts @ np.sqrt(np.arange(counts.shape[1]) + np.pi), True, True
        )
        if not np.array_equal(counts[firsts][kinds], counts):
            return self._leaves()
        return list(map(self.take(firsts)._leaves().__getitem__, kinds.tolist()))

    def _leaves(self) -> list[Leaf]:
        return many(Leaf, self.stats(), row_tuples(self.estimates), repeat(None))


def many(kind: type, first: Sequence[object], *others: Iterable[object]) -> list[Any]:
    """Frozen values, from a column for each field.

    A large tree has millions, so they are filled a field at a time, with no Python run for each.
    They can form no cycle, yet the cycle collector would scan them over and over, doubling the
    time. So they are exempted from it, as a tuple of numbers already is.
    """
    if len(first) < _FEW_NODES:
        return list(map(kind, first, *others, strict=False))
    made: list[Any] = []
    for start in range(0, len(first), _BETWEEN_COLLECTIONS):
        made += map(object.__new__, repeat(kind, min(_BETWEEN_COLLECTIONS, len(first) - start)))
        deque(map(untrack, made[start:]), 0)
    for each, column in zip(fields(kind), (first, *others), strict=True):
        deque(map(getattr(kind, each.name).__set__, made, column, strict=False), 0)
    return made


def _across(matrix: Floats) -> Floats:
    """The sum of each row. numpy's own is slow over a short axis."""
    return np.asarray(np.einsum("ij->i", matrix))


def row_tuples(matrix: Array) -> list[tuple[Any, ...]]:
    """The rows of a matrix, as tuples of Python numbers."""
    if matrix.shape[1] > _FEW_CLASSES:
        return list(map(tuple, matrix.tolist()))
    return list(zip(*matrix.T.tolist(), strict=True))


def _matrix(rows: Sequence[Sequence[float]]) -> Floats:
    """The inverse of `row_tuples`. numpy's own takes three times as long."""
    packed = bytearray().join(starmap(Struct(f"{len(rows[0])}d").pack, rows))
    return np.frombuffer(packed).reshape(len(rows), -1)


def summary_of(stats: Sequence[Stats]) -> Summary:
    """The inverse of `Summary.stats`."""
    if counts := [each for each in stats if isinstance(each, Counts)]:
        weighted, raw = [each.weighted for each in counts], [each.raw for each in counts]
        return Summary(_matrix(weighted), NO_FLOATS, _matrix(raw))
    moments = [each for each in stats if isinstance(each, Moments)]
    return Summary(
        np.array([(m.weight, 0.0, m.weight * m.weighted_variance) for m in moments]),
        np.array([m.weighted_mean for m in moments]),
        np.array([(m.rows, m.mean, m.variance) for m in moments]),
    )


def summarise(lists: Lists, n_classes: int, pool: Pool = ALONE) -> Summary:
    """The summary of each node of the lists, whose weights must come from `on_grid`."""
    from rulecraft.learn.split.chunks import chunks
    from rulecraft.learn.split.tallies import count_classes, sum_moments

    def tally(using: Lists) -> tuple[Floats, Floats]:
        tallies = np.zeros((len(lists.starts), n_classes or 3))
        if n_classes:
            count_classes(using, tallies)
            return tallies, NO_FLOATS
        means = np.empty(len(tallies))
        parts = chunks(lists.starts, lists.stops, np.arange(len(means)), 1, pool)
        pool.map(lambda chunk: sum_moments(using, chunk, tallies, means), parts)
        return tallies, means

    weighted = tally(lists)
    raw = tally(lists._replace(weights=NO_FLOATS)) if len(lists.weights) else weighted
    return Summary(*weighted, raw[0] if n_classes else _moments(*raw))


def on_grid(weights: Floats | None) -> Floats:
    """Weights rounded up to a grid so fine that they barely move, yet their sums are exact."""
    if weights is None:
        return NO_FLOATS
    spacing = grid_spacing(weights.max(), len(weights))
    return np.asarray(np.ceil(weights / spacing) * spacing)


def grid_spacing(heaviest: float, n_rows: int) -> float:
    """The least power of two whose multiples add up exactly: no sum passes 2**53 steps."""
    return float(np.ldexp(1.0, np.frexp(heaviest * n_rows)[1] - 53))


def group_stats(groups: Ints, n_groups: int, target: Target, weights: Floats | None) -> list[Stats]:
    """The statistics of the rows with each group number. Rows of no weight do not count."""
    rows = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    if weights is not None:
        rows = rows[weights[rows] > 0]
    sizes = np.bincount(groups[rows], minlength=n_groups)
    stops, n_classes = np.cumsum(sizes), len(target.classes)
    entries = rows << ROW_SHIFT | (target.values[rows] if n_classes else 0)
    y = NO_FLOATS if n_classes else np.array(target.values, dtype=np.float64)
    return summarise(
        Lists(entries[None], stops - sizes, stops, y, on_grid(weights)), n_classes
    ).stats()


def stats_of_rows(rows: Array | slice, target: Target, weights: Floats | None) -> Stats:
    own, part = (
        evolve(target, values=target.values[rows]),
        None if weights is None else weights[rows],
    )
    return group_stats(np.zeros(len(own.values), np.intp), 1, own, part)[0]


def _moments(tallies: Floats, means: Floats) -> Floats:
    """The weight, mean and variance of each tally."""
    first, second = (tallies[:, 1:] / np.where(tallies[:, :1] > 0, tallies[:, :1], 1.0)).T
    return np.column_stack([tallies[:, 0], means, np.maximum(second - first * first, 0.0)])
