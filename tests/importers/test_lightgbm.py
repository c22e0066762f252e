import lightgbm
import numpy as np
import pandas as pd
import pytest

import rulecraft as rc
from tests.importers.comparison import (
    TEXT,
    assert_same_answers,
    assert_same_leaves,
    credit,
    hard_rows,
)


def make(task, **options):
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(**{"n_estimators": 6, "verbose": -1, "n_jobs": 1, "cat_smooth": 1} | options)


def assert_matches(estimator, table, rows=None):
    model = rc.from_model(estimator)
    rows = hard_rows(model, table, unseen=True) if rows is None else rows
    assert_same_leaves(model, rows, estimator.predict(rows, pred_leaf=True))
    assert_same_answers(model, estimator, rows)
    return model


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {}),
        ("binary", {"sigmoid": 0.7}),
        ("binary", {"objective": "cross_entropy"}),
        ("binary", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("binary", {"use_missing": False}),
        ("multiclass", {}),
        ("multiclass", {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
        ("regression", {"min_child_samples": 5000}),
        ("regression", {"objective": lambda y, score: (score - y, np.ones(len(y)))}),
        *(
            ("regression", {"objective": name})
            for name in [
                "l2",
                "l1",
                "huber",
                "fair",
                "quantile",
                "mape",
                "poisson",
                "gamma",
                "tweedie",
            ]
        ),
    ],
)
def test_models_match(task, options):
    table, target = credit(task, text="category")
    assert_matches(make(task, **options).fit(table, target), table)


def test_a_booster_and_its_file_match(tmp_path):
    table, target = credit("multiclass", text="category")
    booster = make("multiclass").fit(table, target).booster_
    booster.save_model(tmp_path / "model.txt")
    model = rc.from_model(tmp_path / "model.txt")
    assert model == rc.from_model(booster)
    assert model.classes == (0, 1, 2)
    np.testing.assert_allclose(rc.predict_proba(model, table), booster.predict(table), atol=1e-12)


def test_a_file_knows_the_rows_of_its_rules(tmp_path):
    table, target = credit("binary")
    make("binary").fit(table, target).booster_.save_model(tmp_path / "model.txt")
    model = rc.from_model(tmp_path / "model.txt")
    same = rc.rules(model, table)
    assert rc.rules(model)["rows"] == same["rows"]
    assert same.drift.psi == 0
    assert rc.rules(model, table[table.Seniority > 0]).drift.psi > 0.5


def test_a_ranker_gives_its_scores():
    table, target = credit("binary")
    ranker = lightgbm.LGBMRanker(n_estimators=3, verbose=-1)
    assert_matches(ranker.fit(table, target == "bad", group=[100] * 15), table)


def test_early_stopping_keeps_the_best_rounds():
    table, target = credit("regression")
    data = lightgbm.Dataset(table[:300], target[:300])
    booster = lightgbm.train(
        {"learning_rate": 0.9, "verbose": -1, "early_stopping_round": 3},
        data,
        valid_sets=[data.create_valid(table[300:], target[300:])],
        keep_training_booster=True,
    )
    assert len(assert_matches(booster, table).trees) == booster.best_iteration < booster.num_trees()


def test_tiny_values_are_read_as_zero():
    values = np.repeat([-1.0, 0.0, 1.0], 30).reshape(-1, 1)
    zero = float(np.float32(1e-35))
    edges = np.array([np.nextafter(zero, 0), zero, np.nextafter(zero, 1), 0, np.nan])
    rows = np.concatenate([edges, -edges]).reshape(-1, 1)
    assert_matches(make("regression").fit(values, values[:, 0]).booster_, None, rows)


def test_an_array_of_integers_is_narrowed_to_float32():
    rows = 2**30 + np.arange(2000).reshape(-1, 1)
    estimator = make("regression").fit(rows, rows[:, 0] % 2**30)
    assert_same_answers(rc.from_model(estimator, data=rows), estimator, rows)


def test_even_odds_give_the_first_class():
    rows, labels = np.repeat([[0.0], [1.0]], 60, axis=0), [0, 0, 1] * 20 + [0, 1] * 30
    estimator = make("binary", n_estimators=30, learning_rate=1).fit(rows, labels)
    assert estimator.predict_proba(rows)[-1, 1] == pytest.approx(0.5, abs=1e-7)
    assert_matches(estimator, None, rows)


def test_integer_codes_are_categories():
    table, target = credit("regression", text="category")
    table = table.assign(**{name: table[name].cat.codes * 20.0 for name in TEXT})
    estimator = make("regression").fit(table, target, categorical_feature=TEXT)
    rows = pd.concat([table, *(table[:50].assign(Home=code) for code in (np.nan, -1, 7, 999))])
    assert assert_matches(estimator, table, rows).schema.column("Home").kind == "category"


def test_ordered_categories_are_found_by_their_range():
    sizes = pd.Categorical(["S", "M", "L"] * 40, ["S", "M", "L"], ordered=True)
    table = pd.DataFrame({"x": np.arange(120) / 7, "size": sizes})
    estimator = make("regression").fit(table, sizes.codes)
    assert assert_matches(estimator, table, table).tested_columns[-1].categories == ("L", "M", "S")
    with pytest.raises(rc.RulecraftError, match="which columns were pandas categories"):
        rc.from_model(estimator.fit(table := table.assign(x=[0, 1] * 60), sizes.codes))
    assert_same_answers(rc.from_model(estimator, data=table), estimator, table)


def test_names_with_spaces_can_be_restored():
    table = pd.DataFrame({"net pay": np.arange(100.0)})
    estimator = make("regression").fit(table, table["net pay"])
    assert_same_answers(rc.from_model(estimator, features=table.columns), estimator, table)
    assert_same_answers(rc.from_model(estimator, data=table), estimator, table)


@pytest.mark.parametrize(
    ("task", "options", "fault"),
    [
        ("regression", {"zero_as_missing": True}, "zero_as_missing"),
        ("regression", {"linear_tree": True}, "linear_tree"),
        ("regression", {"reg_sqrt": True}, "reg_sqrt"),
        ("multiclass", {"objective": "multiclassova"}, "multiclassova"),
        ("binary", {"objective": "l2"}, "'l2' cannot be matched in a classifier"),
        ("binary", {"pred_early_stop": True}, "pred_early_stop"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(task, options, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        rc.from_model(make(task, **options).fit(*credit(task)))
