"""A source with its answers put on another scale."""

from collections.abc import Callable, Sequence
from math import log
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.errors import RulecraftError
from rulecraft.importers.foreign import (
    ForeignLeaf,
    ForeignModel,
    ForeignSplit,
    ForeignTree,
    counted_leaf,
    kind_of,
)
from rulecraft.importers.functions import Elementary, operations_of
from rulecraft.importers.pipelines import steps_of
from rulecraft.model.combination import Link, Sum
from rulecraft.model.stats import no_rows
from rulecraft.support.arrays import Array

_SCALERS = {f"sklearn.{name}Scaler" for name in ("Standard", "MinMax", "MaxAbs", "Robust")}
_AFFINE = np.add, np.subtract, np.multiply, np.divide, np.negative
# So far from zero that the shift's rounding does not show in the slope.
_FAR = 2.0**100


def with_values(tree: ForeignTree, change: Callable[[Array], Array]) -> ForeignTree:
    """A tree that predicts by itself, after a change to its values: [node, part]."""
    values = change(np.array([node.value for node in tree])).tolist()
    return [evolve(node, value=tuple(value)) for node, value in zip(tree, values, strict=True)]


def as_sum(source: ForeignModel, link: Link, slope: float, shift: float) -> ForeignModel:
    """The model whose score is `slope * x + shift`.

    There x is a booster's one score, or a forest's value or probability of its second class.
    """
    plain = without_margin(source)
    if isinstance(plain.combination, Sum):
        factor, base = slope, plain.combination.base[0] * slope + shift
    else:
        factor, base = slope / len(source.trees), shift

    def adding(node: ForeignLeaf | ForeignSplit) -> ForeignLeaf | ForeignSplit:
        if isinstance(node, ForeignSplit):
            return ForeignSplit(node.test, node.children)
        leaf = counted_leaf(node.id, node.value[-1] * factor, node.stats.rows)
        return evolve(leaf, cover=node.cover or node.stats.weight)

    trees = [list(map(adding, tree)) for tree in source.trees]
    return evolve(plain, trees=trees, combination=Sum(link, (base,)), score_factor=1.0)


def without_margin(source: ForeignModel) -> ForeignModel:
    """For a wrapper that decides the label in its own way."""
    if not (source.margin and isinstance(source.combination, Sum)):
        return source
    base = (source.combination.base[0] + source.margin,)
    return evolve(source, combination=evolve(source.combination, base=base), margin=0.0)


def with_raw_target(source: ForeignModel, transformer: Any) -> ForeignModel:
    """A regressor whose predictions then pass through the transformer's inverse."""
    if source.is_single_tree:
        tree = with_values(source.trees[0], lambda y: np.asarray(transformer.inverse_transform(y)))
        # The tree's means and variances are those of the transformed target.
        return evolve(source, trees=[[evolve(node, stats=no_rows(0)) for node in tree]])
    operations = [each for step in steps_of(transformer)[::-1] for each in _inverse(step)]
    if not operations:
        return source
    if source.combination.link != "identity":
        raise RulecraftError(
            "The regressor's loss has a link of its own. Fit it on the target as it is."
        )
    n_affine = next((i for i, op in enumerate(operations) if op.function not in _AFFINE), None)
    ends = np.array([0.0, _FAR])
    for operation in operations[:n_affine]:
        ends = operation(ends)
    link, factor = _link([] if n_affine is None else operations[n_affine:])
    shift, far = ends.tolist()
    return as_sum(source, link, (far - shift) / _FAR * factor, shift * factor)


def _inverse(step: Any) -> Sequence[Elementary]:
    if kind_of(step) in _SCALERS:
        shift, far = np.ravel(step.inverse_transform(np.array([[0.0], [_FAR]]))).tolist()
        return Elementary(np.multiply, (far - shift) / _FAR), Elementary(np.add, shift)
    if kind_of(step) == "sklearn.FunctionTransformer":
        found = operations_of(step.inverse_func or (lambda y: y), step.inv_kw_args)
        if found is not None:
            return found
    raise _not_a_log()


def _link(operations: Sequence[Elementary]) -> tuple[Link, float]:
    """The link that does these operations, and the factor on its score."""
    match operations:
        case []:
            return "identity", 1.0
        case [Elementary(np.expm1)]:
            return "expm1", 1.0
        case [Elementary(np.exp), *rest]:
            factor = 1.0
        case [Elementary(np.exp2), *rest]:
            factor = log(2)
        case [Elementary(np.power, base, True), *rest]:
            factor = log(base)
        case _:
            raise _not_a_log()
    if rest not in ([], [Elementary(np.subtract, 1)]):
        raise _not_a_log()
    return "expm1" if rest else "exp", factor


def _not_a_log() -> RulecraftError:
    return RulecraftError(
        "Of several trees, the target may be scaled or under a log or log1p, and this one has "
        "another transform. Import its regressor_, and apply the inverse to the predictions."
    )
