"""Spellings beyond the matrix of loaders: what is kept, what is doubted, and what verify finds."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sympy
from attrs import evolve

import rulecraft as rc
from rulecraft.model.schema import Column
from rulecraft.model.spellings import with_spellings
from rulecraft.proof.runners.python import run_module
from tests.random_models import random_tree
from tests.tables import TEXTBOOK


def fitted(cells, **options):
    """A tree with a class for each distinct cell."""
    return rc.fit({"x": cells * 3, "y": list(map(repr, cells)) * 3}, "y", **TEXTBOOK, **options)


def labels(tree, cells):
    """The labels of predict, which exported Python and sympy's plain `subs` must give too."""
    found = rc.predict(tree, {"x": cells}).tolist()
    predict, expression = run_module(rc.to_python(tree), "rules")["predict"], rc.to_sympy(tree)
    assert [predict({"x": cell}) for cell in cells] == found
    assert [expression.subs("x", cell) for cell in cells] == found
    return found


def test_a_frame_is_scored_as_another_loader_gives_its_file():
    assert labels(fitted([" own", " rent"]), ["rent", "own"]) == ["' rent'", "' own'"]
    assert labels(fitted([True, False]), ["no", "Yes"]) == ["False", "True"]
    assert labels(fitted(["no", "yes"]), [1, 0]) == ["'yes'", "'no'"]
    assert labels(fitted(["007", "010"]), [10.0, 7.0]) == ["'010'", "'007'"]
    assert labels(fitted(["a", "b", None]), ["NA", "", "a"]) == ["None", "None", "'a'"]
    assert labels(fitted(["a", "", "b", "c"]), [None, "a"]) == ["''", "'a'"]


def test_a_float32_category_is_known_by_its_short_decimal():
    wide = [float(np.float32(each)) for each in (0.1, 0.2, 0.7)]
    assert labels(fitted(wide, categorical=["x"]), [0.1, 0.2, 0.7]) == list(map(repr, wide))


def test_a_spelling_is_kept_only_where_it_means_one_thing():
    assert fitted(["a", " a", "b ", " b"]).schema.column("x").spellings == ()
    with pytest.raises(rc.RulecraftError, match="Column 'x' held categories"):
        rc.predict(fitted(["007", "07", "8"]), {"x": [7]})


def test_rules_written_by_hand_guess_only_at_yes_and_no():
    def rule(*among):
        return rc.build(rc.when("x", among=set(among), then="in", otherwise="out"))

    assert labels(rule("yes"), [True, False]) == ["in", "out"]
    assert labels(rule("0042"), ["42", "0042"]) == ["out", "in"]
    with pytest.raises(rc.RulecraftError, match="Column 'x'"):
        rc.predict(rule("0042"), {"x": [42]})


def test_a_code_for_missing_holds_in_a_matrix_and_under_lambdify(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x0,y\n" + "-999,high\n1,low\n9,high\n" * 3)
    tree = rc.fit(rc.read_table(path, missing=["-999"]), "y", **TEXTBOOK)
    cells, expected = np.array([-999.0, -998.0]), ["high", "low"]
    assert rc.predict(tree, cells[:, None]).tolist() == expected
    assert sympy.lambdify(sympy.Symbol("x0"), rc.to_sympy(tree))(cells).tolist() == expected


def test_text_among_numbers_as_sqlite_hands_it_out():
    tree = fitted([1.5, 7.0, None])
    assert rc.predict(tree, {"x": [7, "", 1.5]}).tolist() == ["7.0", "None", "1.5"]
    with pytest.raises(rc.RulecraftError, match=r"'x' held numbers .* row 2 has the text '5%'"):
        rc.predict(tree, {"x": [7, "5%"]})


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["own"] * 30 + ["Rent"], "'Rent' where training had 'rent'"),
        (["1", "2", "own"] * 10, "in 20 of 30 rows, such as '1'"),
    ],
)
def test_values_that_the_model_does_not_recognise(cells, words):
    tree = fitted(["own", "rent"])
    with pytest.warns(rc.RulecraftWarning, match=f"column 'x'.*{words}"):
        rc.predict(tree, {"x": cells})
    with closing(sqlite3.connect(":memory:")) as connection:
        pd.DataFrame({"x": cells}).to_sql("t", connection)
        results = rc.verify(tree, {"x": cells}), rc.verify(tree, connection=connection, table="t")
    assert not any(results)
    assert all(str(result).count(words) == 1 for result in results)


@pytest.mark.filterwarnings("error")
def test_a_few_new_categories_are_no_cause_for_doubt():
    tree, rows = fitted(["own", "rent"]), {"x": ["own"] * 30 + ["boat"] * 10}
    assert len(rc.predict(tree, rows)) == 40
    assert len(rc.predict(tree, {"x": ["boat"]})) == 1
    assert rc.verify(tree, rows)


def test_verify_loads_a_file_as_each_engine_would(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x;y\n" + "1.200;high\n950;low\n" * 3)
    table = rc.read_table(path, decimal=",")
    result = rc.verify(rc.fit(table, "y", **TEXTBOOK), table)
    wrong = {check.target: check.differing for check in result.checks if not check}
    assert wrong == {"sqlite loading the file": 3, "duckdb loading the file": 3}


def test_a_view_is_redeployed_and_its_own_answers_are_checked(engine):
    old, new = (rc.build(rc.when("x", at_most=cut, then="a", otherwise="b")) for cut in (2, 5))
    table = engine.load(new.schema.columns, [{"x": x} for x in (1.0, 4.0, 9.0)])
    view, differing = f"{table}_scored", []
    try:
        for tree in (old, new):
            sql = rc.to_sql_query(tree, engine.dialect, table, view=view, replace=True)
            if engine.dialect == "spark":  # its tables here are temporary
                sql = sql.replace("VIEW", "TEMP VIEW")
            for statement in sql.split(";"):
                engine.execute(statement)
            result = rc.verify(new, connection=engine.connection, table=view)
            differing += [{c.target: c.differing for c in result.checks if not c}]
    finally:
        engine.execute(f"DROP VIEW IF EXISTS {view}")
    assert differing == [{"the table's answers": 1}, {}]


def test_a_file_that_replaces_a_view_is_verified(tmp_path):
    tree, path = fitted([1.0, 2.0]), tmp_path / "view.sql"
    path.write_text(rc.to_sql_query(tree, "sqlite", "t", view="v", replace=True))
    assert rc.verify(tree, file=path, dialect="sqlite")


def test_postgres_hands_out_other_values_than_it_compares(engine):
    if engine.dialect != "postgres":
        pytest.skip("char(n) and real are PostgreSQL's")
    engine.execute(
        "CREATE TEMP TABLE padded AS SELECT (ARRAY['a', 'bb', 'ccc'])[i % 3 + 1]::char(5) AS code, "
        "(i % 4 / 10.0)::real AS rate, i % 12 AS y FROM generate_series(1, 120) AS i"
    )
    engine.tables.append("padded")
    table = rc.database_table(engine.native, "padded")
    tree = rc.fit(table, "y", task="classification", categorical=["rate"], **TEXTBOOK)
    rows = engine.rows(f"SELECT code, rate, y, {rc.to_sql(tree, 'postgres')} FROM padded")
    code, rate, truth, in_sql = zip(*rows, strict=True)
    assert tuple(rc.predict(tree, {"code": code, "rate": rate})) == truth == in_sql


def test_booleans_under_a_tree_that_tests_numbers():
    tree, frame = fitted([0.0, 1.0]), pd.DataFrame({"x": [True, False]})
    found = duckdb.from_df(frame).select(rc.to_sql(tree, "duckdb")).fetchall()
    assert found == [("1.0",), ("0.0",)]


@pytest.mark.parametrize("by_name", [True, False])
def test_rows_without_a_target_are_left_out(by_name):
    frame = pd.DataFrame(
        {"x": list("abcab"), "y": ["p", "q", None, "p", "q"], "w": [1, 2, None, 1, 2]}
    )

    def arguments(rows):
        columns = ("y", "w") if by_name else (rows["y"], rows["w"])
        return {
            "data": rows if by_name else rows[["x"]],
            "target": columns[0],
            "weights": columns[1],
        }

    whole = rc.fit(**arguments(frame.dropna()), **TEXTBOOK)
    with pytest.warns(rc.RulecraftWarning, match="Left out 1 row of 5"):
        assert rc.fit(**arguments(frame), **TEXTBOOK) == whole
    with pytest.warns(rc.RulecraftWarning, match="Left out 1 row of 5"):
        assert rc.evaluate(whole, **arguments(frame)).accuracy == 1
    with pytest.warns(rc.RulecraftWarning, match="Left out 1 row of 5"):
        assert str(rc.rules(whole, frame)) == str(rc.rules(whole, frame.dropna()))


@pytest.mark.parametrize("seed", range(8))
def test_random_trees_with_spellings_are_exact(seed, engine):
    def spelled(column):
        if column.kind == "number":
            return evolve(column, missing=("", "NA", "-999"))
        own = [(f" {each}", each) for each in column.categories[:2] if isinstance(each, str)]
        free = [pair for pair in own if pair[0] not in column.codes]
        return with_spellings(evolve(column, spellings=free))

    tree = random_tree(seed)
    tree = evolve(tree, schema=evolve(tree.schema, columns=map(spelled, tree.schema.columns)))
    in_process = ["python", "sympy"] * (engine.dialect == "sqlite")
    result = rc.verify(tree, connection=engine.connection, targets=in_process)
    assert result, result


def test_a_forest_refuses_other_text_too(engine):
    tree = fitted([1.0, 2.0, None])
    table = engine.load([Column("x", "category", ("12%",))], [{"x": "12%"}])
    sql = rc.to_sql(rc.Forest((tree,) * 3, tree.schema), engine.dialect)
    with pytest.raises(rc.RulecraftError, match=r"Column x is not a number|12%"):
        engine.evaluate(sql, table)
