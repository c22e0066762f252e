"""What nodes answer: their own rates, shrunk toward their ancestors' and kept monotone."""

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.outline import Outline, outline
from rulecraft.learn.summaries import Summary
from rulecraft.model.nodes import Split
from rulecraft.model.questions import IsMissing
from rulecraft.model.tree import Tree


def with_estimates(tree: Tree, shrinkage: float) -> Tree:
    """A freshly grown tree with its values shrunk and constrained, where either is asked for."""
    if not shrinkage and not any(column.monotone for column in tree.schema.columns):
        return tree
    shape = outline(tree)
    values = estimates(shape, shrinkage)
    # Clipping can leave a whole subtree with one answer, and then it need not split.
    differing = (values != values[shape.parents]).any(axis=1)
    useful = shape.over_children(differing) > 0
    for level in reversed(list(shape.levels())):
        np.logical_or.at(useful, shape.parents[level], useful[level])
    return Tree(shape.rebuilt(useful, values).root, tree.schema)


def estimates(shape: Outline, shrinkage: float) -> Array:
    """Each node's value: [node, component]."""
    return keep_monotone(shape, _shrunk(shape, shape.summary, shrinkage))


def _shrunk(shape: Outline, summary: Summary, shrinkage: float) -> Array:
    """Each node's estimate as if it also held `shrinkage` rows of its parent's value."""
    values = summary.estimates.copy()
    if shrinkage:
        prior = shrinkage * summary.weights[0] / summary.rows[0]
        pull = (prior / (prior + summary.weights))[:, None]
        for level in shape.levels():
            values[level] += pull[level] * (values[shape.parents[level]] - values[level])
    return values


def keep_monotone(shape: Outline, values: Array) -> Array:
    """The values, clipped so that the schema's monotone constraints hold for every input.

    A split on a constrained column sets a bound midway between its children, which all the leaves
    on one side stay below and all on the other stay above.
    """
    schema = shape.tree.schema
    if not any(column.monotone for column in schema.columns) or len(schema.classes) == 1:
        return values
    scores = values[:, -1].tolist()
    lows, highs = [-np.inf] * len(scores), [np.inf] * len(scores)
    for i, node in enumerate(shape.nodes):
        children = shape.children[i]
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
