"""A malformed tree cannot be built, and a sound one cannot be changed."""

from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet

import attrs
import numpy as np
import pytest
from attrs import evolve

import rulecraft as rc
from tests.random_models import random_model

TREE = rc.fit({"x": [1, 1, 9, 9], "c": list("pqpq")}, list("abcc"), search="greedy", prune=None)
ROOT, (BY_C, LEAF) = TREE.root, TREE.root.children


def asking(split, **changes):
    return evolve(split, question=evolve(split.question, **changes))


@pytest.mark.parametrize(
    ("root", "words"),
    [
        (evolve(ROOT, children=(LEAF,)), "'x' needs 2 children, one a branch, not 1"),
        (evolve(ROOT, children=(LEAF,) * 3), "'x' needs 2 children, one a branch, not 3"),
        (evolve(ROOT, children=[LEAF, LEAF]), "in a tuple"),
        (evolve(ROOT, children=(LEAF, "c")), "must be a Leaf or a Split, not 'c'"),
        (evolve(ROOT, question="x <= 5"), "asks a Threshold"),
        (evolve(ROOT, question=rc.Flag("x", 0)), "true or false, but the column holds numbers"),
        (asking(ROOT, column="z"), "'z', which the schema lacks"),
        (asking(ROOT, column="c"), "threshold, but the column holds categories"),
        (asking(ROOT, at_most=5), "is at 5, which must be a finite float"),
        (asking(ROOT, at_most=np.nan), "is at nan"),
        (asking(ROOT, missing=2), "missing values to branch 2"),
        (asking(BY_C, groups=(("p",), ("p", "q"))), "lists 'p' twice"),
        (asking(BY_C, groups=(("p",), ("r",))), "lists 'r', which is not"),
        (asking(BY_C, groups=(("p",), (["q"],))), "which is not one of"),
        (asking(BY_C, groups=(["p"], ["q"])), "each a tuple"),
        (asking(BY_C, groups=(("p", "q"), ()), unseen=0), "every category down one branch"),
        (asking(BY_C, unseen=-1), "unseen categories to branch -1"),
        (evolve(LEAF, value=(1.0,)), "for each class"),
        (evolve(LEAF, value=[0.0, 0.0, 1.0]), "must be a tuple"),
        (evolve(LEAF, label="d"), "'d' is not one of the classes"),
        (evolve(LEAF, stats=None), "statistics"),
        (None, "To write a tree, use build"),
    ],
)
def test_a_malformed_tree_is_refused_by_its_fault(root, words):
    with pytest.raises(rc.RulecraftError, match=words):
        evolve(TREE, root=root)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: evolve(TREE, kept_ids=(1, 1, 2)), "a whole number of its own"),
        (lambda: evolve(TREE, schema=None), "must be a Schema"),
        (lambda: evolve(TREE.schema, classes=("b", "a")), "must be sorted"),
        (lambda: evolve(TREE.schema, costs=[[0.0]]), "costs"),
        (lambda: rc.Schema(TREE.schema.columns * 2), "same name"),
        (lambda: rc.Schema([rc.Column("x", "text")]), "kind 'text'. Choose from"),
        (lambda: rc.Schema([rc.Column("x", "number", ["a"])]), "cannot list categories"),
        (lambda: rc.Schema([rc.Column("x", "category", ["a", 1])]), "must be all text"),
        (lambda: rc.Forest([TREE, ROOT], TREE.schema), "differs from its forest's"),
        (lambda: rc.Forest([], TREE.schema), "from 1 to"),
        (lambda: rc.fit({"x": ["\ud800", "a"]}, [0, 1]), "'x' must be valid Unicode"),
    ],
)
def test_other_parts_are_checked_too(make, words):
    with pytest.raises(rc.RulecraftError, match=words):
        make()


def reachable(value):
    """The value, and all that its public attributes and items lead to."""
    yield value
    if attrs.has(type(value)):
        names = (name for name in dir(value) if not name.startswith("_") and name != "trees")
        fields = [getattr(value, name) for name in names if name != "estimate"]
        parts = fields + list(value.trees if isinstance(value, rc.Forest) else ())
    else:
        parts = value.values() if isinstance(value, Mapping) else value
    if attrs.has(type(value)) or isinstance(value, Mapping | tuple | list):
        for part in parts:
            yield from reachable(part)


@pytest.mark.parametrize("model", [TREE, *map(random_model, range(6))], ids=repr)
def test_nothing_reachable_from_a_model_can_be_changed(model):
    changeable = MutableMapping | MutableSequence | MutableSet | np.ndarray
    found = list(reachable(model))
    assert any(isinstance(each, Mapping) for each in found)
    assert [each for each in found if isinstance(each, changeable)] == []
