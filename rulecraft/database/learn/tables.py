"""A table that stays in its database while a tree is learned from it."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import frozen

from rulecraft.database.connect.addresses import open_address
from rulecraft.database.connect.connection import Connection, as_connection, one_line_errors
from rulecraft.database.learn.engines import Engine
from rulecraft.database.learn.engines.duckdb import DUCKDB
from rulecraft.database.learn.engines.postgres import POSTGRES
from rulecraft.database.learn.engines.spark import SPARK
from rulecraft.database.learn.profiles import database_source
from rulecraft.database.learn.relations import Relation
from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sql.spelling import TableName, quote_table
from rulecraft.learn.settings import Settings
from rulecraft.learn.training import Source, open_source
from rulecraft.support.options import as_typed, check_number

DEFAULT_BINS = 64
MOST_BINS = 1_024

_ENGINES = {engine.dialect.name: engine for engine in (DUCKDB, POSTGRES, SPARK)}
_LEAST_DUCKDB_MEGABYTES = 1_024
_DUCKDB_MEGABYTES_PER_THREAD = 256


@frozen(eq=False, repr=False)
class DatabaseTable:
    """What `database_table` gives. It holds no rows, and `fit` reads the table as it is then."""

    rows: Relation
    bins: int

    @property
    def why_not_in_memory(self) -> str:
        return (
            "A database_table is only for fit: its rows stay in the database. To score them there, "
            f"run to_sql_query(model, {self.rows.connection.dialect!r}, table). "
            "For anything else, read the rows into a frame."
        )

    def __repr__(self) -> str:
        return f"<Table {self.rows.sql} in {self.rows.engine.dialect.title}>"


@open_source.register
def _(data: DatabaseTable, target: object, settings: Settings) -> Source:
    types = data.rows.engine.types(data.rows.connection, data.rows.sql)
    return database_source(data.rows, types, target, settings, data.bins)


def database_table(connection: object, name: TableName, bins: int = DEFAULT_BINS) -> DatabaseTable:
    """A table or view for `fit` to learn from where it is, by queries that only read.

    `connection` is a DuckDB or psycopg connection, or a SparkSession. `name` is "loans",
    "sales.loans" or a list of such parts. A column with more than `bins` distinct numbers or
    instants is split only at that many quantiles.
    """
    check_number("bins", bins, 2, MOST_BINS, whole=True)
    wrapped = as_connection(connection)
    engine = _engine_for(wrapped)
    return DatabaseTable(Relation(wrapped, engine, quote_table(name, engine.dialect)), int(bins))


def _engine_for(connection: Connection) -> Engine:
    if connection.dialect not in _ENGINES:
        raise RulecraftError(
            f"Trees are learned inside DuckDB, PostgreSQL and Spark, not "
            f"{DIALECTS[connection.dialect].title}. Read the rows into a frame, or copy them to "
            "Parquet files."
        )
    return _ENGINES[connection.dialect]


def is_remote(address: str, table: str | None = None) -> bool:
    """Whether a command's data is for `open_remote`: a URL, a database's file, or a glob.

    One Parquet file is read into memory, unless a table is named.
    """
    if table is not None or "://" in address:
        return True
    path = Path(address)
    if not path.exists():
        return glob.escape(address) != address
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(16)
    # Text may spell DUCK too, but has no zeros after it.
    return header == b"SQLite format 3\0" or (header[8:12] == b"DUCK" and b"\0" in header[12:])


@contextmanager
def open_remote(
    address: str, table: str | None = None, bins: int | None = None
) -> Iterator[DatabaseTable]:
    """The table at a database's address, or that of some Parquet files, open for the block."""
    with open_address(address) as connection:
        _engine_for(connection)
        if (name := table or connection.default_table) is None:
            raise RulecraftError(f"Name the table to learn from, with {as_typed('table')}.")
        with one_line_errors("Cannot prepare the connection"):
            _prepare(connection)
        yield database_table(connection, name, DEFAULT_BINS if bins is None else bins)


def _prepare(connection: Connection) -> None:
    """Settings for a connection that is ours alone."""
    native = connection.native
    if connection.dialect == "postgres":
        # The transaction lasts until the connection closes, so all queries see the same rows.
        native.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        return
    # Left alone, DuckDB fills most of the machine's memory with what it has read.
    [(threads,)] = connection.rows("SELECT current_setting('threads')")
    megabytes = max(_LEAST_DUCKDB_MEGABYTES, _DUCKDB_MEGABYTES_PER_THREAD * threads)
    native.execute(f"SET memory_limit = '{megabytes}MB'; SET enable_progress_bar = false")
