from math import log
from statistics import fmean, stdev

import pytest
from scipy import stats
from xgboost import XGBClassifier

import rulecraft as rc
from rulecraft.review.drift import psi_terms
from rulecraft.review.intervals import mean_interval, rate_interval
from tests.random_models import random_forest, random_tree
from tests.review.naive import TEXTBOOK, credit, credit_tree, labelled_rows, rows_by_rule


@pytest.mark.parametrize("seed", range(40))
def test_figures_on_data_match_a_count_by_hand(seed):
    tree = random_tree(seed)
    data = labelled_rows(tree, 150, seed)
    listed, reached = rc.rules(tree, data), rows_by_rule(tree, data)
    assert listed["rule"] == list(tree.rule_ids)
    for rule in listed:
        truths = [row["target"] for row in reached[rule["rule"]]]
        assert (rule["rows"], rule["share"]) == (len(truths), len(truths) / 150)
        if not truths:
            assert rule["low"] is None
        elif tree.classes:
            precision = truths.count(rule["prediction"]) / len(truths)
            assert rule["precision"] == precision
            assert rule["lift"] == pytest.approx(
                precision / (data["target"].count(rule["prediction"]) / 150)
            )
        else:
            assert rule["mean"] == pytest.approx(fmean(truths))
            assert rule["sd"] == (pytest.approx(stdev(truths), abs=1e-7) if truths[1:] else None)
    assert str(listed).replace("\n", "").isprintable()


def test_training_counts_are_those_of_the_training_data():
    trained, counted = rc.rules(credit_tree()), rc.rules(credit_tree(), credit())
    assert all(trained[name] == counted[name] for name in trained.names)
    assert (trained.drift, counted.drift.psi) == (None, 0)


def test_conditions_are_merged_and_say_where_missing_values_go():
    data = {"age": [20, 35, 40, 50, 60, None], "y": list("abbccc")}
    assert rc.rules(rc.fit(data, "y", **TEXTBOOK))["conditions"][1:] == [
        "30 < age <= 45",
        "age > 45 or missing",
    ]
    first = rc.rules(credit_tree()).to_dicts()[0]
    assert first["conditions"].endswith("Records = no and (Income <= 88.5 or missing)")
    assert first["also_takes"] == "missing Records; unseen Records"


def test_costs_move_labels_and_weights_move_rates_but_neither_moves_counts():
    data = {"x": [1] * 4 + [2] * 4, "y": list("aaab" + "bbbb"), "w": [1, 1, 1, 2, 1, 1, 1, 1]}
    first = rc.rules(rc.fit(data, "y", costs={"b": 5}, weights="w", **TEXTBOOK)).to_dicts()[0]
    assert (first["prediction"], first["rows"], first["weight"], first["precision"]) == (
        "b",
        4,
        5,
        0.4,
    )


@pytest.mark.parametrize(("hits", "rows"), [(0, 1), (1, 1), (3, 10), (0, 50), (700, 1000)])
def test_rate_interval_is_wilsons(hits, rows):
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert rate_interval(hits, rows) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 6, 7, 30, 1000])
def test_mean_interval_is_students(rows):
    expected = stats.t.interval(0.95, rows - 1, scale=(4 / (rows - 1)) ** 0.5)
    assert mean_interval(0.0, 4.0, rows) == pytest.approx(expected, rel=2e-4)


def test_psi_is_finite_for_empty_rules_and_quiet_for_rare_ones():
    assert sum(psi_terms([50, 50], [80, 20])) == pytest.approx(0.3 * log(1.6) - 0.3 * log(0.4))
    assert psi_terms([50, 50, 0], [10, 0, 0])[1:] == [pytest.approx(0.45 * log(10)), 0]
    assert psi_terms([9999, 1], [50, 0])[1] == 0


@pytest.mark.parametrize("answers", [{}, {"y": [None] * 4}])
def test_drift_needs_no_target(answers):
    tree = rc.fit({"way": ["bus"] * 3 + ["tram"], "y": list("aaab")}, "y", **TEXTBOOK)
    listed = rc.rules(tree, {"way": ["tram", "tram", "ferry", None], **answers})
    assert "precision" not in listed.names
    assert listed["change"] == [-0.25, 0.25]
    assert listed.drift.psi == pytest.approx(sum(listed["psi"]))
    assert listed.drift.columns.rows == (("way", 0.25, 0.25),)
    assert listed.drift.breaches(max_psi=0.3, max_missing=0.25, max_unseen=0.25) == []
    assert len(listed.drift.breaches(max_psi=0.2, max_missing=0.2, max_unseen=0)) == 3
    with pytest.raises(rc.RulecraftError, match="from 0 to 1"):
        listed.drift.breaches(max_missing=5)


@pytest.mark.parametrize("seed", range(7))
def test_a_forest_lists_each_tree(seed):
    forest = random_forest(seed, n_trees=3)
    data = labelled_rows(forest, 50, seed)
    whole, second = rc.rules(forest, data), rc.rules(forest, data, tree=1)
    assert (len(whole), sum(whole["rows"])) == (forest.n_leaves, 150)
    assert tuple(row[1:] for row in whole.rows if row[0] == 1) == second.rows
    assert ("adds" in whole.names) == bool(forest.boosting) != ("low" in whole.names)


def test_a_model_without_counts_shows_none():
    rows, labels = [[i] for i in range(60)], [i > 30 for i in range(60)]
    model = rc.from_model(XGBClassifier(n_estimators=2).fit(rows, labels))
    assert set(rc.rules(model)["rows"]) == {None}
    drift = rc.rules(model, rows).drift
    assert drift.psi is None
    with pytest.raises(rc.RulecraftError, match="no training counts"):
        drift.breaches(max_psi=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: rc.rules(credit(), tree), "first argument"),
        (lambda tree: rc.rules(tree, target="Status"), "Pass the data"),
        (lambda tree: rc.rules(tree, {name: [] for name in credit()}), "no rows"),
        (lambda tree: rc.rules(tree, credit(), "Statos"), "Did you mean 'Status'"),
        (lambda tree: rc.rules(tree, tree=1), "no tree 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(rc.RulecraftError, match=message):
        call(credit_tree())
