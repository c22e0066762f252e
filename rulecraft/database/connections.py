"""A user's database connection, used only for reading and left as it was found."""

import re
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from attrs import frozen
from toolz import concat

from rulecraft.database.connections_drivers import DRIVERS, GENERIC, Driver, Row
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
    rows: list[Row]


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

    def rows(self, sql: str) -> list[Row]:
        return self.query(sql).rows

    def batches(self, sql: str, size: int = _BATCH_ROWS) -> Iterator[Result]:
        """The answer in parts, at least one. Finish or close it before the next query."""
        return self._read(sql, size, streaming=True)

    def _read(self, sql: str, size: int, streaming: bool) -> Iterator[Result]:
        if not _READS.match(sql):
            raise RulecraftError(f"Only a SELECT can be run, not {sql.strip()[:40]!r}.")
        with (
            one_line_errors(f"The {self.dialect} query failed"),
            self.driver.reading(self.native, streaming) as reader,
        ):

            def next_rows() -> list[Row]:
                with _cancelled_by_ctrl_c(reader.cancel):
                    return list(map(tuple, reader.fetch(size)))

            with _cancelled_by_ctrl_c(reader.cancel):
                names = tuple(reader.start(sql))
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


@contextmanager
def _cancelled_by_ctrl_c(cancel: Callable[[], object]) -> Iterator[None]:
    """On Ctrl-C, cancel the query, let the driver return in good order, and only then interrupt.

    Python runs no handler while a driver waits in C, so a thread listens for the signal instead.
    A second Ctrl-C interrupts at once.
    """
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    pressed, returned = threading.Event(), threading.Event()
    listener, alarm = socket.socketpair()

    def postpone(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, usual)

    def watch() -> None:
        while signals := listener.recv(64):
            # A query that is still being planned may miss a cancellation, so it is repeated.
            while signal.SIGINT in signals and not returned.is_set():
                with suppress(Exception):  # the query may have just ended
                    cancel()
                returned.wait(_CANCEL_SECONDS)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    alarm.setblocking(False)
    usual_alarm = signal.set_wakeup_fd(alarm.fileno())
    signal.signal(signal.SIGINT, postpone)
    try:
        yield
    finally:
        signal.set_wakeup_fd(usual_alarm)
        signal.signal(signal.SIGINT, usual)
        returned.set()
        alarm.close()
        watcher.join()
        listener.close()
        if pressed.is_set():
            usual(signal.SIGINT, None)
