import pytest

from tests.exporters.sql.checking import check_rows
from tests.random_models import FOREST_STYLES, random_forest, random_rows, random_tree, records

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
