"""Trees as arrays, a node to a row and level by level, and the way back to frozen nodes."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.learn.loss import Loss
from rulecraft.learn.summaries import Summary, row_tuples, summary_of
from rulecraft.model.nodes import Leaf, Node, Split, collapse, levels, with_children
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import NO_FLOATS, Array, Floats, Ints, Mask


@frozen(eq=False)
class Shape:
    """The number of branches of each node of some trees, the roots first, and each level's size."""

    branches: Ints
    level_sizes: Sequence[int]

    @cached_property
    def parents(self) -> Ints:
        """Each node's parent; a root is its own."""
        nodes = np.arange(len(self.branches))
        return np.append(nodes[: self.level_sizes[0]], nodes.repeat(self.branches))

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth below the roots."""
        return [slice(*ends) for ends in pairwise(accumulate(self.level_sizes))]

    @cached_property
    def children(self) -> list[range]:
        ends = accumulate(self.branches.tolist(), initial=self.level_sizes[0])
        return [range(*pair) for pair in pairwise(ends)]

    def over_children(self, amounts: Array) -> Floats:
        """For each node, the sum of its children's amounts."""
        below = slice(self.level_sizes[0], None)
        sums: Array = np.bincount(self.parents[below], amounts[below], len(self.branches))
        return sums

    def over_subtrees(self, amounts: Array) -> Array:
        """For each node, the sum of its own amount and those of all the nodes below it."""
        sums = amounts.copy()
        for level in reversed(self.levels):
            np.add.at(sums, self.parents[level], sums[level])
        return sums


@frozen(eq=False)
class TreeArrays(Shape):
    tree: Tree
    nodes: list[Node]

    @staticmethod
    def of(tree: Tree) -> TreeArrays:
        by_level = list(levels([tree.root]))
        nodes = list(concat(by_level))
        branches = [len(node.children) if isinstance(node, Split) else 0 for node in nodes]
        return TreeArrays(np.array(branches), list(map(len, by_level)), tree, nodes)

    @cached_property
    def summary(self) -> Summary:
        return summary_of([node.stats for node in self.nodes])

    @cached_property
    def leaves(self) -> list[int]:
        """The leaves, in rule order."""
        pending, found = [0], []
        while pending:
            node = pending.pop()
            pending += reversed(self.children[node])
            found += [] if self.children[node] else [node]
        return found

    def gains(self, loss: Loss) -> Floats:
        """The cost that each node's split removes; 0 for a leaf, and for mere rounding error."""
        costs = loss.additive_costs(self.summary)
        gains = np.where(self.branches > 0, costs - self.over_children(costs), 0.0)
        return np.where(gains > 1e-12 * np.abs(costs), gains, 0.0)

    def at_every_node(self, leaf_stats: Sequence[Stats]) -> Summary:
        """The tallies of other rows at each node, from their statistics at each leaf.

        Numbers are all measured from the tree's own mean, so that their sums can be added up.
        """
        given = summary_of(leaf_stats)
        at_leaves, centres = given.tallies, NO_FLOATS
        if given.is_numeric:
            centres = np.full(len(self.nodes), self.tree.root.value[0])
            weights, offsets = given.weights, given.means - centres[0]
            at_leaves = np.column_stack(
                [weights, weights * offsets, at_leaves[:, 2] + weights * offsets**2]
            )
        tallies = np.zeros((len(self.nodes), at_leaves.shape[1]))
        tallies[self.leaves] = at_leaves
        return Summary(self.over_subtrees(tallies), centres, raw=NO_FLOATS)

    def rebuilt(self, splitting: Mask, values: Floats | None = None) -> Tree:
        """The tree in which only these nodes split, with new values if given: [node, component].

        Rules that stay keep their ids, and subtrees that stay are shared.
        """
        old_ids = dict(zip(self.leaves, self.tree.rule_ids, strict=True))
        ids: list[int | None] = []
        splits, new_values = splitting.tolist(), None if values is None else row_tuples(values)

        def build(i: int) -> Node:
            node = self.nodes[i]
            if isinstance(node, Leaf) or not splits[i]:
                ids.append(old_ids.get(i))
                label = node.label if isinstance(node, Leaf) else None
                return (
                    collapse(node) if new_values is None else Leaf(node.stats, new_values[i], label)
                )
            children = tuple(map(build, self.children[i]))
            if new_values is None:
                return with_children(node, children)
            return Split(node.question, children, node.stats, new_values[i])

        return self.tree.with_rules(build(0), ids)
