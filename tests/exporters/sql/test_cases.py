"""The traps that each engine sets for an exported tree."""

import math
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulecraft as rc
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sql.spelling import as_double, as_text, condition_sql, literal
from rulecraft.model.combination import Sum
from rulecraft.model.conditions import Among, Interval, Missing, NotAmong, Present, holds
from rulecraft.model.forest import Forest
from rulecraft.model.nodes import Leaf
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Counts
from rulecraft.model.tree import Tree
from tests.engines import ROW, Engine
from tests.exporters.sql.checking import check_rows, check_table, expected, leaf, split, tree_of
from tests.random_models import NAMES, TEXTS, THRESHOLDS

X = Column("x", "number")


def staircase(column, bounds, missing=0):
    """A chain with a leaf of its own between each two bounds."""
    node = leaf(len(bounds))
    for i, bound in reversed(list(enumerate(sorted(bounds)))):
        node = split(Threshold(column.name, bound, (i + missing) % 2), i, node)
    return tree_of(node, column)


def around(bounds):
    edges = (math.nextafter(x, to) for x in bounds for to in (-math.inf, x, math.inf))
    return [{"x": x} for x in (*edges, None, math.nan, math.inf, -math.inf)]


@pytest.mark.parametrize("missing", [0, 1])
def test_thresholds_hold_to_the_last_bit(engine, missing):
    check_rows(engine, staircase(X, THRESHOLDS, missing), around(THRESHOLDS))


def test_doubles_survive_as_literals(engine):
    random, dialect = Random(0), DIALECTS[engine.dialect]
    numbers = [round(random.uniform(-99, 99), random.randint(0, 16)) for _ in range(400)]
    numbers += [random.random() * 10.0 ** random.randint(-320, 300) for _ in range(200)]
    numbers += [37.298292, 5e-324, sys.float_info.max]
    spelt = ", ".join(f"{literal(x, dialect)} AS c{i}" for i, x in enumerate(numbers))
    assert list(engine.rows(f"SELECT {spelt}")[0]) == numbers


def test_float32_columns_are_widened(engine):
    bounds = [0.1, 0.3, 0.5, 1.4, 2.5, 30.0, 16777217.0, 0.10000000149011612]
    stored = pa.array([*bounds, 16777216.0, 16777218.0], pa.float32()).to_pylist()
    check_rows(engine, staircase(X, bounds), [{"x": x} for x in stored], types={"x": "float"})


def test_integer_columns_are_read_as_doubles(engine):
    bounds = [-0.5, 2.0, 2.5, 0.1 + 0.2, 1e15 + 0.5, 2.0**53, 2.0**60, 1e300]
    whole = [-1, 0, 1, 2, 3, 10**15, 10**15 + 1, 2**53, 2**53 + 1, 2**53 + 2, 2**60 + 1, 2**63 - 1]
    rows = [{"x": x} for x in (*whole, None)]
    check_rows(engine, staircase(X, bounds), rows, types={"x": "integer"})


def test_integer_categories_in_a_float_column_with_nan(engine):
    column = Column("x", "category", (1, 2, 3))
    tree = tree_of(split(Groups("x", ((1,), (2, 3)), 0, 1), 0, 1), column)
    rows = [{"x": x} for x in (1.0, 2.0, 7.0, math.nan, None)]
    check_rows(engine, tree, rows, types={"x": "double"})


@pytest.mark.parametrize("missing", [0, 150, 299])
def test_a_split_with_hundreds_of_branches(engine, missing):
    column = Column("x", "category", tuple(f"k{i:03}" for i in range(300)))
    question = Groups("x", tuple((each,) for each in column.categories), missing, 7)
    tree = tree_of(split(question, *range(300)), column)
    assert rc.to_sql(tree, "sqlite").count("CASE") > 10
    check_rows(engine, tree, [{"x": x} for x in (*column.categories, "new", None)])


def test_both_zeros_are_one_category(engine):
    column = Column("x", "category", tuple(map(float, range(30))))
    groups = column.categories[:12], column.categories[12:]
    tree = tree_of(split(Groups("x", groups, 1, 1), 0, 1), column)
    check_rows(engine, tree, [{"x": x} for x in (0.0, -0.0, 20.0)])


def test_awkward_text_under_a_case_blind_collation(engine):
    texts = tuple(sorted(filter(engine.can_store, (*TEXTS, "nul\0", "\u2028", "\U000e0001"))))
    leaves = [
        Leaf(Counts((1,) * len(texts), (1.0,) * len(texts)), (0.0,) * len(texts), t) for t in texts
    ]
    root = split(Groups("c", tuple((text,) for text in texts), 0, 1), *leaves)
    tree = Tree(root, Schema((Column("c", "category", texts),), "y", texts))
    table = engine.load(tree.schema.columns, [{"c": text} for text in texts], case_blind=True)
    assert engine.evaluate(rc.to_sql(tree, engine.dialect), table) == list(texts)


def test_awkward_names(engine):
    columns = [Column(name, "number") for name in NAMES]
    node = leaf(-1)
    for i, name in enumerate(NAMES):
        node = split(Threshold(name, 0.5, 0), node, i)
    rows = [{name: float(name == high) for name in NAMES} for high in NAMES]
    check_rows(engine, tree_of(node, *columns), rows)


def test_a_misspelt_column_is_an_error(engine):
    table = engine.load([Column("z", "number")], [{"z": 1.0}])
    with pytest.raises(rc.RulecraftError, match="query failed"):
        engine.evaluate(rc.to_sql(staircase(X, [1.0]), engine.dialect), table)


@pytest.mark.parametrize("kind", ["date", "timestamp", "zoned"])
def test_moments_hold_to_the_microsecond(engine, kind):
    if kind == "date":
        bounds, step = [date(1960, 1, 10), date(2000, 10, 20), date(2024, 2, 29)], timedelta(1)
    else:
        zone, step = UTC if kind == "zoned" else None, timedelta(microseconds=1)
        parts = [(1975, 1, 10), (2024, 3, 10, 2, 30), (2024, 12, 31, 23, 59, 59, 999_999)]
        bounds = [datetime(*each, tzinfo=zone) for each in parts]
    values = [None, *(bound + i * step for bound in bounds for i in (-1, 0, 1))]
    check_rows(engine, staircase(Column("x", kind), bounds), [{"x": x} for x in values])


@pytest.mark.parametrize("zone", [None, UTC, timezone(timedelta(hours=-9, minutes=-30))])
def test_sqlite_reads_each_iso_form(zone):
    bound = datetime(2024, 1, 10, 12, 0, tzinfo=zone and UTC)
    tree = staircase(Column("x", "zoned" if zone else "timestamp"), [bound])
    shifts = [timedelta(microseconds=n) for n in (-1000, -1, 0, 1, 1000, 60_000_000)]
    texts = [
        (bound.astimezone(zone) + shift if zone else bound + shift).isoformat(separator, precision)
        for shift in shifts
        for separator in "T "
        for precision in ("minutes", "seconds", "milliseconds", "microseconds")
    ]
    texts += [text.replace("+00:00", "Z") for text in texts]
    sql = f"SELECT {rc.to_sql(tree, 'sqlite')} FROM (SELECT ? AS x)"
    with closing(sqlite3.connect(":memory:")) as database:
        found = [database.execute(sql, [text]).fetchone()[0] for text in texts]
    assert found == [datetime.fromisoformat(text) > bound for text in texts]


@pytest.mark.parametrize("values", [[0.0, 0.5], [0.0, 2.0], [2.0, 3.0], [1.0, 1.0]])
def test_duckdb_over_parquet_with_nan(tmp_path, values):
    rows, path = [{"x": x} for x in (*values, math.nan)], tmp_path / "t.parquet"
    pq.write_table(pa.table({ROW: range(3), "x": [*values, math.nan]}), path)
    category = Column("x", "category", (1.0, 2.0))
    trees = [tree_of(split(IsMissing("x"), 0, 1), X)]
    for missing in (0, 1):
        trees.append(staircase(X, [1.0], missing))
        trees.append(tree_of(split(Groups("x", ((1.0,), (2.0,)), missing, 1), 0, 1), category))
    with duckdb.connect() as native:
        native.read_parquet(str(path)).create_view("t")
        for tree in trees:
            check_table(Engine("duckdb", native, tmp_path), tree, rows, "t")


def test_a_root_alone(engine):
    keep = Tree(Leaf(Counts((5,), (5.0,)), (1.0,)), Schema((X,), "y", ("keep",)))
    for model in (keep, tree_of(leaf(3.5), X), Forest((keep, keep), keep.schema)):
        check_rows(engine, model, [{"x": 1.0}, {"x": None}])


def test_depth_200(engine):
    bounds = [float(i) for i in range(200)]
    tree = staircase(X, bounds, missing=1)
    assert tree.depth == 200
    check_rows(engine, tree, around(bounds[::7]))


def test_a_forest_of_whole_numbers_divides_as_floats(engine):
    trees = tuple(tree_of(leaf(number), X) for number in (1, 2, 4))
    table = engine.load([X], [{"x": 0.0}])
    sql = rc.to_sql(Forest(trees, trees[0].schema), engine.dialect)
    assert engine.evaluate(f"3 * {sql}", table) == [3 * (7 / 3)]


def test_scores_too_large_for_exp(engine):
    member = tree_of(split(Threshold("x", 0.0, 0), -900, 900), X)
    schema = Schema((X,), "y", ("a", "b"))
    for boosting in (Sum("logistic", (0.0,)), Sum("softmax", (0.0, 0.0))):
        check_rows(engine, Forest((member,), schema, boosting), around([0.0]))


def test_1500_stumps_run_or_are_refused(engine):
    if engine.dialect == "trino":
        pytest.xfail("Trino's compiler fails at a size that the exporter cannot foresee")
    trees = tuple(tree_of(split(Threshold("x", i / 8, i % 2), i / 3, -i), X) for i in range(1500))
    forest, rows = Forest(trees, trees[0].schema), [{"x": 50.0}, {"x": None}, {"x": 150.0}]
    table, wanted = engine.load([X], rows), expected(forest, rows)[0]
    assert engine.evaluate(rc.to_sql(forest, engine.dialect), table) == wanted
    try:
        query = rc.to_sql_query(forest, engine.dialect, table, keep=[ROW])
    except rc.RulecraftError as refusal:
        assert engine.dialect in ("clickhouse", "spark"), refusal  # noqa: PT017
    else:
        assert engine.evaluate("prediction", f"({query}) AS scored") == wanted


def test_long_lookups(engine):
    def grow(low, high):
        middle = (low + high) // 2
        if middle == low:
            return leaf(low / 7)
        return split(Threshold("x", float(middle), low % 2), grow(low, middle), grow(middle, high))

    tree = tree_of(grow(0, 300), X)
    check_rows(engine, Forest((tree,), tree.schema), [{"x": i + 0.5} for i in range(300)])


def test_each_condition_and_operand_alone(engine):
    dialect, text, flag = (
        DIALECTS[engine.dialect],
        Column("c", "category", ("A", "a")),
        Column("b", "boolean"),
    )
    cells = [
        (1.0, "a", True),
        (2.0, "A", False),
        (3.0, "a ", None),
        (math.nan, None, True),
        (None, "a", False),
    ]
    rows = [dict(zip("xcb", each, strict=True)) for each in cells]
    table = engine.load([X, text, flag], rows, case_blind=True)
    cases = [(X, Missing("x")), (X, Present("x"))]
    for missing in (False, True):
        cases += [(X, Interval("x", *ends, missing)) for ends in ((1.0, 2.0), (1.0, None))]
        cases += [
            (text, Among("c", frozenset("a"), missing)),
            (text, NotAmong("c", frozenset("A"), missing)),
        ]
        cases += [(flag, Among("b", frozenset([False]), missing))]
    picks = [
        f"CASE WHEN {condition_sql(c, column, dialect)} THEN 1 ELSE 0 END" for column, c in cases
    ]
    found = engine.rows(f"SELECT {', '.join(picks)} FROM {table} ORDER BY {ROW}")
    plain = [{k: v if v == v else None for k, v in row.items()} for row in rows]
    assert found == [tuple(holds(c, row[c.column]) for _, c in cases) for row in plain]
    counts = f"count(DISTINCT {as_double('x', dialect)}), count(DISTINCT {as_text('c', dialect)})"
    assert engine.rows(f"SELECT {counts} FROM {table}") == [(3, 3)]


@pytest.mark.parametrize("missing", [0, 1])
def test_flags(engine, missing):
    tree = tree_of(split(Flag("b", missing), 0, 1), Column("b", "boolean"))
    check_rows(engine, tree, [{"b": False}, {"b": True}, {"b": None}])
