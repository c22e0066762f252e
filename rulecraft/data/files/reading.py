"""A file as one table, or as a table for each batch of its rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import inf
from typing import Any, Concatenate

import numpy as np
from attrs import evolve

from rulecraft.data.files.delimited import open_delimited
from rulecraft.data.files.infer.columns import read_column
from rulecraft.data.files.infer.text_column import TextColumn
from rulecraft.data.files.opening import open_input
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.parquet import parquet_tables
from rulecraft.data.files.records import open_json_lines, open_workbook
from rulecraft.data.files.sheet import Batch, Sheet
from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.schema import Column
from rulecraft.support.atomic import FilePath
from rulecraft.support.options import by_name

BATCH_BYTES = 2**22
_OPENERS = {"csv": open_delimited, "jsonl": open_json_lines, "xlsx": open_workbook}
_TOTAL = re.compile(r"total|\bsum|gesamt", re.IGNORECASE)
_SPREADSHEET_ROWS = 2**20


def _taking[**P](
    declared: Callable[P, FileOptions],
) -> Callable[[Any], Callable[Concatenate[FilePath, P], Table]]:
    return lambda function: by_name(function, declared)


@_taking(FileOptions)
def read_table(path: FilePath, options: FileOptions) -> Table:
    """A CSV, TSV, Parquet, JSON Lines or xlsx file as a table; "-" is standard input.

    The options settle what a file leaves in doubt, and an error says when one is needed.
    """
    return next(read_batches(path, options, whole=True))


def read_batches(path: FilePath, options: FileOptions, whole: bool = False) -> Iterator[Table]:
    """A file a few megabytes at a time, and at least once. A batch of any format has `written`."""
    source, form = open_input(path, options.encoding)
    if form == "parquet":
        tables = parquet_tables(source, options, whole)
    else:
        sheet = _OPENERS[form](source, options)
        batches = sheet.batches(inf if whole else BATCH_BYTES, lambda grid: grid.nbytes)
        tables = (_table(sheet, batch) for batch in batches)
    for table in tables:
        for name in options.missing if isinstance(options.missing, Mapping) else ():
            check_choice("column", name, table.names)
        yield evolve(table, written=None) if whole and form != "csv" else table


def _table(sheet: Sheet, batch: Batch) -> Table:
    if batch.is_last and batch.grid and _TOTAL.search(batch.grid[0][-1].as_py()):
        _refuse_totals(sheet, next(sheet.batches(_SPREADSHEET_ROWS)))
    return Table(
        sheet.names,
        len(batch.grid),
        lambda name, like: read_column(TextColumn(sheet, batch, name, like)),
        typed_names=True,
        written=lambda name: TextColumn(sheet, batch, name).written,
    )


def _refuse_totals(sheet: Sheet, whole: Batch) -> None:
    """A spreadsheet's line of totals would be learned, or scored, as one huge row."""

    def ends_in_total(name: str) -> bool:
        with suppress(RulecraftError), np.errstate(all="ignore"):
            values = read_column(TextColumn(sheet, whole, name, Column(name, "number"))).values
            adds_up = np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0)
            return bool(adds_up and np.count_nonzero(values[:-1]) > 2 and values[-1])
        return False

    if whole.is_last and (name := next(filter(ends_in_total, sheet.names), None)):
        raise RulecraftError(
            f"Line {whole.line(len(whole.grid) - 1)} of {sheet.label} holds the total of column "
            f"{name!r}, not a row of data. Delete the line."
        )
