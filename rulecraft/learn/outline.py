"""A frozen tree as arrays, a node to a row and level by level, and the way back to a tree."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.data.table import Array
from rulecraft.learn.summaries import Summary, as_tuples, summary_of
from rulecraft.model.nodes import Leaf, Node, Split, collapse, levels, with_children
from rulecraft.model.tree import Tree


@frozen(eq=False)
class Outline:
    tree: Tree
    nodes: list[Node]
    branches: Array
    level_starts: list[int]

    @cached_property
    def summary(self) -> Summary:
        return summary_of([node.stats for node in self.nodes])

    @cached_property
    def parents(self) -> Array:
        """Each node's parent; the root is its own."""
        return np.append(0, np.arange(len(self.nodes)).repeat(self.branches))

    @cached_property
    def children(self) -> list[range]:
        return list(
            map(
                range,
                *zip(*pairwise(np.append(1, 1 + self.branches.cumsum()).tolist()), strict=True),
            )
        )

    @cached_property
    def leaves(self) -> list[int]:
        """The leaves, in rule order."""
        pending, found = [0], []
        while pending:
            node = pending.pop()
            pending += reversed(self.children[node])
            found += [] if self.children[node] else [node]
        return found

    def levels(self) -> Iterator[slice]:
        """The nodes at each depth below the root."""
        return (slice(*ends) for ends in pairwise(self.level_starts[1:]))

    def over_children(self, amounts: Array) -> Array:
        """For each node, the sum of its children's amounts."""
        return np.bincount(self.parents[1:], amounts[1:], minlength=len(self.nodes))

    def summed_up(self, at_leaves: Array) -> Array:
        """For each node, the sum over the leaves below it of amounts given in rule order."""
        sums = np.zeros((len(self.nodes), *at_leaves.shape[1:]))
        sums[self.leaves] = at_leaves
        for level in reversed(list(self.levels())):
            np.add.at(sums, self.parents[level], sums[level])
        return sums

    def rebuilt(self, splitting: Array, values: Array | None = None) -> Tree:
        """The tree in which only these nodes split, with new values if given: [node, component].

        Rules that stay keep their ids, and subtrees that stay are shared.
        """
        old_ids = dict(zip(self.leaves, self.tree.rule_ids, strict=True))
        ids: list[int | None] = []
        splits, new_values = splitting.tolist(), None if values is None else as_tuples(values)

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


def outline(tree: Tree) -> Outline:
    by_level = list(levels([tree.root]))
    nodes = list(concat(by_level))
    branches = [len(node.children) if isinstance(node, Split) else 0 for node in nodes]
    return Outline(tree, nodes, np.array(branches), [0, *accumulate(map(len, by_level))])
