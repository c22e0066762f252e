"""Reading data for a review: its rows, its true answers, and single values."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.conform import conform, conform_series
from rulecraft.data.inputs import as_series, as_table
from rulecraft.data.table import Table
from rulecraft.data.targets import Target, known_target, like_in, read_weights, with_known_answers
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.forest import Model
from rulecraft.model.schema import Column, Schema, Value
from rulecraft.model.text import plural
from rulecraft.support.arrays import Array


def read_rows(data: object) -> Table:
    """The data as a table with some rows, each column encoded once however often it is scored."""
    table = as_table(data)
    if not table.n_rows:
        raise RulecraftError("The data has no rows. Pass a table with at least one.")
    return evolve(table, read=cache(table.read))


def locate(data: Any, row: int | None) -> tuple[Table, int]:
    """A table and a position in it, from one row alone or from a table and a `row`."""
    if getattr(data, "ndim", None) == 1:
        data = data.to_dict() if hasattr(data, "to_dict") else np.asarray(data)
        data = data[None] if isinstance(data, np.ndarray) and not data.dtype.names else data
    if isinstance(data, Mapping):
        sized = (each for each in data.values() if hasattr(each, "__len__"))
        data = [data] if all(isinstance(each, str) for each in sized) else data
    table = read_rows(data)
    if row is None and table.n_rows == 1:
        return table, 0
    if row is None or row not in range(-table.n_rows, table.n_rows):
        raise RulecraftError(
            f"The data has {plural(table.n_rows, 'row')}. Give one row, such as a dict or, to "
            f"explain, say which with row=, from 0 to {table.n_rows - 1}."
        )
    return table, int(row)


def read_row(model: Model, data: object, row: int | None = None) -> dict[str, Value]:
    """One row, as the model reads it."""
    table, position = locate(data, row)
    pairs = zip(model.tested_columns, conform(table, model.tested_columns), strict=True)
    return {column.name: series.take([position]).to_list()[0] for column, series in pairs}


def read_labelled(
    data: object, schema: Schema, target: object, weights: object = None
) -> tuple[Table, object, object]:
    """`read_rows`, the target and the weights, without any rows that lack the true answer."""
    return with_known_answers(read_rows(data), schema, target, weights)


def target_if_any(table: Table, schema: Schema, target: object) -> Target | None:
    """The true answers; None if none are asked for, and the model's column is absent or blank."""
    if target is None:
        if schema.target is None or table.own_name(schema.target) not in table.positions:
            return None
        like = like_in(schema, schema.target)
        if np.isnan(table.series(table.own_name(like.name), like).values).all():
            return None
    return known_target(table, schema, target)


def weights_for(table: Table, schema: Schema, weights: object) -> Array | None:
    """The weights given or else those of the column that the model was fitted with."""
    if weights is not None or schema.weights is None:
        return read_weights(table, weights)
    if (name := table.own_name(schema.weights)) in table.positions:
        return read_weights(table, name)
    warn(
        f"The model was fitted with the weights {schema.weights!r}, which the data lacks, "
        "so each row counts as one."
    )
    return None


@frozen(eq=False)
class Sample:
    """Rows with their true answers, if they have them, and their weights, if those count."""

    table: Table
    truth: Target | None
    weights: Array | None


def read_sample(data: object, schema: Schema, target: object, weights: object) -> Sample:
    """Data that need not hold the target. Without it, no figure needs weights.

    A Sample stands for itself, so that the report reads its data once.
    """
    if isinstance(data, Sample):
        return data
    table, target, weights = read_labelled(data, schema, target, weights)
    truth = target_if_any(table, schema, target)
    return Sample(table, truth, weights_for(table, schema, weights) if truth else None)


def refuse_without_data(**options: object) -> None:
    """Refuse the options that were given, for a call that has no data to apply them to."""
    for name, value in options.items():
        if value is not None:
            raise RulecraftError(f"{name} applies to data, and none was given. Pass the data too.")


def read_value(value: object, column: Column) -> Value:
    """One value as the model reads it in this column."""
    return conform_series(as_series(column.name, [value], column), column).to_list()[0]
