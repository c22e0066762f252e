"""What nodes answer: their own rates, shrunk toward their ancestors' and kept monotone."""

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.outline import Outline
from rulecraft.model.nodes import Split
from rulecraft.model.questions import IsMissing
from rulecraft.model.tree import Tree


def estimates(shape: Outline, doubts: Array, observations: Array, shrinkage: float) -> Array:
    """Each node's value: [node, component].

    A node moves from its parent's value toward its own rate, and goes all the way unless shrunk.
    Shrinkage holds it back for few observations, and for doubt in the split above it: the gain
    that chance would give that split, as a share of its real gain.
    """
    values = shape.summary.estimates.copy()
    if shrinkage:
        trust = np.maximum(1 - shrinkage * doubts[shape.parents], 0) / (
            1 + shrinkage / 2 / observations
        )
        for level in shape.levels():
            above = values[shape.parents[level]]
            values[level] = above + trust[level, None] * (values[level] - above)
    return keep_monotone(shape, values)


def with_values(shape: Outline, splitting: Array, values: Array) -> Tree:
    """The tree with these values, without the splits below which they leave just one answer."""
    differing = (values != values[shape.parents]).any(axis=1)
    useful = splitting & (shape.over_children(differing) > 0)
    for level in reversed(list(shape.levels())):
        np.logical_or.at(useful, shape.parents[level], useful[level])
    return Tree(shape.rebuilt(useful & splitting, values).root, shape.tree.schema)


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
