"""Parquet files, whose columns are taken with the types that they have."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import pyarrow as pa

from rulecraft.data.files.cells import Texts, distinct
from rulecraft.data.files.infer.categories import with_missing
from rulecraft.data.files.opening import InputFile
from rulecraft.data.files.options import FileOptions
from rulecraft.data.inputs import as_series
from rulecraft.data.table import Series, Table, distinct_names
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Array

BATCH_ROWS = 2**17


def parquet_tables(source: InputFile, options: FileOptions, whole: bool) -> Iterator[Table]:
    """A column is read when it is first needed: all of it, or one row group's."""
    with _opened(source) as file:
        names, metadata = distinct_names(file.schema_arrow.names), file.metadata

    def fetch(groups: Sequence[int], name: str) -> Any:
        with _opened(source, metadata) as file:
            return file.read_row_groups(groups, [name], use_threads=False)[name]

    def table(column: Callable[[str], Any], rows: range) -> Table:
        def read(name: str, like: Column | None) -> Series:
            series = as_series(name, _plain(column(name)[rows.start : rows.stop]), like)
            has_codes = series.column.kind in ("number", "category")
            return with_missing(series, options.missing_in(name)) if has_codes else series

        def written(name: str) -> tuple[list[str], Array]:
            return distinct(_texts(column(name)[rows.start : rows.stop]).fill_null(""))

        return Table(names, len(rows), read, written=written)

    groups = range(metadata.num_row_groups)
    if whole or not metadata.num_rows:
        yield table(partial(fetch, groups), range(metadata.num_rows))
        return
    for group in groups:
        column, rows = cache(partial(fetch, [group])), range(metadata.row_group(group).num_rows)
        yield from (table(column, rows[i : i + BATCH_ROWS]) for i in rows[::BATCH_ROWS])


def _plain(values: Any) -> Any:
    if pa.types.is_decimal(values.type):  # By way of text, a decimal rounds correctly.
        return _texts(values).cast(pa.float64())
    return (
        _texts(values)
        if isinstance(values.type, pa.DictionaryType | pa.BaseExtensionType)
        else values
    )


def _texts(values: Any) -> Texts:
    if not isinstance(values.type, pa.BaseExtensionType):  # Arrow would give a UUID's bytes.
        with suppress(pa.ArrowException):
            return values.cast(pa.string())
    return pa.chunked_array([[v if v is None else str(v) for v in values.to_pylist()]], pa.string())


@contextmanager
def _opened(source: InputFile, metadata: Any = None) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with source.open(None) as file:
        try:
            # In nanoseconds, Spark's timestamps would wrap round outside the years 1677 to 2262.
            yield ParquetFile(
                file, metadata=metadata, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
        except (pa.ArrowException, OSError) as error:
            raise RulecraftError(
                f"Cannot read {source.label} as Parquet. It may be damaged or cut off ({error})."
            ) from error
