"""Training rows held in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array, Series, Table
from rulecraft.data.targets import Target
from rulecraft.learn.row_lists import RowLevel, Workspace, root_level
from rulecraft.learn.search import Rules
from rulecraft.learn.sorting import sorted_lists
from rulecraft.learn.summaries import NO_FLOATS, group_stats, on_grid
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.scoring.predict import leaf_index
from rulecraft.threads import Workers

_ORDERED_OBSERVATIONS = 500
_MOST_OBSERVATIONS = 1_000_000
_PART_ROWS = 2**15


@frozen(eq=False)
class MemorySource:
    """Some `rows` of the features (None for all), with a target and a weight for each of them.

    A row is one observation unless `counted`, when its weight is the number that it stands for.
    """

    schema: Schema
    features: tuple[Series, ...]
    target: Target
    weights: Array | None
    rows: Array | None = None
    counted: bool = False

    @property
    def size(self) -> int:
        """The number of observations."""
        return int(self.weights.sum()) if self.counted and self.weights is not None else self.n_rows

    @property
    def n_rows(self) -> int:
        return len(self.target.values)

    def root(self, rules: Rules, team: Workers) -> RowLevel:
        n_classes, values = len(self.schema.classes), self.target.values
        columns = [series.values for series in self.features]
        entries = sorted_lists(columns, self.rows, values if n_classes else None, team)
        branch_of = np.empty(self.n_rows, np.uint8 if rules.most_branches < 256 else np.int32)
        space = Workspace(self.schema, columns, self.rows, rules, team, branch_of)
        y = NO_FLOATS if n_classes else np.array(values)
        return root_level(entries, y, on_grid(self.weights), space)

    def subset(self, rows: Array) -> "MemorySource":
        """These observations."""
        weights = None if self.weights is None or self.counted else self.weights[rows]
        target = evolve(self.target, values=self.target.values[rows])
        origins = rows if self.rows is None else self.rows[rows]
        return MemorySource(self.schema, self.features, target, weights, origins)

    def observations(self) -> Array:
        """The row of each observation: what folds deal out and bootstraps draw.

        A few are put in the order of their values, so that the order of the rows does not matter.
        """
        rows = np.arange(self.n_rows)
        if self.size <= _ORDERED_OBSERVATIONS and self.rows is None:
            keys = [*(each.values for each in self.features), self.target.values]
            rows = np.lexsort(
                keys if self.weights is None or self.counted else [self.weights, *keys]
            )
        if self.weights is None or not self.counted:
            return rows
        copies = np.ceil(self.weights[rows] * min(1.0, _MOST_OBSERVATIONS / self.size))
        return rows.repeat(copies.astype(np.int64))

    def folds(self, count: int, seed: int) -> Iterator[tuple["MemorySource", "MemorySource"]]:
        """Observations are shuffled, then dealt class by class, so rare classes spread evenly."""
        rows = self.observations()
        order = np.random.default_rng(seed).permutation(len(rows))
        if self.schema.classes:
            order = order[np.argsort(self.target.values[rows[order]], kind="stable")]
        fold_of = np.empty(len(rows), dtype=np.uint8)
        fold_of[order] = np.arange(len(rows)) % count
        del order
        for fold in range(count):
            yield self.subset(rows[fold_of != fold]), self.subset(rows[fold_of == fold])

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        reached = np.concatenate([leaf_index(tree, part, threads=1) for part in self.tables()])
        return group_stats(reached, tree.n_leaves, self.target, self.weights)

    def tables(self) -> Iterator[Table]:
        """The rows, in parts that are cheap to copy."""
        by_name = {series.column.name: series for series in self.features}

        def table(start: int) -> Table:
            stop = min(start + _PART_ROWS, self.n_rows)
            part = slice(start, stop) if self.rows is None else self.rows[start:stop]
            return Table(
                tuple(by_name),
                stop - start,
                lambda name, _: Series(by_name[name].column, by_name[name].values[part]),
            )

        return map(table, range(0, self.n_rows, _PART_ROWS))
