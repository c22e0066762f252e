"""What learning in a database refuses, and what it leaves as it was."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulecraft as rc
from rulecraft.database.connect.addresses import open_address
from rulecraft.database.connect.connection import Connection
from rulecraft.database.learn import levels, profiles, relations
from rulecraft.database.learn.tables import is_remote, open_remote
from tests import engines
from tests.checking import rebuilt

GREEDY = {"search": "greedy", "prune": None}
ROWS = "SELECT i % 7 AS a, i % 11 AS b, (i % 7 + i % 11) % 3 AS k FROM generate_series(1, 300) t(i)"


def needs(name):
    return pytest.mark.skipif(name not in engines.chosen(), reason=f"needs {name}")


@pytest.fixture
def duck():
    with duckdb.connect() as native:
        native.execute(f"CREATE TABLE t AS {ROWS}")
        yield native


def with_columns(duck, columns):
    duck.execute(f"CREATE VIEW v AS SELECT *, {columns} FROM t")
    return rc.database_table(duck, "v")


@pytest.fixture
def answers(monkeypatch):
    """Every query's text and rows."""
    seen, query = [], Connection.query

    def noting(connection, sql):
        result = query(connection, sql)
        seen.append((sql, result.rows))
        return result

    monkeypatch.setattr(Connection, "query", noting)
    return seen


@pytest.mark.parametrize(
    ("column", "target", "options", "message"),
    [
        ("1", "k", {"search": "lookahead"}, "search='lookahead' needs the rows in memory"),
        ("1", [0, 1], {}, "target must be a column's name"),
        ("1", "k", {"weights": np.ones(300)}, "weights must be a column's name"),
        ("1", "kk", {}, "Did you mean 'k'"),
        ("nullif(a, a)", "c", {}, "'c' has no value in 300 of 300 rows"),
        ("'nan'::DOUBLE", "c", {}, "'c' has no value in 300 of 300 rows"),
        ("'inf'::DOUBLE", "c", {}, "'c' has an infinite value|must be finite"),
        ("'x'", "c", {"task": "regression"}, "'c' must hold numbers"),
        ("DATE '2020-01-01'", "c", {}, "'c' holds dates"),
        ("DATE '2020-01-01'", "k", {"categorical": "c"}, "which holds dates"),
        ("DATE 'infinity'", "k", {}, "outside the years 1 to 9999"),
        ("[a]", "k", {}, r"'c' holds values of type BIGINT\[\]"),
        ("a - 1", "k", {"weights": "c"}, "cannot be negative, but 'c' holds -1"),
        ("0", "k", {"weights": "c"}, "Every weight in 'c' is zero"),
        ("nullif(a, 0)", "k", {"weights": "c"}, "weights column 'c' has no value"),
        ("'x'", "k", {"weights": "c"}, "'c' must hold numbers"),
        ("1", "k", {"exclude": ["a", "b", "c"]}, "No column is left"),
        ("random()", "k", {"features": "c"}, "view with random results"),
    ],
)
def test_bad_input_is_refused_by_name(duck, column, target, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.fit(with_columns(duck, f"{column} AS c"), target, **options)


def test_other_uses_of_a_table_are_refused(duck):
    table = rc.database_table(duck, "t")
    tree = rc.fit(table, "k", **GREEDY)
    for use in rc.predict, rc.evaluate:
        with pytest.raises(rc.RulecraftError, match=r"to_sql_query\(model, 'duckdb'"):
            use(tree, table)
    with pytest.raises(rc.RulecraftError, match="bins must be a whole number"):
        rc.database_table(duck, "t", bins=1)
    with pytest.raises(rc.RulecraftError, match="nothing"):
        rc.fit(rc.database_table(duck, "nothing"), "k")
    duck.execute("DELETE FROM t")
    with pytest.raises(rc.RulecraftError, match="no rows"):
        rc.fit(table, "k")


def test_other_engines_are_refused_by_name(tmp_path):
    with (
        engines.start("sqlite", tmp_path) as other,
        pytest.raises(rc.RulecraftError, match="SQLite"),
    ):
        rc.database_table(other.native, "t")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (levels, "MOST_LEAVES", "passed 10 leaves"),
        (levels, "MOST_CELLS", "more than 10 sums"),
        (profiles, "MOST_ROWS_UNCAPPED", "limited to 10 rows"),
    ],
)
def test_a_tree_too_large_is_refused(duck, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(rc.RulecraftError, match=message):
        rc.fit(rc.database_table(duck, "t"), "k", **GREEDY)


def test_answers_stay_small_and_hold_no_ids(duck, answers):
    duck.execute(
        "CREATE VIEW large AS SELECT 'secret' || i AS id, sin(i) AS x, sin(i) > 0.5 AS k, "
        "'kind' || i % 3 AS c FROM range(200000) t(i)"
    )
    with pytest.warns(rc.RulecraftWarning, match="'id'.*looks like an id"):
        tree = rc.fit(rc.database_table(duck, "large"), "k", max_depth=3, **GREEDY)
    assert tree.root.question.at_most == pytest.approx(0.5, abs=0.05)
    assert max(len(rows) for _, rows in answers) < 600
    assert "secret" not in str(answers)
    with pytest.raises(rc.RulecraftError, match="'id' has more than 100,000 categories"):
        rc.fit(rc.database_table(duck, "large"), "k", features="id")
    assert "secret" not in str(answers)


def test_each_level_takes_one_query(duck, answers):
    def queries(depth):
        answers.clear()
        assert rc.fit(rc.database_table(duck, "t"), "k", max_depth=depth, **GREEDY).depth == depth
        return len(answers)

    assert queries(5) - queries(0) == 5


def test_the_folds_share_their_queries(duck, answers, monkeypatch):
    def fitted():
        answers.clear()
        return rc.fit(rc.database_table(duck, "t"), "k", task="classification", max_depth=6)

    together, n_queries = fitted(), len(answers)
    assert n_queries < 6 + 12
    monkeypatch.setattr(levels, "MOST_CELLS", 700)  # room for one tree at a time
    assert fitted() == together
    assert len(answers) > 2 * n_queries


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO t VALUES (99, NULL, 1, 'new')",
        "DELETE FROM t WHERE a < 3",
        "DELETE FROM t",
        "UPDATE t SET a = b, b = a",
        "UPDATE t SET k = NULL WHERE a = 1",
        "UPDATE t SET k = k * 1000",
    ],
)
def test_a_change_at_any_moment_gives_a_valid_tree_or_an_error(duck, monkeypatch, change, task):
    ask, refused = relations.Relation.ask, 0
    for moment in range(1, 14):
        duck.execute(f"CREATE OR REPLACE TABLE t AS SELECT *, 'c' || a AS c FROM ({ROWS})")
        asked = iter(range(1000))

        def changing(rows, sql, asked=asked, moment=moment):
            if next(asked) == moment:
                duck.execute(change)
            return ask(rows, sql)

        monkeypatch.setattr(relations.Relation, "ask", changing)
        try:
            rebuilt(rc.fit(rc.database_table(duck, "t"), "k", task=task, max_depth=3, **GREEDY))
        except rc.RulecraftError as error:
            refused += "changed during the fit" in str(error)
    assert refused


def test_parquet_files_with_nan_and_nanoseconds(tmp_path):
    columns = {
        "x": [0.0, 0.5, np.nan, 0.0, 2.0, np.nan, None, 2.0],
        "at": np.array([0, 0, 0, 5, 5, 5, 9, 9], "datetime64[D]").astype("datetime64[ns]"),
        "k": list("aabacbdc"),
    }
    whole = pa.table(columns)
    pq.write_table(whole[:3], tmp_path / "1.parquet")
    pq.write_table(whole[3:], tmp_path / "2.parquet")
    with open_remote(f"{tmp_path}/*.parquet") as table:
        assert rc.fit(table, "k", **GREEDY) == rc.fit(whole, "k", **GREEDY)
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(rc.RulecraftError, match="closed"):
        rc.fit(table, "k")


def test_addresses(tmp_path):
    database, text = str(tmp_path / "loans.db"), tmp_path / "a[1].csv"
    with duckdb.connect(database) as native:
        native.execute(f"CREATE TABLE t AS {ROWS}")
    text.write_text("name,is DUCK,k\n")
    assert all(map(is_remote, [database, "postgresql:///loans", f"{tmp_path}/*.parquet"]))
    assert not any(map(is_remote, [str(text), str(tmp_path), "absent.csv", "-"]))
    assert is_remote("one.parquet", "data")
    with pytest.raises(rc.RulecraftError, match="Name the table"), open_remote(database):
        pass
    with open_remote(database, "main.t", bins=4) as table:
        assert rc.fit(table, "k", max_depth=2, **GREEDY).root.stats.rows == 300


@pytest.fixture
def postgres():
    """An address with a password, and another connection, for the table `learning`."""
    # Tests run side by side, so each has a schema of its own.
    schema = f"s_{os.urandom(6).hex()}"
    address = f"{os.environ['RULECRAFT_POSTGRES']}&options=-csearch_path%3D{schema}"
    with open_address(address) as other:
        other.native.autocommit = True
        other.native.execute(f"CREATE SCHEMA {schema}; CREATE TABLE learning AS {ROWS}")
        try:
            yield f"{address}&password=hunter2&application_name=learner", other.native
        finally:
            other.native.execute(f"DROP SCHEMA {schema} CASCADE")


@needs("postgres")
def test_an_address_gives_one_snapshot_and_keeps_its_password(postgres, tmp_path):
    address, other = postgres
    with open_remote(address, "learning") as table:
        tree = rc.fit(table, "k", progress=lambda *_: other.execute("DELETE FROM learning"))
    rc.save(tree, tmp_path / "model.json")
    assert tree.root.stats.rows == 300
    assert "hunter2" not in repr(table) + (tmp_path / "model.json").read_text()


@needs("postgres")
def test_a_lost_connection_is_a_clear_error(postgres):
    address, other = postgres
    with open_remote(address, "learning") as table:
        process = table.rows.connection.native.info.backend_pid

        def cut_off(*_):
            other.execute(f"SELECT pg_terminate_backend({process}, 5000)")

        with pytest.raises(rc.RulecraftError, match="postgres query failed") as caught:
            rc.fit(table, "k", progress=cut_off)
    assert "hunter2" not in str(caught.value)


@needs("postgres")
def test_ctrl_c_stops_the_query_and_leaves_the_connection_idle(postgres):
    address, other = postgres
    other.execute("CREATE VIEW slow AS SELECT * FROM learning WHERE pg_sleep(1) IS NOT NULL")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    with open_address(address) as connection:
        timer.start()
        try:
            with pytest.raises(KeyboardInterrupt):
                rc.fit(rc.database_table(connection.native, "slow"), "k")
        finally:
            timer.cancel()
            signal.signal(signal.SIGINT, usual)
        assert connection.native.info.transaction_status.name == "IDLE"
        assert connection.rows("SELECT count(*) FROM learning") == [(300,)]


@needs("postgres")
def test_postgres_enums_and_domains(postgres):
    _, native = postgres
    native.execute(
        "CREATE TYPE pg_temp.mood AS ENUM ('sad', 'glad'); CREATE DOMAIN pg_temp.age AS int2; "
        "CREATE TEMP VIEW typed AS SELECT a::pg_temp.age, k, b::text::char(3) AS b, "
        "(enum_range(NULL::pg_temp.mood))[k % 2 + 1] AS mood FROM learning"
    )
    schema = rc.fit(rc.database_table(native, "typed"), "k", **GREEDY).schema
    assert [column.kind for column in schema.columns] == ["number", "category", "category"]
    assert schema.column("mood").categories == ("glad", "sad")


ON_A_CLUSTER = """
import rulecraft as rc
from pyspark.sql import SparkSession

settings = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.codegen.hugeMethodLimit": "9000",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": "2",
}
with SparkSession.builder.config(map=settings).getOrCreate() as spark:
    rows = spark.range(0, 4000, numPartitions=4).selectExpr(
        "id % 7 AS a", "string(id % 11) AS b", "(id % 7 * 3 + id % 11) / 2 AS y"
    )
    rows.createTempView("rows")
    before, options = dict(spark.conf.getAll), {"search": "greedy", "prune": None, "max_depth": 3}
    found = rc.fit(rc.database_table(spark, "rows"), "y", **options)
    expected = rc.fit([row.asDict() for row in rows.collect()], "y", **options)
    assert str(found) == str(expected) and found.n_leaves == 8
    assert dict(spark.conf.getAll) == before
    assert [table.name for table in spark.catalog.listTables()] == ["rows"]
    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3
"""


@needs("spark")
def test_spark_with_two_executor_processes(tmp_path):
    import pyspark

    # The workers keep their logs under Spark's home, so it gets a scratch one.
    home = tmp_path / "home"
    home.mkdir()
    for part in "bin", "jars", "python":
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    (home / "RELEASE").touch()
    environment = os.environ | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "PYTHONPATH": str(Path(rc.__file__).parents[1]),
    }
    done = subprocess.run(
        [sys.executable, "-c", ON_A_CLUSTER],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-3000:]
