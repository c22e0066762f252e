"""A model as a sympy expression over a Symbol for each column."""

import math
from collections.abc import Mapping
from datetime import UTC, date
from typing import Any

from sympy import Symbol

from rulecraft.errors import RulecraftError
from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.sympy.form import Form
from rulecraft.exporters.sympy.full import FullForm
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.exporters.sympy.plain import PlainForm, plain_value, symbol
from rulecraft.model.cells import integer_name, reader_arguments, reader_for
from rulecraft.model.forest import Model, require_model
from rulecraft.model.outputs import OutputName, output_named
from rulecraft.model.schema import Column, Label
from rulecraft.model.simplify import simplified
from rulecraft.model.spellings import missing_texts


def to_sympy(
    model: Model,
    output: OutputName = "prediction",
    label: Label | None = None,
    *,
    plain: bool = False,
) -> Expression:
    """The prediction, the probability of `label` or the rule id. A tree is a Piecewise.

    By default it covers every row, for `subs` and `lambdify`. The `plain` form is for the rest of
    sympy: it has only sympy's own classes, over the real `sympy_symbols`, and covers the rows
    without missing values. There, text is its position among the categories or classes.
    """
    wanted = output_named(model, output, label)
    return form_of(simplified(model, wanted), plain).output(wanted)


def form_of(model: Model, plain: bool) -> Form:
    return PlainForm(model) if plain else FullForm(model)


def sympy_symbols(model: Model) -> dict[str, Expression]:
    """The real Symbol that stands for each column in the plain form, by the column's name."""
    require_model(model)
    return {column.name: symbol(column) for column in model.schema.columns}


def sympy_row(model: Model, row: Mapping[Any, Any], *, plain: bool = False) -> dict[Any, Any]:
    """The value of each tested column's Symbol, checked and ready to substitute.

    For the `plain` form the row may leave columns out, so that they stay symbols.
    """
    require_model(model)
    if not plain:
        return {Symbol(c.name): _full_value(_read(c, row), c) for c in model.tested_columns}
    given = [(c, _read(c, row)) for c in model.tested_columns if _key(c, row) is not None]
    for column, value in given:
        if value is None or value != value or value in missing_texts(column):
            raise RulecraftError(
                f"{column.name!r} is missing, and the plain form covers no such row. "
                "Leave the column out to keep it a symbol, or use the default form."
            )
    return {symbol(column): plain_value(value, column) for column, value in given}


def _key(column: Column, row: Mapping[Any, Any]) -> str | int | None:
    keys = column.name, integer_name(column.name)
    return next((key for key in keys if key is not None and key in row), None)


def _read(column: Column, row: Mapping[Any, Any]) -> Any:
    if (key := _key(column, row)) is None:
        raise RulecraftError(f"The model tests column {column.name!r}, which the row lacks.")
    return parts.read(reader_for(column), column.name, row[key], *reader_arguments(column))


def _full_value(value: Any, column: Column) -> object:
    if value is None:
        return math.nan
    if column.kind == "zoned":
        return parts.Constant(value.replace(tzinfo=UTC))
    return parts.Constant(value) if isinstance(value, str | date) else value
