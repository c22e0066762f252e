"""Training rows held in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.inputs import as_table
from rulecraft.data.table import Array, Series, Table, recode
from rulecraft.data.targets import Target, column_name, read_target, read_weights
from rulecraft.errors import RulecraftError
from rulecraft.learn.row_lists import RowLevel, Workspace, root_level
from rulecraft.learn.schemas import ID_LEAST_ROWS, feature_names, is_id, listed, make_schema
from rulecraft.learn.search import Rules
from rulecraft.learn.settings import Settings
from rulecraft.learn.sorting import sorted_lists
from rulecraft.learn.summaries import NO_FLOATS, group_stats, on_grid
from rulecraft.model.limits import MAX_ROWS_IN_MEMORY
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.scoring.predict import leaf_index
from rulecraft.threads import Workers


@frozen(eq=False)
class MemorySource:
    """Some `rows` of the features (None for all), with a target and a weight for each of them."""

    schema: Schema
    features: tuple[Series, ...]
    target: Target
    weights: Array | None
    rows: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.target.values)

    def root(self, rules: Rules, team: Workers) -> RowLevel:
        n_classes, values = len(self.schema.classes), self.target.values
        columns = [series.values for series in self.features]
        entries = sorted_lists(columns, self.rows, values if n_classes else None, team)
        branch_of = np.empty(self.n_rows, np.uint8 if rules.most_branches < 256 else np.int32)
        space = Workspace(self.features, self.rows, n_classes, rules, team, branch_of)
        y = NO_FLOATS if n_classes else np.array(values)
        return root_level(entries, y, on_grid(self.weights), space)

    def subset(self, rows: Array, repeats: Array | None = None) -> "MemorySource":
        """These rows, each counted `repeats` times."""
        weights = None if self.weights is None else self.weights[rows]
        if repeats is not None:
            weights = repeats * (1.0 if weights is None else weights)
        target = evolve(self.target, values=self.target.values[rows])
        origins = rows if self.rows is None else self.rows[rows]
        return MemorySource(self.schema, self.features, target, weights, origins)

    def folds(self, count: int, seed: int) -> Iterator[tuple["MemorySource", "MemorySource"]]:
        """Rows are shuffled, then dealt out class by class, so that rare classes spread evenly."""
        order = np.random.default_rng(seed).permutation(self.n_rows)
        if self.schema.classes:
            order = order[np.argsort(self.target.values[order], kind="stable")]
        fold_of = np.empty(self.n_rows, dtype=np.uint8)
        fold_of[order] = np.arange(self.n_rows) % count
        del order
        for fold in range(count):
            yield (
                self.subset(np.flatnonzero(fold_of != fold)),
                self.subset(np.flatnonzero(fold_of == fold)),
            )

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        reached = np.concatenate([leaf_index(tree, part, threads=1) for part in self.tables()])
        return group_stats(reached, tree.n_leaves, self.target, self.weights)

    def tables(self) -> Iterator[Table]:
        """The rows, in parts that are cheap to copy."""
        by_name = {series.column.name: series for series in self.features}
        rows = np.arange(self.n_rows) if self.rows is None else self.rows

        def table(part: Array) -> Table:
            return Table(
                tuple(by_name),
                len(part),
                lambda name, _: Series(by_name[name].column, by_name[name].values[part]),
            )

        return map(table, np.array_split(rows, 1 + len(rows) // 2**15))


def memory_source(data: object, target: object, settings: Settings) -> MemorySource:
    """The rows and columns of the data that a tree can learn from."""
    table = as_table(data)
    if not table.n_rows:
        raise RulecraftError("The data has no rows to learn from.")
    if table.n_rows > MAX_ROWS_IN_MEMORY:
        raise RulecraftError(
            f"The limit in memory is {MAX_ROWS_IN_MEMORY:,} rows. Learn from a database_table."
        )
    answers, weights = (
        read_target(table, target, settings.task),
        read_weights(table, settings.weights),
    )
    names = feature_names(
        table.names, [column_name(target), column_name(settings.weights)], settings
    )
    as_categories = set(listed(settings.categorical))
    features = [_feature(table, name, name in as_categories) for name in names]
    if weights is not None and not weights.all():
        features, answers = _without(weights == 0, features, answers)
        weights = weights[weights > 0]
    complete = table.matrix is not None and not np.isnan(table.matrix.min(initial=0))
    features = [
        each if complete else _noting_gaps(each) for each in features if not _is_id(each, settings)
    ]
    schema = make_schema(
        [each.column for each in features], answers.name, answers.classes, settings
    )
    pairs = zip(schema.columns, features, strict=True)
    return MemorySource(
        schema, tuple(Series(c, each.values) for c, each in pairs), answers, weights
    )


def _feature(table: Table, name: str, as_category: bool) -> Series:
    series = table.series(name, Column(name, "category") if as_category else None)
    column = series.column
    if as_category and column.kind not in ("category", "ordered", "boolean"):
        raise RulecraftError(
            f"categorical names {name!r}, which holds dates. Convert them to text."
        )
    floats = [
        each for each in column.categories[:1] and column.categories if isinstance(each, float)
    ]
    if not np.isfinite(floats).all():
        raise RulecraftError(f"Column {name!r} has an infinite category. Convert it to text.")
    if floats and all(each.is_integer() and abs(each) < 2**63 for each in floats):
        # Whole numbers that only became floats to make room for NaN.
        return Series(evolve(column, categories=tuple(map(int, floats))), series.values)
    return series


def _is_id(series: Series, settings: Settings) -> bool:
    column, n_rows = series.column, len(series.values)
    if column.kind != "category" or 3 * len(column.categories) < max(n_rows, ID_LEAST_ROWS):
        return False
    present = int(np.count_nonzero(~np.isnan(series.values)))
    is_text = isinstance(column.categories[0], str)
    return is_text and is_id(column.name, len(column.categories), present, n_rows, settings)


def _noting_gaps(series: Series) -> Series:
    has_gaps = series.values.dtype.kind == "f" and np.isnan(series.values.min())
    return Series(evolve(series.column, has_missing=True), series.values) if has_gaps else series


def _without(dropped: Array, features: list[Series], target: Target) -> tuple[list[Series], Target]:
    """The data as if these rows, and any category or class that only they have, were never there."""

    def keep(series: Series) -> Series:
        values = series.values[~dropped]
        if series.column.kind != "category":
            return Series(series.column, values)
        used = np.unique(values[~np.isnan(values)]).astype(np.intp)
        categories = tuple(series.column.categories[code] for code in used)
        new_codes = np.searchsorted(used, np.arange(len(series.column.categories)))
        return Series(evolve(series.column, categories=categories), recode(values, new_codes))

    answers = keep(
        Series(
            Column("", "category" if target.classes else "number", target.classes), target.values
        )
    )
    values = answers.values.astype(target.values.dtype)
    return list(map(keep, features)), Target(target.name, answers.column.categories, values)
