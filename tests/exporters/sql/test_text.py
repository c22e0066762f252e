"""What the SQL looks like, how large it gets, and what is refused."""

import math
import re
from datetime import date

import pytest
import sqlglot

import rulecraft as rc
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.model.combination import Sum
from rulecraft.model.forest import Forest
from rulecraft.model.nodes import Leaf
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Counts
from rulecraft.model.tree import Tree
from tests.exporters.sql.checking import expressions, leaf, split, tree_of
from tests.random_models import random_forest, random_model, random_scorecard, random_tree

X = Column("x", "number")


def counted(*raw):
    stats = Counts(raw, tuple(map(float, raw)))
    return Leaf(stats, stats.estimate)


LOANS = Tree(
    split(
        Threshold("age", 30.0, 1),
        split(Threshold("age", 22.5, 0), counted(9, 1), counted(1, 4)),
        split(Groups("home", (("own",), ("rent",)), 0, 0), counted(2, 18), counted(3, 1)),
    ),
    Schema(
        (Column("age", "number"), Column("home", "category", ("own", "rent"))), "y", ("bad", "good")
    ),
)


def nesting(sql):
    depth = deepest = 0
    for word in re.findall(r"\b(?:CASE|END)\b", sql):
        depth += 1 if word == "CASE" else -1
        deepest = max(deepest, depth)
    return deepest


def full_tree(depth):
    def grow(level, number):
        if level == depth:
            return leaf(number)
        children = (grow(level + 1, 2 * number + side) for side in (0, 1))
        return split(Threshold(f"x{level}", 0.5, 0), *children)

    return tree_of(grow(0, 0), *(Column(f"x{level}", "number") for level in range(depth)))


def test_plain_spellings_and_no_needless_guard():
    assert rc.to_sql(LOANS, "postgres").splitlines() == [
        "CASE",
        '  WHEN "age"::float8 <= 30 THEN CASE',
        "    WHEN \"age\"::float8 <= 22.5 THEN 'bad'  /* 9 of 10 rows */",
        "    ELSE 'good'  /* 4 of 5 rows */",
        "  END",
        "  WHEN \"home\"::text COLLATE \"C\" = 'rent' THEN 'bad'  /* 3 of 4 rows */",
        "  ELSE 'good'  /* 18 of 20 rows */",
        f"END  /* rulecraft model {LOANS.fingerprint} */",
    ]


def test_a_split_that_changes_no_label_is_dropped():
    tree = Tree(
        split(Threshold("x", 1.5, 0), counted(4, 0), counted(3, 1)), Schema((X,), "y", ("a", "b"))
    )
    assert rc.to_sql(tree, "sqlite") == f"'a'  /* rulecraft model {tree.fingerprint} */"
    assert "0.75" in rc.to_sql(tree, "sqlite", "probability", label="a")


@pytest.mark.parametrize("seed", range(30))
def test_nesting_is_within_log2_of_the_leaves(seed):
    tree = random_tree(seed, awkward=False, n_leaves=2 + 6 * seed)
    assert nesting(rc.to_sql(tree, "sqlite", "rule_id")) <= math.log2(tree.n_leaves)


@pytest.mark.parametrize(
    "dialect", ["sqlserver", "bigquery", "snowflake", "trino", "athena", "redshift"]
)
def test_syntax(dialect):
    for seed in range(24):
        model = random_model(seed, awkward=seed % 2 == 0)
        try:
            statements = [f"SELECT {each} FROM t" for each in expressions(model, dialect)]
        except rc.RulecraftError as refusal:
            assert "no float as small" in str(refusal)  # noqa: PT017
            continue
        for sql in [*statements[:2], rc.to_sql_query(model, dialect, "s.t", view="v")]:
            [parsed] = sqlglot.parse(sql, read={"sqlserver": "tsql"}.get(dialect, dialect))
            assert isinstance(parsed, sqlglot.exp.Select | sqlglot.exp.Create)


@pytest.mark.parametrize("dialect", ["sqlserver", "bigquery", "snowflake", "trino", "redshift"])
def test_a_scorecard_with_reasons_parses_where_it_is_not_run(dialect):
    card = random_scorecard(1, link="logistic", n_rules=7, awkward=False)
    query = rc.to_sql_query(card, dialect, "t", reasons=3)
    [parsed] = sqlglot.parse(query, read={"sqlserver": "tsql"}.get(dialect, dialect))
    assert {"prediction", "reason_3"} <= set(parsed.named_selects)
    assert query.count("END  /* rule ") == 7
    assert query.split("FROM")[0] in rc.to_dbt(card, dialect, reasons=3)


def softmax(n_classes):
    stump = tree_of(split(Threshold("x", 0.5, 0), 1, 2), X)
    schema = Schema((X,), "y", tuple(range(n_classes)))
    return Forest((stump,) * 2 * n_classes, schema, Sum("softmax", (0.0,) * n_classes))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "clickhouse", "spark"])
def test_text_grows_in_step_with_the_classes(dialect):
    for export in (
        lambda model: rc.to_sql(model, dialect),
        lambda model: rc.to_sql(model, dialect, "probability", label=0),
        lambda model: rc.to_sql_query(model, dialect, "t"),
    ):
        assert len(export(softmax(100))) < 12 * len(export(softmax(10)))


def stump(column, bound):
    return tree_of(split(Threshold(column.name, bound, 0), 0, 1), column)


@pytest.mark.parametrize(
    ("model", "arguments", "options", "message"),
    [
        (LOANS, ["postgress"], {}, "Did you mean 'postgres'"),
        (LOANS, ["mysql", "proba"], {}, "Unknown output"),
        (LOANS, ["mysql", "probability"], {}, "label='good'"),
        (LOANS, ["mysql", "probability"], {"label": "god"}, "Did you mean 'good'"),
        (LOANS, ["mysql"], {"label": "good"}, "only with output='probability'"),
        (LOANS, ["mysql"], {"tree": 0}, "only with output='rule_id'"),
        ("model.json", ["mysql"], {}, "Expected a model"),
        (stump(X, 1.0), ["mysql", "probability"], {"label": 1}, "no probabilities"),
        (random_forest(0, n_trees=3), ["mysql", "rule_id"], {}, "from 0 to 2"),
        (stump(X, 5e-324), ["sqlserver"], {}, "no float as small"),
        (stump(Column("d", "date"), date(1800, 1, 1)), ["clickhouse"], {}, "years 1900 to 2299"),
        (stump(Column("${x}", "number"), 1.0), ["spark"], {}, "cannot be a name in Spark"),
        (stump(Column("😀", "number"), 1.0), ["mysql"], {}, "cannot be a name in MySQL"),
        (
            tree_of(stump(X, 1.0).root, X, Column("X", "number")),
            ["sqlite"],
            {},
            "'x' and 'X' apart",
        ),
        (softmax(9), ["mysql", "probability"], {"label": 0}, "Use to_sql_query"),
    ],
)
def test_refusals(model, arguments, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.to_sql(model, *arguments, **options)


def test_size_limits():
    assert nesting(rc.to_sql(full_tree(10), "sqlserver")) == 10
    with pytest.raises(rc.RulecraftError, match="nests CASE 10 deep"):
        rc.to_sql(full_tree(11), "sqlserver")
    large = full_tree(12)
    with pytest.raises(rc.RulecraftError, match="takes 262,144"):
        rc.to_sql(large, "clickhouse")
    assert len(rc.to_sql(large, "clickhouse", check_size=False)) > DIALECTS["clickhouse"].most_bytes
    with pytest.raises(rc.RulecraftError, match="PostgreSQL is 1,600"):
        rc.to_sql_query(softmax(800), "postgres", "t")


@pytest.mark.parametrize(
    ("dialect", "depth", "view", "words"),
    [
        ("athena", 12, None, "Athena takes 262,144"),
        ("bigquery", 12, "v", "BigQuery takes 256,000 in a view"),
        ("sqlserver", 0, "v", "limit for SQL Server is 1,024"),
    ],
)
def test_limits_of_views_and_of_athena(dialect, depth, view, words):
    model = full_tree(depth) if depth else rc.Forest((LOANS,) * 1_100, LOANS.schema)
    with pytest.raises(rc.RulecraftError, match=words):
        rc.to_sql_query(model, dialect, "t", view=view)
    assert rc.to_sql_query(model, dialect if view else "trino", "t")


def test_sql_server_limits_the_terms_of_an_expression():
    tree = full_tree(8)
    with pytest.raises(rc.RulecraftError, match="names and constants"):
        rc.to_sql(rc.Forest((tree,) * 100, tree.schema), "sqlserver")


def test_snowflake_gets_a_long_list_in_parts():
    names = [f"c{i}" for i in range(20_000)]
    tree = rc.build(rc.when("x", among=set(names), then=1, otherwise=0))
    (select,) = sqlglot.parse(f"SELECT {rc.to_sql(tree, 'snowflake')}", "snowflake")
    sizes = [len(each.expressions) for each in select.find_all(sqlglot.exp.In)]
    assert max(sizes) == 16_384
    assert sum(sizes) >= len(names)
