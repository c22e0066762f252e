"""Training rows held in memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Series, Table
from rulecraft.data.targets import Target
from rulecraft.learn.cases import copies, later_spans
from rulecraft.learn.grow import Level
from rulecraft.learn.memory.counted_levels import CountedLevel, most_bins
from rulecraft.learn.memory.counting import binned
from rulecraft.learn.memory.levels import RowLevel, Workspace
from rulecraft.learn.memory.sorting import sorted_lists
from rulecraft.learn.split.buffers import ROW_SHIFT, Lists
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.summaries import group_stats, on_grid
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.arrays import NO_FLOATS, Array, Floats, Ints, Mask
from rulecraft.support.threads import Pool

_ORDERED_OBSERVATIONS = 500
_MOST_OBSERVATIONS = 1_000_000
_PART_ROWS = 2**15


@frozen(eq=False)
class MemorySource:
    """Some `rows` of the features (None for all), with a target and a weight for each row.

    `searched` has each feature's values as the search sees them: rare categories share a code, one
    past the last. `groups` and `times` say which rows are held out together, and which are later.
    """

    schema: Schema
    features: tuple[Series, ...]
    searched: tuple[Array, ...]
    target: Target
    weights: Floats | None
    rows: Ints | None = None
    weights_are_counts: bool = False
    groups: Ints | None = None
    times: Array | None = None

    copies_rows = True

    @property
    def weight(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    @property
    def n_rows(self) -> int:
        return len(self.target.values)

    @property
    def heaviest(self) -> float:
        return 1.0 if self.weights is None or self.weights_are_counts else float(self.weights.max())

    def root(self, constraints: Constraints, pool: Pool) -> Level:
        n_rows, n_classes = self.n_rows, len(self.schema.classes)
        # Gain ratio counts a column's possible thresholds by rows.
        most = not constraints.loss.by_ratio and most_bins(n_rows, len(self.searched), n_classes)
        if not (bins := most and binned(self.searched, self.rows, most, pool)):
            return self.sorted_root(constraints, pool)
        entries = np.arange(0, n_rows << ROW_SHIFT, 1 << ROW_SHIFT)
        if n_classes:
            entries |= self.target.values
        lists, space = self._holding(entries[None], constraints, pool)
        return CountedLevel(lists, space.summary(lists), space, bins, partial(self._sorted, pool))

    def sorted_root(self, constraints: Constraints, pool: Pool) -> RowLevel:
        """A root whose rows can be copied."""
        lists, space = self._holding(self._sorted(pool), constraints, pool)
        return RowLevel(lists, space.summary(lists), space)

    def _sorted(self, pool: Pool) -> Ints:
        labels = self.target.values if self.schema.classes else None
        return sorted_lists(self.searched, self.rows, labels, pool)

    def _holding(
        self, entries: Ints, constraints: Constraints, pool: Pool
    ) -> tuple[Lists, Workspace]:
        branch_of = np.empty(self.n_rows, np.uint8 if constraints.most_branches < 256 else np.int32)
        y = NO_FLOATS if self.schema.classes else np.array(self.target.values)
        return (
            Lists(entries, np.array([0]), np.array([self.n_rows]), y, on_grid(self.weights)),
            Workspace(self.schema, self.searched, self.rows, constraints, pool, branch_of),
        )

    def subset(self, rows: Ints) -> MemorySource:
        """These observations."""
        weights = None if self.weights is None or self.weights_are_counts else self.weights[rows]
        target = evolve(self.target, values=self.target.values[rows])
        origins = rows if self.rows is None else self.rows[rows]
        return MemorySource(self.schema, self.features, self.searched, target, weights, origins)

    @cached_property
    def observations(self) -> Ints:
        """The row of each observation.

        A small table is first sorted by its values, so that the order of its rows does not matter.
        """
        rows, size = np.arange(self.n_rows), self.weight if self.weights_are_counts else self.n_rows
        if size <= _ORDERED_OBSERVATIONS and self.rows is None:
            keys = [*(each.values for each in self.features), self.target.values]
            rows = np.lexsort(
                keys if self.weights is None or self.weights_are_counts else [self.weights, *keys]
            )
        if self.weights is None or not self.weights_are_counts:
            return rows
        counts = np.ceil(self.weights[rows] * min(1.0, _MOST_OBSERVATIONS / size))
        return rows.repeat(counts.astype(np.int64))

    @cached_property
    def units(self) -> Ints | None:
        """For each observation, the unit that folds deal and bootstraps draw; None if it is one."""
        together = self.groups
        if together is None and not self.weights_are_counts:
            together = copies([each.values for each in self.features], self.target.values)
        return None if together is None else np.unique(together[self.observations], False, True)[1]

    def folds(self, count: int, seed: int) -> Iterator[tuple[MemorySource, MemorySource]]:
        rows = self.observations
        return (
            (self.subset(rows[a]), self.subset(rows[b])) for a, b in self.fold_masks(count, seed)
        )

    def fold_masks(self, count: int, seed: int) -> Iterator[tuple[Mask, Mask]]:
        """The observations that each fold trains on, and those that it holds out."""
        fold_of = self._dealt(count, seed)
        if self.times is None:
            return ((fold_of != fold, fold_of == fold) for fold in range(count))
        times, ungrouped = self.times[self.observations], self.groups is None
        edges = np.quantile(times, np.arange(1, 2 * count + 1) / (2 * count), method="inverted_cdf")
        return (
            (
                (times <= start) & (ungrouped | (fold_of != fold)),
                (start < times) & (times <= end) & (ungrouped | (fold_of == fold)),
            )
            for fold, (start, end) in enumerate(later_spans([times.min(), *edges], count))
        )

    def _dealt(self, count: int, seed: int) -> Array:
        """Units are shuffled, then dealt class by class, so that rare classes spread evenly."""
        labels, units = self.target.values[self.observations], self.units
        if units is not None:
            each_row, labels = labels, np.zeros(units.max() + 1, labels.dtype)
            np.maximum.at(labels, units, each_row)
        order = np.random.default_rng(seed).permutation(len(labels))
        if self.schema.classes:
            order = order[np.argsort(labels[order], kind="stable")]
        fold_of = np.empty(len(labels), dtype=np.uint8)
        fold_of[order] = np.arange(len(labels)) % count
        return fold_of if units is None else fold_of[units]

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        parts = self.tables(tree.tested_columns)
        reached = np.concatenate([leaf_index(tree, part, threads=1) for part in parts])
        return group_stats(reached, tree.n_leaves, self.target, self.weights)

    def tables(self, columns: Sequence[Column]) -> Iterator[Table]:
        """These columns, in parts that are cheap to copy."""
        names = {column.name for column in columns}
        tested = [each for each in self.features if each.column.name in names]
        for start in range(0, self.n_rows, _PART_ROWS):
            stop = min(start + _PART_ROWS, self.n_rows)
            part = slice(start, stop) if self.rows is None else self.rows[start:stop]
            yield Table.of((each.take(part) for each in tested), stop - start)
