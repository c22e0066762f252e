"""A fitted object, read through whatever pipelines and meta-estimators wrap its trees."""

from collections.abc import Callable
from math import nextafter
from typing import Any

from attrs import evolve

from rulecraft.errors import RulecraftError
from rulecraft.importers import lightgbm, scikit, xgboost
from rulecraft.importers.calibration import calibrated
from rulecraft.importers.foreign import ForeignModel, input_names, kind_of, require_fitted
from rulecraft.importers.pipelines import follow, raw_names, selected, steps_of
from rulecraft.importers.rescaling import with_raw_target, without_margin
from rulecraft.model.arithmetic import FLOATS
from rulecraft.model.combination import Sum


def read(estimator: Any) -> ForeignModel:
    *steps, last = steps_of(estimator) or [estimator]
    if kind_of(last) not in _READERS:
        raise RulecraftError(_why_not(last))
    if type(last).__name__ not in ("Booster", "FixedThresholdClassifier"):
        require_fitted(last)
    source = _READERS[kind_of(last)](last)
    if not steps:
        return source
    return evolve(
        source,
        names=raw_names(steps[0]),
        prepare=lambda inputs: source.prepare(follow(steps, inputs)),
    )


def _why_not(estimator: Any) -> str:
    kind = kind_of(estimator)
    if kind.startswith(("sklearn.Voting", "sklearn.Stacking", "sklearn.OneVs", "sklearn.MultiOut")):
        way_out = "Import each of its estimators_ by itself."
    elif hasattr(estimator, "steps"):
        way_out = "Put the steps that run when it predicts into a scikit-learn Pipeline."
    else:
        way_out = "For rules that come close to it, give its predictions to fit as the target."
    return (
        f"{kind} is not one of scikit-learn's trees, forests, bagging or gradient boosting "
        f"models, or a LightGBM or XGBoost model. {way_out}"
    )


def _read_calibrated(estimator: Any) -> ForeignModel:
    folds = estimator.calibrated_classifiers_
    return calibrated([read(fold.estimator) for fold in folds], folds)


def _read_transformed_target(estimator: Any) -> ForeignModel:
    return with_raw_target(read(estimator.regressor_), estimator.transformer_)


def _read_elimination(estimator: Any) -> ForeignModel:
    source = read(estimator.estimator_)
    return evolve(
        source,
        names=input_names(estimator),
        prepare=lambda inputs: source.prepare(selected(estimator, inputs)),
    )


def _read_fixed_threshold(estimator: Any) -> ForeignModel:
    inner = getattr(estimator, "estimator_", estimator.estimator)
    even = 0.0 if estimator.response_method == "decision_function" else 0.5
    threshold = even if estimator.threshold == "auto" else estimator.threshold
    return _with_cutoff(read(inner), estimator.response_method, threshold, estimator.pos_label)


def _read_tuned_threshold(estimator: Any) -> ForeignModel:
    source, positive = read(estimator.estimator_), estimator._curve_scorer._get_pos_label()
    return _with_cutoff(source, estimator.response_method, estimator.best_threshold_, positive)


def _with_cutoff(source: ForeignModel, method: str, threshold: float, label: Any) -> ForeignModel:
    """The source gives the label from its threshold up, and a model only above its cutoff."""
    if len(source.classes) != 2:
        raise RulecraftError("A threshold needs two classes. Import its estimator instead.")
    positive = source.classes[1 if label is None else source.classes.index(label)]
    least = float(threshold)
    if method == "decision_function":
        least = Sum("logistic", (0.0,)).values([least * source.score_factor], FLOATS)[1]
    if least <= 0:
        raise RulecraftError(
            f"With a threshold of {threshold:g} it answers {positive!r} for every row. "
            "Choose a higher one, or import its estimator_."
        )
    cutoff = min(nextafter(least, 0), 1.0)
    return evolve(without_margin(source), positive=positive, cutoff=cutoff)


_READERS: dict[str, Callable[[Any], ForeignModel]] = {
    **scikit.READERS,
    **lightgbm.READERS,
    **xgboost.READERS,
    "sklearn.CalibratedClassifierCV": _read_calibrated,
    "sklearn.FixedThresholdClassifier": _read_fixed_threshold,
    "sklearn.TunedThresholdClassifierCV": _read_tuned_threshold,
    "sklearn.TransformedTargetRegressor": _read_transformed_target,
    "sklearn.RFE": _read_elimination,
    "sklearn.RFECV": _read_elimination,
}
