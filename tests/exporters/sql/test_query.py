import sqlite3
from contextlib import closing

import jinja2
import pytest

import rulecraft as rc
from rulecraft.exporters.sql import output_names
from rulecraft.model.forest import Forest
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column
from tests.engines import ROW
from tests.exporters.sql.checking import assert_same, expected, split, tree_of
from tests.random_models import FOREST_STYLES, random_forest, random_rows, random_tree, records

X = Column("x", "number")
STUMP = tree_of(split(Threshold("x", 2.5, 1), 10, 20), X)


def outputs(engine, sql, names):
    result = engine.connection.query(sql)
    rows = sorted(result.rows, key=lambda row: row[result.names.index(ROW)])
    return [[row[result.names.index(name)] for row in rows] for name in names.all]


@pytest.mark.parametrize("style", [None, *FOREST_STYLES[:3], "softmax"])
def test_a_view_has_the_outputs_and_every_column(engine, style):
    model = random_forest(1, style=style, awkward=False) if style else random_tree(4, awkward=False)
    rows = engine.storable(records(random_rows(model, 30, 0)))
    table = engine.load(model.schema.columns, rows)
    sql = rc.to_sql_query(model, engine.dialect, table, view=f"{table}_scored")
    # Spark's loaded tables are temporary, so a view of one must be.
    engine.execute(sql.replace("VIEW", "TEMP VIEW", engine.dialect == "spark"))
    try:
        select = f"SELECT * FROM {table}_scored"
        assert_same(model, outputs(engine, select, output_names(model)), expected(model, rows))
        assert set(model.schema.by_name) <= set(engine.connection.query(select).names)
    finally:
        engine.execute(f"DROP VIEW {table}_scored")


def test_outputs_step_aside_for_features(engine):
    names = ("prediction", "Rule_ID", "_prediction", "routed")
    node = 0
    for i, name in enumerate(names):
        node = split(Threshold(name, 0.5, 0), node, i + 1)
    tree = tree_of(node, *(Column(name, "number") for name in names))
    rows = [{name: float(name == high) for name in names} for high in names]
    sql = rc.to_sql_query(tree, engine.dialect, engine.load(tree.schema.columns, rows))
    assert output_names(tree).all == ("prediction_2", "rule_id_2")
    assert outputs(engine, sql, output_names(tree)) == expected(tree, rows)


def test_an_old_output_in_the_table_is_never_read_as_the_new_one(engine):
    forest = Forest((STUMP,), STUMP.schema)
    old = Column("rule_id_0", "category", (2,))
    table = engine.load([X, old], [{"x": 1.0, old.name: 2}])
    assert engine.rows(rc.to_sql_query(forest, engine.dialect, table, prefix="new_"))[0][0] == 10
    try:
        [(found, *_)] = engine.rows(rc.to_sql_query(forest, engine.dialect, table))
    except rc.RulecraftError:
        return  # most engines call the name ambiguous
    assert found == 10


def test_keep_gives_just_those_columns(engine):
    table = engine.load([X], [{"x": 1.0}])
    for keep in ([], ["x"]):
        result = engine.connection.query(rc.to_sql_query(STUMP, engine.dialect, table, keep=keep))
        assert result.names == ("prediction", "rule_id", *keep)


def test_table_names():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "ATTACH ':memory:' AS sales; CREATE TABLE sales.routed AS SELECT 3 AS x;"
            "CREATE TABLE sales.`a.b` AS SELECT 1 AS x"
        )
        forest = Forest((STUMP,), STUMP.schema)
        for table, answer in [("sales.routed", 20), ("routed", 20), (["sales", "a.b"], 10)]:
            query = rc.to_sql_query(forest, "sqlite", table)
            assert database.execute(query).fetchone()[0] == answer


@pytest.mark.parametrize("style", FOREST_STYLES)
def test_sqlite_routes_each_tree_once(style):
    forest = random_forest(
        2, style=style, n_trees=4, n_leaves=5, kinds=("category",), awkward=False
    )
    calls = []

    def count_calls(sql):
        calls.clear()
        database.execute(sql.replace("COLLATE BINARY", "|| counted()")).fetchall()
        return len(calls)

    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("counted", 0, lambda: calls.append(1) or "")
        cells = ", ".join(f"'a' AS {name}" for name in forest.schema.by_name)
        database.execute(f"CREATE TABLE t AS SELECT {cells}")
        once = ", ".join(rc.to_sql(forest, "sqlite", "rule_id", tree=i) for i in range(4))
        query = rc.to_sql_query(forest, "sqlite", "t")
        assert count_calls(query) == count_calls(f"SELECT {once} FROM t") > 0


def test_a_dbt_macro_keeps_text_as_text(engine):
    texts = ("#}", "{", "{# c #}", "{% endmacro %}", "{% endraw %}", "{{ 6 * 7 }}", "{{")
    column = Column("{{ x }}\r{%", "category", texts)
    root = split(Groups(column.name, tuple((text,) for text in texts), 0, 0), *range(len(texts)))
    tree, rows = tree_of(root, column), [{column.name: text} for text in texts]
    table = engine.load([column], rows)
    macros = jinja2.Environment().from_string(rc.to_dbt(tree, engine.dialect)).module
    sql = macros.predict_y(engine.quote(table))
    assert sql.strip() == rc.to_sql_query(tree, engine.dialect, table)
    assert outputs(engine, sql, output_names(tree)) == expected(tree, rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": ""}, "not a table's name"),
        ({"table": "a..b"}, "not a table's name"),
        ({"table": None}, "not a table's name"),
        ({"table": "t", "keep": "id"}, "takes a list"),
        ({"table": "t", "keep": ["id", "id"]}, "twice"),
        ({"table": "t", "prefix": "a b"}, "A prefix"),
        ({"table": "t", "view": "v\0"}, "cannot be a name"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.to_sql_query(STUMP, "duckdb", **options)


def test_a_bad_macro_name():
    with pytest.raises(rc.RulecraftError, match="macro's name"):
        rc.to_dbt(STUMP, "duckdb", name="x %}")
