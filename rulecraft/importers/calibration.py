"""scikit-learn's CalibratedClassifierCV: the mean, over its folds, of a calibrated model."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np
from attrs import evolve
from toolz import concat

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.features import Feature, Inputs
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.importers.rescaling import as_sum, with_values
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
    """A tree's probabilities, calibrated: [node, class]."""
    if fold.method == "temperature":
        return np.asarray(fold.calibrators[0].predict(shares))
    own = shares.T[-len(fold.calibrators) :]
    each = [one.predict(share) for one, share in zip(fold.calibrators, own, strict=True)]
    chances = np.clip(np.column_stack(each), 0, 1)
    if shares.shape[1] == 2:
        return np.hstack([1 - chances, chances])
    totals, even = chances.sum(axis=1, keepdims=True), np.full_like(chances, 1 / shares.shape[1])
    shared: Array = np.divide(chances, totals, out=even, where=totals != 0)
    return shared


def _of_ensembles(sources: Sequence[ForeignModel], folds: Sequence[Any]) -> ForeignModel:
    first, method = sources[0], folds[0].method
    if len(first.classes) != 2 or method == "temperature" or type(first.combination) is Calibrated:
        raise RulecraftError(
            "Of several trees, one sigmoid or isotonic calibration of two classes is read. "
            "Import calibrated_classifiers_[0].estimator, and calibrate its answers afterwards."
        )
    by_score = hasattr(folds[0].estimator, "decision_function")
    of_probability = first.combination.adds and not by_score
    sums = [as_sum(s, "identity", 1 / s.score_factor if by_score else 1.0, 0.0) for s in sources]
    curves = [_curve(fold.calibrators[0], first.precision) for fold in folds]
    if len(folds) == 1 and isinstance(curves[0], Sigmoid) and not of_probability:
        return as_sum(sums[0], "logistic", curves[0].slope, curves[0].intercept)
    base = tuple(each.combination.base[0] for each in sums if isinstance(each.combination, Sum))
    combination = Calibrated(base, tuple(curves), of_probability)
    steepest = max(1.0, *(curve.steepest for curve in curves))
    return evolve(_joined(sums), combination=combination, precision=first.precision * steepest)


def _curve(calibrator: Any, precision: float) -> Curve:
    if hasattr(calibrator, "a_"):
        return Sigmoid(-float(calibrator.a_), -float(calibrator.b_))
    scores, levels = calibrator.X_thresholds_.tolist(), np.clip(calibrator.y_thresholds_, 0, 1)
    knots = list(zip(scores, levels.tolist(), strict=True))
    return Isotonic(knots[0][1], tuple(_ramps(knots, precision)))


def _ramps(
    knots: Sequence[tuple[float, float]], precision: float
) -> Iterator[tuple[float, float, float]]:
    for (start, low), (stop, high) in pairwise(knots):
        # Many rows score just a knot. Its rounding must not put them on the ramp beside it.
        slack = min(precision / 4, (stop - start) / 4)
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
