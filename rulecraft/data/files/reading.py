"""A file as one table, or as a series of batches."""

from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import Any, Concatenate, ParamSpec

from attrs import frozen

from rulecraft.data.files.cells import Cells, in_batches
from rulecraft.data.files.delimited import open_delimited
from rulecraft.data.files.infer.columns import read_column
from rulecraft.data.files.infer.text_column import TextColumn
from rulecraft.data.files.opening import open_input
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.parquet import open_parquet
from rulecraft.data.files.records import open_json_lines, open_workbook
from rulecraft.data.table import Series, Table
from rulecraft.errors import check_choice
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Array
from rulecraft.support.atomic import FilePath
from rulecraft.support.options import by_name

P = ParamSpec("P")

BATCH_CHARACTERS = 2**22
_OPENERS = {"csv": open_delimited, "jsonl": open_json_lines, "xlsx": open_workbook}


@frozen(eq=False)
class Batch:
    """Some rows. `texts(name)` is a column as written: its distinct texts, and each row's code."""

    table: Table
    texts: Callable[[str], tuple[list[str], Array]]


def _taking(
    declared: Callable[P, FileOptions],
) -> Callable[[Any], Callable[Concatenate[FilePath, P], Table]]:
    return lambda function: by_name(function, declared)


@_taking(FileOptions)
def read_table(path: FilePath, options: FileOptions) -> Table:
    """A CSV, TSV, Parquet, JSON Lines or xlsx file as a table; "-" is standard input.

    The options settle what a file leaves in doubt, and an error says when one is needed.
    """
    return next(_read(path, options, whole=True)).table


def read_batches(path: FilePath, options: FileOptions) -> Iterator[Batch]:
    """A file a few megabytes at a time. One with no rows gives one empty batch."""
    return _read(path, options, whole=False)


def _read(path: FilePath, options: FileOptions, whole: bool) -> Iterator[Batch]:
    source, form = open_input(path, options.encoding)
    if form == "parquet":
        file = open_parquet(source, options)
        _check_named(options, file.names)
        return (Batch(part.table(), part.texts) for part in ([file] if whole else file.batches()))
    sheet = _OPENERS[form](source, options)
    _check_named(options, sheet.header.names)
    return map(_batch, in_batches(sheet, inf if whole else BATCH_CHARACTERS))


def _check_named(options: FileOptions, names: tuple[str, ...]) -> None:
    for name in options.missing if isinstance(options.missing, Mapping) else ():
        check_choice("column", name, names)


def _batch(cells: Cells) -> Batch:
    def read(name: str, like: Column | None) -> Series:
        return read_column(TextColumn(cells, name, like))

    names, written = cells.sheet.header.names, cells.texts if cells.sheet.separator else None
    return Batch(Table(names, cells.n_rows, read, typed_names=True, written=written), cells.texts)
