"""The event, cutoffs, weights and drift from a reference."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import rulecraft as rc
from rulecraft.review.evaluate import training_figures
from tests.review.naive import CREDIT, TEXTBOOK, credit_tree

pytestmark = pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")


@cache
def loans():
    return pd.read_csv(CREDIT)


@cache
def model_of(kind):
    if kind == "scorecard":
        return rc.scorecard(loans(), "Status", max_rules=8, prune=None)
    return rc.bag(loans(), "Status", n_trees=5, max_leaves=8) if kind == "forest" else credit_tree()


every_model = pytest.mark.parametrize("kind", ["tree", "scorecard", "forest"])


def test_each_rule_gives_its_rate_lift_and_share_of_the_rarer_class():
    tree, bad = credit_tree(), loans().Status == "bad"
    table, groups = rc.rules(tree, ranked=True), bad.groupby(rc.rule_id(tree, loans()))
    rates = groups.mean().sort_values(ascending=False)
    assert table["rule"] == list(rates.index)
    assert table["event_rate"] == pytest.approx(list(rates))
    assert table["event_lift"] == pytest.approx(list(rates / bad.mean()))
    assert table["event_share"] == pytest.approx(list(groups.sum()[rates.index] / bad.sum()))
    line = next(each for each in str(tree).splitlines() if f"(rule {rates.index[0]}," in each)
    assert line.split()[-3:-1] == [f"{rates.iloc[0]:.1%}", f"{rates.iloc[0] / bad.mean():.2f}"]
    assert f"bad rate: {rates.iloc[0]:.1%}" in rc.to_svg(tree)


@every_model
@pytest.mark.parametrize("weighted", [False, True])
def test_figures_of_the_event_are_those_of_other_libraries(kind, weighted):
    model, bad = model_of(kind), loans().Status == "bad"
    weights = loans().Age.to_numpy() if weighted else np.ones(len(bad), int)
    scores, chance = (
        rc.evaluate(model, loans(), weights=weights),
        rc.predict_proba(model, loans())[:, 0],
    )
    assert scores.event == "bad"
    assert scores.average_precision == pytest.approx(
        metrics.average_precision_score(bad, chance, sample_weight=weights)
    )
    sides = (chance[rows].repeat(weights[rows]) for rows in (bad, ~bad))
    assert scores.ks == pytest.approx(stats.ks_2samp(*sides).statistic)
    for row in scores.gains:
        top = chance >= row["probability"]
        assert row["rows"] == top.sum()
        assert row["recall"] == pytest.approx(weights[top & bad].sum() / weights[bad].sum())
    bands = np.split(np.argsort(-chance), np.cumsum(scores.calibration["rows"])[:-1])
    for name, values in (("predicted", chance), ("observed", bad.to_numpy())):
        means = [np.average(values[rows], weights=weights[rows]) for rows in bands]
        assert scores.calibration[name] == pytest.approx(means)


@every_model
@pytest.mark.parametrize(("goal", "wanted"), [("share", 0.2), ("precision", 0.5), ("recall", 0.6)])
def test_a_cutoff_is_the_best_that_meets_its_goal(kind, goal, wanted):
    model, bad = model_of(kind), (loans().Status == "bad").to_numpy()
    with pytest.warns(rc.RulecraftWarning, match="That flags") as said:
        new = rc.set_cutoff(model, loans(), **{goal: wanted})
    chance = rc.predict_proba(model, loans())[:, 0].round(10)
    meets = {
        "share": lambda rows: rows.mean() <= wanted,
        "precision": lambda rows: bad[rows].mean() >= wanted,
        "recall": lambda rows: rows[bad].mean() >= wanted,
    }[goal]
    choices = filter(meets, (chance >= least for least in np.unique(chance)))
    best = (min if goal == "recall" else max)(choices, key=np.sum)
    assert np.array_equal(rc.predict(new, loans()) == "bad", best)
    assert f"flags {best.sum():,} of" in str(said[0].message)
    assert np.array_equal(rc.predict_proba(new, loans()), rc.predict_proba(model, loans()))


@every_model
def test_a_cutoff_is_saved_and_exact_in_the_exports(kind, tmp_path):
    rc.save(
        rc.set_cutoff(model_of(kind), loans().drop(columns="Status"), share=0.1), tmp_path / "m"
    )
    loaded = rc.load(tmp_path / "m")
    assert 0 < (rc.predict(loaded, loans()) == "bad").mean() <= 0.1
    assert rc.verify(loaded, loans()[:200], targets=["python", "sqlite"], sample=100)


def test_coarse_rules_name_the_choice_on_each_side_and_set_labels_stay():
    tree = rc.edit(credit_tree(), None, rc.SetLabel(7, "bad"), rc.SetLabel(4, "good"))
    with pytest.warns(rc.RulecraftWarning, match=r"(?s)next higher.*next lower") as said:
        new = rc.set_cutoff(tree, loans(), share=0.6)
    assert f"That flags {(rc.predict(new, loans()) == 'bad').sum():,} of" in str(said[0].message)
    with pytest.warns(rc.RulecraftWarning, match="No cutoff flags some rows but at most 0.1%"):
        rc.set_cutoff(credit_tree(), loans(), share=0.001)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        (None, {}, "Give one of"),
        (None, {"share": 0.1}, "measured on data"),
        ([], {"share": 5}, "from 0 to 1"),
        ([], {"precision": 0.99}, "No cutoff reaches a precision of 99.0%. The best flags"),
        (["Status"], {"recall": 0.5}, "needs the true answers"),
        (None, {"probability": 0.1, "positive": "bda"}, "Did you mean 'bad'"),
    ],
)
def test_a_cutoff_that_cannot_be_set_says_why(columns, options, words):
    data = None if columns is None else loans().drop(columns=columns)
    with pytest.raises(rc.RulecraftError, match=words):
        rc.set_cutoff(credit_tree(), data, **options)


def test_a_diff_gives_the_event_rate_of_the_rows_that_swap():
    old, data = model_of("scorecard"), loans().assign(Status=loans().Status.mask(loans().Age < 25))
    new = rc.set_cutoff(old, probability=0.3)
    found, swapped = rc.diff(old, new, data), rc.predict(old, data) != rc.predict(new, data)
    assert found.rules["change"] == ["cutoff"]
    assert found.moves["rows"] == [swapped.sum()]
    assert found.moves["event_rate"] == [(data.Status[swapped].dropna() == "bad").mean()]


@pytest.mark.parametrize("learn", [rc.fit, partial(rc.scorecard, max_rules=3)])
def test_the_weights_of_a_fit_carry_on_and_counts_get_a_deviance(learn):
    data = loans()[["Age", "Seniority", "Time"]]
    model = learn(data, "Seniority", weights="Time", criterion="poisson", max_depth=1, prune=None)
    y, answers, scores = data.Seniority, rc.predict(model, data), rc.evaluate(model, data)
    assert (scores.rows, scores.weight) == (len(data), data.Time.sum())
    assert scores.deviance == pytest.approx(
        metrics.mean_poisson_deviance(y, answers, sample_weight=data.Time)
    )
    assert scores.deviance_explained == pytest.approx(
        metrics.d2_tweedie_score(y, answers, sample_weight=data.Time, power=1)
    )
    first = (rc.paths(model) if isinstance(model, rc.Tree) else model.rules)[0]
    met = data[[rc.holds(*first.conditions, age) for age in data.Age]]
    for table in (rc.rules(model), rc.rules(model, data), rc.rules(rc.refit(model, data))):
        assert (table["rows"][0], table["weight"][0]) == (len(met), met.Time.sum())
        assert table["mean"][0] == pytest.approx(np.average(met.Seniority, weights=met.Time))
    with pytest.warns(rc.RulecraftWarning, match="weights 'Time', which the data lacks"):
        assert rc.evaluate(model, data.drop(columns="Time")).weight is None


@pytest.mark.parametrize("target", ["Status", "Marital", "Amount"])
def test_a_trees_leaves_give_its_training_scores(target):
    tree = rc.fit(loans(), target, weights="Time", max_leaves=6, shrinkage=20, **TEXTBOOK)
    known = training_figures(tree)
    assert len(known) >= 3
    assert known.items() <= rc.evaluate(tree, loans()).figures.items()


@every_model
def test_drift_from_a_reference_finds_the_column_that_moved(kind):
    model, old, new = model_of(kind), loans()[::2], loans()[1::2]
    assert not rc.rules(model, new, reference=old).drift.breaches(max_psi=0.1)
    moved = new.assign(Seniority=new.Seniority + 4, Marital="single")
    drift = rc.rules(model, moved, reference=old).drift
    assert {row["column"] for row in drift.columns if row["psi"] > 0.25} >= {"Seniority", "Marital"}
    breaches = " ".join(drift.breaches(max_psi=0.25))
    assert "'Seniority'" in breaches
    assert ("'Marital'" in breaches) == any(c.name == "Marital" for c in model.tested_columns)
    assert drift.score_psi > 0.1


def test_a_columns_psi_sees_a_shift_between_two_common_values():
    tree = rc.build(rc.when("x", at_most=5, then="a", otherwise="b"))
    old, new = ({"x": [0] * zeros + [1] * (100 - zeros)} for zeros in (5, 50))
    expected = 0.45 * np.log(0.5 / 0.05) - 0.45 * np.log(0.5 / 0.95)
    drift = rc.rules(tree, new, reference=old).drift
    assert (drift.psi, drift.columns["psi"]) == (0, [pytest.approx(expected)])
