"""What nodes answer: their own rates, shrunk toward their ancestors' and kept monotone."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulecraft.learn.prune.path import PruningPath, path_for
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.nodes import Split
from rulecraft.model.questions import IsMissing
from rulecraft.model.tree import Tree, trusted_tree
from rulecraft.support.arrays import Floats

_PURE_NOISE = 1e9


def shrunk(tree: Tree, constraints: Constraints, amount: float) -> Tree:
    """The tree with shrunk values, less the splits below which those are all the same."""
    path = path_for(tree, constraints)
    arrays, (values,) = path.arrays, shrunk_values(path, constraints, [amount])
    differing = (values != values[arrays.parents]).any(axis=1)
    useful = arrays.over_subtrees(arrays.over_children(differing)) > 0
    return trusted_tree(arrays.rebuilt(useful, values).root, tree.schema)


def shrunk_values(
    path: PruningPath, constraints: Constraints, amounts: Sequence[float]
) -> Iterator[Floats]:
    """For each amount of shrinkage, each node's value: [node, component].

    A node moves from its parent's value toward its own rate by the product of two shares. The first
    is 1 - amount * noise / gain for the split above it, as in the positive-part James-Stein
    estimator. The second is n / (n + amount / 2), as if it had that many more of its parent's rows.
    """
    arrays, summary = path.arrays, path.arrays.summary
    noise, alphas = constraints.noise(summary) / summary.weights[0], path.alphas
    noise_ratios = np.divide(noise, alphas, out=np.full_like(noise, _PURE_NOISE), where=alphas > 0)
    rates, observations = summary.estimates, constraints.observations(summary)
    for amount in amounts:
        values = rates.copy()
        shares = np.maximum(1 - amount * noise_ratios[arrays.parents], 0) / (
            1 + amount / 2 / observations
        )
        for level in arrays.levels if amount else ():
            above = values[arrays.parents[level]]
            values[level] = above + shares[level, None] * (values[level] - above)
        yield keep_monotone(arrays, values)


def keep_monotone(arrays: TreeArrays, values: Floats) -> Floats:
    """The values, clipped so that the schema's monotone constraints hold for every input.

    A split on a constrained column sets a bound midway between its children, which all the leaves
    on one side stay below and all on the other stay above.
    """
    schema = arrays.tree.schema
    if not any(column.monotone for column in schema.columns) or len(schema.classes) == 1:
        return values
    scores = values[:, -1].tolist()
    lows, highs = [-np.inf] * len(scores), [np.inf] * len(scores)
    for i, node in enumerate(arrays.nodes):
        children = arrays.children[i]
        for child in children:
            lows[child], highs[child] = lows[i], highs[i]
            scores[child] = min(max(scores[child], lows[i]), highs[i])
        if isinstance(node, Split) and not isinstance(node.question, IsMissing):
            direction = schema.column(node.question.column).monotone
            if direction and len(children) == 2:
                lower, upper = children[::direction]
                highs[lower] = lows[upper] = middle = (scores[lower] + scores[upper]) / 2
                scores[lower], scores[upper] = (
                    min(scores[lower], middle),
                    max(scores[upper], middle),
                )
    clipped = np.array(scores)
    return np.column_stack([1 - clipped, clipped] if schema.classes else [clipped])
