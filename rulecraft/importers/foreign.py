"""Another library's model in one plain form, still speaking of its own numbered features."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.inputs import array_column_names
from rulecraft.errors import RulecraftError
from rulecraft.importers.features import Feature, Inputs
from rulecraft.model.combination import MEAN, Combination, Link
from rulecraft.model.limits import MAX_CLASSES, MAX_TREES
from rulecraft.model.schema import Label
from rulecraft.model.stats import Moments, Stats, no_rows
from rulecraft.support.arrays import Array

MAX_FEATURES = 100_000
_NO_ROWS = no_rows(0)
_SEARCHES = {
    f"sklearn.{way}SearchCV" for way in ("Grid", "Randomized", "HalvingGrid", "HalvingRandom")
}


@frozen
class Cut:
    """The first child for `feature <= at_most`."""

    feature: int
    at_most: float
    missing_first: bool


@frozen
class Members:
    """The first child for these category codes."""

    feature: int
    codes: frozenset[int]
    missing_first: bool


type ForeignTest = Cut | Members


@frozen
class ForeignLeaf:
    """`id` is the source's own number for the leaf, and `cover` its share of the training."""

    id: int
    value: tuple[float, ...]
    cover: float = 0.0
    stats: Stats = _NO_ROWS


@frozen
class ForeignSplit:
    """`children` are positions in the tree. Without a `value`, it takes the mean of its leaves."""

    test: ForeignTest
    children: tuple[int, int]
    value: tuple[float, ...] | None = None
    stats: Stats = _NO_ROWS


# The root comes first.
type ForeignTree = Sequence[ForeignLeaf | ForeignSplit]


@frozen(eq=False)
class ForeignModel:
    """`prepare` is what the library does to its input before the trees see it.

    A booster's score is `score_factor` times the source's own, less `margin`: see
    `even_odds_margin`. `epsilon` is that of the floats it answers in, and no rounding moves an
    answer by `tolerance`. `scorer` gives the answers of a source that is a booster or a file.
    """

    trees: Sequence[ForeignTree]
    names: Sequence[str]
    prepare: Callable[[Inputs], Sequence[Feature]]
    classes: tuple[Label, ...] = ()
    combination: Combination = MEAN
    is_single_tree: bool = False
    positive: Label | None = None
    cutoff: float | None = None
    score_factor: float = 1.0
    margin: float = 0.0
    epsilon: float = 2.0**-52
    tolerance: float = 1e-10
    scorer: Callable[[Any], Array] | None = None


def counted_leaf(rule: int, value: float, rows: int) -> ForeignLeaf:
    """A leaf that adds to a score, with the number of training rows that reached it."""
    return ForeignLeaf(rule, (value,), rows, Moments(rows, value, 0.0, float(rows), value, 0.0))


def renumbered(tree: ForeignTree, places: Sequence[int]) -> ForeignTree:
    """The tree with its features at these places."""
    return [
        evolve(node, test=evolve(node.test, feature=places[node.test.feature]))
        if isinstance(node, ForeignSplit)
        else node
        for node in tree
    ]


def array_names(count: int) -> list[str]:
    """The names that scoring gives an array's columns, if there are not too many."""
    if count > MAX_FEATURES:
        raise RulecraftError(f"It has {count:,} features, and the limit is {MAX_FEATURES:,}.")
    return list(array_column_names(count))


def check_size(n_trees: int, n_scores: int = 1) -> None:
    """Refuse a model that is past a limit before any of its trees is read."""
    if not 0 < n_trees <= MAX_TREES:
        raise RulecraftError(f"It has {n_trees:,} trees; a forest has from 1 to {MAX_TREES:,}.")
    if not 0 < n_scores <= MAX_CLASSES:
        raise RulecraftError(f"It has {n_scores:,} classes; a model has at most {MAX_CLASSES:,}.")


def numbered_classes(link: Link, n_scores: int) -> tuple[int, ...]:
    """The classes of a model that keeps no labels."""
    return tuple(range({"logistic": 2, "softmax": n_scores}.get(link, 0)))


def with_wrapper_classes(
    source: ForeignModel, classes: tuple[Label, ...], objective: object
) -> ForeignModel:
    """A booster under the labels of its scikit-learn wrapper; a regressor has none."""
    if len(classes) != len(source.classes):
        raise RulecraftError(
            f"The objective {objective!r} cannot be matched in a "
            f"{'classifier' if classes else 'regressor'}. Import its booster instead."
        )
    return evolve(source, classes=classes)


def even_odds_margin(mantissa_bits: int) -> float:
    """The largest score for which `1 / (1 + exp(-score))` still rounds to one half.

    A library that labels by that probability gives the first class up to here, not just up to
    zero. Taking this off the base score follows it, and is below the library's own precision.
    """
    return 1.5 * 2.0**-mantissa_bits


def set_bits(words: Iterable[int]) -> frozenset[int]:
    """The members of a bitset that is stored as 32-bit words."""
    return frozenset(
        32 * i + bit for i, word in enumerate(words) if word for bit in range(32) if word >> bit & 1
    )


def kind_of(estimator: object) -> str:
    """A name such as "sklearn.Pipeline", so that the library need not be imported.

    A subclass has its own name, as it may answer otherwise.
    """
    return f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}"


def unwrapped(estimator: Any) -> Any:
    """The estimator that a search chose, or that was frozen. Any other is itself."""
    if kind_of(estimator) == "sklearn.FrozenEstimator":
        return unwrapped(estimator.estimator)
    if kind_of(estimator) not in _SEARCHES:
        return estimator
    if not hasattr(estimator, "best_estimator_"):
        raise RulecraftError("The search has no best estimator. Fit it, with refit=True.")
    return unwrapped(estimator.best_estimator_)


def require_fitted(estimator: object) -> None:
    if not hasattr(estimator, "n_features_in_"):
        raise RulecraftError(f"The {type(estimator).__name__} is not fitted. Call its fit first.")


def input_names(estimator: Any) -> Sequence[str]:
    require_fitted(estimator)
    if hasattr(estimator, "feature_names_in_"):
        return [str(name) for name in estimator.feature_names_in_]
    return array_names(estimator.n_features_in_)


def classes_of(estimator: object) -> tuple[Label, ...]:
    """A classifier's labels as plain values; none for a regressor."""
    labels = getattr(estimator, "classes_", ())
    return tuple(label.item() if isinstance(label, np.generic) else label for label in labels)
