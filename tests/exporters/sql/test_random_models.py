from functools import partial

import pytest

import rulecraft as rc
from tests.engines import ROW
from tests.exporters.sql.checking import check_rows, columns_of
from tests.random_models import (
    FOREST_STYLES,
    random_forest,
    random_rows,
    random_scorecard,
    random_tree,
    records,
)

SLOW_TO_PLAN = ("spark", "trino")


@pytest.mark.parametrize("lot", range(4))
def test_trees(engine, lot):
    for seed in range(lot, 8 if engine.dialect in SLOW_TO_PLAN else 80, 4):
        tree = random_tree(seed)
        check_rows(engine, tree, records(random_rows(tree, 200, seed)), case_blind=True)


@pytest.mark.parametrize("style", FOREST_STYLES)
def test_forests(engine, style):
    for seed in range(1 if engine.dialect in SLOW_TO_PLAN else 5):
        forest = random_forest(seed, style=style)
        check_rows(engine, forest, records(random_rows(forest, 200, seed)), case_blind=True)


def test_scorecards(engine):
    for seed in range(4 if engine.dialect in SLOW_TO_PLAN else 16):
        card = random_scorecard(seed)
        check_rows(engine, card, records(random_rows(card, 100, seed)), case_blind=True)


@pytest.mark.parametrize("make", [random_tree, partial(random_scorecard, link="logistic")])
def test_reasons(engine, make):
    for seed in range(3 if engine.dialect in SLOW_TO_PLAN else 10):
        model = make(seed)
        rows = engine.storable(records(random_rows(model, 100, seed)))
        table = engine.load(model.schema.columns, rows, case_blind=True)
        query = rc.to_sql_query(model, engine.dialect, table, keep=[ROW], reasons=3)
        found = list(zip(*columns_of(engine, query)[-3:], strict=True))
        assert found == [(*texts, None, None, None)[:3] for texts in rc.reasons(model, rows)]
