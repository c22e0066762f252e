"""The categories of a table's columns."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from attrs import evolve
from toolz import groupby

from rulecraft.data.inputs import as_table
from rulecraft.database.learn.bins import BinnedColumn
from rulecraft.database.learn.relations import Field, Relation
from rulecraft.exporters.sql.spelling import quote
from rulecraft.learn.features import check_category_count
from rulecraft.learn.memory.reading import read_feature
from rulecraft.learn.screening import note_if_mistyped, rare_categories
from rulecraft.learn.settings import Settings
from rulecraft.model.limits import MAX_CATEGORIES


def category_features(
    rows: Relation, fields: Sequence[Field], settings: Settings
) -> list[BinnedColumn]:
    if not fields:
        return []
    values = rows.stacked([each.text for each in fields])
    counts = f"SELECT j, x, count(*) AS size FROM {values} GROUP BY j, x"
    # The values of a column with too many stay in the database: a row of its count stands in.
    within = f"CASE WHEN n <= {MAX_CATEGORIES} THEN"
    found = rows.ask(
        f"SELECT DISTINCT j, n, {within} x END, {within} size END FROM "
        f"(SELECT j, x, size, count(*) OVER (PARTITION BY j) AS n FROM ({counts}) AS d) AS counted"
    )
    by_column = groupby(0, found)

    def feature(j: int, field: Field) -> BinnedColumn:
        own = by_column.get(j, [])
        check_category_count(field.name, own[0][1] if own else 0)
        table = as_table({field.name: [field.parse(text) for _, _, text, _ in own]})
        series = read_feature(table, field.name, as_category=True)
        column = evolve(
            series.column, has_missing=field.has_missing, spellings=_padded(rows, field)
        )
        note_if_mistyped(field.name, column.categories, settings)
        sizes = np.bincount(series.values.astype(np.intp), [size for *_, size in own])
        is_rare = rare_categories(field.name, sizes.astype(float), rows.size, settings)
        rare = frozenset(compress(column.categories, is_rare))
        codes = np.arange(len(column.categories) + bool(rare), dtype=np.float64)
        return BinnedColumn(field, column, codes, codes, rare)

    return [feature(j, field) for j, field in enumerate(fields)]


def _padded(rows: Relation, field: Field) -> list[tuple[str, str]]:
    """PostgreSQL compares a char(n) without its padding, but hands it out with it."""
    if field.type_name != "bpchar":
        return []
    fetched = f"concat({quote(field.name, rows.engine.dialect)})"
    found = rows.ask(f"SELECT DISTINCT {fetched}, {field.text} FROM {rows.sql}")
    return sorted((padded, text) for padded, text in found if text not in (None, padded))
