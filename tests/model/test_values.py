"""Models behave as values, at any depth up to the limit."""

import copy
import pickle
from random import Random

import numpy as np
import pytest
from attrs import evolve
from attrs.exceptions import FrozenInstanceError

import rulecraft as rc
from rulecraft.model.arithmetic import FLOATS, SUM_GROUP, total
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.nodes import with_children
from rulecraft.model.questions import IsMissing
from rulecraft.model.stats import Moments, merged, no_rows
from tests.random_models import random_model, random_rows, random_tree


def deepest():
    return random_tree(0, n_leaves=MAX_DEPTH + 1, lopsided=True, task="regression")


def with_deepest_leaf_changed(node):
    if isinstance(node, rc.Leaf):
        return evolve(node, value=(node.value[0] + 1234.5,))
    at = max(range(2), key=lambda i: isinstance(node.children[i], rc.Split))
    changed = with_deepest_leaf_changed(node.children[at])
    return with_children(node, [changed if i == at else c for i, c in enumerate(node.children)])


@pytest.mark.parametrize("seed", range(12))
def test_models_are_equal_by_value(seed):
    model, twin = random_model(seed), random_model(seed)
    assert len({model, twin, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)}) == 1
    assert model != random_model(seed + 1)


def test_models_are_frozen():
    tree = random_tree(0, n_leaves=3)
    for part, field in [(tree, "root"), (tree.root, "children"), (tree.leaves[0], "value")]:
        with pytest.raises(FrozenInstanceError):
            setattr(part, field, None)


def test_everything_works_at_the_depth_limit(tmp_path):
    tree = deepest()
    rc.save(tree, tmp_path / "deep.json")
    copies = [
        rc.load(tmp_path / "deep.json"),
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
    ]
    assert tree.depth == MAX_DEPTH
    assert len({tree, deepest(), *copies}) == 1
    assert tree != evolve(tree, root=with_deepest_leaf_changed(tree.root))
    assert len(str(tree).splitlines()) == 2 * MAX_DEPTH + 1
    assert "201 leaves, depth 200" in repr(tree)
    assert len(rc.predict(tree, random_rows(tree, 10, 0))) == 10


def test_one_level_more_is_refused():
    tree = deepest()
    root, name = tree.root, tree.schema.columns[0].name
    deeper = rc.Split(IsMissing(name), (root, tree.leaves[0]), root.stats, root.value)
    with pytest.raises(rc.RulecraftError, match="at most 200 deep"):
        rc.Tree(deeper, tree.schema)


@pytest.mark.parametrize("seed", range(30))
def test_printing_gives_each_rule_a_line_and_no_control_character(seed):
    tree = random_tree(seed)
    lines = str(tree).split("\n")
    assert all(line.isprintable() for line in lines)
    assert sum("(rule " in line for line in lines) == tree.n_leaves


def test_a_changed_tree_keeps_its_rule_ids_and_reuses_none():
    tree = evolve(random_tree(0, n_leaves=3), kept_ids=())
    assert list(tree.with_rules(tree.root, [1, None, 3]).rule_ids) == [1, 4, 3]
    assert tree.with_rules(tree.root, [1, 2, 3]) == tree


def test_pooled_moments_are_those_of_the_joined_rows():
    def moments(values):
        raw = len(values), float(np.mean(values)), float(np.var(values))
        return Moments(*raw, *map(float, raw))

    parts = [1e9 + np.random.default_rng(size).normal(size=size) for size in (1, 5, 40)]
    pooled, whole = merged([*map(moments, parts), no_rows(0)]), moments(np.concatenate(parts))
    assert (pooled.rows, pooled.mean) == (46, pytest.approx(whole.mean, rel=1e-15))
    assert pooled.variance == pytest.approx(whole.variance, rel=1e-6)


def test_long_sums_are_added_in_groups():
    random = Random(0)
    terms = [random.uniform(0, 1) for _ in range(3 * SUM_GROUP)]
    groups = np.cumsum(np.reshape(terms, (3, SUM_GROUP)), axis=1)[:, -1]
    assert total(terms, FLOATS) == groups[0] + groups[1] + groups[2] != np.cumsum(terms)[-1]
