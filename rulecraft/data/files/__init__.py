"""Tables from files."""

import csv
from pathlib import Path

from rulecraft.data.encode import from_values
from rulecraft.data.table import Series, Table, distinct_names
from rulecraft.disk import FilePath
from rulecraft.model.schema import CATEGORY_KINDS, Column


def read_table(path: FilePath) -> Table:
    """A plain CSV or Parquet file as a table."""
    is_parquet = Path(path).suffix == ".parquet"
    if is_parquet:
        import duckdb

        relation = duckdb.connect().read_parquet(str(Path(path).resolve()))
        header, rows = relation.columns, relation.fetchall()
    else:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
    names = distinct_names(header)

    def read(name: str, like: Column | None) -> Series:
        cells = [row[names.index(name)] for row in rows]
        as_text = like is not None and any(isinstance(c, str) for c in like.categories)
        values = cells if is_parquet else _typed(cells, as_text)
        return from_values(name, values, like is not None and like.kind in CATEGORY_KINDS)

    return Table(names, len(rows), read)


def _typed(cells: list[str], as_text: bool) -> list[object]:
    for parse in () if as_text else (int, float, lambda c: bool(["false", "true"].index(c.lower()))):
        try:
            return [parse(cell) if cell else None for cell in cells]
        except ValueError:
            continue
    return [cell or None for cell in cells]
