"""A CSV file as an engine's own loader gives it, which is how users will meet the export."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from rulecraft.data.table import Table
from rulecraft.database.connect.connection import Connection, as_connection, one_line_errors
from rulecraft.exporters.sql.dialects import dialect_named
from rulecraft.model.forest import Model
from rulecraft.proof.comparison import RowBatches, Run
from rulecraft.proof.runners.sql.queries import Query, carried_names
from rulecraft.proof.runners.sql.running import answers_in, embedded, renaming


def on_file(
    model: Model, name: str, make_query: Callable[[], Query], table: Table, batches: RowBatches
) -> Run:
    """Score the file's cells in an embedded engine, against the model's answers for its rows."""
    dialect, query = dialect_named(name), make_query()
    number, *features = carried_names(model)
    items = [renaming(model, dialect, number), *(f"0 AS {each}" for each in features)]
    with _loaded(name, model, table) as connection:
        for batch in (each for each in batches() if each.source == "row"):
            source = f"cells WHERE c0 BETWEEN {batch.numbers[0]} AND {batch.numbers[-1]}"
            result = connection.query(query.over(items, source))
            place = result.names.index(number)
            rows = sorted(result.rows, key=lambda row: row[place])
            part = batch.at([row[place] - batch.numbers[0] for row in rows])
            yield answers_in(part, query, result.names, rows)


@contextmanager
def _loaded(name: str, model: Model, table: Table) -> Iterator[Connection]:
    """A table `cells`: the row's number in c0, and the tested columns in c1, c2, ..."""
    names = [f"c{i}" for i in range(len(model.tested_columns) + 1)]
    rows = _written_rows(model, table)
    if name == "sqlite":
        with embedded(name) as connection:
            # .import makes every column TEXT.
            columns = ", ".join(["c0 INTEGER PRIMARY KEY", *(f"{each} TEXT" for each in names[1:])])
            connection.native.execute(f"CREATE TABLE cells ({columns})")
            marks = ", ".join("?" * len(names))
            connection.native.executemany(f"INSERT INTO cells VALUES ({marks})", rows)
            yield connection
        return
    import duckdb

    with (
        TemporaryDirectory() as folder,
        closing(duckdb.connect(config={"temp_directory": folder})) as db,
    ):
        db.execute("SET enable_progress_bar = false")
        path = Path(folder, "cells.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(chain([names], rows))
        with one_line_errors("DuckDB cannot load the file"):
            reader = "read_csv(?, delim = ',', quote = '\"', escape = '\"', header = true)"
            db.execute(f"CREATE TABLE cells AS FROM {reader}", [str(path)])
        db.execute("SET enable_external_access = false")
        yield as_connection(db)


def _written_rows(model: Model, table: Table) -> Iterator[Sequence[object]]:
    assert table.written is not None
    columns = (table.written(table.own_name(column.name)) for column in model.tested_columns)
    cells = [map(texts.__getitem__, codes.tolist()) for texts, codes in columns]
    return zip(range(1, table.n_rows + 1), *cells, strict=True)
