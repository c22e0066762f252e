"""Reading new data the way that a model's columns were read."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from rulecraft.data.table import Series, Table, recode
from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.schema import CATEGORY_KINDS, KIND_IN_WORDS, Column, Value

_ALSO_READ_AS = {("boolean", "number"), ("date", "timestamp"), ("timestamp", "date")}


def conform(table: Table, columns: Sequence[Column]) -> list[Series]:
    """The table's values for a model's columns. Unseen categories get the next codes."""
    for column in columns:
        if table.own_name(column.name) not in table.positions:
            hint = str(unknown("column", column.name, table.names)).partition(f"{column.name!r}. ")[
                2
            ]
            raise RulecraftError(
                f"The model tests column {column.name!r}, which the data lacks. {hint}"
            )
    return [conform_series(table.series(table.own_name(c.name), c), c) for c in columns]


def conform_series(series: Series, column: Column) -> Series:
    """A series as values of the given column, or an error that shows a value that does not fit."""
    found = series.column
    if found.kind == "boolean" and column.kind in CATEGORY_KINDS:
        found = evolve(found, kind="category", categories=(False, True))
    if found.kind in CATEGORY_KINDS and column.kind in CATEGORY_KINDS:
        if (
            len({isinstance(each, str) for each in found.categories[:1] + column.categories[:1]})
            < 2
        ):
            unseen = tuple(each for each in found.categories if each not in column.codes)
            wider = evolve(column, categories=column.categories + unseen) if unseen else column
            return Series(wider, recode(series.values, [wider.codes[c] for c in found.categories]))
    elif found.kind == column.kind or (found.kind, column.kind) in _ALSO_READ_AS:
        return Series(
            evolve(column, kind="timestamp") if found.kind == "timestamp" else column, series.values
        )
    elif column.kind == "number" and found.categories and not isinstance(found.categories[0], str):
        return Series(column, recode(series.values, np.array(found.categories)))
    misfits = ~np.isnan(series.values)
    if (found.kind, column.kind) == ("number", "boolean"):
        misfits &= (series.values != 0) & (series.values != 1)
    if misfits.any():
        raise _misfit(series, column)
    return Series(column, series.values)


def _misfit(series: Series, column: Column) -> RulecraftError:
    present = [(row, value) for row, value in enumerate(series.to_list()) if value is not None]
    row, value = next((each for each in present if _stands_out(each[1], column)), present[0])
    expected = KIND_IN_WORDS[column.kind]
    if column.categories:
        expected += f" such as {column.categories[0]!r}"
    return RulecraftError(
        f"Column {column.name!r} held {expected} in training, but row {row + 1} has "
        f"{'the text ' if isinstance(value, str) else ''}{value!r:.80}. "
        "Convert the column or correct the value."
    )


def _stands_out(value: Value, column: Column) -> bool:
    """Whether this value is the likely reason that its whole column has the wrong type."""
    if column.kind == "boolean":
        return value not in (0, 1)
    try:
        float(str(value))
    except ValueError:
        return True
    return False
