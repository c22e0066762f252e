from shutil import which

import numpy as np
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, model_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import rulecraft as rc
from tests.importers.comparison import TEXT, assert_same_answers, credit

pytestmark = pytest.mark.filterwarnings("ignore", "error::rulecraft.errors.RulecraftWarning")

CLASSIFIERS = {
    "tree": DecisionTreeClassifier(max_depth=4, random_state=0),
    "forest": ensemble.RandomForestClassifier(5, max_leaf_nodes=20, random_state=0),
    "exponential": ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=4),
    "lightgbm": LGBMClassifier(n_estimators=4, num_leaves=6, sigmoid=0.7, verbose=-1, n_jobs=1),
    "xgboost": XGBClassifier(n_estimators=4, max_depth=3, n_jobs=1),
}
# Some of its probabilities are within float32's epsilon of 0 or 1.
CERTAIN = XGBClassifier(n_estimators=1, max_depth=2, learning_rate=30, max_delta_step=1, n_jobs=1)
FITS_TO_LOG_ODDS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


def matching(estimator, task="binary", tolerance=1e-10, text=None):
    """The import, once it has matched on the rows of the fit and on as many others."""
    table, target = credit(task, text)
    table = table.fillna(0) if text is None else table
    target = target if task == "regression" else target.factorize()[0]
    model = rc.from_model(estimator.fit(table[:750], target[:750]), data=table)
    assert_same_answers(model, estimator, table, tolerance)
    return model


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_calibrated_models_match(name, method, folds):
    estimator = CalibratedClassifierCV(CLASSIFIERS[name], method=method, cv=2, ensemble=folds)
    if (name, method) == ("forest", "sigmoid") and FITS_TO_LOG_ODDS:
        with pytest.raises(rc.RulecraftError, match="method='isotonic'"):
            matching(estimator)
        return
    model = matching(estimator, tolerance=1e-3 if name == "xgboost" else 1e-10)
    assert isinstance(model, rc.Tree) == (name == "tree" and not folds)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_tree_of_many_classes_is_calibrated_leaf_by_leaf(method):
    matching(CalibratedClassifierCV(CLASSIFIERS["tree"], method=method, cv=2), "multiclass")
    with pytest.raises(rc.RulecraftError, match="of two classes"):
        matching(CalibratedClassifierCV(CLASSIFIERS["forest"], method=method, cv=2), "multiclass")


def test_each_fold_has_its_own_steps_and_number_of_trees():
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, TEXT), remainder=preprocessing.StandardScaler())
    last = ensemble.HistGradientBoostingClassifier(
        learning_rate=0.5, max_depth=2, early_stopping=True, n_iter_no_change=1, random_state=0
    )
    estimator = CalibratedClassifierCV(make_pipeline(columns, last), cv=3)
    matching(estimator, text=object)
    assert len({fold.estimator[-1].n_iter_ for fold in estimator.calibrated_classifiers_}) > 1


@pytest.mark.parametrize(
    "estimator",
    [
        CalibratedClassifierCV(CERTAIN, cv=2),
        FixedThresholdClassifier(
            CalibratedClassifierCV(
                XGBClassifier(n_estimators=2, max_depth=2), method="isotonic", cv=2
            ),
            threshold=0.3,
        ),
        TransformedTargetRegressor(
            LGBMRegressor(n_estimators=2, num_leaves=4, verbose=-1),
            func=np.log1p,
            inverse_func=np.expm1,
        ),
    ],
    ids=["sigmoid", "isotonic", "expm1"],
)
def test_curves_are_saved_and_exported(estimator, tmp_path):
    task = "regression" if isinstance(estimator, TransformedTargetRegressor) else "binary"
    model = matching(estimator, task, 1e-3)
    rc.save(model, tmp_path / "m.json")
    assert rc.load(tmp_path / "m.json") == model
    assert rc.verify(model, targets=["python", "duckdb", *["javascript"] * bool(which("node"))])


def test_a_calibrated_model_is_explained_by_the_mean_of_its_scores():
    estimator = CalibratedClassifierCV(CLASSIFIERS["forest"], method="isotonic", cv=2)
    model, row = matching(estimator), credit("binary")[0].fillna(0)[:1]
    shares = [fold.estimator.predict_proba(row)[0, 1] for fold in estimator.calibrated_classifiers_]
    explanation = rc.explain(model, row)
    assert "score of 1 before calibration" in str(explanation)
    assert f"{np.mean(shares):+.4f}" in str(explanation)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_threshold_classifiers_match(name):
    matching(TunedThresholdClassifierCV(CLASSIFIERS[name], cv=2, thresholds=9), tolerance=1e-6)
    fixed = FixedThresholdClassifier(CLASSIFIERS[name], threshold=0.7, pos_label=0)
    assert matching(fixed, tolerance=1e-6).schema.positive == 0


@pytest.mark.parametrize("label", [0, 1])
def test_a_threshold_may_be_on_the_score(label):
    options = {"threshold": 0.3 - label, "pos_label": label, "response_method": "decision_function"}
    matching(FixedThresholdClassifier(CLASSIFIERS["exponential"], **options))


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", ["tree", "lightgbm", "xgboost"])
def test_a_probability_at_the_threshold_is_positive(name, label):
    rows, labels = np.zeros((40, 1)), [0, 1] * 20
    estimator = FixedThresholdClassifier(CLASSIFIERS[name], pos_label=label).fit(rows, labels)
    assert rc.predict(rc.from_model(estimator), rows[:1]) == estimator.predict(rows[:1]) == label


@pytest.mark.parametrize(
    ("regressor", "tolerance"),
    [
        (DecisionTreeRegressor(max_depth=3), 0),
        (ensemble.RandomForestRegressor(3, max_depth=3), 1e-12),
        (XGBRegressor(n_estimators=3, max_depth=3), 1e-5),
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log1p, "inverse_func": np.expm1},
        {"func": lambda y: np.log10(y + 1), "inverse_func": lambda y: 10**y - 1},
        {"transformer": preprocessing.StandardScaler()},
    ],
)
def test_a_transformed_target_is_given_back_as_it_was(regressor, tolerance, options):
    matching(TransformedTargetRegressor(regressor, **options), "regression", tolerance)


def test_only_a_single_tree_takes_any_transform_of_its_target():
    power = {"transformer": preprocessing.PowerTransformer()}
    matching(TransformedTargetRegressor(DecisionTreeRegressor(max_depth=3), **power), "regression")
    with pytest.raises(rc.RulecraftError, match="Import its regressor_"):
        matching(TransformedTargetRegressor(XGBRegressor(n_estimators=2), **power), "regression")


def test_searches_eliminations_and_frozen_models_give_what_they_hold():
    tree, grid = CLASSIFIERS["tree"], {"max_depth": [1, 3]}
    search = model_selection.GridSearchCV(tree, grid, cv=2)
    matching(make_pipeline(preprocessing.StandardScaler(), RFE(tree, step=2), search))
    assert len(matching(RFE(tree, n_features_to_select=2, step=4)).schema.columns) == 2
    matching(CalibratedClassifierCV(FrozenEstimator(tree.fit(*as_numbers()))))
    with pytest.raises(rc.RulecraftError, match="refit=True"):
        matching(model_selection.GridSearchCV(tree, grid, cv=2, refit=False))


def as_numbers():
    table, target = credit("binary")
    return table, target.factorize()[0]
