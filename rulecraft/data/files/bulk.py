"""Many regular CSV rows at once, through DuckDB, with no Python object for each cell."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from attrs import frozen

from rulecraft.data.files.engine import DuckDB, connect, fetch, fetch_texts, literal
from rulecraft.data.files.infer.numbers import GAPS, PLAIN, WHOLE, Mark, all_match, narrowed
from rulecraft.data.files.opening import InputFile
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.rows import Line, Sheet
from rulecraft.support.arrays import Array

# Most rows are cleared by their first character, which spares the pattern.
_IS_EMPTY = r"""CASE WHEN c0 >= '!' AND c0 < '~' THEN false
    ELSE regexp_full_match(concat({cells}), '[\s\pZ\pC]*') END"""


@frozen(eq=False)
class BulkCells:
    """The table `cells`: text, or in `numeric` columns doubles, with NaN for a cell to look at.

    `numeric` says of each whether it began with whole numbers. `scan` gives the text again.
    """

    connection: DuckDB
    source: InputFile
    scan: str
    numeric: dict[int, bool]
    n_rows: int
    rows: Callable[[], Iterator[Line]]

    def texts(self, column: int) -> tuple[list[str], Array]:
        if column in self.numeric:
            self.source.check_unchanged()
        relation = self.scan if column in self.numeric else "cells"
        return fetch_texts(self.connection, f"coalesce(c{column}, '')", relation)

    def numbers(self, column: int) -> Array | None:
        if column not in self.numeric:
            return None
        values = fetch(self.connection, f"c{column}", "cells")
        if np.isnan(np.ma.filled(values, 0.0)).any():
            return None
        numbers = np.ma.filled(values, np.nan)
        return narrowed(numbers) if self.numeric[column] else numbers

    def line(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]


def read_bulk(
    source: InputFile, sheet: Sheet, rows: Callable[[], Iterator[Line]], has_header: bool
) -> BulkCells | None:
    """The cells, or None if anything is irregular: `rows` then reads them or says what is wrong."""
    import duckdb

    names = [f"c{i}" for i in range(len(sheet.header.names))]
    scan = f"""read_csv({literal(source.path)}, auto_detect = false, header = {has_header},
        delim = {literal(sheet.separator)}, quote = '"', escape = '"', strict_mode = true,
        compression = 'none', hive_partitioning = false,
        columns = {{{", ".join(f"{name}: 'VARCHAR'" for name in names)}}})"""
    numeric = _numeric_columns(sheet)
    stored = [
        f"{_as_number(name, sheet.decimal_marks[i], sheet.options)} AS {name}"
        if i in numeric
        else name
        for i, name in enumerate(names)
    ]
    connection, is_empty = connect(), _IS_EMPTY.format(cells=", ".join(names))
    try:
        connection.execute(
            f"CREATE TABLE cells AS SELECT {is_empty} AS is_empty, {', '.join(stored)} FROM {scan}"
        )
    except duckdb.Error:
        return None
    [(n_rows, n_empty)] = connection.execute(
        "SELECT count(*), count(*) FILTER (is_empty) FROM cells"
    ).fetchall()
    if n_empty and not sheet.keeps_empty_rows():
        connection.execute("DELETE FROM cells WHERE is_empty")
        scan, n_rows = f"(FROM {scan} WHERE NOT ({is_empty}))", n_rows - n_empty
    return BulkCells(connection, source, scan, numeric, n_rows, rows)


def _numeric_columns(sheet: Sheet) -> dict[int, bool]:
    """The columns that begin with plain numbers, and whether those are all whole."""
    found = {}
    for i, (sample, mark) in enumerate(zip(sheet.sampled, sheet.decimal_marks, strict=True)):
        texts = [t for t in sample if t.lower() not in GAPS and t not in sheet.options.missing]
        with_points = [t.replace(",", ".") for t in texts] if mark.decimal == "," else texts
        if texts and all_match(PLAIN, with_points):
            found[i] = all_match(WHOLE, texts)
    return {} if sheet.options.date_format else found


def _as_number(cell: str, mark: Mark, options: FileOptions) -> str:
    """SQL for the cell's number: NULL if it is missing, and NaN unless it is plainly written."""
    # The cast also takes 007, +-1 and 1_000. These comparisons are far quicker than a pattern.
    is_plain = f"""{cell} >= '-' AND {cell} < ':' AND NOT contains({cell}, '_')
        AND NOT ({cell} >= '00' AND {cell} < '0:') AND NOT ({cell} >= '-00' AND {cell} < '-0:')"""
    if mark.decimal != ".":
        is_plain += f" AND NOT contains({cell}, '.')"
    with_point = f"replace({cell}, ',', '.')" if mark.decimal == "," else cell
    declared = "".join(
        f"WHEN trim({cell}) = {literal(each)} THEN NULL " for each in options.missing
    )
    return f"""CASE {declared}
        WHEN {is_plain} THEN coalesce(try_cast({with_point} AS DOUBLE), 'NaN'::DOUBLE)
        WHEN lower({cell}) NOT IN ({", ".join(map(literal, sorted(GAPS)))}) THEN 'NaN'::DOUBLE
    END"""
