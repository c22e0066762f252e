"""Trees written by hand, against the same policy written as a Python function."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import StrEnum
from itertools import product

import numpy as np
import pandas as pd
import pytest

import rulecraft as rc
from rulecraft import when
from tests.tables import CREDIT

BY_PLAN = when("plan", among={"gold"}, then="ship", otherwise="hold")
POLICY = rc.build(when("total", at_most=80, then="ship", otherwise=BY_PLAN), target="action")


def answers(test, values, **options):
    tree = rc.build(test, **options)
    verdict = rc.verify(tree, {"x": values})
    assert verdict, str(verdict)
    return rc.predict(tree, {"x": values}).tolist()


def test_a_policy_answers_as_it_reads():
    rows = [
        {"total": total, "plan": plan}
        for total, plan in product([79, 80, np.nextafter(80, 99), None], ["gold", "Gold", None])
    ]
    cheap = [row["total"] is not None and row["total"] <= 80 for row in rows]
    wanted = [
        "ship" if c or r["plan"] == "gold" else "hold" for c, r in zip(cheap, rows, strict=True)
    ]
    assert rc.predict(POLICY, rows).tolist() == wanted
    assert rc.verify(POLICY, rows)
    assert POLICY.root.stats.rows == 0


def test_it_saves_and_loads(tmp_path):
    rc.save(POLICY, tmp_path / "policy.json")
    assert rc.load(tmp_path / "policy.json") == POLICY


def test_refit_counts_its_rules():
    policy = rc.build(when("Seniority", at_most=2, then="bad", otherwise="good"), "Status")
    credit = pd.read_csv(CREDIT)
    counted = rc.refit(policy, credit)
    wanted = pd.crosstab(credit["Seniority"] > 2, credit["Status"]).to_numpy().tolist()
    assert [list(leaf.stats.raw) for leaf in counted.leaves] == wanted
    assert rc.prune(counted, max_leaves=1).n_leaves == 1


def test_a_category_that_it_does_not_name_is_not_called_unseen():
    row = {"total": 90, "plan": "silver"}
    assert [step.decided_by for step in rc.explain(POLICY, row).steps] == ["value", "value"]
    listed = rc.rules(POLICY, [row])
    assert not listed.drift.breaches(max_unseen=0)
    assert not any(listed["also_takes"])


@pytest.mark.parametrize(
    ("missing", "wanted"),
    [
        (None, "b"),
        ("then", "a"),
        ("otherwise", "b"),
        ("a", "a"),
        ("refer", "refer"),
        (when("x", at_most=0, then="c", otherwise="d"), "d"),
    ],
)
def test_where_missing_values_go(missing, wanted):
    test = when("x", at_most=1, then="a", otherwise="b", missing=missing)
    assert answers(test, [1, 2, None]) == ["a", "b", wanted]


Plan = StrEnum("Plan", "gold")
NOON = datetime(2024, 1, 2, 12)
TICK = timedelta(microseconds=1)
TOKYO = NOON.replace(tzinfo=timezone(timedelta(hours=9)))


@pytest.mark.parametrize(
    ("test", "passes", "fails"),
    [
        ({"at_most": Decimal("0.1")}, [0.1], [0.11, None]),
        ({"at_most": np.int64(3)}, [3], [4]),
        ({"at_most": date(2024, 1, 2)}, [date(2024, 1, 2)], [date(2024, 1, 3), None]),
        ({"at_most": np.datetime64("2024-01-02")}, [date(2024, 1, 2)], [date(2024, 1, 3)]),
        ({"at_most": pd.Timestamp(NOON)}, [NOON], [NOON + TICK]),
        ({"at_most": TOKYO}, [TOKYO.astimezone(UTC)], [TOKYO + TICK]),
        ({"among": "gold"}, ["gold"], ["g", None]),
        ({"among": [Plan.gold]}, ["gold"], ["silver"]),
        ({"among": np.array([3, 1, 3])}, [1, 3], [2, None]),
        ({"among": [1, 2.5]}, [1, 2.5], [2]),
        ({"among": ["a", None]}, ["a", None], ["b"]),
        ({"among": {False}}, [False], [True, None]),
        ({"among": {False, None}}, [False, None], [True]),
        ({}, [True], [False, None]),
        ({"missing": "then"}, [True, None], [False]),
    ],
)
def test_each_kind_of_test(test, passes, fails):
    found = answers(when("x", **test, then=1, otherwise=0), passes + fails)
    assert found == [1] * len(passes) + [0] * len(fails)


def test_a_column_tested_only_for_gaps_needs_its_kind():
    test = when("x", among=[None], then="ask", otherwise="go")
    with pytest.raises(rc.RulecraftError, match=r"columns=\[Column\('x', 'number'\)"):
        rc.build(test)
    assert answers(test, ["a", None], columns=[rc.Column("x", "category")]) == ["go", "ask"]


@pytest.mark.parametrize(
    ("then", "otherwise", "task", "classes"),
    [
        (True, False, None, (False, True)),
        (10, 0, None, (0, 10)),
        (10, 0.5, None, ()),
        (10, 0, "regression", ()),
        (1.5, 0, "classification", (0.0, 1.5)),
    ],
)
def test_the_answers_decide_the_task(then, otherwise, task, classes):
    test = when("x", at_most=0, then=then, otherwise=otherwise)
    assert repr(rc.build(test, task=task).classes) == repr(classes)
    assert answers(test, [0, 1], task=task) == [then, otherwise]


def test_one_answer_alone_is_a_tree():
    assert rc.predict(rc.build("ship"), {"x": [1, 2]}).tolist() == ["ship", "ship"]


def nested(depth, both):
    test = "a"
    for i in range(depth):
        test = when("x", at_most=i, then=test, otherwise=test if both else "b")
    return test


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: when(3, then=1, otherwise=0), "column's name"),
        (lambda: when("x", at_most=1, among=[1], then=1, otherwise=0), "both at_most and among"),
        (lambda: when("x", at_most="2024-01-02", then=1, otherwise=0), "datetime.date"),
        (lambda: when("x", at_most=np.nan, then=1, otherwise=0), "finite number"),
        (lambda: when("x", at_most=10**400, then=1, otherwise=0), "finite number"),
        (lambda: when("x", among=[], then=1, otherwise=0), "one or more categories"),
        (lambda: when("x", among=["a", 1], then=1, otherwise=0), "all text"),
        (lambda: when("x", among=[True, False], then=1, otherwise=0), "both True and False"),
        (lambda: when("x", among=[None], then=1, otherwise=0, missing=2), "Drop one"),
        (lambda: when("x", then=None, otherwise=0), "'x', then is None"),
        (lambda: when("x", then=POLICY, otherwise=0), "then is <Tree"),
        (lambda: when("x", then="a", otherwise=0), "mix types, as in 0 and 'a'"),
        (lambda: when("x", then="a", otherwise="b", missing=True), "mix types"),
        (lambda: when("plan", at_most=1, then=BY_PLAN, otherwise="a"), "numbers and as categories"),
        (lambda: when("plan", among=[1], then=BY_PLAN, otherwise="a"), "two types"),
        (lambda: nested(201, both=False), "at most 200 deep"),
        (lambda: nested(100, both=True), "at most 10,000,000 leaves"),
    ],
)
def test_a_mistake_is_named(make, words):
    with pytest.raises(rc.RulecraftError, match=words):
        rc.build(make())


def test_the_deepest_tree_can_be_written():
    assert rc.predict(rc.build(nested(200, both=False)), {"x": [0, 1]}).tolist() == ["a", "b"]


def test_a_declared_column_must_fit_its_tests():
    plans = rc.Column("plan", "category", ["basic", "silver"])
    with pytest.raises(rc.RulecraftError, match="lists 'gold', which is not one of"):
        rc.build(BY_PLAN, columns=[plans])
