"""XGBoost's models, read from its JSON or UBJSON document."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import inf, isnan, log, nan, nextafter
from typing import Any

from toolz import groupby, interleave

from rulecraft.errors import RulecraftError
from rulecraft.importers import features, foreign, ubjson
from rulecraft.importers.features import Feature, Inputs, Measured, to_float32
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.model.combination import Link, Sum
from rulecraft.support.arrays import Array

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror rank:pairwise rank:ndcg rank:map binary:logitraw",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logistic": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_MARGIN = foreign.even_odds_margin(24)

type Document = Mapping[str, Any]


def read_booster(booster: Any, missing: float | None = None) -> ForeignModel:
    content = bytes(booster.save_raw("ubj"))
    return _read(content, ubjson.loads(content), missing, stop_at_best=False)


def read_wrapper(estimator: Any) -> ForeignModel:
    content = bytes(estimator.get_booster().save_raw("ubj"))
    source = _read(content, ubjson.loads(content), estimator.missing, stop_at_best=True)
    return foreign.with_wrapper_classes(source, foreign.classes_of(estimator), estimator.objective)


def read_saved(content: bytes, document: Document, missing: float | None) -> ForeignModel:
    """A saved model, which answers as whatever saved it: a wrapper marks its files."""
    mark = document["learner"]["attributes"].get("scikit_learn")
    if mark and missing is None:
        missing = json.loads(mark).get("missing")  # which version 2 stopped recording
    return _read(content, document, missing, stop_at_best=mark is not None)


def _read(
    content: bytes, document: Document, missing: float | None, stop_at_best: bool
) -> ForeignModel:
    """After early stopping, a wrapper predicts with the best rounds but a Booster with all."""
    learner = document["learner"]
    settings, booster = learner["learner_model_param"], learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise RulecraftError("booster='gblinear' has no trees. Fit with 'gbtree'.")
    if int(settings.get("num_target", 1)) > 1:
        raise RulecraftError("It has several outputs. Fit a model for each target or quantile.")
    model = booster.get("gbtree", booster)["model"]
    records, n_scores = model["trees"], max(int(settings["num_class"]), 1)
    rounds = int(learner["attributes"].get("best_iteration", -1)) + 1 if stop_at_best else 0
    if rounds:
        per_round = n_scores * int(model["gbtree_model_param"]["num_parallel_tree"])
        records = records[: rounds * per_round]
    foreign.check_size(len(records), n_scores)
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(records)
    trees = [_tree(record, float(to_float32(weights[i]))) for i, record in enumerate(records)]
    boosting = _boosting(learner["objective"]["name"], settings["base_score"], n_scores)
    categories, codes = _frame_categories(model, document["version"]), _codes_tested(trees)
    names = learner.get("feature_names")
    code = nan if missing is None else float(to_float32(missing))
    return ForeignModel(
        _in_turns(trees, model["tree_info"], n_scores),
        names or foreign.array_names(int(settings["num_feature"])),
        partial(_prepared, categories, codes, bool(names), code),
        foreign.numbered_classes(boosting.link, n_scores),
        boosting,
        margin=_MARGIN if boosting.link == "logistic" else 0.0,
        epsilon=2.0**-23,
        tolerance=3e-5,
        scorer=partial(_scores, content, rounds, code),
    )


def _scores(content: bytes, rounds: int, missing: float, rows: Any) -> Array:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    if "multi:softmax" in booster.save_config():  # which gives labels alone
        booster.set_param("objective", "multi:softprob")
    matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True)
    scores: Array = booster.predict(matrix, iteration_range=(0, rounds), validate_features=False)
    return scores


def _boosting(objective: str, base_score: str, n_scores: int) -> Sum:
    if objective not in _LINKS:
        raise RulecraftError(
            f"The objective {objective!r:.80} cannot be matched. Use one of {', '.join(_LINKS)}."
        )
    link, base = _LINKS[objective], to_float32(json.loads(base_score)).ravel().tolist()
    # The base score is saved as a prediction, on the far side of the link.
    if link == "exp":
        base = [log(score) for score in base]
    elif link == "logistic":
        # XGBoost's own float32 steps: near 1, they lose digits that its answers then lack.
        odds_against = [float(to_float32(to_float32(1 / score) - 1)) for score in base]
        base = [-log(odds) - _MARGIN for odds in odds_against]
    return Sum(link, tuple(base * n_scores if len(base) == 1 else base))


def _in_turns(trees: list[ForeignTree], owners: Sequence[int], n_scores: int) -> list[ForeignTree]:
    """The trees with the classes taking turns. Parallel trees are saved a class at a time."""
    by_class = groupby(owners.__getitem__, range(len(trees)))
    if any(len(by_class.get(k, ())) * n_scores != len(trees) for k in range(n_scores)):
        raise ValueError("the classes have different numbers of trees")
    return [trees[i] for i in interleave(by_class[k] for k in range(n_scores))]


def _tree(record: Document, weight: float) -> ForeignTree:
    if int(record["tree_param"]["size_leaf_vector"]) > 1:
        raise RulecraftError("multi_strategy='multi_output_tree' is not read. Fit without it.")
    numbers, covers = to_float32([record["split_conditions"], record["sum_hessian"]]).tolist()
    keys = "categories_nodes", "categories_segments", "categories_sizes"
    codes = {
        i: frozenset(map(int, record["categories"][start : start + size]))
        for i, start, size in zip(*(record.get(key, ()) for key in keys), strict=True)
    }

    def convert(i: int, left: int, right: int) -> ForeignLeaf | ForeignSplit:
        if left == -1:
            return ForeignLeaf(i, (numbers[i] * weight,), covers[i])
        feature, missing_left = record["split_indices"][i], bool(record["default_left"][i])
        if i in codes:  # the listed categories go right
            return ForeignSplit(foreign.Members(feature, codes[i], not missing_left), (right, left))
        # The test is `<`, which nothing passes at minus infinity.
        at_most = nextafter(numbers[i], -inf) if numbers[i] > -inf else nan
        return ForeignSplit(foreign.Cut(feature, at_most, missing_left), (left, right))

    children = zip(record["left_children"], record["right_children"], strict=True)
    return [convert(i, *pair) for i, pair in enumerate(children)]


def _frame_categories(model: Document, version: Sequence[int]) -> dict[int, Sequence[Any]]:
    """The categories of each feature that a frame supplied, which XGBoost keeps from 3.1 on."""

    def categories(column: Document) -> Sequence[Any]:
        if "offsets" not in column:
            return list(column["values"])
        utf8 = bytes(byte & 0xFF for byte in column["values"])
        if not utf8.isascii() and tuple(version) < (3, 4):
            raise RulecraftError(
                "It has categories that are not ASCII, which XGBoost before 3.4 saves cut short. "
                "Fit it again with a later XGBoost, or with ASCII names."
            )
        return [utf8[start:stop].decode() for start, stop in pairwise(column["offsets"])]

    columns = model["cats"]["enc"] if "cats" in model else []
    return {i: found for i, column in enumerate(columns) if (found := categories(column))}


def _codes_tested(trees: Sequence[ForeignTree]) -> dict[int, set[int]]:
    codes: dict[int, set[int]] = {}
    for node in (node for tree in trees for node in tree):
        if isinstance(node, ForeignSplit) and isinstance(node.test, foreign.Members):
            codes.setdefault(node.test.feature, set()).update(node.test.codes)
    return codes


def _prepared(
    categories: Mapping[int, Sequence[Any]],
    codes: Mapping[int, set[int]],
    from_frame: bool,
    missing: float,
    inputs: Inputs,
) -> list[Feature]:
    def as_numbers(i: int, feature: Feature) -> Feature:
        if i in categories:
            return features.numbered(feature, categories[i], unknown=-1)
        if i not in codes:
            return feature
        if from_frame:
            return features.numbered(feature, _levels(feature, codes[i]), unknown=-1)
        listed = {*codes[i], int(missing)} if missing.is_integer() else codes[i]
        return features.self_coded(feature, listed)

    def prepare(i: int, feature: Feature) -> Feature:
        feature = as_numbers(i, feature)
        if inputs.sparse:  # which leaves its zeros out, so that they count as missing
            feature = features.blanked(feature, 0.0)
        feature = features.stepped(feature, to_float32)
        return feature if isnan(missing) else features.blanked(feature, missing)

    return [prepare(i, feature) for i, feature in enumerate(inputs.features)]


def _levels(feature: Feature, tested: set[int]) -> Sequence[Any]:
    """The categories of the sample's column, for a model that lacks its own."""
    if isinstance(feature, Measured) and len(feature.levels) > max(tested, default=0):
        return feature.levels
    raise RulecraftError(
        f"It splits on codes of {feature.name!r} but lacks the categories, which XGBoost keeps "
        "only from 3.1 on. Give from_model the training frame as data; or, if your columns hold "
        "the codes themselves, set the booster's feature_names to None and pass them as features."
    )


READERS: dict[str, Callable[[Any], ForeignModel]] = {
    "xgboost.Booster": read_booster,
    **{
        f"xgboost.XGB{role}": read_wrapper
        for role in ("Classifier", "Regressor", "Ranker", "RFClassifier", "RFRegressor")
    },
}
