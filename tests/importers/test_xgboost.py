import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_matrix

import rulecraft as rc
from rulecraft.importers import ubjson
from tests.importers.comparison import (
    TEXT,
    XGBOOST_KEEPS_CATEGORIES,
    assert_same_answers,
    assert_same_leaves,
    credit,
    hard_rows,
)

FLOAT32 = 1e-6
CATEGORIES = "category" if XGBOOST_KEEPS_CATEGORIES else None
needs_categories = pytest.mark.skipif(not CATEGORIES, reason="this XGBoost keeps no categories")


def fit(task, table=None, **options):
    default, target = credit(task, text=CATEGORIES)
    table = default if table is None else table
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    estimator = kind(**{"n_estimators": 6, "n_jobs": 1, "enable_categorical": True} | options)
    return estimator.fit(table, target if task == "regression" else target.factorize()[0]), table


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {}),
        ("binary", {"base_score": 0.9999, "max_delta_step": 5}),
        ("binary", {"booster": "dart", "rate_drop": 0.5}),
        ("binary", {"max_cat_to_onehot": 100, "tree_method": "approx"}),
        ("multiclass", {}),
        ("multiclass", {"objective": "multi:softmax"}),
        ("regression", {"gamma": 1e12}),
        ("regression", {"objective": "count:poisson", "base_score": 200}),
        ("regression", {"objective": "reg:quantileerror", "quantile_alpha": 0.3}),
        *(
            ("regression", {"objective": name})
            for name in [
                "reg:squarederror",
                "reg:squaredlogerror",
                "reg:absoluteerror",
                "reg:gamma",
                "reg:pseudohubererror",
                "reg:tweedie",
                "survival:cox",
            ]
        ),
    ],
)
def test_models_match(task, options):
    estimator, table = fit(task, **options)
    model = rc.from_model(estimator)
    rows = hard_rows(model, table)
    assert_same_leaves(model, rows, estimator.apply(rows))
    assert_same_answers(model, estimator, rows, FLOAT32)


def test_pruned_trees_match():
    estimator, table = fit(
        "regression",
        credit("regression")[0],
        tree_method="exact",
        gamma=5000,
        enable_categorical=False,
    )
    model = rc.from_model(estimator)
    assert_same_answers(model, estimator, hard_rows(model, table), FLOAT32)


def test_parallel_trees_add_to_their_own_class():
    estimator, table = fit("multiclass", num_parallel_tree=3, subsample=0.5, n_estimators=2)
    assert_same_answers(rc.from_model(estimator), estimator, table, FLOAT32)


@pytest.mark.parametrize(
    "objective", ["binary:logitraw", "reg:logistic", "survival:aft", "rank:ndcg"]
)
def test_boosters_match(objective):
    table, target = credit("binary")
    bad = (target == "bad").to_numpy(float)
    data = xgboost.DMatrix(table, bad, label_lower_bound=bad + 1, label_upper_bound=bad + 2)
    booster = xgboost.train({"objective": objective, "base_score": 0.3}, data, 3)
    model = rc.from_model(booster)
    ours = rc.predict_proba(model, table)[:, 1] if model.classes else rc.predict(model, table)
    np.testing.assert_allclose(ours, booster.predict(data), atol=FLOAT32)


def test_integer_codes_are_categories():
    table, _ = credit("regression", text="category")
    array = table.assign(**{name: table[name].cat.codes * 3 + 3 for name in TEXT}).to_numpy(float)
    kinds = ["c" if name in TEXT else "q" for name in table]
    estimator, _ = fit("regression", array, feature_types=kinds)
    rows = np.vstack([array, array + 1, array * np.nan, -array])
    assert_same_answers(rc.from_model(estimator), estimator, rows, FLOAT32)


@needs_categories
@pytest.mark.parametrize("values", [["tram", "red, dark", "", "Red"], [70, -5, 2**40, 3]])
def test_a_frames_categories_are_kept(values):
    table = pd.DataFrame({"kind": pd.Categorical(values * 10, categories=values)})
    estimator = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(
        table, [1, 2, 4, 8] * 10
    )
    assert_same_answers(rc.from_model(estimator), estimator, table, FLOAT32)


@needs_categories
def test_categories_beyond_ascii_are_right_or_refused():
    table = pd.DataFrame({"kind": pd.Categorical(["été", "red", "ünï", "日本"] * 10)})
    estimator = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True)
    estimator.fit(table, [1, 2, 4, 8] * 10)
    if json.loads(estimator.get_booster().save_raw("json"))["version"] >= [3, 4]:
        assert_same_answers(rc.from_model(estimator), estimator, table, FLOAT32)
    else:
        with pytest.raises(rc.RulecraftError, match="not ASCII"):
            rc.from_model(estimator)


def test_codes_are_not_mistaken_for_the_categories_that_an_old_file_lost(tmp_path):
    table = pd.DataFrame({"zone": pd.Categorical([1, 2, 3] * 10)})
    booster = (
        xgboost.XGBRegressor(n_estimators=1, enable_categorical=True)
        .fit(table, [1, 9, 4] * 10)
        .get_booster()
    )
    document = json.loads(booster.save_raw("json"))
    document["learner"]["gradient_booster"]["model"].pop("cats", None)
    (tmp_path / "old.json").write_text(json.dumps(document))
    with pytest.raises(rc.RulecraftError, match="lacks the categories"):
        rc.from_model(tmp_path / "old.json")
    model = rc.from_model(tmp_path / "old.json", data=table)
    np.testing.assert_allclose(rc.predict(model, table), booster.inplace_predict(table), FLOAT32)


def test_even_odds_give_the_first_class():
    rows, labels = np.repeat([[0.0], [1.0]], 60, axis=0), [0, 1, 1] * 20 + [0, 1] * 30
    estimator = xgboost.XGBClassifier().fit(rows, labels)
    assert estimator.predict_proba(rows)[-1, 1] == pytest.approx(0.5, abs=1e-3)
    assert_same_answers(rc.from_model(estimator), estimator, rows, FLOAT32)


@pytest.mark.parametrize("score", [0.0, 8e-8, 1e-7])
def test_a_score_too_small_to_move_a_float32_probability(tmp_path, score):
    rows = np.array([[0.0], [1.0]])
    estimator = xgboost.XGBClassifier(n_estimators=1).fit(rows, [0, 1])
    document = json.loads(estimator.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"] = [score]
    estimator.load_model(bytearray(json.dumps(document).encode()))
    assert_same_answers(rc.from_model(estimator), estimator, rows, FLOAT32)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_after_early_stopping_a_file_answers_as_what_saved_it(tmp_path, suffix):
    table, target = credit("regression", text=CATEGORIES)
    estimator = xgboost.XGBRegressor(
        learning_rate=0.9, early_stopping_rounds=3, enable_categorical=True
    )
    estimator.fit(table[:900], target[:900], eval_set=[(table[900:], target[900:])], verbose=False)
    booster, path = estimator.get_booster(), tmp_path / f"model.{suffix}"
    for saver, answers in [
        (estimator, estimator.predict(table)),
        (booster, booster.inplace_predict(table)),
    ]:
        saver.save_model(path)
        assert rc.from_model(path) == rc.from_model(saver)
        np.testing.assert_allclose(rc.predict(rc.from_model(path), table), answers, atol=1e-3)
    assert len(rc.from_model(estimator).trees) + 3 == len(rc.from_model(booster).trees)


@pytest.mark.parametrize(
    ("code", "dtype"), [(-999, float), (-99.9, float), (-99.9, "f4"), (0, float)]
)
def test_a_missing_value_is_a_code_of_its_columns(tmp_path, code, dtype):
    table = credit("regression")[0].fillna(code).astype(dtype)
    estimator, _ = fit("regression", table, missing=code)
    model = rc.from_model(estimator)
    assert_same_leaves(model, table, estimator.apply(table))
    estimator.save_model(tmp_path / "x.json")
    assert rc.from_model(tmp_path / "x.json", missing=code) == model
    assert rc.from_model(estimator.get_booster(), missing=code) == model


def test_a_file_of_version_1_7_records_its_missing_value(tmp_path):
    estimator, _ = fit("binary", credit("binary")[0].fillna(-999), missing=-999)
    document = json.loads(estimator.get_booster().save_raw("json"))
    document["learner"]["attributes"]["scikit_learn"] = json.dumps({"missing": -999})
    (tmp_path / "x.json").write_text(json.dumps(document))
    assert rc.from_model(tmp_path / "x.json") == rc.from_model(estimator)


def test_a_model_fitted_on_a_sparse_matrix():
    dense = credit("binary")[0].fillna(0).clip(lower=0).to_numpy()
    estimator, sparse = fit("binary", csr_matrix(dense))
    for options in {"data": sparse}, {"missing": 0}, {"missing": 0, "data": dense}:
        model = rc.from_model(estimator, **options)
        assert_same_leaves(model, dense, estimator.apply(sparse))


def test_a_threshold_at_a_value_is_read_as_less_than_it():
    table = pd.DataFrame({"kids": [2, 3]})
    estimator = xgboost.XGBRegressor(n_estimators=1, tree_method="hist").fit(table, [0, 9])
    assert rc.rules(rc.from_model(estimator))["conditions"][0].startswith("kids < 3")


def test_binary_json_reads_as_text_json_does():
    booster = fit("binary")[0].get_booster()
    as_float32 = json.loads(booster.save_raw("json"), parse_float=lambda x: float(np.float32(x)))
    assert ubjson.loads(bytes(booster.save_raw("ubj"))) == as_float32


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("task", "options", "fault"),
    [
        ("regression", {"booster": "gblinear"}, "gblinear"),
        ("regression", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, "outputs"),
        ("multiclass", {"multi_strategy": "multi_output_tree"}, "multi_output_tree"),
        ("binary", {"objective": "binary:hinge"}, "binary:hinge"),
        ("binary", {"objective": "binary:logitraw"}, "logitraw' cannot be matched in a classifier"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(task, options, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        rc.from_model(fit(task, credit(task)[0], **options)[0])
