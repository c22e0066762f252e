"""scikit-learn's trees, forests, bagging and gradient boosting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.encoders import ordinal
from rulecraft.importers.features import Feature, Inputs, gapless, stepped, to_float32
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.model.combination import Link, Sum
from rulecraft.model.stats import Counts, Moments, Stats, no_rows

# Each link, and the factor on its scores.
_LINKS: dict[str, tuple[Link, float]] = {
    "IdentityLink": ("identity", 1.0),
    "LogLink": ("exp", 1.0),
    "LogitLink": ("logistic", 1.0),
    "HalfLogitLink": ("logistic", 2.0),
    "MultinomialLogit": ("softmax", 1.0),
}
_BY_BITSET, _BY_HASH = 1, 2
_TIE_BREAKER = 1e-300


def read_tree(estimator: Any) -> ForeignModel:
    return evolve(_averaged(estimator, [estimator]), is_single_tree=True)


def read_forest(estimator: Any) -> ForeignModel:
    return _averaged(estimator, estimator.estimators_)


def read_bagging(estimator: Any) -> ForeignModel:
    members = estimator.estimators_
    if READERS.get(foreign.kind_of(members[0])) is not read_tree:
        raise RulecraftError(
            f"Bagging is read over single trees, not over a {type(members[0]).__name__}. "
            "Bag trees, or import one of its estimators_."
        )
    if getattr(members[0], "is_categorical_", None) is not None:
        raise RulecraftError("Bagged trees with categorical_features are not read. Encode first.")
    source = _averaged(estimator, members)
    places = (each.tolist() for each in estimator.estimators_features_)
    return evolve(source, trees=list(map(foreign.renumbered, source.trees, places, strict=True)))


def read_gradient_boosting(estimator: Any) -> ForeignModel:
    if estimator.init not in (None, "zero"):
        raise RulecraftError(
            f"init={type(estimator.init).__name__} is a model of its own. Use None or 'zero'."
        )
    foreign.check_size(estimator.estimators_.size)
    link, factor = _link(estimator)
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0] * factor
    scale = estimator.learning_rate * factor
    trees = [_stage(member.tree_, scale) for member in estimator.estimators_.ravel()]
    if link == "logistic":
        trees[-1] = _breaking_ties_upward(trees[-1])
    boosting = Sum(link, tuple(base.tolist()))

    def prepare(inputs: Inputs) -> list[Feature]:
        features = _narrowed(estimator, inputs)
        return [stepped(each, gapless) if each.breaks else each for each in features]

    names, classes = foreign.input_names(estimator), foreign.classes_of(estimator)
    return ForeignModel(trees, names, prepare, classes, boosting, score_factor=factor)


def read_histogram_boosting(estimator: Any) -> ForeignModel:
    def prepare(inputs: Inputs) -> list[Feature]:
        features = _with_native_categories(estimator, inputs.features, "encoder")
        if estimator.is_categorical_ is None:
            return features
        return [features[i] for i in np.argsort(~estimator.is_categorical_, kind="stable")]

    foreign.check_size(estimator.n_iter_ * estimator.n_trees_per_iteration_)
    link, factor = _link(estimator)
    boosting = Sum(link, tuple((estimator._baseline_prediction.ravel() * factor).tolist()))
    trees = [_histogram_tree(each, factor) for stage in estimator._predictors for each in stage]
    names, classes = foreign.input_names(estimator), foreign.classes_of(estimator)
    return ForeignModel(trees, names, prepare, classes, boosting, score_factor=factor)


def _link(estimator: Any) -> tuple[Link, float]:
    name = type(estimator._loss.link).__name__
    if name not in _LINKS:
        raise RulecraftError(f"The loss has the link {name}. Use one of the built-in losses.")
    return _LINKS[name]


def _averaged(estimator: Any, members: Sequence[Any]) -> ForeignModel:
    foreign.check_size(len(members))
    if members[0].n_outputs_ > 1:
        raise RulecraftError("It has several outputs. Fit a model for each target.")
    classes = foreign.classes_of(estimator)
    trees = [_averaged_tree(member, len(classes)) for member in members]
    return ForeignModel(
        trees, foreign.input_names(estimator), partial(_narrowed, estimator), classes
    )


def _narrowed(estimator: Any, inputs: Inputs) -> list[Feature]:
    features = _with_native_categories(estimator, inputs.features, "categorical")
    return [stepped(feature, to_float32) for feature in features]


def _with_native_categories(estimator: Any, given: Sequence[Feature], step: str) -> list[Feature]:
    features = list(given)
    if getattr(estimator, "is_categorical_", None) is not None:
        places = np.flatnonzero(estimator.is_categorical_)
        encoder = estimator._preprocessor.named_transformers_[step]
        coded = ordinal(encoder, Inputs([features[i] for i in places])).features
        for place, feature in zip(places, coded, strict=True):
            features[place] = feature
    return features


def _averaged_tree(member: Any, n_classes: int) -> ForeignTree:
    if n_classes and member.n_classes_ != n_classes:
        raise RulecraftError("A bagged tree saw only some of the classes. Raise max_samples.")
    tree, stats = member.tree_, _stats(member, n_classes)
    values = (np.clip(tree.value, 0, 1) if n_classes else tree.value)[:, 0].tolist()
    return [
        ForeignSplit(*split, tuple(values[i]), stats[i])
        if split
        else ForeignLeaf(i, tuple(values[i]), stats=stats[i])
        for i, split in enumerate(_splits(tree))
    ]


def _stage(tree: Any, scale: float) -> ForeignTree:
    values, counts = (tree.value[:, 0, 0] * scale).tolist(), tree.n_node_samples.tolist()
    return [
        ForeignSplit(*split) if split else foreign.counted_leaf(i, values[i], counts[i])
        for i, split in enumerate(_splits(tree))
    ]


def _breaking_ties_upward(last: ForeignTree) -> ForeignTree:
    """GradientBoostingClassifier gives a score of zero to the second class, not to the first."""
    return [evolve(node, value=(_TIE_BREAKER,)) if node.value == (0.0,) else node for node in last]


def _splits(tree: Any) -> list[tuple[foreign.ForeignTest, tuple[int, int]] | None]:
    """Each node's test and children; None for a leaf."""
    nodes = tree.__getstate__()["nodes"]
    kinds = nodes["split_kind"].tolist() if "split_kind" in nodes.dtype.names else [0] * len(nodes)

    def test(i: int, feature: int, threshold: float, missing_left: int) -> foreign.ForeignTest:
        if kinds[i] not in (_BY_BITSET, _BY_HASH):
            return foreign.Cut(feature, threshold, bool(missing_left))
        words = nodes["left_cat_bitset"][i].tolist()
        hashed = kinds[i] == _BY_HASH
        codes = (
            _hashed_left(words[0], tree._n_categories[feature])
            if hashed
            else foreign.set_bits(words)
        )
        return foreign.Members(feature, codes, bool(missing_left))

    fields = ["left_child", "right_child", "feature", "threshold", "missing_go_to_left"]
    return [
        None if left < 0 else (test(i, *parts), (left, right))
        for i, (left, right, *parts) in enumerate(nodes[fields].tolist())
    ]


def _hashed_left(seed: int, n_categories: int) -> frozenset[int]:
    """The codes that a random split sends left: those whose lowbias32 hash is odd."""
    mixed = np.arange(n_categories, dtype=np.uint32) ^ np.uint32(seed)
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
    return frozenset(np.flatnonzero(mixed & 1).tolist())


def _stats(member: Any, n_classes: int) -> list[Stats]:
    """What the tree kept of its rows. Under weights or a bootstrap, the raw figures are lost."""
    tree = member.tree_
    rows, weights = tree.n_node_samples, tree.weighted_n_node_samples
    keeps_means = n_classes or member.criterion in ("squared_error", "friedman_mse")
    if member.monotonic_cst is not None or not keeps_means:
        return [no_rows(n_classes)] * tree.node_count
    unweighted = np.array_equal(rows, weights)
    if n_classes:
        weighted = tree.value[:, 0] * weights[:, None]
        whole = np.rint(weighted)
        is_whole = np.allclose(weighted, whole, rtol=1e-12, atol=0)
        raw = (whole * (unweighted and is_whole)).astype(np.int64).tolist()
        pairs = zip(raw, (whole if is_whole else weighted).tolist(), strict=True)
        return [Counts(tuple(counts), tuple(sums)) for counts, sums in pairs]
    moments = np.column_stack([weights, tree.value[:, 0, 0], np.maximum(tree.impurity, 0)])
    raw = moments if unweighted else np.zeros_like(moments)
    both = zip(raw.tolist(), moments.tolist(), strict=True)
    return [Moments(int(n), mean, spread, *weighted) for (n, mean, spread), weighted in both]


def _histogram_tree(predictor: Any, factor: float) -> ForeignTree:
    def convert(i: int, node: Any) -> ForeignLeaf | ForeignSplit:
        if node["is_leaf"]:
            return foreign.counted_leaf(i, float(node["value"]) * factor, int(node["count"]))
        feature, missing_left = int(node["feature_idx"]), bool(node["missing_go_to_left"])
        test: foreign.ForeignTest = foreign.Cut(feature, float(node["num_threshold"]), missing_left)
        if node["is_categorical"]:
            words = predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist()
            test = foreign.Members(feature, foreign.set_bits(words), missing_left)
        return ForeignSplit(test, (int(node["left"]), int(node["right"])))

    return [convert(i, node) for i, node in enumerate(predictor.nodes)]


READERS: dict[str, Callable[[Any], ForeignModel]] = {
    f"sklearn.{family}{role}": reader
    for family, reader in {
        "DecisionTree": read_tree,
        "ExtraTree": read_tree,
        "RandomForest": read_forest,
        "ExtraTrees": read_forest,
        "Bagging": read_bagging,
        "GradientBoosting": read_gradient_boosting,
        "HistGradientBoosting": read_histogram_boosting,
    }.items()
    for role in ("Classifier", "Regressor")
}
