"""scikit-learn's CalibratedClassifierCV: the mean, over its folds, of a calibrated model."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from itertools import accumulate, pairwise, zip_longest
from math import exp, log
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from attrs import evolve
from toolz import concat

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.features import Feature, Inputs
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.importers.rescaling import as_sum, with_values
from rulecraft.model.arithmetic import FLOATS
from rulecraft.model.combination import Calibrated, Sum
from rulecraft.model.curves import Curve, Isotonic, Sigmoid
from rulecraft.support.arrays import Array

_ADDS_NOTHING = [ForeignLeaf(0, (0.0,))]


def calibrated(sources: Sequence[ForeignModel], folds: Sequence[Any]) -> ForeignModel:
    """`sources` holds the model of each of scikit-learn's calibrated folds."""
    if any(len(source.classes) != len(folds[0].classes) for source in sources):
        raise RulecraftError("A fold saw only some of the classes. Use stratified folds.")
    sources = [evolve(source, positive=None, cutoff=None) for source in sources]
    if not sources[0].is_single_tree:
        return _of_ensembles(sources, folds)
    trees = [
        evolve(source, trees=[with_values(source.trees[0], partial(_probabilities, fold))])
        for source, fold in zip(sources, folds, strict=True)
    ]
    return _joined(trees)


def _probabilities(fold: Any, shares: Array) -> Array:
    """A tree's probabilities, calibrated by the fold itself: [node, class]."""
    return np.asarray(_with_stand_in(fold).predict_proba(shares)).clip(0, 1)


def _with_stand_in(fold: Any) -> Any:
    """The fold around a classifier that takes its rows for their probabilities."""
    from sklearn.base import BaseEstimator, ClassifierMixin

    class StandIn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        classes_ = fold.classes

        def predict_proba(self, rows: Array) -> Array:
            return rows.copy()

        if hasattr(fold.estimator, "decision_function"):

            def decision_function(self, rows: Array) -> Array:
                return np.zeros(len(rows))

    own = copy(fold)
    own.estimator = StandIn()
    return own


def _curve_input(fold: Any) -> Literal["score", "probability", "log odds"]:
    """Found by trial, since releases differ on it."""
    trial = _with_stand_in(fold)
    trial.calibrators = [SimpleNamespace(predict=lambda given: given)]
    given = trial.predict_proba(np.array([[0.75, 0.25]]))[0, 1]
    return "score" if given == 0 else "probability" if given == 0.25 else "log odds"


def _of_ensembles(sources: Sequence[ForeignModel], folds: Sequence[Any]) -> ForeignModel:
    first, method = sources[0], folds[0].method
    if len(first.classes) != 2 or method == "temperature" or type(first.combination) is Calibrated:
        raise RulecraftError(
            "Of several trees, one sigmoid or isotonic calibration of two classes is read. "
            "Import calibrated_classifiers_[0].estimator, and calibrate its answers afterwards."
        )
    given = _curve_input(folds[0])
    if given == "log odds" and not first.combination.adds:
        raise RulecraftError(
            "This release of scikit-learn fits the sigmoid to a forest's log odds, and rules "
            "take no logs. Calibrate with method='isotonic'."
        )
    sums = [
        as_sum(source, "identity", 1 / source.score_factor if given == "score" else 1.0, 0.0)
        for source in sources
    ]
    curves = [_curve(fold.calibrators[0], first.tolerance) for fold in folds]
    tolerance = first.tolerance * max(1.0, *(curve.steepest for curve in curves))
    if given == "log odds":
        clipped = list(map(_clipped, curves, sums, strict=True))
        curves = [curve for curve, _ in clipped]
        tolerance += max(error for _, error in clipped)
    of_probability = first.combination.adds and given == "probability"
    match curves:
        case [Sigmoid(slope, intercept, None)] if not of_probability:
            return evolve(as_sum(sums[0], "logistic", slope, intercept), tolerance=tolerance)
    combination = Calibrated(tuple(map(_base, sums)), tuple(curves), of_probability)
    return evolve(_joined(sums), combination=combination, tolerance=tolerance)


def _base(source: ForeignModel) -> float:
    assert isinstance(source.combination, Sum)
    return source.combination.base[0]


def _clipped(curve: Curve, source: ForeignModel) -> tuple[Sigmoid, float]:
    """For log odds that are taken from a probability, which is first clipped by its epsilon.

    Near 1 that probability has few digits left. The second result is the error that this causes.
    """
    assert isinstance(curve, Sigmoid)
    limit = log(1 / source.epsilon - 1)
    sizes = (max(abs(node.value[0]) for node in tree if node.value) for tree in source.trees)
    reach = min(abs(_base(source)) + sum(sizes), limit)
    chance = curve.at(reach, FLOATS)
    error = abs(curve.slope) * chance * (1 - chance) * exp(reach - limit)
    return evolve(curve, limit=limit if reach == limit else None), error


def _curve(calibrator: Any, tolerance: float) -> Curve:
    if hasattr(calibrator, "a_"):
        return Sigmoid(-float(calibrator.a_), -float(calibrator.b_))
    scores, levels = calibrator.X_thresholds_.tolist(), np.clip(calibrator.y_thresholds_, 0, 1)
    knots = list(zip(scores, levels.tolist(), strict=True))
    return Isotonic(knots[0][1], tuple(_ramps(knots, tolerance / 100)))


def _ramps(knots: Sequence[tuple[float, float]], rounding: float) -> Iterator[tuple[float, ...]]:
    for (start, low), (stop, high) in pairwise(knots):
        # Many rows score just a knot. Rounding must not put them on the ramp beside it.
        slack = min(rounding, (stop - start) / 4)
        if high > low:
            yield start + slack, stop - slack, high


def _joined(sources: Sequence[ForeignModel]) -> ForeignModel:
    """One model of all their trees, in turns. Each may prepare its features in its own way."""
    if len(sources) == 1:
        return sources[0]
    widths = [_width(source.trees) for source in sources]
    starts = accumulate(widths[:-1], initial=0)
    shifted = [
        [foreign.renumbered(tree, range(start, start + width)) for tree in source.trees]
        for source, start, width in zip(sources, starts, widths, strict=True)
    ]

    def prepare(inputs: Inputs) -> list[Feature]:
        each = list(zip((source.prepare(inputs) for source in sources), widths, strict=True))
        return [*concat(own[:n] for own, n in each), *concat(own[n:] for own, n in each)]

    trees = list(concat(zip_longest(*shifted, fillvalue=_ADDS_NOTHING)))
    foreign.check_size(len(trees))
    return evolve(sources[0], trees=trees, prepare=prepare, is_single_tree=False)


def _width(trees: Sequence[ForeignTree]) -> int:
    """How many features there are up to the last that is tested."""
    splits = (node for node in concat(trees) if isinstance(node, ForeignSplit))
    return max((split.test.feature + 1 for split in splits), default=0)
