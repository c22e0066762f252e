import pytest

from rulecraft.model.conditions import holds
from rulecraft.model.paths import descend, paths
from tests.random_models import plain_records, random_rows, random_tree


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
