"""Looking over a table for columns that cannot generalise, and for weights that count cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulecraft.data.table import Series
from rulecraft.data.targets import Target
from rulecraft.database.learn.relations import SAMPLE_ROWS, Field, Relation
from rulecraft.database.learn.scans import Scanner
from rulecraft.learn.cases import are_counts
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.screening import is_numeric_id, leave_out_target, may_be_id, may_be_target
from rulecraft.learn.settings import Settings
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.support.arrays import Array


def screened(
    rows: Relation,
    fields: Sequence[Field],
    target: Field,
    classes: tuple[Label, ...],
    settings: Settings,
) -> list[Field]:
    """The fields less numeric ids and copies of the target."""
    fields = [each for each in fields if not _is_numeric_id(rows, each, settings)]
    alike = [each for each in fields if each.family == target.family and not each.has_missing]
    if not (alike and fields[1:] and may_be_target(classes, rows.size, by_value=False)):
        return fields
    # Few columns agree with the target even on the first rows, so the scan is rarely needed.
    for relation in rows.glance, rows.sql:
        tests = [f"count(CASE WHEN {each.value} <> {target.value} THEN 1 END)" for each in alike]
        (counts,) = rows.ask(f"SELECT {', '.join(tests)} FROM {relation}") if alike else [()]
        alike = [each for each, count in zip(alike, counts, strict=True) if not count]
    return [
        each for each in fields if not (each in alike and leave_out_target(each.name, settings))
    ]


def _is_numeric_id(rows: Relation, field: Field, settings: Settings) -> bool:
    if not (field.is_numeric and may_be_id(field.name, settings)) or field.has_missing:
        return False
    if not _is_whole(rows, field):
        return False
    return is_numeric_id(field.name, rows.count_distinct([field.number], rows.size)[0], rows.size)


def _is_whole(rows: Relation, field: Field) -> bool:
    fractions = f"count(CASE WHEN {field.number} <> floor({field.number}) THEN 1 END)"
    return field.family != "real" or not rows.select([fractions])[0]


def frequency_table(schema: Schema, scanner: Scanner) -> MemorySource | None:
    """The rows, if their weights count cases. Such a table is its own sums, and a small one.

    Folds must part the cases of one row, which is done in memory.
    """
    rows, response = scanner.rows, scanner.response
    if not response.weights or rows.size > SAMPLE_ROWS or not _is_whole(rows, response.weights):
        return None
    fields = [*(each.field for each in scanner.features), response.target, response.weights]
    columns = [*schema.columns, Column("", "category", schema.classes), Column("", "number")]
    values = [f.text if c.categories else f.number for f, c in zip(fields, columns, strict=True)]
    found = zip(*rows.ask(f"SELECT {', '.join(values)} FROM {rows.sql}"), strict=True)

    def encoded(field: Field, column: Column, cells: Sequence[Any]) -> Array:
        codes = (None if c is None else column.codes.get(field.parse(c)) for c in cells)
        return np.array(list(codes) if column.categories else cells, dtype=np.float64)

    table = np.array(list(map(encoded, fields, columns, found, strict=True)))
    *features, answers, weights = table[:, np.lexsort(table)].copy()
    target = Target(
        schema.target, schema.classes, answers.astype(np.int16 if schema.classes else float)
    )
    if not are_counts(weights, features, target):
        return None
    series = tuple(map(Series, schema.columns, features, strict=True))
    return MemorySource(schema, series, tuple(features), target, weights, weights_are_counts=True)
