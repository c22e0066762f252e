import pandas as pd
import pytest

import rulecraft as rc
from tests.random_models import random_forest, random_rows, random_tree, records
from tests.review.naive import TEXTBOOK, credit, credit_tree


@pytest.mark.parametrize("seed", range(40))
def test_it_agrees_with_scoring(seed):
    tree = random_tree(seed)
    data = random_rows(tree, 12, seed)
    scored = zip(rc.predict(tree, data), rc.rule_id(tree, data), records(data), strict=True)
    for position, (prediction, rule, row) in enumerate(scored):
        found = rc.explain(tree, data, position)
        assert (found.prediction, found.rule) == (prediction, rule)
        assert rc.explain(tree, row) == found
        assert all(line.isprintable() for line in str(found).split("\n"))


def test_it_says_where_missing_and_unseen_values_decided():
    found = rc.explain(credit_tree(), {"Seniority": 1, "Records": "maybe", "Income": None})
    assert str(found).splitlines() == [
        "Status is bad by rule 1 (269 of 496 rows)",
        "  Seniority is 1, so Seniority <= 2.5",
        "  Records is maybe, unseen here in training, and unseen values go with Records = no",
        "  Income is missing, and missing values go with Income <= 88.5",
    ]
    assert [step.decided_by for step in found.steps] == ["value", "unseen", "missing"]
    assert found.probabilities == (269 / 496, 227 / 496)


def test_a_split_on_missing_alone_is_said_once():
    tree = rc.fit({"x": [1, 2, None, None], "y": list("aabb")}, "y", **TEXTBOOK)
    assert str(rc.explain(tree, {"x": None}).steps[0]) == "x is missing"


def test_a_row_of_a_frame():
    frame = pd.DataFrame(credit())
    assert rc.explain(credit_tree(), frame.iloc[29]) == rc.explain(credit_tree(), frame, 29)


def test_one_tree_of_a_forest():
    forest = random_forest(0, style="logistic", n_trees=3)
    data = random_rows(forest, 1, 0)
    with pytest.raises(rc.RulecraftError, match=r"tree=.*from 0 to 2"):
        rc.explain(forest, data, tree=3)
    found = rc.explain(forest, data, tree=2)
    assert found.rule == rc.rule_id(forest, data)[0, 2]
    assert str(found).startswith("Tree 2 adds")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(({"Seniority": 1},), "'Records'"), ((credit(),), "row="), ((credit(), 4454), "to 4453")],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.explain(credit_tree(), *arguments)
