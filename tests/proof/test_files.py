"""Rule files that were exported earlier, or written by hand."""

import sqlite3
from contextlib import closing

import pytest

import rulecraft as rc
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sympy.source import sympy_source
from rulecraft.model.outputs import outputs_of
from rulecraft.proof.runners.sql.queries import from_expressions, from_select
from rulecraft.proof.verify import _expression
from tests.engines import ROW
from tests.proof.loans import COLUMNS, ROWS, TREE, written
from tests.random_models import random_forest, random_model

BY_HAND = """\
-- Reviewed; don't round the thresholds.
case
  when coalesce(income, 0) <= 30.125 then 'bad' /* or missing; see above */
  when home = 'rent' then iif(debt <= 2.5, 'good', 'bad')
  when debt is not null and debt > 80 then 'bad'
  else 'good'
end;  -- last line
"""


@pytest.fixture
def check_sql(tmp_path):
    def check(sql, model=TREE, **options):
        options = options if "connection" in options else {"dialect": "sqlite"} | options
        return rc.verify(model, file=written(tmp_path / "rules.sql", sql), **options)

    return check


def test_an_expression_written_by_hand(check_sql):
    assert check_sql(BY_HAND)
    assert check_sql("\ufeff" + BY_HAND.replace("\n", "\r\n"))


def test_an_expression_for_another_output(check_sql, tmp_path):
    options = {"output": "probability", "label": "good"}
    sql, module = rc.to_sql(TREE, "sqlite", **options), sympy_source(TREE, **options)
    assert check_sql(sql, **options)
    assert rc.verify(TREE, file=written(tmp_path / "rules.py", module), **options)
    assert check_sql(rc.to_sql(TREE, "sqlite", "rule_id"), output="rule_id")
    assert check_sql(sql, output="probability", label="bad").differences
    assert check_sql(sql).differences
    assert "Name its label" in str(check_sql(sql, output="probability"))


def test_the_rule_ids_of_a_forest_in_sympy(tmp_path):
    forest = random_forest(0, n_trees=3)
    file = written(tmp_path / "rules.py", sympy_source(forest, "rule_id"))
    assert rc.verify(forest, file=file, output="rule_id")


@pytest.mark.parametrize(
    "options",
    [
        {"table": "sales.all loans"},
        {"table": "routed", "keep": [ROW, "income"], "prefix": "m_"},
        {"table": "loans", "keep": [], "view": "sales.scored"},
    ],
)
def test_a_select_with_any_options(options, engine, check_sql):
    table = engine.load(COLUMNS, ROWS)
    for model in (TREE, rc.Forest((TREE, TREE), TREE.schema)):
        sql = rc.to_sql_query(model, engine.dialect, **options)
        result = check_sql(sql, model, connection=engine.connection, table=table)
        assert result, result
        assert result.checks[1].rows == len(ROWS)


@pytest.mark.parametrize("name", DIALECTS)
def test_whatever_is_exported_may_be_run(name):
    dialect, read = DIALECTS[name], 0
    for model in map(random_model, range(40)):
        outputs = outputs_of(model)
        try:
            query = rc.to_sql_query(model, name, "a.b")
            bare = {o: _expression(model, name, o) for o in outputs[:2]}
        except rc.RulecraftError:
            continue
        assert not from_select(model, dialect, query, outputs).passengers
        assert from_expressions(model, dialect, bare).text
        read += 1
    assert read > 25


QUERY = rc.to_sql_query(TREE, "sqlite", "loans")


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("", "holds no SQL"),
        ("-- only a comment", "holds no SQL"),
        ("CASE WHEN", "query failed"),
        (BY_HAND.replace("debt", "dept"), "no such column: dept"),
        (BY_HAND.replace("end;", "end, 1"), "neither one expression nor a SELECT"),
        (BY_HAND.replace("'rent'", "'rent"), "on line"),
        (QUERY.replace("AS `probability_good`", "AS p"), "lacks the output column 'probability_go"),
        (QUERY + " AND income > 0", "rows for"),
        (QUERY + " LIMIT 0", "gave 0 rows"),
        (f"{QUERY} UNION ALL {QUERY}", "one table, once"),
        ("SELECT 1", "must end in a SELECT"),
        ("SELECT * FROM", "must end in a SELECT"),
        ("CREATE TABLE x (a)", "Not run"),
        ("max('bad')", "gave 1 rows"),
    ],
)
def test_sql_that_cannot_be_checked_is_no_pass(sql, words, check_sql):
    result = check_sql(sql)
    assert not result
    assert words in result.checks[0].failure


def test_a_select_may_be_checked_for_only_some_outputs(check_sql):
    assert check_sql(QUERY.replace("AS `probability_good`", "AS p"), output="prediction")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM {t}",
        "DROP TABLE {t}",
        "TRUNCATE {t}",
        "'bad'; DELETE FROM {t}",
        "'bad' FROM {t}; COMMIT; DELETE FROM {t}; SELECT 1",
        "SELECT * FROM {t}; DELETE FROM {t}",
        "SELECT * FROM {t}) AS x; DELETE FROM {t}; SELECT * FROM (SELECT 1",
        "WITH x AS (SELECT * FROM {t}) DELETE FROM {t}",
        "WITH x AS (DELETE FROM {t} RETURNING *) SELECT * FROM x",
        "SELECT * INTO {t}_copy FROM {t}",
        "CREATE TABLE {t}_copy AS SELECT * FROM {t}",
        "nextval('tickets')",
        "NEXT VALUE FOR tickets",
        "audit.lower(home)",
    ],
)
def test_a_file_cannot_change_the_database(sql, engine, check_sql):
    table = engine.load(COLUMNS, ROWS)
    result = check_sql(sql.format(t=table), connection=engine.connection, table=table)
    assert all(check.failure for check in result.checks)
    assert engine.rows(f"SELECT count(*) FROM {table}") == [(len(ROWS),)]
    with pytest.raises(rc.RulecraftError):
        engine.rows(f"SELECT * FROM {table}_copy")


def test_a_function_of_the_database_is_never_called(check_sql):
    calls = []
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("note", 1, calls.append)
        for call in ("note(1)", "NOTE /* */ (1)", "`note`(1)", '"note"(1)', "[note](1)"):
            assert not check_sql(f"coalesce({call}, 'bad')", connection=database)
    assert not calls


MODULE = rc.to_python(TREE)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "lacks the function predict(row)"),
        ("def predict(row:", "SyntaxError"),
        (MODULE + "raise SystemExit(0)", "SystemExit"),
        (MODULE + "del rule_id", "lacks the function rule_id(row)"),
        (MODULE + "def predict(row): return row['age']", "an error (KeyError: 'age')"),
        (MODULE + "def predict(row): pass", "the prediction is missing"),
        (MODULE + "def predict(row): return '\\x1b[2J'", r"'\x1b[2J'"),
        (MODULE + "def predict_proba(row): return (0.5,)", "wrong length"),
        (MODULE + "def predict_proba(row): return (nan, nan)", "is NaN"),
        (MODULE + "def rule_id(row): return '1'", "the rule id is '1'"),
        ("expression = 'bad'", "not a sympy one"),
        ("import sympy; expression = sympy.Symbol('age') + 1", "rows differ"),
    ],
    ids=range(12),
)
def test_python_that_is_broken_is_no_pass(source, words, tmp_path):
    result = rc.verify(TREE, file=written(tmp_path / "rules.py", source))
    assert not result
    assert words in str(result)
    assert [path.name for path in tmp_path.iterdir()] == ["rules.py"]
