"""XGBoost's models, read from its JSON or UBJSON document."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import inf, log, nan, nextafter
from typing import Any

from toolz import groupby, interleave

from rulecraft.data.encode import is_missing
from rulecraft.errors import RulecraftError
from rulecraft.importers import features, foreign, ubjson
from rulecraft.importers.features import Coded, Feature, Inputs, to_float32
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.model.combination import Link, Sum

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror rank:pairwise rank:ndcg rank:map binary:logitraw",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logistic": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}

Document = Mapping[str, Any]


def read_booster(booster: Any) -> ForeignModel:
    return _read(_document(booster), stop_at_best=False)


def read_wrapper(estimator: Any) -> ForeignModel:
    if not is_missing(estimator.missing):
        raise RulecraftError(
            f"missing={estimator.missing!r} cannot be matched by thresholds. "
            "Turn that value into NaN in the data and fit again."
        )
    source = _read(_document(estimator.get_booster()), stop_at_best=True)
    return foreign.with_wrapper_classes(source, foreign.classes_of(estimator), estimator.objective)


def read_document(document: Document) -> ForeignModel:
    """A saved model, which answers as whatever saved it: a wrapper marks its files."""
    if "learner" not in document:
        raise RulecraftError(
            "It is JSON, but not what XGBoost's save_model writes. A dump is not enough, and "
            "a rulecraft model needs no importing."
        )
    return _read(document, stop_at_best="scikit_learn" in document["learner"]["attributes"])


def _document(booster: Any) -> Any:
    return ubjson.loads(bytes(booster.save_raw("ubj")))


def _read(document: Document, stop_at_best: bool) -> ForeignModel:
    """After early stopping, a wrapper predicts with the best rounds but a Booster with all."""
    learner = document["learner"]
    settings, booster = learner["learner_model_param"], learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise RulecraftError("booster='gblinear' has no trees. Fit with 'gbtree'.")
    if int(settings.get("num_target", 1)) > 1:
        raise RulecraftError("It has several outputs. Fit a model for each target or quantile.")
    model = booster.get("gbtree", booster)["model"]
    records, n_scores = model["trees"], max(int(settings["num_class"]), 1)
    if stop_at_best and "best_iteration" in learner["attributes"]:
        per_round = n_scores * int(model["gbtree_model_param"]["num_parallel_tree"])
        records = records[: (int(learner["attributes"]["best_iteration"]) + 1) * per_round]
    foreign.check_size(len(records), n_scores)
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(records)
    trees = [_tree(record, float(to_float32(weights[i]))) for i, record in enumerate(records)]
    boosting = _boosting(learner["objective"]["name"], settings["base_score"], n_scores)
    categories, codes = _frame_categories(model, document["version"]), _codes_tested(trees)
    names = learner.get("feature_names")
    if names and codes.keys() - categories.keys():
        raise RulecraftError(
            "It splits on category codes but lacks the categories, which XGBoost keeps only from "
            "3.1 on. Fit it again; or, if your columns hold the codes themselves, set the "
            "booster's feature_names to None and pass the names as features."
        )
    return ForeignModel(
        _in_turns(trees, model["tree_info"], n_scores),
        names or foreign.array_names(int(settings["num_feature"])),
        partial(_prepared, categories, codes),
        foreign.numbered_classes(boosting.link, n_scores),
        boosting,
    )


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
        base = [-log(odds) - foreign.even_odds_margin(24) for odds in odds_against]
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
    numbers = to_float32(record["split_conditions"]).tolist()
    keys = "categories_nodes", "categories_segments", "categories_sizes"
    codes = {
        i: frozenset(map(int, record["categories"][start : start + size]))
        for i, start, size in zip(*(record.get(key, ()) for key in keys), strict=True)
    }

    def convert(i: int, left: int, right: int) -> ForeignLeaf | ForeignSplit:
        if left == -1:
            return ForeignLeaf(i, (numbers[i] * weight,), float(record["sum_hessian"][i]))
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
    categories: Mapping[int, Sequence[Any]], codes: Mapping[int, set[int]], inputs: Inputs
) -> list[Feature]:
    def prepare(i: int, feature: Feature) -> Feature:
        if inputs.sparse:
            feature = _with_zero_missing(feature)
        if i in categories:
            return features.numbered(feature, categories[i], unknown=-1)
        return (
            features.self_coded(feature, codes[i])
            if i in codes
            else features.stepped(feature, to_float32)
        )

    return [prepare(i, feature) for i, feature in enumerate(inputs.features)]


def _with_zero_missing(feature: Feature) -> Coded:
    if not isinstance(feature, Coded):
        raise RulecraftError(
            f"The pipeline hands XGBoost a sparse matrix, where a zero in {feature.name!r} counts "
            "as missing. Fit again with ColumnTransformer(sparse_threshold=0)."
        )
    return features.relabelled(feature, lambda number: number or nan)


READERS: dict[str, Callable[[Any], ForeignModel]] = {
    "xgboost.Booster": read_booster,
    **{
        f"xgboost.XGB{role}": read_wrapper
        for role in ("Classifier", "Regressor", "Ranker", "RFClassifier", "RFRegressor")
    },
}
