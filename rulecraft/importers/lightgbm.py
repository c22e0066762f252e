"""LightGBM's models, read from its text format."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import nan
from typing import Any

import numpy as np

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.features import (
    Feature,
    Inputs,
    Measured,
    common_type,
    numbered,
    self_coded,
    stepped,
    to_float32,
)
from rulecraft.importers.foreign import ForeignModel, ForeignSplit, ForeignTree
from rulecraft.model.combination import Link, Sum
from rulecraft.support.arrays import Array

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "logistic": "binary cross_entropy",
    "softmax": "multiclass",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}

# The parts of a split's decision_type.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
# In a dense row, anything this close to zero is read as zero.
_ZERO = float(np.float32(1e-35))

type Block = Mapping[str, str]


def read_booster(booster: Any) -> ForeignModel:
    # This stops at the best iteration, as predict does.
    return read_text(booster.model_to_string())


def read_wrapper(estimator: Any) -> ForeignModel:
    if estimator.get_params().get("pred_early_stop"):
        raise RulecraftError("pred_early_stop skips trees for some rows. Turn it off.")
    source = read_booster(estimator.booster_)
    return foreign.with_wrapper_classes(source, foreign.classes_of(estimator), estimator.objective_)


def read_text(text: str) -> ForeignModel:
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees\n")
    if not end or "\nend of parameters" not in tail:
        raise RulecraftError("It is cut off. Save the model again.")
    top, *blocks = body.split("\nTree=")
    head = _fields(top)
    n_scores = int(head["num_tree_per_iteration"])
    foreign.check_size(len(blocks), n_scores)
    link, scale = _link(head.get("objective", "custom"))
    if "average_output" in head:
        scale /= len(blocks) / n_scores
    trees = [_tree(_fields(block), scale) for block in blocks]
    margin = foreign.even_odds_margin(53) if link == "logistic" else 0.0
    return ForeignModel(
        trees,
        _names(head),
        partial(_prepared, head["feature_infos"].split(" "), tail),
        foreign.numbered_classes(link, n_scores),
        Sum(link, (0.0 - margin,) * n_scores),
        score_factor=scale,
        margin=margin,
        scorer=partial(_scores, text),
    )


def _scores(text: str, rows: Any) -> Array:
    import lightgbm

    return np.asarray(lightgbm.Booster(model_str=text).predict(rows))


def _fields(block: str) -> Block:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _names(head: Block) -> list[str]:
    names = head["feature_names"].split(" ")
    unnamed = all(name == f"Column_{i}" for i, name in enumerate(names))
    return foreign.array_names(len(names)) if unnamed else names


def _link(objective: str) -> tuple[Link, float]:
    """The link, and the factor on its scores."""
    name, *options = objective.split(" ")
    if name not in _LINKS or "sqrt" in options:
        raise RulecraftError(
            f"The objective {objective!r:.80} cannot be matched. Use one of {', '.join(_LINKS)}, "
            "without reg_sqrt."
        )
    settings = dict(option.partition(":")[::2] for option in options)
    return _LINKS[name], float(settings.get("sigmoid", 1))


def _tree(fields: Block, scale: float) -> ForeignTree:
    """The splits, then the leaves. The file numbers them apart, leaf i as the complement of i."""

    def listed(key: str, kind: Callable[[str], Any] = int) -> list[Any]:
        return [kind(word) for word in fields.get(key, "").split()]

    def test(feature: int, threshold: float, decision: int) -> foreign.ForeignTest:
        if decision & _CATEGORICAL:
            start, stop = boundaries[int(threshold) : int(threshold) + 2]
            return foreign.Members(
                feature, foreign.set_bits(words[start:stop]), missing_first=False
            )
        if decision & _ZERO_IS_MISSING:
            raise RulecraftError(
                "zero_as_missing cannot be matched by thresholds. Turn those zeros into NaN in "
                "the data and fit again without it."
            )
        # Where training saw no NaN, it is read as zero.
        first = decision & _DEFAULT_LEFT if decision & _NAN_IS_MISSING else threshold >= 0
        return foreign.Cut(feature, threshold, bool(first))

    def place(child: int) -> int:
        return child if child >= 0 else len(values) - 1 + ~child

    if fields.get("is_linear", "0") != "0":
        raise RulecraftError("linear_tree puts a linear model in each leaf. Fit without it.")
    values, boundaries = listed("leaf_value", float), listed("cat_boundaries")
    words, counts = listed("cat_threshold"), listed("leaf_count") or [0] * len(values)
    columns = listed("split_feature"), listed("threshold", float), listed("decision_type")
    nodes = zip(listed("left_child"), listed("right_child"), *columns, strict=True)
    splits = [ForeignSplit(test(*own), (place(left), place(right))) for left, right, *own in nodes]
    if not len(splits) + 1 == len(values) == int(fields["num_leaves"]):
        raise ValueError("a tree has the wrong number of leaves")
    return [*splits, *(foreign.counted_leaf(i, v * scale, counts[i]) for i, v in enumerate(values))]


def _prepared(ranges: Sequence[str], tail: str, inputs: Inputs) -> list[Feature]:
    categories = _frame_categories(tail, ranges, inputs.features)
    narrows = inputs.is_array and common_type(inputs.features).kind in "iu"

    def prepare(i: int, feature: Feature, seen: str) -> Feature:
        if i in categories:
            return numbered(feature, categories[i], unknown=nan)
        if _is_categorical(seen):
            return self_coded(feature, [code for code in map(int, seen.split(":")) if code >= 0])
        feature = stepped(feature, to_float32) if narrows else feature
        return feature if inputs.sparse else stepped(feature, _flushed_to_zero)

    return [prepare(i, *pair) for i, pair in enumerate(zip(inputs.features, ranges, strict=True))]


def _flushed_to_zero(numbers: Any) -> Any:
    return np.where(np.abs(numbers) <= _ZERO, 0.0, numbers)


def _is_categorical(seen: str) -> bool:
    """A feature's range is "[low:high]", its category codes joined by colons, or "none"."""
    return seen != "none" and not seen.startswith("[")


def _frame_categories(
    tail: str, ranges: Sequence[str], features: Sequence[Feature]
) -> dict[int, Sequence[Any]]:
    """The categories of each feature that was a pandas category column.

    The file lists them in column order but does not say whose they are. A sample does. By default
    they are the categorical features'. Ordered ones pass as numbers, and only their range gives
    them away.
    """
    line = re.search(r"^pandas_categorical:(.*)", tail, re.M)
    lists = (json.loads(line[1]) if line else None) or []
    shown = [i for i, each in enumerate(features) if isinstance(each, Measured) and each.levels]
    if len(shown) == len(lists):
        return dict(zip(shown, lists, strict=True))
    setting = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.M)
    declared = {int(i) for i in setting[1].split(",")} if setting else set()
    declared |= {i for i, seen in enumerate(ranges) if _is_categorical(seen)}
    for candidates in sorted(declared), range(len(ranges)):
        earliest = _first_fits(lists, candidates, ranges)
        latest = _first_fits(lists[::-1], reversed(candidates), ranges)[::-1]
        if len(earliest) == len(lists) and earliest == latest:
            return dict(zip(earliest, lists, strict=True))
    raise RulecraftError(
        "LightGBM did not record which columns were pandas categories. Give from_model some rows "
        "of the pandas frame as data."
    )


def _first_fits(
    lists: Sequence[Sequence[Any]], candidates: Iterable[int], ranges: Sequence[str]
) -> list[int]:
    """For each list in turn, the next feature whose values could be positions in it."""
    found: list[int] = []
    for i in candidates:
        ends = [] if ranges[i] == "none" else map(float, ranges[i].strip("[]").split(":"))
        lowest = -1 if _is_categorical(ranges[i]) else 0
        if len(found) < len(lists) and all(
            end.is_integer() and lowest <= end < len(lists[len(found)]) for end in ends
        ):
            found.append(i)
    return found


READERS: dict[str, Callable[[Any], ForeignModel]] = {
    "lightgbm.Booster": read_booster,
    **{f"lightgbm.LGBM{role}": read_wrapper for role in ("Classifier", "Regressor", "Ranker")},
}
