"""The SQL engines behind the `engine` fixture, and loading rows into them.

SQLite and DuckDB always run. RULECRAFT_ENGINES=all adds the other four, with the servers that
.ci/servers starts; a list such as RULECRAFT_ENGINES=postgres,trino runs just those.
Rows travel as parameters or Parquet, never through the literals that the tests are checking.
"""

import math
import os
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from attrs import Factory, define

from rulecraft.database.connect.addresses import open_address
from rulecraft.database.connect.connection import Connection, as_connection

EMBEDDED = ("sqlite", "duckdb")
ALL = (*EMBEDDED, "postgres", "mysql", "clickhouse", "spark")
# Each loaded table numbers its rows from 0 in this column.
ROW = "row_no"

ARROW_TYPES = {
    "double": pa.float64(),
    "float": pa.float32(),
    "integer": pa.int64(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "zoned": pa.timestamp("us", "UTC"),
}
_SQL_TYPES = {
    "sqlite": "REAL|REAL|INTEGER|TEXT|INTEGER|TEXT|TEXT|TEXT",
    "duckdb": "DOUBLE|FLOAT|BIGINT|VARCHAR|BOOLEAN|DATE|TIMESTAMP|TIMESTAMPTZ",
    "postgres": "float8|real|bigint|text|boolean|date|timestamp|timestamptz",
    "mysql": "DOUBLE|FLOAT|BIGINT|TEXT|BOOLEAN|DATE|DATETIME(6)|TIMESTAMP(6) NULL",
    "clickhouse": "Float64|Float32|Int64|String|Bool|Date32|DateTime64(6)|DateTime64(6, 'Japan')",
    "trino": "double|real|bigint|varchar|boolean|date|timestamp(6)|timestamp(6) with time zone",
}
_CASE_BLIND = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE",
    "postgres": "text COLLATE pg_temp.case_blind",
    "mysql": "TEXT COLLATE utf8mb4_general_ci",
}


def chosen():
    """The names of the engines that this run tests."""
    wanted = os.environ.get("RULECRAFT_ENGINES")
    return ALL if wanted == "all" else tuple(wanted.split(",")) if wanted else EMBEDDED


def storage_type(column):
    """The key of ARROW_TYPES in which a model's column is stored by default."""
    if column.kind in ("category", "ordered"):
        types = {str: "text", int: "integer", float: "double", bool: "boolean"}
        return types[type(column.categories[0])] if column.categories else "text"
    return "double" if column.kind == "number" else column.kind


@define
class Engine:
    """A live engine. Those with zones are set to one far from UTC, to expose any reliance on it."""

    dialect: str
    native: object
    folder: Path
    tables: list[str] = Factory(list)

    @property
    def connection(self) -> Connection:
        return as_connection(self.native, self.dialect)

    def quote(self, name):
        mark = "`" if self.dialect in ("sqlite", "mysql", "spark") else '"'
        name = name.replace("\\", "\\\\") if self.dialect == "clickhouse" else name
        return mark + name.replace(mark, mark * 2) + mark

    def execute(self, sql):
        """Run any statement, and commit it."""
        if self.dialect in ("mysql", "trino"):
            with closing(self.native.cursor()) as cursor:
                cursor.execute(sql)
                cursor.fetchall()
        else:
            method = {"clickhouse": "query", "spark": "sql"}.get(self.dialect, "execute")
            getattr(self.native, method)(sql)

    def rows(self, sql):
        return self.connection.rows(sql)

    def evaluate(self, expression, table):
        """The expression's value for each row of a loaded table, in order."""
        return [row[0] for row in self.rows(f"SELECT {expression} FROM {table} ORDER BY {ROW}")]

    def can_store(self, value):
        """Whether the engine has this value. NaN always passes: it becomes NULL where it must."""
        match self.dialect, value:
            case "mysql", float():
                return not math.isinf(value)
            case "mysql", datetime() if value.tzinfo:
                return 1970 < value.year < 2038
            case "postgres", str():
                return "\0" not in value
            case "clickhouse", date():
                return 1900 < value.year < 2299
        return True

    def storable(self, rows):
        """The rows, of a list of dicts, whose every value the engine can store."""
        return [row for row in rows if all(map(self.can_store, row.values()))]

    def load(self, columns, rows, *, case_blind=False, types=None):
        """Make a table of a model's `columns` from a list of dicts, and give its name.

        `types` maps a column's name to another key of ARROW_TYPES. `case_blind` gives text a
        case-blind collation, where the engine has one. The table is dropped after the test.
        """
        kinds = {ROW: "integer"} | {c.name: storage_type(c) for c in columns} | (types or {})
        cells = {name: [_cell(row.get(name), kinds[name]) for row in rows] for name in kinds}
        cells[ROW] = list(range(len(rows)))
        table = f"t_{os.urandom(6).hex()}"
        if self.dialect != "spark":
            self._create(table, kinds, case_blind)
        if self.dialect in ("duckdb", "clickhouse", "spark"):
            self._load_parquet(table, kinds, cells, case_blind)
        elif rows:
            self._insert(table, list(zip(*cells.values(), strict=True)))
        self.tables.append(table)
        return table

    def drop_tables(self):
        while self.tables:
            kind = "VIEW" if self.dialect == "spark" else "TABLE"
            self.execute(f"DROP {kind} IF EXISTS {self.tables.pop()}")

    def _create(self, table, kinds, case_blind):
        spelt = dict(zip(ARROW_TYPES, _SQL_TYPES[self.dialect].split("|"), strict=True))
        if case_blind:
            spelt["text"] = _CASE_BLIND.get(self.dialect, spelt["text"])
        form, tail = (
            ("Nullable({})", " ENGINE = Memory") if self.dialect == "clickhouse" else ("{}", "")
        )
        parts = [f"{self.quote(name)} {form.format(spelt[kind])}" for name, kind in kinds.items()]
        self.execute(f"CREATE TABLE {table} ({', '.join(parts)}){tail}")

    def _load_parquet(self, table, kinds, cells, case_blind):
        path = self.folder / f"{table}.parquet"
        arrays = [pa.array(cells[name], ARROW_TYPES[kind]) for name, kind in kinds.items()]
        pq.write_table(pa.table(arrays, [f"c{i}" for i in range(len(arrays))]), path)
        if self.dialect == "spark":
            blind = {"text": " COLLATE UTF8_LCASE"} if case_blind else {}
            picks = [f"c{i}{blind.get(kind, '')}" for i, kind in enumerate(kinds.values())]
            frame = self.native.read.parquet(str(path)).selectExpr(*picks).toDF(*kinds)
            frame.createTempView(table)
        else:
            reader = "file" if self.dialect == "clickhouse" else "read_parquet"
            picks = ", ".join(pq.read_schema(path).names)
            self.execute(f"INSERT INTO {table} SELECT {picks} FROM {reader}('{path}')")

    def _insert(self, table, records):
        records = [[self._parameter(value) for value in record] for record in records]
        marks = f"({', '.join(['%s' if self.dialect == 'mysql' else '?'] * len(records[0]))})"
        with closing(self.native.cursor()) as cursor:
            if self.dialect == "postgres":
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for record in records:
                        copy.write_row(record)
            elif self.dialect == "trino":
                everything = [value for record in records for value in record]
                cursor.execute(
                    f"INSERT INTO {table} VALUES {', '.join([marks] * len(records))}", everything
                )
                cursor.fetchall()
            elif self.dialect == "mysql":
                cursor.execute("SET time_zone = '+00:00'")
                cursor.executemany(f"INSERT INTO {table} VALUES {marks}", records)
                cursor.execute("SET time_zone = '+09:00'")
            else:
                cursor.executemany(f"INSERT INTO {table} VALUES {marks}", records)

    def _parameter(self, value):
        match self.dialect, value:
            case "sqlite", date():
                return str(value)
            case "mysql", float() if math.isnan(value):
                return None
            case "mysql", datetime() if value.tzinfo:
                return value.astimezone(UTC).replace(tzinfo=None)
        return value


def _cell(value, kind):
    if kind in ("double", "float"):
        return None if value is None else float(value)
    return None if value != value else value


@contextmanager
def start(name, folder):
    """The engine of this name. An absent driver or server is an error."""
    with ExitStack() as stack:
        engine = Engine(name, _connect(name, folder, stack), folder)
        for statement in _SET_UP.get(name, ()):
            engine.execute(statement)
        yield engine


_SET_UP = {
    "duckdb": ["SET threads = 1", "SET TimeZone = 'Asia/Tokyo'"],
    "postgres": [
        "SET TimeZone = 'Asia/Tokyo'",
        "CREATE COLLATION pg_temp.case_blind "
        "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
    ],
    "mysql": ["SET time_zone = '+09:00'"],
    "clickhouse": ["SET max_threads = 1"],
}


def _connect(name, folder, stack):
    match name:
        case "sqlite":
            return stack.enter_context(closing(sqlite3.connect(":memory:", isolation_level=None)))
        case "duckdb":
            import duckdb

            return stack.enter_context(duckdb.connect())
        case "postgres":
            native = stack.enter_context(open_address(os.environ["RULECRAFT_POSTGRES"])).native
            native.autocommit = True
            return native
        case "mysql":
            native = stack.enter_context(open_address(os.environ["RULECRAFT_MYSQL"])).native
            native.autocommit(True)
            return native
        case "clickhouse":
            from chdb.session import Session

            return stack.enter_context(Session())
        case "spark":
            return stack.enter_context(_spark(folder))
        case "trino":
            from trino.dbapi import connect

            place = {"catalog": "memory", "schema": "default", "timezone": "Asia/Tokyo"}
            native = connect(os.environ["RULECRAFT_TRINO"], user="rulecraft", **place)
            return stack.enter_context(closing(native))
    raise ValueError(f"RULECRAFT_ENGINES names an unknown engine: {name}")


def _spark(folder):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()
