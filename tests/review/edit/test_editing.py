from collections import Counter
from datetime import date, datetime
from random import Random

import numpy as np
import pandas as pd
import pytest
from toolz import groupby

import rulecraft as rc
from rulecraft import Collapse, ForceSplit, MoveThreshold, SetLabel
from rulecraft.model.nodes import walk
from rulecraft.model.paths import paths
from tests.random_models import random_forest, random_tree
from tests.review.naive import TEXTBOOK, credit, credit_tree, labelled_rows, rows_by_rule

quiet = pytest.mark.filterwarnings("ignore::rulecraft.errors.RulecraftWarning")


def conditions(tree):
    listed = rc.rules(tree)
    return dict(zip(listed["rule"], listed["conditions"], strict=True))


def assert_counted(tree, data):
    reached = rows_by_rule(tree, data)
    for rule in paths(tree):
        truths = [row["target"] for row in reached[rule.id]]
        assert rule.leaf.stats.rows == len(truths)
        if tree.classes:
            assert rule.leaf.stats.raw == tuple(map(truths.count, tree.classes))
    for node in walk(tree.root):
        if isinstance(node, rc.Split):
            assert node.stats.rows == sum(child.stats.rows for child in node.children)


def sensible_changes(tree, data, random):
    """Changes to one rule that contradict nothing on the way to it, and so must all be accepted."""
    rule = random.choice([each for each in paths(tree) if each.conditions is not None])
    known = {condition.column: condition for condition in rule.conditions}
    if tree.classes:
        yield SetLabel(rule.id, random.choice(tree.classes))
    if others := [each.id for each in paths(tree) if each.id != rule.id]:
        yield Collapse(rule.id, min(others, key=lambda other: abs(other - rule.id)))
    for column in tree.schema.columns:
        if column.name not in known:
            yield ForceSplit(rule.id, column.name, [None])
            if column.kind == "number":
                yield ForceSplit(rule.id, column.name, random.uniform(-5, 5))
            elif len(column.categories) > 1:
                yield ForceSplit(rule.id, column.name, [random.choice(column.categories)])
    cuts = [n.question for n in walk(tree.root) if isinstance(n, rc.Split)]
    uses = Counter(question.column for question in cuts)
    for question in cuts:
        alone = question.column in known and uses[question.column] == 1
        if alone and isinstance(getattr(question, "at_most", None), float):
            yield MoveThreshold(rule.id, question.column, random.uniform(-5, 5))


@quiet
@pytest.mark.parametrize("seed", range(30))
def test_through_a_series_of_edits_an_id_keeps_one_meaning(seed):
    tree, random = rc.simplify(random_tree(seed, n_leaves=8), "rule_id"), Random(seed)
    data = labelled_rows(tree, 80, seed)
    meanings = {rule.id: rule.conditions for rule in paths(tree)}
    for _ in range(25):
        by_kind = groupby(type, sensible_changes(tree, data, random))
        new = rc.edit(tree, data, random.choice(random.choice(list(by_kind.values()))))
        before = {rule.id: rule for rule in paths(tree)}
        for rule in paths(new):
            assert meanings.setdefault(rule.id, rule.conditions) == rule.conditions
            assert rule.id not in before or rule.leaf.value == before[rule.id].leaf.value
        assert_counted(new, data)
        tree = new


def test_moving_a_threshold_renumbers_only_the_rules_that_it_changes():
    old = credit_tree()
    new = rc.edit(old, credit(), MoveThreshold(1, "Income", 100))
    assert list(new.rule_ids) == [9, 10, 11, 4, 5, 6, 7, 8]
    assert conditions(new)[9].endswith("(Income <= 100 or missing)")
    assert new.leaves[0].value == new.leaves[0].stats.estimate
    assert new.root.children[1] is old.root.children[1]


def test_one_of_two_thresholds_is_picked_by_its_value():
    data = {"x": [10, 20, 30, 40, 50, 60], "y": list("aabbcc")}
    tree = rc.fit(data, "y", **TEXTBOOK)
    with pytest.raises(rc.RulecraftError, match="at 25 and 45"):
        rc.edit(tree, data, MoveThreshold(2, "x", 35))
    moved = rc.edit(tree, data, MoveThreshold(2, "x", 35, old=45))
    assert conditions(moved) == {1: "x <= 25", 4: "25 < x <= 35", 5: "x > 35"}
    with pytest.raises(rc.RulecraftError, match="No value could reach rule 2"):
        rc.edit(tree, data, MoveThreshold(2, "x", 50, old=25))


def test_a_date_column_is_cut_at_a_date():
    data = {"day": [date(2024, 1, day) for day in (1, 2, 20, 21)], "y": list("aabb")}
    tree = rc.fit(data, "y", **TEXTBOOK)
    for moment in (date(2024, 1, 1), datetime(2024, 1, 1, 12)):
        assert conditions(rc.edit(tree, data, MoveThreshold(1, "day", moment)))[3] == (
            "day <= 2024-01-01"
        )


@pytest.mark.parametrize(
    ("column", "at", "first"),
    [
        ("x", 2, "x <= 2 or missing"),
        ("x", None, "x <= 2.5 or missing"),
        ("x", [None], "x is not missing"),
        ("size", "M", "size in {S, M}"),
        ("size", ["S", "L"], "size in {S, L}"),
        ("home", "rent", "home = rent"),
        ("flag", None, "flag is false"),
    ],
)
def test_forced_splits(column, at, first):
    data = pd.DataFrame(
        {
            "x": [1, 2, 3, 4, 5, None],
            "size": pd.Categorical(list("SSMMLL"), list("SML"), ordered=True),
            "home": ["own"] * 4 + ["rent"] * 2,
            "flag": [True, False] * 3,
            "y": list("aabbba"),
        }
    )
    root = rc.fit(data, "y", min_samples_split=7, **TEXTBOOK)
    assert conditions(rc.edit(root, data, ForceSplit(1, column, at)))[2] == first


def test_after_a_forced_split_missing_and_unseen_values_go_with_most_rows():
    tree = rc.edit(credit_tree(), credit(), ForceSplit(8, "Marital", ["widow"]))
    rows = {"Seniority": [9, 9], "Records": ["yes"] * 2, "Marital": [None, "engaged"]}
    assert [rc.explain(tree, rows, i).rule for i in (0, 1)] == [10, 10]


def test_collapsing_and_labelling_need_no_data():
    tree = rc.edit(credit_tree(), None, Collapse(1, 3), SetLabel(8, "bad"))
    assert list(tree.rule_ids) == [9, 4, 5, 6, 7, 8]
    assert rc.rules(tree)["rows"][0] == 496 + 566 + 164
    assert tree.prediction(tree.leaves[-1]) == "bad"
    assert "Labels set by hand: rule 8." in rc.rules(tree).notes
    assert rc.edit(tree, None, SetLabel(8, None)).leaves[-1] == credit_tree().leaves[-1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ((), "one or more changes"),
        (("Status",), "one or more changes"),
        ((Collapse(1, 2), SetLabel(9, "bad")), "no rule 9"),
        ((Collapse(1, 2), SetLabel(3, "bad")), "collapsed or split rule 3"),
        ((Collapse(1),), "name two rules"),
        ((SetLabel(1, "goood"),), "Did you mean 'good'"),
        ((MoveThreshold(1, "Age", 3),), "no threshold on 'Age'"),
        ((MoveThreshold(1, "Income", float("inf")),), "finite"),
        ((MoveThreshold(1, "Income", "high"),), "'high'"),
        ((ForceSplit(1, "Seniority", 5),), "No value could reach a new rule"),
        ((ForceSplit(1, "Home", "rnet"),), "Did you mean 'rent'"),
        ((ForceSplit(1, "Records"),), "No cut of 'Records'"),
        ((ForceSplit(1, "Status"),), "Unknown column"),
    ],
)
@pytest.mark.filterwarnings("error::rulecraft.RulecraftWarning")
def test_bad_changes_are_named(changes, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.edit(credit_tree(), credit(), *changes)


@quiet
@pytest.mark.parametrize("seed", range(20))
def test_refit_keeps_the_rules_and_takes_the_new_rates(seed):
    tree = random_tree(seed)
    data = labelled_rows(tree, 100, seed)
    new = rc.refit(tree, data)
    assert_counted(new, data)
    for was, now in zip(paths(tree), paths(new), strict=True):
        assert (now.id, now.conditions, now.leaf.label) == (was.id, was.conditions, was.leaf.label)
        assert now.leaf.value == (
            now.leaf.stats.estimate if now.leaf.stats.rows else was.leaf.value
        )


def test_refit_on_the_training_data_changes_nothing():
    assert rc.refit(credit_tree(), credit()) == credit_tree()


def test_refit_tells_of_empty_rules_lost_weights_and_new_labels():
    data = {"x": [1, 2], "y": ["a", "b"]}
    tree = rc.fit(data, "y", weights=[1, 3], **TEXTBOOK)
    assert rc.refit(tree, data, weights=[1, 3]) == tree
    with pytest.warns(rc.RulecraftWarning, match="fitted with weights"):
        rc.refit(tree, data)
    with pytest.warns(rc.RulecraftWarning, match="No row reaches rule 2"):
        rc.refit(tree, data, weights=[1, 0])
    with pytest.raises(rc.RulecraftError, match="Row 2 has the label 'c'"):
        rc.refit(tree, data, ["a", "c"])


def test_a_monotone_tree_stays_monotone():
    x = np.arange(40.0)
    tree = rc.fit({"x": x}, x + 0.5, max_leaves=4, monotone={"x": 1}, **TEXTBOOK)
    wavy = x + 30 * np.sin(x / 4)
    for changed in (
        rc.refit(tree, {"x": x}, wavy),
        rc.edit(tree, {"x": x}, ForceSplit(2, "x", 14), target=wavy),
    ):
        answers = rc.predict(changed, {"x": x})
        assert (np.diff(answers) >= 0).all()
        assert answers.tolist() != rc.predict(tree, {"x": x}).tolist()


def test_a_forest_cannot_be_changed():
    for change in (rc.refit, rc.edit):
        with pytest.raises(rc.RulecraftError, match="single tree"):
            change(random_forest(0), credit())


def test_diff_names_each_kind_of_change():
    old, data = credit_tree(), credit()
    new = rc.edit(old, data, Collapse(2, 3), SetLabel(8, "bad"))
    found = rc.diff(old, new, data)
    assert [row[:3] for row in found.rules.rows] == [
        ("removed", 2, None),
        ("removed", 3, None),
        ("added", None, 9),
        ("prediction", 8, 8),
    ]
    assert [row[:3] for row in found.moves.rows] == [("good", "bad", 500), ("bad", "good", 164)]
    assert set(found.rows["old_rule"]) == {3, 8}
    fewer = {name: values[:4000] for name, values in data.items()}
    assert "probability" in rc.diff(old, rc.refit(old, fewer)).rules["change"]
    assert set(rc.diff(old, old.with_rules(old.root, [None] * 8)).rules["change"]) == {"id"}
    assert not rc.diff(old, old, data)


@quiet
@pytest.mark.parametrize("seed", range(21))
def test_diff_finds_the_rows_that_change(seed):
    old = random_forest(seed // 3, n_trees=6) if seed % 3 == 0 else random_tree(seed)
    data = labelled_rows(old, 100, seed)
    if isinstance(old, rc.Forest):
        new = rc.Forest(old.trees[::-1][:4], old.schema, old.combination)
    else:
        new = rc.refit(old, data)
    pairs = enumerate(zip(rc.predict(old, data), rc.predict(new, data), strict=True))
    changed = [(i, was, now) for i, (was, now) in pairs if was != now]
    found = rc.diff(old, new, data)
    assert [row[:3] for row in found.rows.rows] == changed
    assert sum(found.moves["rows"]) == len(changed)
    if not old.classes:
        up = sum(row["rows"] for row in found.moves if row["direction"] == "up")
        assert up == sum(now > was for _, was, now in changed)


def test_diff_refuses_what_it_cannot_compare():
    with pytest.raises(rc.RulecraftError, match="Pass data"):
        rc.diff(random_forest(0), random_forest(0))
    with pytest.raises(rc.RulecraftError, match="labels and the other numbers"):
        rc.diff(credit_tree(), random_tree(0, task="regression"))
