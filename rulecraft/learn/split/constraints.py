"""What makes a split good, and what makes it allowed."""

from functools import cached_property

import numpy as np
from attrs import frozen

from rulecraft.learn.loss import Loss
from rulecraft.learn.settings import Settings
from rulecraft.learn.split.buffers import Scoring
from rulecraft.learn.summaries import Summary
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.nodes import Node, Split
from rulecraft.model.questions import Groups
from rulecraft.model.schema import Schema
from rulecraft.support.arrays import NO_INTS, Floats, Ints

# Weights and gains this close to a limit meet it, so that rounding never decides.
_NEARLY = 1 - 1e-9
# On each side of a threshold, C4.5 asks for this share of an even class.
_C45_SHARE = 0.1


@frozen(eq=False)
class Constraints:
    loss: Loss
    max_depth: int
    least_leaf_weight: float
    least_share: float
    least_split_weight: float
    least_gain: float  # for each unit of a node's weight
    most_branches: int
    most_categories: int
    slots: Ints  # each unordered column's number among such columns; -1 for the others
    directions: Ints  # each column's monotone direction
    penalises_categories: bool
    weights_are_counts: bool

    @cached_property
    def n_unordered(self) -> int:
        return int(self.slots.max()) + 1

    @cached_property
    def scoring(self) -> Scoring:
        """The form that the kernels read."""
        return Scoring(
            self.loss.search_code.value,
            self.loss.task == "regression",
            self.least_leaf_weight,
            self.least_share,
            self.most_branches,
            self.loss.by_ratio,
            self.slots,
            self.directions,
        )

    def splittable(self, summary: Summary, depth: int) -> Ints:
        """The nodes that are above the depth limit, impure, and heavy enough."""
        if depth >= self.max_depth:
            return NO_INTS
        wanted = summary.impure
        if self.least_split_weight:
            wanted &= summary.weights >= self.least_split_weight
        return wanted.nonzero()[0]

    def observations(self, summary: Summary) -> Floats:
        return np.maximum(summary.weights if self.weights_are_counts else summary.rows, 1)

    def noise(self, summary: Summary, costs: Floats | None = None) -> Floats:
        """The gain that chance gives a split of each node, for each free choice that it makes."""
        costs = self.loss.costs(summary) if costs is None else costs
        return self.loss.noise(summary, costs, self.observations(summary))

    def category_penalties(self, summary: Summary, costs: Floats | None = None) -> Floats:
        """What a split pays for each category after the second, as each is one more free choice.

        Without it, the column with most categories would win on noise. Among k classes the noise
        has k - 1 directions, but two groups follow only one, so they pay less.
        """
        noise = self.noise(summary, costs)
        if summary.is_numeric or self.most_branches > 2:
            return noise
        return np.asarray(noise / np.sqrt(np.maximum(summary.classes_present - 1, 1)))

    def net_gains(self, arrays: TreeArrays) -> Floats:
        """What each split of a grown tree gains as the search saw it: less its category penalty."""
        gains = arrays.gains(self.loss)
        if not (self.penalises_categories and self.n_unordered):
            return gains
        extra = [_extra_categories(node, arrays.tree.schema) for node in arrays.nodes]
        return gains - self.category_penalties(arrays.summary) * extra


def constraints_for(
    schema: Schema,
    settings: Settings,
    loss: Loss,
    weights_are_counts: bool,
    least_leaf: float,
    least_split: float,
) -> Constraints:
    unordered = np.array([column.kind == "category" for column in schema.columns])
    # Missing values count as one more category.
    most_categories = max(len(column.categories) for column in schema.columns) + 1
    widest = int(min(settings.max_leaves or most_categories, most_categories))
    return Constraints(
        loss=loss,
        max_depth=MAX_DEPTH if settings.max_depth is None else settings.max_depth,
        least_leaf_weight=least_leaf * _NEARLY,
        least_share=_C45_SHARE / len(schema.classes) * _NEARLY if loss.as_c45 else 0.0,
        least_split_weight=max(least_split, 2 * least_leaf) * _NEARLY,
        least_gain=(settings.min_gain or 0.0) * _NEARLY,
        most_branches=widest if settings.multiway else 2,
        most_categories=most_categories,
        slots=np.where(unordered, unordered.cumsum() - 1, -1),
        directions=np.array([column.monotone for column in schema.columns]),
        # The textbook tree has no such penalty, so it goes only with cross-validation.
        penalises_categories=settings.prune == "cv",
        weights_are_counts=weights_are_counts,
    )


def _extra_categories(node: Node, schema: Schema) -> int:
    if isinstance(node, Split) and isinstance(question := node.question, Groups):
        unordered = schema.column(question.column).kind == "category"
        return max(sum(map(len, question.groups)) - 2, 0) * unordered
    return 0
