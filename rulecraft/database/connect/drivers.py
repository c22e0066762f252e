"""How each driver runs one query without touching the user's transaction."""

import copy
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice
from threading import Thread
from typing import Any

from attrs import evolve, frozen

from rulecraft.errors import RulecraftError

type Record = tuple[Any, ...]

_MYSQL_IN_TRANSACTION = 1
_SQLITE_STEPS = 100_000
_QUOTED = re.compile(r"""(['"])(?:\\.|(?!\1).)*+\1|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.S)
_WRITING = re.compile(r";\s*\S|\b(INSERT|INTO|UPDATE|DELETE|MERGE)\b", re.I)


@frozen
class Cursor:
    """One query. `start` gives the column names.

    It starts and fetches on a `thread` of its own, if it can, and `cancel` interrupts that.
    """

    start: Callable[[str], Iterable[str]]
    fetch: Callable[[int], Iterable[Sequence[Any]]]
    cancel: Callable[[], object]
    thread: Callable[..., Thread] | None = Thread


@frozen
class Driver:
    """`reading(connection, streaming)` holds a Cursor open, and restores the connection after."""

    dialect: str
    reading: Callable[[Any, bool], AbstractContextManager[Cursor]]


def _from_cursor(
    cursor: Any, cancel: Callable[[], object], execute: Callable[[str], object] | None = None
) -> Cursor:
    def start(sql: str) -> list[str]:
        (execute or cursor.execute)(sql)
        return [column[0] for column in cursor.description]

    return Cursor(start, cursor.fetchmany, cancel)


def _from_iterator(
    run: Callable[[str], tuple[Iterable[str], Iterator[Record]]], cancel: Callable[[], object]
) -> Cursor:
    rows: Iterator[Record] = iter(())

    def start(sql: str) -> Iterable[str]:
        nonlocal rows
        names, rows = run(sql)
        return names

    return Cursor(start, lambda size: islice(rows, size), cancel)


def _fresh_name() -> str:
    return f"rulecraft_{os.urandom(6).hex()}"


def _not_one_select() -> RulecraftError:
    return RulecraftError("Only a single SELECT can be run. Remove the other statements.")


def _one_select(sql: str) -> str:
    """A check by words, for engines that cannot be made read-only for the length of one query."""
    if _WRITING.search(_QUOTED.sub(" ", sql)):
        raise _not_one_select()
    return sql


@contextmanager
def _generic(native: Any, streaming: bool) -> Iterator[Cursor]:
    # DB-API cannot tell whether a transaction is the user's, so none is ever ended.
    with closing(native.cursor()) as cursor:
        own = _from_cursor(
            cursor, lambda: (cursor if hasattr(cursor, "cancel") else native).cancel()
        )
        # A driver with no way to cancel gains nothing from a thread, and may not allow one.
        can_cancel = hasattr(cursor, "cancel") or hasattr(native, "cancel")
        yield own if can_cancel else evolve(own, thread=None)


@contextmanager
def _sqlite(native: Any, streaming: bool) -> Iterator[Cursor]:
    with closing(native.cursor()) as cursor:
        cursor.row_factory = None
        (before,) = cursor.execute("PRAGMA query_only").fetchone()
        cursor.execute("PRAGMA query_only = 1")
        # The connection is tied to this thread. Ctrl-C is raised in this handler, which aborts.
        native.set_progress_handler(lambda: None, _SQLITE_STEPS)
        try:
            yield evolve(_from_cursor(cursor, native.interrupt), thread=None)
        except native.OperationalError as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_INTERRUPT":
                raise KeyboardInterrupt from None
            raise
        finally:
            native.set_progress_handler(None, 0)
            cursor.close()
            native.execute(f"PRAGMA query_only = {before}")


@contextmanager
def _duckdb(native: Any, streaming: bool) -> Iterator[Cursor]:
    """Any error aborts a DuckDB transaction, so inside one a second connection rehearses first."""
    first, second = (native.execute("SELECT txid_current()").fetchall() for _ in range(2))
    in_transaction = first == second
    with closing(native.cursor()) as stand_in:

        def execute(sql: str) -> None:
            statements = stand_in.extract_statements(sql)
            if [statement.type.name for statement in statements] != ["SELECT"]:
                raise _not_one_select()
            if in_transaction:
                _rehearse(sql, native, stand_in)
            native.execute(sql)

        yield _from_cursor(native, (stand_in if in_transaction else native).interrupt, execute)


def _rehearse(sql: str, native: Any, stand_in: Any) -> None:
    import duckdb

    [path] = native.execute("SELECT current_setting('search_path')").fetchall()
    try:
        stand_in.execute("SET search_path = ?", path).execute(sql)
        while stand_in.fetchmany(65_536):
            pass
    except duckdb.CatalogException as error:
        raise RulecraftError(
            f"{str(error).splitlines()[0]} Inside a DuckDB transaction, temporary and uncommitted "
            "tables cannot be read safely. Check the name, or commit first."
        ) from None


@contextmanager
def _postgres(native: Any, streaming: bool) -> Iterator[Cursor]:
    from psycopg.rows import tuple_row

    if native.info.transaction_status.name == "INERROR":
        raise RulecraftError("The connection's transaction has failed. Roll it back first.")
    # Inside the user's transaction this is a savepoint, and the settings end with it.
    with native.transaction(force_rollback=True):
        native.execute(
            "SET LOCAL transaction_read_only = on; SET LOCAL jit = off; "
            "SET LOCAL extra_float_digits = 3",
            prepare=False,
        )
        with native.cursor(_fresh_name() if streaming else "", row_factory=tuple_row) as cursor:

            def execute(sql: str) -> None:
                # A pipeline, like a named cursor, accepts only one statement.
                with nullcontext() if streaming else native.pipeline():
                    cursor.execute(sql, **({} if streaming else {"prepare": False}))

            yield _from_cursor(cursor, native.cancel, execute)


@contextmanager
def _mysql(native: Any, streaming: bool) -> Iterator[Cursor]:
    from pymysql.cursors import SSCursor

    def cancel() -> None:
        # The connection is busy, so a twin with the same credentials asks.
        twin = copy.copy(native)
        twin._sock = twin._rfile = twin._result = None
        twin.connect()
        with closing(twin):
            twin.query(f"KILL QUERY {native.thread_id():d}")

    native.query("DO 0")  # rows do not refresh the status; this reply does
    ours = not native.server_status & _MYSQL_IN_TRANSACTION
    if ours:
        native.query("SET TRANSACTION READ ONLY")
    cursor = native.cursor(SSCursor)
    try:
        yield _from_cursor(cursor, cancel, lambda sql: cursor.execute(_one_select(sql)))
    finally:
        with suppress(Exception):  # a lost connection has no transaction left
            cursor.close()
            if ours:
                native.rollback()


@contextmanager
def _clickhouse(native: Any, streaming: bool) -> Iterator[Cursor]:
    def run(sql: str) -> tuple[list[str], Iterator[Record]]:
        table = native.query(_one_select(sql), "ArrowTable")
        return table.column_names, (
            row
            for batch in table.to_batches(65_536)
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        )

    yield _from_iterator(run, lambda: native.interrupt())


@contextmanager
def _spark(native: Any, streaming: bool) -> Iterator[Cursor]:
    from pyspark.util import InheritableThread

    def run(sql: str) -> tuple[list[str], Iterator[Record]]:
        frame = native.sql(_one_select(sql))
        return frame.columns, frame.toLocalIterator() if streaming else iter(frame.collect())

    # A local session's own tags cannot be interrupted from another thread; its context's can.
    if ".connect." in type(native).__module__:
        add, interrupt, remove = native.addTag, native.interruptTag, native.removeTag
    else:
        jobs = native.sparkContext
        add, interrupt, remove = jobs.addJobTag, jobs.cancelJobsWithTag, jobs.removeJobTag
    tag = _fresh_name()
    add(tag)
    try:
        # Tags and the user's job settings belong to a thread, so the query's must inherit them.
        thread = partial(InheritableThread, session=native)
        yield evolve(_from_iterator(run, lambda: interrupt(tag)), thread=thread)
    finally:
        remove(tag)


GENERIC = Driver("", _generic)
# By the package and name of the connection's class, so that no driver need be imported.
DRIVERS = {
    ("sqlite3", "Connection"): Driver("sqlite", _sqlite),
    ("duckdb", "DuckDBPyConnection"): Driver("duckdb", _duckdb),
    ("psycopg", "Connection"): Driver("postgres", _postgres),
    ("pymysql", "Connection"): Driver("mysql", _mysql),
    ("chdb", "Session"): Driver("clickhouse", _clickhouse),
    ("chdb", "Connection"): Driver("clickhouse", _clickhouse),
    ("pyspark", "SparkSession"): Driver("spark", _spark),
}
