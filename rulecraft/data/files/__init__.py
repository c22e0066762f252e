"""Tables from files: CSV, TSV, Parquet, JSON Lines, xlsx and standard input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from attrs import frozen

from rulecraft.data.files import delimited
from rulecraft.data.files.columns import read_column
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.parquet import open_parquet
from rulecraft.data.files.records import open_json_lines, open_workbook
from rulecraft.data.files.rows import Cells, ListedCells, Sheet
from rulecraft.data.files.source import open_source
from rulecraft.data.table import Array, Table
from rulecraft.disk import FilePath

__all__ = ["Batch", "FileOptions", "read_batches", "read_table"]


@frozen(eq=False)
class Batch:
    """Some rows. `texts(name)` is a column as written: its distinct texts, and each row's code."""

    table: Table
    texts: Callable[[str], tuple[list[str], Array]]


def read_table(
    path: FilePath,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    date_format: str | None = None,
    missing: str | Sequence[str] = (),
    empty_rows: Literal["skip", "keep"] = "skip",
    sheet: str | None = None,
) -> Table:
    """A CSV, TSV, Parquet, JSON Lines or xlsx file as a table; "-" is standard input.

    Text is UTF-8 unless `encoding` names another. The other options settle what a file leaves in
    doubt, and an error says when one is needed: the `separator` of cells, the `header_line`
    (from 1), the `decimal` mark, `day_first` for 01/02/2024, a `date_format` as for `strptime`,
    texts that mean `missing`, whether rows with only empty cells count, and a workbook's `sheet`.
    """
    options = FileOptions(
        encoding=encoding,
        separator=separator,
        header_line=header_line,
        decimal=decimal,
        day_first=day_first,
        date_format=date_format,
        missing=missing,
        empty_rows=empty_rows,
        sheet=sheet,
    )
    return next(_read(path, options, whole=True)).table


def read_batches(path: FilePath, options: FileOptions) -> Iterator[Batch]:
    """A file a few megabytes at a time. One with no rows gives one empty batch."""
    return _read(path, options, whole=False)


def _read(path: FilePath, options: FileOptions, whole: bool) -> Iterator[Batch]:
    source, form = open_source(path, options.encoding)
    if form == "parquet":
        file = open_parquet(source)
        return (Batch(part.table(), part.texts) for part in ([file] if whole else file.batches()))
    parts: Iterable[Cells]
    if form == "csv":
        sheet, dialect = delimited.open_delimited(source, options)
        parts = (
            [delimited.whole(source, sheet, dialect)]
            if whole
            else delimited.batches(source, sheet, dialect)
        )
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
    table = Table(
        names,
        cells.n_rows,
        lambda name, like: read_column(sheet, cells, place[name], like),
        typed_names=True,
    )
    return Batch(table, lambda name: cells.texts(place[name]))
