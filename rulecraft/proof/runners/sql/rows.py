"""Rows on their way to an engine, inside a query's text, and on their way back, exactly."""

import json
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from typing import Any

from toolz import partition_all

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.spelling import literal, quote
from rulecraft.model.schema import TEMPORAL_KINDS, Column, Value, instant_at, position
from rulecraft.proof.edges import ordinary
from rulecraft.proof.witnesses import Row

# What a driver would round, renumber or put in another zone is converted by the engine first.
_FETCHED_AS = {
    "duckdb": {"zoned": "epoch_us({0})"},
    "postgres": {"double": "{0}::float8"},
    "mysql": {
        "double": "CAST({0} AS DOUBLE)",
        "zoned": "CAST(UNIX_TIMESTAMP({0}) * 1000000 AS SIGNED)",
    },
    "clickhouse": {
        **dict.fromkeys(["text", "date", "timestamp"], "toString({0})"),
        "zoned": "toUnixTimestamp64Micro(toDateTime64({0}, 6))",
    },
    "spark": {"timestamp": "CAST({0} AS STRING)", "zoned": "unix_micros({0})"},
}
_DUCKDB_TYPES = {bool: "BOOLEAN", int: "HUGEINT", float: "DOUBLE", str: "VARCHAR", date: "DATE"}
# Engines parse long lists of rows slowly, or only up to a limit.
_CELLS_IN_A_QUERY = {"sqlite": 100_000, "postgres": 50_000, "spark": 20_000}
_FEW_CELLS = 4_000


def fetched(column: Column, dialect: Dialect) -> str:
    """The column in the form that `received` reads."""
    types = {float: "double", str: "text"}
    form = _FETCHED_AS.get(dialect.name, {}).get(types.get(type(ordinary(column)), column.kind))
    return (form or "{0}").format(quote(column.name, dialect))


def received(column: Column, values: Sequence[Any]) -> Sequence[Any]:
    """A column's fetched values, with any instants among them as datetimes."""
    if column.kind not in TEMPORAL_KINDS:
        return values
    gaps = (None, "", *column.missing)
    return [None if value in gaps else _instant(column, value) for value in values]


def arrived(sent: Value, returned: Any, dialect: Dialect) -> bool:
    """Whether the engine saw the value that was meant. One without NaN is meant to see NULL."""
    if sent != sent:
        return bool(returned != returned) if dialect.nan else returned is None
    if isinstance(sent, date) and isinstance(returned, date):
        return position(sent) == position(returned)
    return bool(sent == returned)


def inline(
    columns: Sequence[Column], rows: Sequence[Row], dialect: Dialect, most_bytes: float
) -> Iterator[tuple[str, list[int]]]:
    """Tables to select from, each with the positions of its rows, less any with no spelling.

    A table's column c0 holds those positions, and c1, c2, ... hold the values.
    """
    if dialect.name == "duckdb":
        yield _from_json(columns, rows, dialect), list(range(len(rows)))
        return
    # The first row gives a type to any column whose other values are all NULL.
    typed = _spelt(-1, tuple(map(ordinary, columns)), dialect) or []
    spelt = ((i, cells) for i, row in enumerate(rows) if (cells := _spelt(i, row, dialect)))
    size = _CELLS_IN_A_QUERY.get(dialect.name, _FEW_CELLS) // len(typed) + 1
    pending = list(partition_all(size, spelt))[::-1]
    while pending:
        part = pending.pop()
        table = _table([typed, *(cells for _, cells in part)], dialect)
        if len(table.encode()) > most_bytes and len(part) > 1:
            pending += part[len(part) // 2 :], part[: len(part) // 2]
        else:
            yield f"{table} WHERE c0 >= 0", [i for i, _ in part]


def _instant(column: Column, value: object) -> date:
    try:
        if isinstance(value, int) and column.kind == "zoned":
            return instant_at(value, "zoned")
        instant = value if isinstance(value, date) else datetime.fromisoformat(str(value))
    except ValueError, OverflowError:
        raise RulecraftError(
            f"Column {column.name!r} holds {value!r:.80}, which is no ISO date. Correct it."
        ) from None
    if not isinstance(instant, datetime):
        instant = datetime.combine(instant, time())
    # SQLite takes a time without an offset for UTC.
    assumed = isinstance(value, str) and column.kind == "zoned" and not instant.tzinfo
    return instant.replace(tzinfo=UTC) if assumed else instant


def _spelt(place: int, row: Row, dialect: Dialect) -> list[str] | None:
    try:
        return [str(place), *(_cell(value, dialect) for value in row)]
    except RulecraftError:
        return None


def _cell(value: Value, dialect: Dialect) -> str:
    if value is None or (value != value and not dialect.nan):
        return "NULL"
    if isinstance(value, float) and not math.isfinite(value) and dialect.nan:
        return dialect.as_double.format(f"'{json.dumps(value)}'")
    match dialect.name, value:
        case "sqlite", float() if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        case "mysql", str():
            return f"CONVERT({literal(value, dialect)} USING utf8mb4)"
        case "mysql", datetime() if value.tzinfo:
            return f"FROM_UNIXTIME({literal(value, dialect)})"
    return literal(value, dialect)


def _table(rows: Sequence[Sequence[str]], dialect: Dialect) -> str:
    names = [f"c{i}" for i in range(len(rows[0]))]

    def renamed(old_names: Sequence[str]) -> str:
        return "SELECT " + ", ".join(f"{a} AS {b}" for a, b in zip(old_names, names, strict=True))

    lines = [", ".join(row) for row in rows]
    values = f"({'), ('.join(lines)})"
    match dialect.name:
        case "mysql" | "bigquery":
            return f"({' UNION ALL SELECT '.join([renamed(rows[0]), *lines[1:]])}) AS inline"
        case "sqlite":
            numbered = renamed([f"column{i + 1}" for i in range(len(names))])
            return f"({numbered} FROM (VALUES {values})) AS inline"
        case "clickhouse":
            numbered = renamed([f"cells.c{i + 1}" for i in range(len(names))])
            return f"({numbered} FROM values({values}) AS cells) AS inline"
    return f"(VALUES {values}) AS inline({', '.join(names)})"


def _from_json(columns: Sequence[Column], rows: Sequence[Row], dialect: Dialect) -> str:
    """DuckDB reads a column from JSON a hundred times faster than from literals."""
    items = [f"unnest(range({len(rows)})) AS c0"]
    for i, (column, values) in enumerate(zip(columns, zip(*rows, strict=True), strict=True), 1):
        text = literal(json.dumps(values, default=str), dialect)
        items.append(f"""unnest(from_json({text}, '["{_duckdb_type(column, values)}"]')) AS c{i}""")
    return f"(SELECT {', '.join(items)}) AS inline"


def _duckdb_type(column: Column, values: Sequence[Value]) -> str:
    types = {type(ordinary(column)), *map(type, values)}
    if datetime in types:
        return "TIMESTAMPTZ" if column.kind == "zoned" else "TIMESTAMP"
    return _DUCKDB_TYPES[float if float in types else type(ordinary(column))]
