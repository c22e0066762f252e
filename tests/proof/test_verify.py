import math
import re
import sqlite3
import sys
import tracemalloc
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import rulecraft as rc
from rulecraft.model.questions import Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import no_rows
from rulecraft.proof import comparison
from rulecraft.proof.runners.sql import rows as sql_rows
from rulecraft.proof.witnesses import witnesses
from tests.proof.loans import COLUMNS, ROWS, TREE, written
from tests.random_models import random_model, random_rows, random_tree

WITNESSES = len(list(witnesses(TREE)))


def stump(question, column):
    leaves = rc.Leaf(no_rows(0), (0.0,)), rc.Leaf(no_rows(0), (1.0,))
    return rc.Tree(rc.Split(question, leaves, no_rows(0), (0.0,)), Schema((column,)))


@pytest.mark.parametrize("seed", range(21))
def test_every_default_target_covers_every_rule(seed):
    model = random_model(seed)
    result = rc.verify(model, random_rows(model, 30, seed))
    # Random rows hold misspelt categories, so the result as a whole need not pass.
    assert not any(check.differing or check.failure for check in result.checks), result
    rows = len(list(witnesses(model))) + 30
    assert [(c.rows, c.rules, c.skipped) for c in result.checks] == [(rows, result.rules, 0)] * 6


def test_the_extremes_of_size():
    for tree in (random_tree(0, n_leaves=1), random_tree(0, n_leaves=201, lopsided=True)):
        assert rc.verify(tree, random_rows(tree, 3, 0), output="prediction")


def test_the_result_reads_well(tmp_path):
    sql = rc.to_sql(TREE, "sqlite").replace("<= CAST(2.5", "< CAST(2.5")
    result = rc.verify(TREE, file=written(tmp_path / "r.sql", sql), dialect="sqlite")
    (check,) = result.checks
    first = check.differences[0]
    assert (first.rule, first.expected, first.found, first.row["debt"]) == (2, "good", "bad", 2.5)
    assert f"5 of 5         {check.differing} rows differ" in str(result)
    assert f"r.sql, {first.source}, rule 2: the prediction is bad, not good\n" in str(result)
    assert "home = rent, debt = 2.5" in str(result)


def test_rows_of_the_data_are_numbered_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "_BATCH_CELLS", 50)
    source = rc.to_python(TREE).replace("debt > 80.0", "debt > 80.0 and debt != 90")
    result = rc.verify(TREE, ROWS * 30, file=written(tmp_path / "r.py", source))
    (check,) = result.checks
    assert (check.rows, check.differing, len(check.differences)) == (WITNESSES + 1_440, 90, 20)
    assert [each.source for each in check.differences[:4]] == [f"row {n}" for n in (29, 32, 35, 77)]


def test_a_huge_forest_is_refused_unless_a_sample_is_asked_for(monkeypatch):
    forest = rc.Forest((TREE,) * 3, TREE.schema)
    monkeypatch.setattr("rulecraft.proof.witnesses.MAX_TREE_VISITS", 3 * WITNESSES - 1)
    with pytest.raises(rc.RulecraftError, match="sample=2000"):
        rc.verify(forest)
    some, every = (rc.verify(forest, targets=["python"], sample=n) for n in (2, 10**9))
    assert (some.checks[0].rows, every.checks[0].rows) == (2, WITNESSES)
    assert some.checks[0].rules < every.checks[0].rules == 15
    assert f"left out {WITNESSES - 2} witness rows" in str(some)
    assert "left out" not in str(every)


def test_data_of_kindred_types():
    day = stump(Threshold("x", date(2024, 1, 1), 0), Column("x", "date"))
    code = stump(Groups("x", ((1,), (2,)), 0, 0), Column("x", "category", (1, 2)))
    number = stump(Threshold("x", 2.0**53, 0), Column("x", "number"))
    for model, values in [
        (day, [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 1)]),
        (code, [2.0, 2.5, math.nan]),
        (number, [2**53 + 1, 2**53 + 2]),
        (number, [Decimal("0.1"), None]),
        (number, [True, False]),
    ]:
        result = rc.verify(model, {"x": values})
        assert result, result
        assert not any(check.skipped for check in result.checks)


def test_an_export_that_is_refused_is_no_pass():
    twins = Schema((Column("x", "number"), Column("X", "number")))
    result = rc.verify(rc.Tree(stump(Threshold("x", 1.0, 0), twins.columns[0]).root, twins))
    assert [bool(check) for check in result.checks] == [True] * 2 + [False] * 4
    assert "cannot tell the columns" in str(result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"targets": ["pyton"]}, "Did you mean 'python'"),
        ({"sample": 0}, "1 or more"),
        ({"targets": []}, "at least one target"),
        ({"data": {"income": [1]}}, "tests column 'home'"),
        ({"table": "loans"}, "needs the connection"),
        ({"dialect": "postgres"}, "goes with a connection"),
        ({"connection": "loans.db"}, "Expected a database connection"),
        ({"output": "label"}, "Unknown output"),
        ({"label": "bad"}, "only with output='probability'"),
        ({"output": "probability", "label": "god"}, "Did you mean 'good'"),
        ({"file": "absent.py"}, "Cannot read 'absent.py'"),
        ({"file": "rules.txt"}, "ends in .py or .sql"),
        ({"file": "r.sql"}, "needs an engine"),
        ({"file": "r.sql", "dialect": "postgres"}, "needs an engine"),
        ({"file": "r.py", "dialect": "sqlite"}, "takes no connection"),
        ({"file": "r.py", "targets": ["python"]}, "by itself"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(rc.RulecraftError, match=words):
        rc.verify(TREE, **options)


def test_on_a_connection_and_its_table(engine):
    table = engine.load(COLUMNS, ROWS, case_blind=True)
    result = rc.verify(TREE, connection=engine.connection, table=table)
    assert result, result
    counts = [check.rows + check.skipped for check in result.checks]
    assert counts == [WITNESSES, len(ROWS)] * 2
    assert {check.rules for check in result.checks} == {5}


def test_a_fault_that_only_the_table_shows(engine, tmp_path):
    sql = re.sub(
        r"> (80|CAST\(80 AS REAL\))", r"\g<0> AND debt <> 90", rc.to_sql(TREE, engine.dialect)
    )
    table, file = engine.load(COLUMNS, ROWS), written(tmp_path / "r.sql", sql)
    result = rc.verify(TREE, connection=engine.connection, table=table, file=file)
    assert [check.differing for check in result.checks] == [0, 3]


def test_a_float32_column_is_fetched_as_the_engine_sees_it(engine):
    tree = stump(Threshold("x", 0.1, 0), Column("x", "number"))
    table = engine.load(tree.schema.columns, [{"x": 0.1}, {"x": 0.0}], types={"x": "float"})
    result = rc.verify(tree, connection=engine.connection, table=table)
    assert result, result
    assert result.checks[1].rules == (1 if engine.dialect == "sqlite" else 2)


def test_values_that_an_engine_cannot_hold_are_counted(engine):
    rows = [{"income": math.inf, "home": "own", "debt": 0}, {"income": 0, "home": "\0", "debt": 0}]
    without, with_them = (
        rc.verify(TREE, data, connection=engine.connection, output="rule_id")
        for data in (None, rows)
    )
    skipped = with_them.checks[0].skipped - without.checks[0].skipped
    assert skipped == (engine.dialect in ("mysql", "postgres"))
    assert with_them.checks[0].rows == without.checks[0].rows + 2 - skipped
    assert ("skipped" in str(with_them)) == bool(skipped)


def test_a_value_that_changes_on_its_way_is_not_counted_as_checked(monkeypatch):
    def rounding(value, dialect):
        return f"{value:.6g}" if isinstance(value, float) else repr(value)

    monkeypatch.setattr(sql_rows, "literal", rounding)
    check = rc.verify(TREE, targets=["sqlite"]).checks[0]
    assert 0 < check.skipped == WITNESSES - check.rows


def test_more_witnesses_than_fit_one_query(engine):
    tree = random_tree(3, n_leaves=300, lopsided=False, task="regression")
    result = rc.verify(tree, connection=engine.connection, output="prediction")
    assert result, result
    assert result.checks[0].rows + result.checks[0].skipped == len(list(witnesses(tree)))


def test_an_absent_table_is_bad_input_and_an_empty_one_no_pass(engine):
    with pytest.raises(rc.RulecraftError, match="query failed"):
        rc.verify(TREE, connection=engine.connection, table="absent")
    result = rc.verify(TREE, connection=engine.connection, table=engine.load(COLUMNS, []))
    assert [bool(check) for check in result.checks] == [True, False] * 2
    assert "no rows" in str(result)


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE loans (income REAL, home TEXT, debt REAL)")
        yield connection


def test_text_in_a_number_column_is_reported(database):
    database.execute("INSERT INTO loans VALUES (1, 'own', 1), ('12%', 'own', 1)")
    result = rc.verify(TREE, connection=database, table="loans")
    assert not result
    assert "Column income is not a number" in str(result)
    assert database.in_transaction


def test_memory_does_not_grow_with_the_table(database, monkeypatch):
    monkeypatch.setattr(comparison, "_BATCH_CELLS", 2_000)

    def peak(copies):
        database.executemany("INSERT INTO loans VALUES (:income, :home, :debt)", ROWS * copies)
        tracemalloc.start()
        try:
            assert rc.verify(TREE, connection=database, table="loans")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    rc.verify(TREE, connection=database)
    small = peak(20)
    assert peak(400) < 2 * small


@pytest.mark.parametrize(
    ("question", "kind", "categories"),
    [
        (Threshold("x", sys.float_info.max, 1), "number", ()),
        (Threshold("x", -sys.float_info.max, 0), "number", ()),
        (Threshold("x", date.max, 1), "date", ()),
        (Threshold("x", datetime.min, 1), "timestamp", ()),
        (Threshold("x", datetime(9000, 1, 1, tzinfo=UTC), 1), "zoned", ()),
        (IsMissing("x"), "category", ()),
        (Groups("x", ((False,), (True,)), 0, 1), "ordered", (True, False)),
        (Groups("x", ((2**63 - 1,), (0,)), 0, 1), "category", (0, 2**63 - 1)),
        (Groups("x", ((sys.float_info.max,), (0.0,)), 0, 1), "category", (0.0, sys.float_info.max)),
        (Groups("x", (("\0",), ("",)), 0, 1), "category", ("", "\0")),
    ],
)
def test_the_ends_of_each_type(question, kind, categories):
    result = rc.verify(stump(question, Column("x", kind, categories)))
    assert result, result
    assert {check.rules for check in result.checks} == {2}
