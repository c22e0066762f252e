"""Reading new data the way that a model's columns were read."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.data.encode import from_codes, from_values
from rulecraft.data.table import Series, Table, loose_spelling, recode
from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.cells import reader_arguments, reader_for
from rulecraft.model.schema import CATEGORY_KINDS, KIND_IN_WORDS, Category, Column
from rulecraft.model.spellings import READ_AS_NULL, holds_text, missing_numbers

_ALSO_READ_AS = {("boolean", "number"), ("date", "timestamp"), ("timestamp", "date")}
# Fewer rows than this may well be mostly new categories.
_LEAST_ROWS_TO_JUDGE = 20


def conform(table: Table, columns: Sequence[Column], threads: int | None = 1) -> list[Series]:
    """The table's values for a model's columns. Unseen categories get the next codes."""
    for name in (column.name for column in columns):
        if table.own_name(name) not in table.positions:
            hint = str(unknown("column", name, table.names)).partition(f"{name!r}. ")[2]
            raise RulecraftError(f"The model tests column {name!r}, which the data lacks. {hint}")
    return table.each(
        lambda c: conform_series(table.series(table.own_name(c.name), c), c), columns, threads
    )


def conform_series(series: Series, column: Column) -> Series:
    """A series as values of the given column, or an error that shows a value that does not fit."""
    if series.column.kind == "boolean" and column.kind in CATEGORY_KINDS:
        flags = evolve(series.column, kind="category", categories=(False, True))
        series = Series(flags, series.values)
    found = series.column
    typed = column.categories or column.kind not in CATEGORY_KINDS
    if found.categories and typed and holds_text(found) != holds_text(column):
        return conform_series(_converted(series, column), column)
    if found.kind in CATEGORY_KINDS and column.kind in CATEGORY_KINDS:
        return _recoded(series, column)
    if found.kind == column.kind or (found.kind, column.kind) in _ALSO_READ_AS:
        kept = evolve(column, kind="timestamp") if found.kind == "timestamp" else column
        return without_gaps(Series(kept, series.values))
    if column.kind == "number" and found.categories:
        return without_gaps(Series(column, recode(series.values, np.array(found.categories))))
    if (found.kind, column.kind) == ("number", "boolean"):
        series = without_gaps(Series(evolve(found, missing=column.missing), series.values))
        misfits = ~np.isnan(series.values) & (series.values != 0) & (series.values != 1)
    else:
        misfits = ~np.isnan(series.values)
    if misfits.any():
        raise _misfit(series, column, int(misfits.argmax()))
    return Series(column, series.values)


def unrecognised(series: Series, column: Column) -> str | None:
    """Why a conformed series looks as if it were spelled otherwise than in training, if it does."""
    known, categories = len(column.categories), series.column.categories
    if len(categories) == known or column.open_ended:
        return None
    codes = series.values[~np.isnan(series.values)].astype(np.intp)
    counts = np.bincount(codes, minlength=len(categories))
    unseen = [categories[known + i] for i in np.flatnonzero(counts[known:])]
    alike = {loose_spelling(str(each)): repr(each) for each in column.categories}
    if column.has_missing:
        alike = dict.fromkeys(map(loose_spelling, READ_AS_NULL), "a gap") | alike
    opening = f"The model does not recognise values of column {column.name!r}"
    for value in unseen if holds_text(column) else ():
        if near := alike.get(loose_spelling(str(value))):
            return f"{opening}, such as {value!r:.60} where training had {near:.60}. Respell them."
    if len(codes) < _LEAST_ROWS_TO_JUDGE or 2 * counts[known:].sum() <= len(codes):
        return None
    return (
        f"{opening} in {counts[known:].sum():,} of {len(codes):,} rows, such as "
        f"{unseen[0]!r:.60} where training had {list(column.categories[:3])!r:.120}. "
        "Check that it is the same column, spelled the same way."
    )


def _converted(series: Series, column: Column) -> Series:
    """Text where the column holds another type, or the reverse, as exported Python reads it."""
    reader, arguments, name = reader_for(column), reader_arguments(column), column.name
    levels: list[Any] = []
    for code, level in enumerate(series.column.categories):
        try:
            levels.append(reader({name: level}, name, *arguments))
        except TypeError:
            if (rows := series.values == code).any():
                raise _misfit(series, column, int(rows.argmax())) from None
            levels.append(None)
    if column.kind in CATEGORY_KINDS:
        return from_codes(name, series.values, levels)
    if column.kind == "zoned":
        levels = [level and level.replace(tzinfo=UTC) for level in levels]
    read = from_values(name, levels, as_category=False)
    return Series(read.column, recode(series.values, read.values))


def _recoded(series: Series, column: Column) -> Series:
    gaps = _gaps(column)
    levels = [
        None if each in gaps else column.alias_of.get(each, each)
        for each in series.column.categories
    ]
    unseen = tuple(each for each in levels if each is not None and each not in column.codes)
    wider = evolve(column, categories=column.categories + unseen) if unseen else column
    codes = [np.nan if each is None else wider.codes[each] for each in levels]
    is_same = codes == list(range(len(codes)))
    return Series(wider, series.values if is_same else recode(series.values, codes))


def without_gaps(series: Series) -> Series:
    """NaN for what the column lists as missing. A code may be spelled any way: -9 is also -9.0."""
    column, values = series.column, series.values
    gaps = _gaps(column)
    if gaps and column.kind == "number":
        coded = np.isin(values.astype(np.float64), list(gaps))
        return Series(column, np.where(coded, np.nan, values)) if coded.any() else series
    if gaps.isdisjoint(column.categories):
        return series
    levels = [None if each in gaps else each for each in column.categories]
    kept = from_codes(column.name, values, levels, ordered=True)
    return Series(evolve(column, categories=kept.column.categories), kept.values)


def _gaps(column: Column) -> set[Category]:
    return set(column.missing if holds_text(column) else missing_numbers(column))


def _misfit(series: Series, column: Column, row: int) -> RulecraftError:
    (value,) = series.take([row]).to_list()
    expected = KIND_IN_WORDS[column.kind]
    if column.categories:
        expected += f" such as {column.categories[0]!r}"
    return RulecraftError(
        f"Column {column.name!r} held {expected} in training, but row {row + 1} has "
        f"{'the text ' if isinstance(value, str) else ''}{value!r:.80}. "
        "Convert the column or correct the value."
    )
