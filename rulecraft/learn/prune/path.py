"""Cost-complexity pruning (Breiman et al., 1984).

*Alpha* is the cost of a leaf, for each unit of the tree's weight. As it rises, splits that gain
less than their leaves cost collapse, weakest first. The trees along the way are the pruning path.
"""

from heapq import heappop, heappush

import numpy as np
from attrs import frozen

from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import Array, Floats, Ints


@frozen(eq=False)
class PruningPath:
    """Each node's gain for each unit of the tree's weight, and the alpha at which it collapses."""

    arrays: TreeArrays
    gains: Floats
    alphas: Floats

    @staticmethod
    def of(arrays: TreeArrays, gains: Floats) -> PruningPath:
        weight = arrays.summary.weights[0]
        return PruningPath(arrays, gains / weight, _weakest_links(arrays, gains) / weight)

    def pruned(self, alpha: float) -> Tree:
        return self.arrays.rebuilt(self.alphas > alpha)

    def penalised_gain(self, alpha: float) -> float:
        """The gain of the tree pruned at this alpha, less alpha for each leaf that it adds."""
        return float((self.gains - alpha * (self.arrays.branches - 1))[self.alphas > alpha].sum())

    def sum_kept(self, amounts: Array, alphas: Floats) -> Array:
        """For each alpha, the sum of the amounts of the splits that pruning keeps."""
        order = np.argsort(-self.alphas, kind="stable")
        sums = np.append(0, amounts[order].cumsum())
        return sums[np.searchsorted(-self.alphas[order], -alphas)]

    def n_leaves(self, alphas: Floats) -> Ints:
        return 1 + self.sum_kept(np.maximum(self.arrays.branches - 1, 0), alphas)


def path_for(tree: Tree, constraints: Constraints) -> PruningPath:
    """The path of a tree that was grown under these constraints."""
    arrays = TreeArrays.of(tree)
    return PruningPath.of(arrays, constraints.net_gains(arrays))


def _weakest_links(arrays: TreeArrays, gains: Floats) -> Floats:
    """The alpha at which each node collapses, in one pass and without building any tree.

    A split stands while it and the splits that survive below it gain more than alpha for each leaf.
    Working upward, it therefore absorbs each group of splits below it that gains more for each
    leaf than it does. A heap for each subtree holds its groups, the best on top.
    """
    alphas = np.zeros(len(gains))
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(arrays.branches)[::-1].tolist():
        below = sorted((heaps.pop(child, []) for child in arrays.children[node]), key=len)
        heap, gain, leaves = below.pop(), float(gains[node]), len(below)
        for smaller in below:
            for group in smaller:
                heappush(heap, group)
        while heap and -heap[0][0] >= gain / leaves:
            _, more_gain, more_leaves = heappop(heap)
            gain, leaves = gain + more_gain, leaves + more_leaves
        heappush(heap, (-gain / leaves, gain, leaves))
        heaps[node], alphas[node] = heap, gain / leaves
    for level in arrays.levels:
        np.minimum(alphas[level], alphas[arrays.parents[level]], out=alphas[level])
    return alphas
