import pytest
from attrs import evolve
from toolz import concat

import rulecraft as rc
from rulecraft.model.conditions import holds
from rulecraft.model.paths import descend, paths
from tests.random_models import plain_records, random_forest, random_rows, random_tree


@pytest.mark.parametrize("seed", range(40))
def test_each_row_meets_the_rule_of_its_leaf_and_no_other(seed):
    tree = random_tree(seed)
    rules = [rule for rule in paths(tree) if rule.conditions is not None]
    for row in plain_records(random_rows(tree, 100, seed)):
        (met,) = (r for r in rules if all(holds(c, row[c.column]) for c in r.conditions))
        assert met.leaf is descend(tree.root, row)[1]


@pytest.mark.parametrize("seed", range(20))
def test_rules_come_in_order_with_one_condition_for_each_column(seed):
    tree = random_tree(seed)
    rules = list(paths(tree))
    assert [(r.id, r.leaf) for r in rules] == list(zip(tree.rule_ids, tree.leaves, strict=True))
    for rule in rules:
        names = [condition.column for condition in rule.conditions or ()]
        assert len(names) == len(set(names))


@pytest.mark.parametrize("seed", range(10))
def test_fold_meets_the_leaves_in_rule_order(seed):
    tree = random_tree(seed)
    leaves = rc.fold(tree, lambda leaf: [leaf], lambda split, lists: list(concat(lists)))
    assert leaves == [rule.leaf for rule in rc.paths(tree)] == list(tree.leaves)


@pytest.mark.parametrize("seed", range(10))
def test_map_leaves_changes_answers_and_nothing_else(seed):
    tree = random_tree(seed, task="regression")
    rows = random_rows(tree, 50, seed)
    halved = rc.map_leaves(tree, lambda leaf: evolve(leaf, value=(leaf.value[0] / 2,)))
    assert rc.predict(halved, rows).tolist() == (rc.predict(tree, rows) / 2).tolist()
    assert rc.rule_id(halved, rows).tolist() == rc.rule_id(tree, rows).tolist()
    assert rc.map_leaves(tree, lambda leaf: leaf).root is tree.root


def test_what_these_cannot_take_is_refused():
    tree = random_tree(0, task="classification")
    with pytest.raises(rc.RulecraftError, match="must return a Leaf, not 'good'"):
        rc.map_leaves(tree, lambda leaf: "good")
    with pytest.raises(rc.RulecraftError, match="not one of the classes"):
        rc.map_leaves(tree, lambda leaf: evolve(leaf, label="no such class"))
    with pytest.raises(rc.RulecraftError, match="paths takes a single tree"):
        rc.paths(random_forest(0))
