"""A file as one table, or as a series of batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec

from attrs import frozen

from rulecraft.data.files import delimited
from rulecraft.data.files.infer.columns import read_column
from rulecraft.data.files.opening import open_input
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.parquet import open_parquet
from rulecraft.data.files.records import open_json_lines, open_workbook
from rulecraft.data.files.rows import Cells, ListedCells, Sheet
from rulecraft.data.table import Series, Table
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Array
from rulecraft.support.atomic import FilePath
from rulecraft.support.options import by_name

P = ParamSpec("P")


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
        file = open_parquet(source)
        return (Batch(part.table(), part.texts) for part in ([file] if whole else file.batches()))
    parts: Iterable[Cells]
    if form == "csv":
        sheet, layout = delimited.open_delimited(source, options)
        own = source, sheet, layout
        parts = [delimited.whole(*own)] if whole else delimited.batches(*own)
    else:
        sheet = (open_json_lines if form == "jsonl" else open_workbook)(source, options)
        parts = [sheet.whole()] if whole else sheet.batches()
    return _at_least_one(sheet, iter(parts))


def _at_least_one(sheet: Sheet, parts: Iterator[Cells]) -> Iterator[Batch]:
    yield _batch(sheet, next(parts, ListedCells([])))
    yield from (_batch(sheet, cells) for cells in parts)


def _batch(sheet: Sheet, cells: Cells) -> Batch:
    names = sheet.header.names
    place = {name: i for i, name in enumerate(names)}

    def read(name: str, like: Column | None) -> Series:
        return read_column(sheet, cells, place[name], like)

    table = Table(names, cells.n_rows, read, typed_names=True)
    return Batch(table, lambda name: cells.texts(place[name]))
