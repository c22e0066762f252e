import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import rulecraft as rc
from rulecraft.errors import RulecraftWarning
from tests.importers.comparison import TEXT, assert_same_answers, credit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, np.asarray])
def test_a_scaler_and_xgboost_fitted_on_float32(form):
    table, target = credit("binary")
    rows = form(table.astype(np.float32))
    pipeline = make_pipeline(StandardScaler(), XGBClassifier(n_estimators=15))
    pipeline.fit(rows, target == "bad")
    assert_same_answers(rc.from_model(pipeline, data=rows), pipeline, rows, 1e-6)


def test_dummies_are_booleans():
    table, target = credit("binary", text=object)
    dummies = pd.get_dummies(table)
    estimator = DecisionTreeClassifier(max_depth=5).fit(dummies, target)
    model = rc.from_model(estimator, data=dummies)
    assert "Records_" in str(model)
    assert model.schema.column("Records_yes").kind == "boolean"
    labels = duckdb.sql(f"SELECT {rc.to_sql(model, 'duckdb')} AS y FROM dummies").df().y
    assert labels.tolist() == estimator.predict(dummies).tolist()


def test_the_sample_may_be_a_file_with_more_columns_in_another_order(tmp_path):
    table, target = credit("binary", text=object)
    columns = make_column_transformer((OneHotEncoder(), TEXT), remainder="passthrough")
    pipeline = make_pipeline(columns, DecisionTreeClassifier(max_depth=5)).fit(table, target)
    whole = table.assign(Status=target).iloc[:, ::-1]
    whole.to_csv(tmp_path / "rows.csv", index=False)
    for data in whole, tmp_path / "rows.csv":
        assert rc.from_model(pipeline, data=data) == rc.from_model(pipeline)
    with pytest.raises(rc.RulecraftError, match=r"lacks one of its inputs.*'Age'"):
        rc.from_model(pipeline, data=whole.drop(columns="Age"))
    with pytest.raises(rc.RulecraftError, match=r"cannot score the data itself.*unknown categ"):
        rc.from_model(pipeline, data=whole.assign(Job="pilot"))
    with pytest.raises(rc.RulecraftError, match="has no rows"):
        rc.from_model(pipeline, data=whole[:0])


def test_a_frame_names_the_columns_of_an_array_and_is_left_as_it_was():
    table, target = credit("binary")
    pipeline = make_pipeline(StandardScaler(copy=False), DecisionTreeClassifier(max_depth=3))
    pipeline.fit(table.to_numpy(copy=True), target)
    assert list(rc.from_model(pipeline, data=table).schema.by_name) == list(table)
    array = table.to_numpy(copy=True)
    rc.from_model(pipeline, data=array)
    np.testing.assert_array_equal(array, table)


def test_other_answers_are_refused_with_an_example():
    table = pd.DataFrame({"way": ["bus", np.nan, "tram"]}, dtype=object)
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    pipeline.fit(table, list("aba"))
    example = r"1 of 2 rows. For row 2 \(way = missing\) it gives 1, 0, and the rules 0, 1"
    with pytest.raises(rc.RulecraftError, match=example):
        rc.from_model(pipeline, data=pd.DataFrame({"way": ["bus", None]}, dtype=object))


def test_a_file_is_checked_by_its_library_if_that_is_installed(tmp_path, monkeypatch):
    table = pd.DataFrame({"zone": [0, 1, 2] * 200})
    estimator = LGBMClassifier(n_estimators=2, verbose=-1)
    estimator.fit(table, table.zone == 1, categorical_feature=["zone"])
    estimator.booster_.save_model(path := tmp_path / "model.txt")
    assert rc.from_model(path, data=table) == rc.from_model(path)
    with pytest.raises(rc.RulecraftError, match=r"zone = 1\.5"):
        rc.from_model(path, data=table + 0.5)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.warns(RulecraftWarning, match="lightgbm is not installed"):
        rc.from_model(path, data=table)


@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
def test_a_bare_booster_is_checked(objective):
    table, target = credit("multiclass")
    estimator = XGBClassifier(n_estimators=2, objective=objective).fit(table, target.factorize()[0])
    assert_same_answers(rc.from_model(estimator.get_booster(), data=table), estimator, table, 1e-6)


@pytest.mark.parametrize(("missing", "fault"), [(0, "for an XGBoost model"), ("NA", "a number")])
def test_missing_is_a_number_for_xgboost(missing, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        rc.from_model(DecisionTreeClassifier().fit([[0]], [0]), missing=missing)
