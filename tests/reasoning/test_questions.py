"""What users see of the questions: the values suggested, the wording, and the refusals."""

import math
import sqlite3
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
import sympy
from attrs import evolve

import rulecraft as rc
from rulecraft.model.combination import Calibrated, Sum
from rulecraft.model.curves import Sigmoid
from rulecraft.reasoning import region as regions
from tests.random_models import plain_records, random_rows, random_scorecard, random_tree
from tests.reasoning.brute import with_schema
from tests.reasoning.models import JOB, LOANS, NUMBERS, PARITY, card, cut


@pytest.mark.parametrize(
    ("threshold", "own", "suggested"),
    [
        (88.5, 60, 89),
        (88.5, 100, 88),
        (1000, 20, 1001),
        (1000, 2000, 1000),
        (2.45, 1.0, 2.5),
        (2.45, 5.1, 2.4),
        (0.5, 0.23, 0.51),
        (0.3, 0.123456789, 0.301),
        (52340.5, 1234.56, 52341),
        (0.5000000298023224, 0, 1),
        (88.99999618530273, 100, 88),
        (1e-35, 0, 1),
        (-2.5, 0, -3),
        (date(2024, 2, 28), date(2020, 1, 1), date(2024, 2, 29)),
        (datetime(2024, 1, 1, 12), datetime(2020, 1, 1), datetime(2024, 1, 2)),
        (datetime(2024, 1, 1, 12), datetime(2020, 1, 1, 8, 30), datetime(2024, 1, 1, 12, 1)),
        (datetime(2024, 1, 1, tzinfo=UTC), None, datetime(2024, 1, 2, tzinfo=UTC)),
    ],
)
def test_a_counterfactual_suggests_what_a_person_would(threshold, own, suggested):
    model = rc.build(rc.when("x", at_most=threshold, then="low", otherwise="high", missing="then"))
    (other,) = {"low", "high"} - set(rc.predict(model, [{"x": own}]))
    assert repr(rc.counterfactual(model, {"x": own}, other)) == repr({"x": suggested})


def test_a_missing_code_is_never_suggested():
    model = cut(-998.5, columns=[rc.Column("x", "number", missing=("-999",))])
    assert rc.counterfactual(model, {"x": 0}, "low") == {"x": -1000}


def test_a_whole_column_gets_a_fraction_only_if_nothing_else_works():
    model = card(("x", 3.0, 1.0), ("x", 3.5, -1.0), ("y", 0.5, 0.3), ("z", 0.5, 0.3), start=-0.5)
    row = {"x": 1, "y": 0, "z": 0}
    assert rc.counterfactual(model, row, "good") == {"y": 1, "z": 1}
    assert rc.counterfactual(model, row, "good", fixed="y") == {"x": 3.1}


def test_a_row_may_come_from_a_frame():
    frame = pd.DataFrame({"job": ["none"], "income": [100.0], "id": [7]})
    for row in frame, frame.iloc[0], frame.to_dict("records")[0]:
        assert rc.counterfactual(LOANS, row, "good", fixed=["job"]) == {"income": 201}
    assert rc.counterfactual(LOANS, frame, "good", fixed=["income"]) == {"job": "fixed"}
    assert rc.counterfactual(LOANS, frame, "good", fixed=["income", "job"]) is None
    assert rc.counterfactual(LOANS, frame, "bad") == {}


@pytest.mark.parametrize(
    ("where", "row"),
    [
        ({"income": (None, 88.5)}, None),
        ({"income": (None, 88.6)}, {"job": "fixed", "income": 88.6}),
        ({"income": 200, "job": "none"}, None),
        ({"income": np.array([10, 20]), "job": pd.Series(["none", "part"])}, None),
        ({"income": [None, (0, 50)]}, None),
        ({"income": (200, None), "job": "none"}, {"job": "none", "income": 201}),
        ({"income": 100.25, "job": {"none", "part"}}, {"job": "part", "income": 100.25}),
        ({"income": 90, "job": None}, {"job": None, "income": 90}),
        (
            {"income": 90, "job": rc.NotAmong("job", frozenset(JOB.categories), False)},
            {"job": "unseen 1", "income": 90},
        ),
        (
            {"income": 90, "age": (18, 30), "grade": ("mid", None)},
            {"job": "fixed", "income": 90, "age": 30, "grade": "mid"},
        ),
    ],
)
def test_traits(where, row):
    assert rc.find(LOANS, "good", where=where) == row


def test_a_policy_by_hand_may_be_asked_about_any_category():
    policy = rc.build(rc.when("plan", among={"gold"}, then="ship", otherwise="hold"))
    assert rc.find(policy, "hold", where={"plan": "tin"}) == {"plan": "tin"}
    assert rc.find(policy, "ship", where={"plan": "tin"}) is None


def test_rounding_is_left_to_predict():
    model = card(("x", 0.0, 0.1), ("y", 0.0, 0.2), ("z", 0.0, -0.3))
    everything = dict.fromkeys("xyz", 1)
    assert rc.find(model, "good", where=everything) == everything
    backwards = evolve(model, rules=model.rules[::-1], combination=Sum("logistic", (-4e-17,)))
    assert rc.find(backwards, rc.predict(backwards, [everything])[0], where=everything)
    assert rc.is_monotone(card(("x", 0.0, 0.3), ("x", 0.0, -0.1), ("x", 0.0, -0.2)), "x")


def test_a_cutoff_and_costs_move_the_answers():
    model, row = card(("x", 0.5, 1.0), ("x", 5.5, 1.0), start=-0.5), {"x": 0}
    assert rc.counterfactual(model, row, "good") == {"x": 1}
    for changes in {"positive": "good", "cutoff": 0.7}, {"costs": ((0.0, 3.0), (1.0, 0.0))}:
        assert rc.counterfactual(with_schema(model, **changes), row, "good") == {"x": 6}


def test_monotonicity_is_of_the_positive_class():
    assert rc.is_monotone(LOANS, "income", 1)
    assert rc.is_monotone(LOANS, "age", -1)
    verdict = rc.is_monotone(with_schema(LOANS, positive="bad"), "income", 1)
    assert [row["income"] for row in verdict.counterexample] == [88, 89]
    assert str(verdict).startswith(
        "The probability of bad falls from 1 to 0 as income goes from 88"
    )


def test_models_that_differ_only_on_a_gap_are_not_equivalent():
    one, other = (
        rc.build(rc.when("x", at_most=0, then="a", otherwise="b", missing=side))
        for side in ("then", "otherwise")
    )
    assert rc.equivalent(one, other).counterexample == {"x": None}
    coded = with_schema(other, columns=[rc.Column("x", "number", missing=("-999",))])
    assert rc.equivalent(other, coded).counterexample == {"x": -999}


def test_a_region_in_words():
    assert (
        str(rc.region(LOANS, "good"))
        == "income > 200\nor (job != none or missing) and income > 88.5"
    )
    assert [str(rc.region(NUMBERS, each)) for each in ((0, None), 15)] == ["every row", "no row"]
    assert not rc.region(NUMBERS, 15)


@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_region_selects_its_rows_in_sql_and_sympy(seed, monkeypatch):
    options = {"kinds": ("number", "category", "boolean"), "awkward": False}
    model = (
        random_scorecard(seed, n_rules=5, **options) if seed < 8 else random_tree(seed, **options)
    )
    monkeypatch.setattr(regions, "MOST_RULES", 0 if seed < 4 else 200)
    columns = random_rows(model, 40, seed, finite=True)
    rows, answers = plain_records(columns), rc.predict(model, columns)
    middle = None if model.classes else float(np.median(answers)) - 1e-6
    cover = rc.region(model, (middle, None) if middle else answers[0])
    expected = (answers >= middle if middle else answers == answers[0]).tolist()
    assert (cover.rules is None) == (seed < 4)

    database = sqlite3.connect(":memory:")
    database.create_function("exp", 1, math.exp)
    pd.DataFrame(rows).to_sql("t", database)
    selected = database.execute(f"SELECT {cover.to_sql('sqlite')} FROM t")
    assert [bool(each) for (each,) in selected] == expected
    full, plain = cover.to_sympy(), cover.to_sympy(plain=True)
    for row, is_inside in zip(rows[:8], expected, strict=False):
        assert full.subs(rc.sympy_row(model, row)) is sympy.sympify(is_inside)
        if None not in row.values():
            assert plain.subs(rc.sympy_row(model, row, plain=True)) is sympy.sympify(is_inside)


def test_past_the_budget_the_answer_is_unknown():
    model = PARITY
    with pytest.raises(rc.Undecided, match=r"unknown after 0\.05 s.*seconds=1"):
        rc.find(model, 2401, seconds=0.05)  # no sum of even numbers is odd
    with pytest.raises(rc.Undecided, match="region is unknown"):
        rc.region(model, (2400, None))
    row = {column.name: 0 for column in model.schema.columns}
    with pytest.raises(rc.Undecided) as caught:
        rc.counterfactual(model, row, (2400, None), seconds=0)
    assert rc.predict(model, [row | caught.value.best])[0] >= 2400


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda: rc.find(LOANS, "god"), "Did you mean 'good'"),
        (lambda: rc.find(LOANS, "good", where={"incme": 1}), "Did you mean 'income'"),
        (lambda: rc.find(LOANS, "good", where={"job": "Part"}), "Did you mean 'part'"),
        (lambda: rc.find(LOANS, "good", where={"income": "lots"}), "held numbers"),
        (lambda: rc.find(LOANS, "good", where={"income": (5, 1)}), "lower end first"),
        (lambda: rc.find(LOANS, "good", where={"income": (1, 2, 3)}), "is a pair"),
        (lambda: rc.find(LOANS, "good", where={"job": []}), "at least one"),
        (lambda: rc.find(LOANS, "good", where={"job": rc.Missing("age")}), "no condition on"),
        (lambda: rc.find(LOANS, "good", where=["job"]), "must be a dict"),
        (lambda: rc.find(LOANS, "good", seconds=-1), "seconds must be"),
        (lambda: rc.find(NUMBERS, "good"), "a number or a range"),
        (lambda: rc.region({}, "good"), "Expected a model"),
        (lambda: rc.counterfactual(LOANS, {"job": "none"}, "good"), "'income', which the data"),
        (lambda: rc.counterfactual(NUMBERS, [{"x": 1}] * 2, 20), "Give one row"),
        (lambda: rc.counterfactual(NUMBERS, {"x": 1}, 20, fixed=["y"]), "Unknown column"),
        (lambda: rc.equivalent(LOANS, NUMBERS), "labels and the other numbers"),
        (lambda: rc.equivalent(cut(1), cut(date(2020, 1, 1))), "numbers in one model and dates"),
        (lambda: rc.equivalent(LOANS, cut(1), "probability"), "same classes"),
        (lambda: rc.is_monotone(LOANS, "job"), "have no order"),
        (lambda: rc.is_monotone(LOANS, "income", 0), "direction"),
        (lambda: rc.is_monotone(NUMBERS, "x", label="a"), "takes no label"),
    ],
)
def test_bad_input_is_named(call, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        call()


def test_the_links_of_imported_models_are_followed_or_refused():
    tree = rc.build(rc.when("x", at_most=1, then=0.0, otherwise=1.0))
    logged = rc.Forest([tree], tree.schema, Sum("expm1", (0.0,)))
    assert rc.find(logged, (1.7, 1.8))["x"] > 1
    assert rc.find(logged, (0.5, 1.5)) is None
    schema = rc.Schema(tree.schema.columns, classes=(0, 1))
    calibrated = rc.Forest([tree], schema, Calibrated((0.0,), (Sigmoid(1.0, 0.0),)))
    with pytest.raises(rc.RulecraftError, match="calibration curve"):
        rc.find(calibrated, 1)
