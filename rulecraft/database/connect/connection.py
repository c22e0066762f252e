"""A user's database connection, used only for reading and left as it was found."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

from attrs import frozen
from toolz import concat

from rulecraft.database.connect.drivers import DRIVERS, GENERIC, Cursor, Driver, Record
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.exporters.sql.dialects import DIALECTS

_BATCH_ROWS = 65_536
_LONGEST_REASON = 300
_CANCEL_SECONDS = 0.5
_READS = re.compile(r"(?:\s|\(|--[^\n]*+|/\*.*?\*/)*+(SELECT|WITH|DESCRIBE)\b", re.I | re.S)


@frozen
class Result:
    """Rows, and the names of their columns."""

    names: tuple[str, ...]
    rows: list[Record]


@frozen(eq=False, repr=False)
class Connection:
    """A driver's own connection and the dialect that it speaks.

    `default_table` is set where the source has just one table, as Parquet files do.
    """

    native: Any
    dialect: str
    driver: Driver
    default_table: str | None = None

    def query(self, sql: str) -> Result:
        """The whole answer to one SELECT."""
        parts = list(self._read(sql, _BATCH_ROWS, streaming=False))
        return Result(parts[0].names, list(concat(part.rows for part in parts)))

    def rows(self, sql: str) -> list[Record]:
        return self.query(sql).rows

    def batches(self, sql: str, size: int = _BATCH_ROWS) -> Iterator[Result]:
        """The answer in parts, at least one. Finish or close it before the next query."""
        return self._read(sql, size, streaming=True)

    def _read(self, sql: str, size: int, streaming: bool) -> Iterator[Result]:
        if not _READS.match(sql):
            raise RulecraftError(f"Only a SELECT can be run, not {sql.strip()[:40]!r}.")
        with (
            one_line_errors(f"The {self.dialect} query failed"),
            self.driver.reading(self.native, streaming) as cursor,
        ):

            def next_rows() -> list[Record]:
                return _cancellable(lambda: list(map(tuple, cursor.fetch(size))), cursor)

            names = _cancellable(lambda: tuple(cursor.start(sql)), cursor)
            yield Result(names, next_rows())
            while rows := next_rows():
                yield Result(names, rows)

    def __repr__(self) -> str:
        return f"<Connection to {self.dialect}>"


def as_connection(native: object, dialect: str | None = None) -> Connection:
    """Wrap a sqlite3, duckdb, psycopg, PyMySQL, chdb or Spark connection or session.

    Any other DB-API connection needs its `dialect` named.
    """
    if isinstance(native, Connection):
        return (
            native if dialect in (None, native.dialect) else as_connection(native.native, dialect)
        )
    if dialect is not None:
        check_choice("dialect", dialect, DIALECTS)
    origins = {(c.__module__.partition(".")[0].lstrip("_"), c.__name__) for c in type(native).mro()}
    if driver := next((DRIVERS[origin] for origin in DRIVERS if origin in origins), None):
        if dialect not in (None, driver.dialect):
            raise RulecraftError(f"This connection speaks {driver.dialect}, not {dialect}.")
        return Connection(native, driver.dialect, driver)
    if not hasattr(native, "cursor"):
        raise RulecraftError(
            f"Expected a database connection, not {type(native).__name__}. Pass one from sqlite3, "
            "duckdb, psycopg, PyMySQL or another DB-API driver, or a chdb or Spark session."
        )
    if dialect is None:
        raise RulecraftError(
            f"Cannot tell which SQL a {type(native).__module__} connection speaks. "
            f"Name its dialect: {', '.join(DIALECTS)}."
        )
    return Connection(native, dialect, GENERIC)


@contextmanager
def one_line_errors(failure: str, password: str | None = None) -> Iterator[None]:
    """Report whatever a driver raises as a RulecraftError, with the password hidden."""
    try:
        yield
    except RulecraftError:
        raise
    except Exception as error:  # drivers share no base class
        # PyMySQL's arguments are a code and a message, and Spark wraps a Java exception.
        coded = len(error.args) == 2 and isinstance(error.args[0], int)
        text = str(error.args[1] if coded else getattr(error, "java_exception", error))
        text = text.replace(password, "***") if password else text
        reason = text.strip().partition("\n")[0][:_LONGEST_REASON].rstrip(".;: ")
        raise RulecraftError(f"{failure}: {reason or 'the connection is closed'}.") from None


def _cancellable[T](call: Callable[[], T], cursor: Cursor) -> T:
    """On Ctrl-C, cancel the query and let the driver return in good order.

    Python sees no signal while a driver waits in C, so the driver waits on another thread.
    """
    running: Future[T] = Future()

    def run() -> None:
        if running.set_running_or_notify_cancel():
            try:
                running.set_result(call())
            except BaseException as error:
                running.set_exception(error)

    try:
        if cursor.thread is None:
            return call()
        cursor.thread(target=run, daemon=True).start()
        return running.result()
    except KeyboardInterrupt, SystemExit:
        # A query that is still being planned may miss a cancellation, so it is repeated.
        while True:
            with suppress(Exception):  # the query may have just ended
                cursor.cancel()
            if running.cancel() or wait([running], _CANCEL_SECONDS).done:
                raise
