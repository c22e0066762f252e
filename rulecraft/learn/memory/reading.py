"""From a user's table and options to the rows and columns that a tree learns from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from toolz import keymap

from rulecraft.data.inputs import as_table
from rulecraft.data.table import Series, Table
from rulecraft.data.targets import (
    Target,
    column_name,
    labelled,
    like_for,
    read_target,
    read_weights,
)
from rulecraft.errors import RulecraftError
from rulecraft.learn.features import ID_LEAST_ROWS, feature_names, is_id, listed, make_schema
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.settings import Names, Settings
from rulecraft.model.limits import MAX_ROWS_IN_MEMORY
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Floats, Mask

_COMBINATIONS_PER_ROW = 100
_TINY_TABLE = 100


def memory_source(data: object, target: object, settings: Settings) -> MemorySource:
    """The rows and columns of the data that a tree can learn from."""
    table = as_table(data)
    target, settings = _as_spelled_in(table, target, settings)
    if not table.n_rows:
        raise RulecraftError("The data has no rows to learn from.")
    if table.n_rows > MAX_ROWS_IN_MEMORY:
        raise RulecraftError(
            f"The limit in memory is {MAX_ROWS_IN_MEMORY:,} rows. Learn from a database_table."
        )
    table, labels, sizes = labelled(table, target, settings.weights, like_for(settings.task))
    answers, weights = read_target(table, labels, settings.task), read_weights(table, sizes)
    names = feature_names(
        table.names, [column_name(target), column_name(settings.weights)], settings
    )
    as_categories = set(listed(settings.categorical))
    features = [read_feature(table, name, name in as_categories) for name in names]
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
    if answers.missing:
        schema = evolve(schema, target_missing=answers.missing)
    pairs = zip(schema.columns, features, strict=True)
    named = tuple(Series(column, each.values) for column, each in pairs)
    return MemorySource(
        schema, named, answers, weights, weights_are_counts=_are_counts(weights, features)
    )


def _are_counts(weights: Floats | None, features: Sequence[Series]) -> bool:
    """Whether weights count cases, as in a summary table, which has few combinations of values.

    Elsewhere, copies of one row on both sides of a fold would reward a tree for memorising it.
    """
    if weights is None or (weights % 1).any():
        return False
    combinations, most = 1, _COMBINATIONS_PER_ROW * len(weights)
    for series in features if weights.sum() > _TINY_TABLE else ():
        if (combinations := combinations * len(np.unique(series.values))) > most:
            return False
    return True


def _as_spelled_in(table: Table, target: object, settings: Settings) -> tuple[object, Settings]:
    """The target and the options with the table's own names, which may be in another case."""
    if not table.typed_names:
        return target, settings

    def own(reference: Any) -> Any:
        if isinstance(reference, Mapping):
            return keymap(own, reference)
        return table.own_name(reference) if isinstance(reference, str) else reference

    def all_own(names: Names | None) -> Names | None:
        return None if names is None else list(map(own, listed(names)))

    return own(target), evolve(
        settings,
        features=all_own(settings.features),
        exclude=all_own(settings.exclude),
        categorical=all_own(settings.categorical),
        weights=own(settings.weights),
        monotone=own(settings.monotone),
    )


def read_feature(table: Table, name: str, as_category: bool) -> Series:
    """One column to learn from, as categories if asked."""
    series = table.series(name, Column(name, "category") if as_category else None)
    column = series.column
    if as_category and column.kind not in ("category", "ordered", "boolean"):
        raise RulecraftError(
            f"categorical names {name!r}, which holds dates. Convert them to text."
        )
    floats = [each for each in column.categories if isinstance(each, float)]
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


def _without(dropped: Mask, features: list[Series], target: Target) -> tuple[list[Series], Target]:
    """The data as if these rows, and any category or class only they have, were not there."""
    column = Column("", "category" if target.classes else "number", target.classes)
    answers = Series(column, target.values).only(~dropped)
    values = answers.values.astype(target.values.dtype)
    kept = evolve(target, classes=answers.column.categories, values=values)
    return [each.only(~dropped) for each in features], kept
