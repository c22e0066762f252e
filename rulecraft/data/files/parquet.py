"""Parquet files, whose columns are taken with the types that they have."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.encode import from_array, from_codes, from_instants
from rulecraft.data.files.engine import DuckDB, connect, fetch, fetch_texts, literal
from rulecraft.data.files.infer.categories import with_missing
from rulecraft.data.files.infer.numbers import without_codes
from rulecraft.data.files.opening import InputFile
from rulecraft.data.files.options import FileOptions
from rulecraft.data.table import Series, Table, distinct_names
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import CATEGORY_KINDS, Column, Kind
from rulecraft.support.arrays import Array

BATCH_ROWS = 2**17
_WHOLE_TYPES = {
    f"{u}{size}" for u in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
}
_DECIMAL = re.compile(r"DECIMAL\(\d+, ?\d+\)")
_INSTANT_KINDS: dict[str, Kind] = {
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "TIMESTAMP_MS": "timestamp",
    "TIMESTAMP_NS": "timestamp",
    "TIMESTAMP WITH TIME ZONE": "zoned",
}


@frozen(eq=False)
class Parquet:
    """Some rows of a file. In `relation`, column i is named `ci`."""

    source: InputFile
    options: FileOptions
    connection: DuckDB
    names: tuple[str, ...]
    types: tuple[str, ...]
    relation: str
    n_rows: int

    def table(self) -> Table:
        return Table(self.names, self.n_rows, self._read)

    def texts(self, name: str) -> tuple[list[str], Array]:
        """A column as its distinct texts and each row's position among them."""
        with _reading(self.source):
            text = f"coalesce(c{self.names.index(name)}::VARCHAR, '')"
            return fetch_texts(self.connection, text, self.relation)

    def batches(self) -> Iterator["Parquet"]:
        scan = _scan(self.source, len(self.names), numbered=True)
        for start in range(0, self.n_rows or 1, BATCH_ROWS):
            rows = f"place >= {start} AND place < {start + BATCH_ROWS}"
            count = min(BATCH_ROWS, self.n_rows - start)
            yield evolve(self, relation=f"(FROM {scan} WHERE {rows})", n_rows=count)

    def _read(self, name: str, like: Column | None) -> Series:
        position = self.names.index(name)
        with _reading(self.source):
            as_category = like is not None and like.kind in CATEGORY_KINDS
            return self._series(name, f"c{position}", self.types[position], as_category)

    def _series(self, name: str, cell: str, type_name: str, as_category: bool) -> Series:
        def values(expression: str) -> Array:
            return fetch(self.connection, expression, self.relation)

        is_whole, missing = type_name in _WHOLE_TYPES, self.options.missing_in(name)
        if type_name in ("VARCHAR", "UUID") or (is_whole and as_category):
            texts, codes = fetch_texts(self.connection, f"{cell}::VARCHAR", self.relation)
            levels = [None if t in missing else int(t) if is_whole else t for t in texts]
            return with_missing(from_codes(name, codes, levels), missing)
        if type_name in _INSTANT_KINDS:
            # DuckDB rounds nanoseconds, where every other source is floored.
            unit = "ns" if type_name == "TIMESTAMP_NS" else "us"
            ticks = np.ma.filled(values(f"epoch_{unit}({cell})"), np.iinfo(np.int64).min)
            return from_instants(name, ticks.view(f"datetime64[{unit}]"), _INSTANT_KINDS[type_name])
        if type_name == "BOOLEAN":
            return Series(Column(name, "boolean"), np.ma.filled(values(f"{cell}::DOUBLE"), np.nan))
        if is_whole or type_name in ("FLOAT", "DOUBLE", '"NULL"') or _DECIMAL.fullmatch(type_name):
            # By way of text, a decimal rounds correctly.
            found = values(f"{cell}::VARCHAR::DOUBLE" if _DECIMAL.fullmatch(type_name) else cell)
            if np.ma.is_masked(found):
                found = np.ma.filled(found.astype(np.float64), np.nan)
            numbers = without_codes(np.asarray(found), missing)
            return with_missing(from_array(name, numbers, as_category), missing)
        raise RulecraftError(
            f"Column {name!r} holds values of type {type_name:.60}, which rules cannot test. "
            "Convert it to numbers, text, booleans or dates, or leave it out."
        )


def open_parquet(source: InputFile, options: FileOptions) -> Parquet:
    connection = connect()
    with _reading(source):
        # Its cache of file contents would grow with the file.
        connection.execute("SET GLOBAL enable_external_file_cache = false")
        schema = f"SELECT name, num_children FROM parquet_schema({literal(source.path)})"
        names = distinct_names(_outer_names(iter(connection.execute(schema).fetchall()[1:])))
        relation = _scan(source, len(names), numbered=False)
        types = tuple(row[1] for row in connection.execute(f"DESCRIBE FROM {relation}").fetchall())
        [(n_rows,)] = connection.execute(f"SELECT count(*) FROM {relation}").fetchall()
    return Parquet(source, options, connection, names, types, relation, n_rows)


def _scan(source: InputFile, width: int, numbered: bool) -> str:
    names = [f"c{i}" for i in range(width)] + ["place"] * numbered
    options = f"hive_partitioning = false, file_row_number = {numbered}"
    return f"read_parquet({literal(source.path)}, {options}) AS t({', '.join(names)})"


def _outer_names(fields: Iterator[tuple[str, int | None]]) -> Iterator[str]:
    """The columns' own names, which a query would alter where two differ only in case."""
    for name, children in fields:
        yield name
        nested = children or 0
        while nested:
            nested += (next(fields)[1] or 0) - 1


@contextmanager
def _reading(source: InputFile) -> Iterator[None]:
    import duckdb

    source.check_unchanged()
    try:
        yield
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise RulecraftError(
            f"Cannot read {source.label} as Parquet. It may be damaged or cut off ({reason})."
        ) from error
