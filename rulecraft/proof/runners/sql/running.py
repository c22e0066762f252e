"""Sending a query rows to score, or pointing it at a table."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from rulecraft.database.connect.connection import Connection, Result, as_connection
from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect, dialect_named
from rulecraft.exporters.sql.spelling import quote
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output
from rulecraft.proof.comparison import Answers, RowBatch, RowBatches, Run, batch_size
from rulecraft.proof.runners.sql.queries import (
    Query,
    carried_names,
    from_columns,
    held_outputs,
    reasons_among,
)
from rulecraft.proof.runners.sql.rows import arrived, fetched, inline, received
from rulecraft.proof.witnesses import Row

EMBEDDED = ("sqlite", "duckdb")


@contextmanager
def embedded(dialect: str) -> Iterator[Connection]:
    """An empty database in memory, with no way to files or the network."""
    if dialect == "sqlite":
        import sqlite3

        native: Any = sqlite3.connect(":memory:")
    else:
        import duckdb

        native = duckdb.connect(config={"enable_external_access": False, "temp_directory": ""})
    with closing(native):
        yield as_connection(native)


def on_rows(
    model: Model, connection: Connection, make_query: Callable[[], Query], batches: RowBatches
) -> Run:
    """Send the rows within the query. They come back too, which shows that they arrived intact."""
    dialect, query = dialect_named(connection.dialect), make_query()
    renamed = renaming(model, dialect, "rulecraft_place")

    def sql(table: str) -> str:
        source = f"(SELECT {renamed} FROM {table}) AS rulecraft_sent"
        return query.over(_items(model, dialect, "rulecraft_place"), source)

    room = (dialect.most_bytes or math.inf) - len(sql("").encode()) - len(" WHERE c0 >= 0")
    for batch in batches():
        rows, answered = _as_floats(model, batch.rows), 0
        for table, places in inline(model.tested_columns, rows, dialect, room):
            result = connection.query(sql(table))
            numbers, returned = _carried(model, result)
            if sorted(numbers) != places:
                raise RulecraftError(f"The query gave {len(numbers):,} rows for {len(places):,}.")
            intact = [i for i, n in enumerate(numbers) if _arrived(rows[n], returned[i], dialect)]
            answered += len(intact)
            part = batch.at([numbers[i] for i in intact])
            yield answers_in(part, query, result.names, [result.rows[i] for i in intact])
        yield Answers(batch.at([]), {}, skipped=len(rows) - answered)


def on_table(
    model: Model, connection: Connection, make_query: Callable[[], Query], table: str
) -> Run:
    """Stream a table's features beside the export's answers for them."""
    query, done = make_query(), 0
    sql = query.over([*_items(model, dialect_named(connection.dialect), "0"), *query.stored], table)
    results: Any = connection.batches(sql, batch_size(model))
    with closing(results):
        for result in results:
            rows = _carried(model, result)[1]
            batch = RowBatch("row", range(done + 1, done + 1 + len(rows)), rows)
            done += len(rows)
            yield answers_in(batch, query, result.names, result.rows)


def stored_answers(
    model: Model, connection: Connection, table: str, wanted: Callable[[int], Sequence[Output]]
) -> Callable[[], Query] | None:
    """A query for the outputs that a scored table or view already holds, if it holds any.

    `wanted` gives the outputs to look for, from the number of reasons that the table has.
    """
    dialect = dialect_named(connection.dialect)
    names = connection.query(f"SELECT * FROM {table} WHERE 1 = 0").names
    places = held_outputs(model, wanted(reasons_among(model, names)), names)
    held = {output: quote(names[i], dialect) for output, i in places.items()}
    return partial(from_columns, model, held) if held else None


def renaming(model: Model, dialect: Dialect, number: str) -> str:
    """c0 as a row's number, and c1, c2, ... as the tested columns."""
    names = [quote(column.name, dialect) for column in model.tested_columns]
    return ", ".join(f"c{i} AS {name}" for i, name in enumerate([number, *names]))


def _items(model: Model, dialect: Dialect, number: str) -> list[str]:
    columns = model.tested_columns
    carried = [number, *(fetched(column, dialect) for column in columns)]
    return [
        *(quote(column.name, dialect) for column in columns),
        *(f"{sql} AS {name}" for sql, name in zip(carried, carried_names(model), strict=True)),
    ]


def _as_floats(model: Model, rows: Sequence[Row]) -> list[Row]:
    """A number column has one type in SQL, and rules read it as a float."""
    numeric = [column.kind == "number" for column in model.tested_columns]
    return [
        tuple([float(v) if n and type(v) is int else v for n, v in zip(numeric, row, strict=True)])
        for row in rows
    ]


def _carried(model: Model, result: Result) -> tuple[Sequence[int], list[Row]]:
    # Some engines give unquoted names back in upper case.
    place_of = {name.lower(): i for i, name in enumerate(result.names)}
    if not place_of.keys() >= set(carried_names(model)):
        raise RulecraftError("The query does not pass its rows through one by one.")
    places = [place_of[name] for name in carried_names(model)]
    numbers, *values = ([row[place] for row in result.rows] for place in places)
    columns = map(received, model.tested_columns, values, strict=True)
    return numbers, [row[1:] for row in zip(numbers, *columns, strict=True)]


def _arrived(sent: Row, returned: Row, dialect: Dialect) -> bool:
    pairs = zip(sent, returned, strict=True)
    return sent == returned or all(arrived(*pair, dialect) for pair in pairs)


def answers_in(batch: RowBatch, query: Query, names: Sequence[str], rows: Sequence[Any]) -> Answers:
    places = query.locate(names)
    return Answers(batch, {output: [row[i] for row in rows] for output, i in places.items()})
