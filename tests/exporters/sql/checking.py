"""Hand-made models, and comparing what an engine answers with `predict`."""

import numpy as np

import rulecraft as rc
from rulecraft.exporters.sql import output_names
from rulecraft.model.forest import Ensemble, Forest
from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Moments, merged
from rulecraft.model.tree import Tree
from tests.engines import ROW


def leaf(number):
    return Leaf(Moments(1, float(number), 0.0, 1.0, float(number), 0.0), (float(number),))


def split(question, *children):
    nodes = tuple(c if isinstance(c, Leaf | Split) else leaf(c) for c in children)
    stats = merged([node.stats for node in nodes])
    return Split(question, nodes, stats, stats.estimate)


def tree_of(root, *columns):
    return Tree(root, Schema(columns, "y"))


def expected(model, rows):
    """The model's own answers, in the order of a query's outputs."""
    probabilities = rc.predict_proba(model, rows).T.tolist() if model.classes else []
    has_ids = not isinstance(model, rc.Scorecard)
    ids = rc.rule_id(model, rows).reshape(len(rows), -1).T.tolist() if has_ids else []
    return [rc.predict(model, rows).tolist(), *probabilities, *ids]


def assert_same(model, found, wanted):
    """Exact for a tree, and for all but a forest's sums."""
    assert len(found) == len(wanted)
    for place, (column, truth) in enumerate(zip(found, wanted, strict=True)):
        is_sum = place <= len(model.classes) and (place > 0 or not model.classes)
        if isinstance(model, Ensemble) and is_sum:
            np.testing.assert_allclose(column, truth, rtol=1e-12, atol=0)
        else:
            assert list(column) == truth
        # A Decimal, or an integer in place of a float, would pass for equal.
        assert {isinstance(value, float) for value in column} == {isinstance(truth[0], float)}


def expressions(model, dialect):
    """The bare expressions, in the order of a query's outputs."""
    trees = range(len(model.trees)) if isinstance(model, Forest) else [None]
    trees = () if isinstance(model, rc.Scorecard) else trees
    return [
        rc.to_sql(model, dialect),
        *(rc.to_sql(model, dialect, "probability", label=label) for label in model.classes),
        *(rc.to_sql(model, dialect, "rule_id", tree=tree) for tree in trees),
    ]


def columns_of(engine, sql):
    """The columns of a SELECT whose last column is ROW, with the rows in order."""
    rows = sorted(engine.rows(sql), key=lambda row: row[-1])
    return list(zip(*rows, strict=True))[:-1]


def check_table(engine, model, rows, table):
    """Both the bare expressions and the query must answer as the model does."""
    wanted = expected(model, rows)
    bare = f"SELECT {', '.join(expressions(model, engine.dialect))}, {ROW} FROM {table}"
    assert_same(model, columns_of(engine, bare), wanted)
    query = rc.to_sql_query(model, engine.dialect, table, keep=[ROW])
    assert_same(model, columns_of(engine, query), wanted)
    assert len(output_names(model).all) == len(wanted)


def check_rows(engine, model, rows, **options):
    rows = engine.storable(rows)
    check_table(engine, model, rows, engine.load(model.schema.columns, rows, **options))
