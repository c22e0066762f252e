import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

import rulecraft as rc
from rulecraft.model.questions import Flag, Groups
from tests.importers.comparison import NUMBERS, TEXT, assert_same_answers, credit, hard_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FOR_NUMBERS = [
    "passthrough",
    "drop",
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    MinMaxScaler((-3, 7)),
    MinMaxScaler(clip=True),
    MaxAbsScaler(),
    RobustScaler(),
    RobustScaler(with_centering=False, with_scaling=False),
    make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    make_pipeline(RobustScaler(), "passthrough", SimpleImputer(strategy="constant", fill_value=3)),
    make_pipeline(
        SimpleImputer(), make_union(VarianceThreshold(9), SelectKBest(f_regression, k=3))
    ),
]
FOR_TEXT = [
    OneHotEncoder(handle_unknown="ignore"),
    TargetEncoder(target_type="continuous"),
    make_pipeline(OneHotEncoder(handle_unknown="ignore", dtype=np.float32), MaxAbsScaler()),
    OneHotEncoder(handle_unknown="ignore", drop="first"),
    OneHotEncoder(handle_unknown="ignore", drop="if_binary", min_frequency=100),
    OneHotEncoder(handle_unknown="infrequent_if_exist", drop="first", max_categories=3),
    OneHotEncoder(handle_unknown="warn", max_categories=2),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=3),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=9, encoded_missing_value=-2),
    make_pipeline(
        SimpleImputer(strategy="most_frequent", add_indicator=True),
        OneHotEncoder(handle_unknown="ignore"),
        MaxAbsScaler(),
    ),
    make_pipeline(
        SimpleImputer(strategy="constant"),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
        SimpleImputer(),
        StandardScaler(),
    ),
]


def forest():
    return RandomForestRegressor(4, max_depth=7, max_features=0.3, random_state=0)


def columns(for_numbers, for_text, **options):
    return ColumnTransformer([("t", for_text, TEXT), ("n", for_numbers, NUMBERS)], **options)


def assert_folds(*steps, tolerance=1e-12, gaps=True):
    table, target = credit("regression", text=object)
    table.loc[::9, "Job"] = np.nan
    target = target + 25 * table.Job.isna()
    table = table if gaps else table.fillna(dict.fromkeys(NUMBERS, 1.0))
    pipeline = make_pipeline(*steps).fit(table, target)
    model = rc.from_model(pipeline)
    assert_same_answers(model, pipeline, hard_rows(model, table, gaps=gaps, unseen=True), tolerance)


@pytest.mark.parametrize("step", FOR_NUMBERS)
def test_numeric_steps_fold(step):
    assert_folds(columns(step, FOR_TEXT[0], sparse_threshold=0), forest())


@pytest.mark.parametrize("step", FOR_TEXT)
def test_encoders_fold(step):
    assert_folds(columns("drop", step, sparse_threshold=0), forest())


@pytest.mark.parametrize(
    ("last", "tolerance"),
    [
        (LGBMRegressor(n_estimators=8, verbose=-1), 1e-12),
        (XGBRegressor(n_estimators=8), 1e-6),
        (HistGradientBoostingRegressor(max_iter=8), 1e-12),
    ],
)
def test_boosters_end_a_pipeline(last, tolerance):
    steps = columns(StandardScaler(), FOR_TEXT[0], sparse_threshold=0)
    assert_folds(steps, make_pipeline(MinMaxScaler(), last), tolerance=tolerance)


def test_ordinal_codes_may_be_native_categories():
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    steps = make_column_transformer((encoder, TEXT), remainder="passthrough")
    last = HistGradientBoostingRegressor(max_iter=8, categorical_features=[0, 1, 2, 3])
    assert_folds(steps.set_output(transform="pandas"), last)


def test_a_sparse_matrix_is_scaled_by_its_own_arithmetic():
    steps = columns("passthrough", FOR_TEXT[0], sparse_threshold=1)
    last = LGBMRegressor(n_estimators=8, verbose=-1)
    assert_folds(steps, StandardScaler(with_mean=False), last, gaps=False)


def test_xgboost_reads_the_zeros_of_a_sparse_matrix_as_missing():
    last = XGBRegressor(n_estimators=8)
    assert_folds(columns("drop", FOR_TEXT[0], sparse_threshold=1), last, tolerance=1e-6)
    for step in "passthrough", make_pipeline(SimpleImputer(strategy="median"), RobustScaler()):
        assert_folds(columns(step, FOR_TEXT[0], sparse_threshold=1), last, tolerance=1e-6)


def test_a_target_encoder_has_a_feature_for_each_class():
    table, target = credit("multiclass", text=object)
    last = DecisionTreeClassifier(max_depth=6)
    pipeline = make_pipeline(columns("drop", TargetEncoder()), last).fit(table, target)
    model = rc.from_model(pipeline)
    assert_same_answers(model, pipeline, hard_rows(model, table, unseen=True), 0)


def folded(table, labels, *steps):
    return rc.from_model(make_pipeline(*steps, DecisionTreeClassifier()).fit(table, labels))


def test_rules_speak_of_raw_columns():
    table = pd.DataFrame({"way": ["bus", "tram", "taxi"]})
    model = folded(table, ["a", "b", "a"], OneHotEncoder())
    assert model.root.question == Groups("way", (("tram",), ("bus", "taxi")), 1, 1)
    assert "way = tram" in str(model)


@pytest.mark.parametrize("drop", [None, "first"])
def test_encoded_booleans_are_flags(drop):
    table = pd.DataFrame({"paid": [True, False]})
    model = folded(table, ["a", "b"], OneHotEncoder(drop=drop))
    assert isinstance(model.root.question, Flag)
    assert rc.predict(model, table).tolist() == ["a", "b"]


@pytest.mark.parametrize("gap", [None, np.nan])
@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_a_gap_may_be_a_category(encoder, gap):
    table = pd.DataFrame({"way": ["bus", gap, "tram"]}, dtype=object)
    pipeline = make_pipeline(encoder(), DecisionTreeClassifier()).fit(table, list("abc"))
    assert_same_answers(rc.from_model(pipeline), pipeline, table)


def test_numbers_may_be_categories_and_empty_columns_are_dropped():
    table = pd.DataFrame({"empty": [np.nan] * 4, "zone": [3, 7, 7, np.nan]})
    model = folded(table, list("abbb"), SimpleImputer(strategy="median"), OneHotEncoder())
    assert [(each.name, each.categories) for each in model.schema.columns] == [("zone", (3, 7))]
    assert rc.predict(model, table).tolist() == list("abbb")


def test_a_wide_one_hot_split_lists_only_its_own_category():
    table = pd.DataFrame({"shop": [f"s{i}" for i in range(5000)]})
    model = folded(table, table.shop == "s77", OneHotEncoder())
    assert model.root.question.groups == (("s77",), ())
    assert np.flatnonzero(rc.predict(model, table)).tolist() == [77]


class Homemade:
    def fit(self, table, target):
        return self

    def transform(self, table):
        return table


@pytest.mark.parametrize(
    ("values", "steps", "fault"),
    [
        ([1, 2, 3], [FunctionTransformer(np.sin)], "function sin is not"),
        ([1, 2, 3], [Homemade()], "Homemade cannot"),
        ([1, 2, 3], [SimpleImputer(missing_values=2)], "missing_values=2"),
        ([1, 2, 3], [StandardScaler(), OneHotEncoder()], "'x' is scaled and then"),
        ([1, 2, 3], [PCA()], "PCA cannot.*monotone"),
        (["a", None, np.nan], [OneHotEncoder()], "None from NaN"),
        (["a", "a", None], [SimpleImputer(strategy="constant"), OneHotEncoder()], "None from NaN"),
        (list(pd.date_range("2020", periods=3).date), [OneHotEncoder()], "type date"),
        (
            [1, 2, 3],
            [make_column_transformer((OneHotEncoder(), ["x"]), ("passthrough", ["x"]))],
            "both as a number and as categories",
        ),
        (
            [1, 2, 3],
            [ColumnTransformer([("n", "passthrough", ["x"])], transformer_weights={"n": -1})],
            "transformer_weights",
        ),
    ],
)
def test_what_cannot_be_folded_is_refused_by_name(values, steps, fault):
    table = pd.DataFrame({"x": values}, dtype=None if values[0] == 1 else object)
    with pytest.raises(rc.RulecraftError, match=fault):
        folded(table, [0, 1, 0], *steps)
