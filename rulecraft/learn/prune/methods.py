"""`prune`: three ways from a tree to a smaller tree, which shares what it keeps."""

from functools import cached_property
from statistics import NormalDist
from typing import Literal, get_args

import numpy as np
from attrs import field, frozen
from toolz import concat

from rulecraft.data.inputs import as_table
from rulecraft.data.targets import known_target, read_weights, with_known_answers
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.loss import LOSSES, Loss, Poisson, default_loss, loss_for
from rulecraft.learn.prune.path import PruningPath
from rulecraft.learn.settings import Criterion, Impurity
from rulecraft.learn.summaries import group_stats
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.forest import require_tree
from rulecraft.model.tree import Tree
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.arrays import Floats
from rulecraft.support.options import check_number

Method = Literal["cost_complexity", "pessimistic", "reduced_error"]

_CONFIDENCE = 0.25
_OPTIONS: dict[Method, tuple[str, ...]] = {
    "cost_complexity": ("alpha", "max_leaves", "criterion"),
    "pessimistic": ("confidence",),
    "reduced_error": ("data", "target", "weights"),
}


@frozen(eq=False)
class PruningStep:
    """The smallest tree with the least `impurity + alpha * n_leaves`, up to the next alpha."""

    alpha: float
    n_leaves: int
    impurity: float
    _path: PruningPath = field(repr=False)

    @cached_property
    def tree(self) -> Tree:
        return self._path.pruned(self.alpha)


def pruning_path(
    tree: Tree, criterion: Criterion | Impurity | None = None
) -> tuple[PruningStep, ...]:
    """The nested trees of weakest-link pruning, from alpha 0 to the root alone."""
    arrays, loss = _arrays_with_counts(tree), _loss(tree, criterion)
    path = PruningPath.of(arrays, arrays.gains(loss))
    alphas = np.unique(np.append(path.alphas, 0.0))
    # Nodes do not keep their deviance, so it is counted from that of the whole tree.
    is_relative = isinstance(loss, Poisson)
    whole = path.gains.sum() if is_relative else loss.cost(tree.root.stats) / tree.root.stats.weight
    impurities = np.maximum(whole - path.sum_kept(path.gains, alphas), 0.0)
    steps = zip(alphas.tolist(), path.n_leaves(alphas).tolist(), impurities.tolist(), strict=True)
    return tuple(PruningStep(*step, path) for step in steps)


def prune(
    tree: Tree,
    method: Method | None = None,
    *,
    alpha: float | None = None,
    max_leaves: int | None = None,
    criterion: Criterion | Impurity | None = None,
    confidence: float | None = None,
    data: object = None,
    target: object = None,
    weights: object = None,
) -> Tree:
    """A smaller tree. The method follows from the options given, and is pessimistic by default.

    Cost-complexity takes `alpha`, the cost of a leaf, or `max_leaves`. Pessimistic takes C4.5's
    `confidence` (0.25). Reduced-error takes held-out `data`.
    """
    options = locals()
    given = [name for name in concat(_OPTIONS.values()) if options[name] is not None]
    implied = [each for each, names in _OPTIONS.items() if set(names) & set(given)]
    method = method or (implied[0] if implied else "pessimistic")
    check_choice("pruning method", method, get_args(Method))
    if stray := [name for name in given if name not in _OPTIONS[method]]:
        raise RulecraftError(
            f"{stray[0]} does not apply to {method} pruning, "
            f"which takes {', '.join(_OPTIONS[method])}."
        )
    if method == "cost_complexity":
        return _by_complexity(tree, alpha, max_leaves, criterion)
    if method == "pessimistic":
        return pessimistic(tree, _CONFIDENCE if confidence is None else confidence)
    return _by_held_out_error(tree, data, target, weights)


def pessimistic(tree: Tree, confidence: float = _CONFIDENCE) -> Tree:
    """Collapse each split whose leaves err no less than it would, at upper confidence limits."""
    check_number("confidence", confidence, 1e-9, 0.5)
    arrays = _arrays_with_counts(tree)
    if not tree.classes:
        raise RulecraftError("Pessimistic pruning is for classes. Give alpha, max_leaves or data.")
    summary = arrays.summary
    # Weights that are fractions of a row, such as ones that sum to 1, count as rows.
    rows = np.maximum(summary.weights * max(1.0, summary.rows[0] / summary.weights[0]), 1e-9)
    stakes = summary.tallies @ _cost_matrix(tree).max(axis=1)
    rates = _mistakes(arrays, summary.tallies) / np.where(stakes > 0, stakes, 1.0)
    return _keep_improvements(arrays, stakes * _upper_limit(rates, rows, confidence))


def _upper_limit(rates: Floats, rows: Floats, confidence: float) -> Floats:
    """C4.5's upper limit: exact without errors, else Wilson's, with half an error added."""
    z, rate = NormalDist().inv_cdf(1 - confidence), np.minimum(rates + 0.5 / rows, 1.0)
    spread = z * np.sqrt(rate * (1 - rate) / rows + z * z / (4 * rows * rows))
    wilson = (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)
    return np.where(rates > 0, wilson, 1 - confidence ** (1 / rows))


def _by_complexity(
    tree: Tree, alpha: float | None, max_leaves: int | None, criterion: Criterion | Impurity | None
) -> Tree:
    if (alpha is None) == (max_leaves is None):
        raise RulecraftError("Cost-complexity pruning takes one of alpha and max_leaves.")
    path = pruning_path(tree, criterion)
    if max_leaves is not None:
        check_number("max_leaves", max_leaves, 1, whole=True)
        return next(step for step in path if step.n_leaves <= max_leaves).tree
    check_number("alpha", alpha, 0)
    return next(step for step in reversed(path) if step.alpha <= (alpha or 0.0)).tree


def _by_held_out_error(tree: Tree, data: object, target: object, weights: object) -> Tree:
    arrays = TreeArrays.of(require_tree(tree, "prune"))
    if data is None or not (table := as_table(data)).n_rows:
        raise RulecraftError("Reduced-error pruning needs held-out rows. Pass them as data=.")
    table, target, weights = with_known_answers(table, tree.schema, target, weights)
    answers = known_target(table, tree.schema, target)
    truth = arrays.at_every_node(
        group_stats(leaf_index(tree, table), tree.n_leaves, answers, read_weights(table, weights))
    )
    if tree.classes:
        # A label that the tree does not know is a mistake whatever is pruned.
        return _keep_improvements(arrays, _mistakes(arrays, truth.tallies[:, : len(tree.classes)]))
    values = np.array([node.value for node in arrays.nodes])
    return _keep_improvements(arrays, default_loss(tree.schema).held_out(values, truth))


def _keep_improvements(arrays: TreeArrays, errors: Floats) -> Tree:
    """The smallest subtree with the least error, given each node's error as a leaf."""
    least, splitting = errors.tolist(), np.zeros(len(errors), dtype=np.bool_)
    for node in np.flatnonzero(arrays.branches)[::-1].tolist():
        below = sum(least[child] for child in arrays.children[node])
        if below < least[node] - 1e-12 * abs(least[node]):
            least[node], splitting[node] = below, True
    return arrays.rebuilt(splitting)


def _mistakes(arrays: TreeArrays, counts: Floats) -> Floats:
    """The cost of each node's label on rows with these class counts."""
    tree = arrays.tree
    position = {label: i for i, label in enumerate(tree.classes)}
    labels = [position[tree.prediction(node)] for node in arrays.nodes]
    return np.asarray((counts * _cost_matrix(tree).T[labels]).sum(axis=1))


def _cost_matrix(tree: Tree) -> Floats:
    return np.array(tree.schema.costs) if tree.schema.costs else 1 - np.eye(len(tree.classes))


def _arrays_with_counts(tree: Tree) -> TreeArrays:
    if not require_tree(tree, "Pruning").root.stats.rows:
        raise RulecraftError("This tree has no training counts to prune by. Get them with refit.")
    return TreeArrays.of(tree)


def _loss(tree: Tree, criterion: Criterion | Impurity | None) -> Loss:
    usual = default_loss(tree.schema)
    if not (callable(criterion) and tree.classes):
        names = [
            name for name, each in LOSSES.items() if each.task == usual.task and not each.by_ratio
        ]
        check_choice("criterion for this tree:", criterion or usual.name, names)
    return usual if criterion is None else loss_for(criterion)
