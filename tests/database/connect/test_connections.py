import os
import signal
import sqlite3
import threading
import time
import traceback
from contextlib import closing, contextmanager

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rulecraft.database.connect.addresses import open_address
from rulecraft.database.connect.connection import as_connection
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column
from tests import engines

X = Column("x", "number")
TRANSACTIONAL = [name for name in engines.chosen() if name in engines.ALL[:4]]
SERVERS = [name for name in TRANSACTIONAL if name not in engines.EMBEDDED]


def numbers(engine, count):
    return engine.load([X], [{"x": float(i)} for i in range(count)])


@contextmanager
def ctrl_c_soon(seconds=0.4):
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, usual)


def endless(engine, table):
    if engine.dialect == "spark":  # its joins run on after their job is cancelled
        return "SELECT sum(sin(id)) FROM range(1000000000000)"
    joined = ", ".join(f"{table} AS t{i}" for i in range(5))
    return f"SELECT sum(abs(t0.x * t1.x - t2.x * t3.x - t4.x)) FROM {joined}"


@pytest.fixture(params=TRANSACTIONAL)
def private(request, tmp_path):
    """An engine on a connection of its own, which a test may leave in any state."""
    with engines.start(request.param, tmp_path) as engine:
        yield engine
        engine.drop_tables()


def test_names_rows_and_batches(engine):
    table, connection = numbers(engine, 5), engine.connection
    sql = f"SELECT x FROM {table} ORDER BY x"
    assert connection.query(sql).names == ("x",)
    assert [part.rows for part in connection.batches(sql, 3)] == [
        [(0.0,), (1.0,), (2.0,)],
        [(3.0,), (4.0,)],
    ]
    [empty] = connection.batches(f"SELECT x FROM {table} WHERE x < 0")
    assert (empty.names, empty.rows) == (("x",), [])
    with closing(connection.batches(sql, 1)) as abandoned:
        next(abandoned)
    assert len(connection.rows(sql)) == 5


def test_errors_take_one_line(engine):
    with pytest.raises(RulecraftError, match="absent") as caught:
        engine.rows("SELECT x FROM absent")
    assert "\n" not in str(caught.value)


def test_nothing_is_written(engine):
    table = numbers(engine, 2)
    for sql in (
        f"DROP TABLE {table}",
        f"SELECT 1; COMMIT; DROP TABLE {table}",
        f"WITH a AS (SELECT 1) DELETE FROM {table}",
        f"WITH a AS (SELECT 1) INSERT INTO {table} SELECT 5, 5",
    ):
        with pytest.raises(RulecraftError):
            engine.rows(sql)
    assert engine.evaluate("x", table) == [0.0, 1.0]


def test_ctrl_c_cancels_the_query(engine):
    table, started = numbers(engine, 300), time.monotonic()
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        engine.rows(endless(engine, table))
    assert time.monotonic() - started < 60
    assert engine.rows(f"SELECT count(*) FROM {table}") == [(300,)]


def test_ctrl_c_cancels_a_query_that_spark_is_still_planning(engine):
    if engine.dialect != "spark":
        pytest.skip("only Spark plans for so long")
    padding = " + ".join(f"cos(id + {i})" for i in range(150))
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon(0.1):
        engine.rows(f"SELECT sum({padding}) FROM range(1000000000000)")
    # Spark has one core here, so a job that ran on would hold this one up.
    assert engine.rows("SELECT count(*) FROM range(5)") == [(5,)]


def test_the_users_transaction_goes_on(private):
    table = numbers(private, 300)
    count = f"SELECT count(*) FROM {table}"
    private.execute("BEGIN")
    private.execute(f"INSERT INTO {table} VALUES (300, 1)")
    for faulty in ("SELECT x FROM absent", f"SELECT absent FROM {table}", "SELECT FROM WHERE"):
        with pytest.raises(RulecraftError):
            private.rows(faulty)
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        private.rows(endless(private, table))
    private.execute(f"INSERT INTO {table} VALUES (301, 1)")
    assert private.rows(count) == [(302,)]
    private.execute("ROLLBACK")
    assert private.rows(count) == [(300,)]


@pytest.mark.parametrize("name", SERVERS)
def test_no_transaction_is_left_open(name, tmp_path):
    with engines.start(name, tmp_path) as owner:
        table = numbers(owner, 1)
        with open_address(os.environ[f"RULECRAFT_{name.upper()}"]) as reader:
            assert reader.rows(f"SELECT x FROM {table}") == [(0.0,)]
            # An open transaction would hold a lock on the table.
            owner.execute(
                "SET lock_timeout = 2000" if name == "postgres" else "SET lock_wait_timeout = 2"
            )
            owner.drop_tables()


@pytest.mark.parametrize("name", TRANSACTIONAL)
def test_a_closed_connection(name, tmp_path):
    with engines.start(name, tmp_path) as engine:
        connection = engine.connection
    with pytest.raises(RulecraftError, match=f"The {name} query failed"):
        connection.rows("SELECT 1")


def test_another_driver_needs_its_dialect():
    with closing(sqlite3.connect(":memory:")) as inner:
        other = type("Other", (), {"cursor": lambda self: inner.cursor()})()
        assert as_connection(other, "sqlite").rows("SELECT 1") == [(1,)]
        with pytest.raises(RulecraftError, match="Name its dialect"):
            as_connection(other)
        with pytest.raises(RulecraftError, match="speaks sqlite, not mysql"):
            as_connection(inner, "mysql")
    with pytest.raises(RulecraftError, match="Expected a database connection"):
        as_connection("loans.db")


@pytest.mark.parametrize("driver", [sqlite3, duckdb])
def test_files_open_read_only(driver, tmp_path):
    path = tmp_path / "50% #1.db"
    with closing(driver.connect(str(path))) as native:
        native.execute("CREATE TABLE t AS SELECT 7 AS x")
    before = path.read_bytes()
    with open_address(str(path)) as connection:
        assert connection.rows("SELECT x FROM t") == [(7,)]
        with pytest.raises(driver.Error, match=r"read-?only"):
            connection.native.execute("DROP TABLE t")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_parquet_paths_and_globs(tmp_path):
    for i, name in enumerate(["a[1].parquet", "a1.parquet"]):
        pq.write_table(pa.table({"x": [i]}), tmp_path / name)
    for pattern, rows in [("a[1].parquet", [(0,)]), ("*.parquet", [(0,), (1,)])]:
        with open_address(str(tmp_path / pattern)) as connection:
            assert connection.rows(f"SELECT x FROM {connection.default_table} ORDER BY x") == rows


def test_what_is_no_database(tmp_path):
    with pytest.raises(RulecraftError, match="no file"), open_address(str(tmp_path / "new.db")):
        pass
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.csv").write_text("x\n1\n")
    with (
        pytest.raises(RulecraftError, match="not a database"),
        open_address(str(tmp_path / "a.csv")),
    ):
        pass


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:{secret}@/db?host={folder}",
        "postgresql://me:{secret}%zz@/db?host={folder}",
        "postgresql://me:a@{secret}@/db?host={folder}",
        "mysql://me:{secret}@localhost/db?unix_socket={folder}/none",
        "mysql://me:{secret}/a@localhost/db?unix_socket={folder}/none",
        "mysql:me:{secret}@localhost/db",
        "oracle://me:{secret}@localhost/db",
    ],
)
def test_passwords_stay_out_of_messages(address, tmp_path):
    secret = os.urandom(6).hex()
    with (
        pytest.raises(RulecraftError) as caught,
        open_address(address.format(secret=secret, folder=tmp_path)),
    ):
        pass
    assert secret not in "".join(traceback.format_exception(caught.value))
