"""Growing level by level to a limit on leaves, with the result of growing best first.

A split that best-first growth would not reach among the splits found so far stays out of reach
whatever is found later, so nothing below it need be searched.
"""

import numpy as np
from attrs import frozen

from rulecraft.learn.grow import Level, Search
from rulecraft.learn.split.finder import Splits
from rulecraft.support.arrays import NO_FLOATS, NO_INTS, Floats, Ints, Mask
from rulecraft.support.compiling import brief, step


@frozen(eq=False)
class BestFirst:
    """Another search's splits, less those out of reach of the `leaves` allowed under each root.

    `branches` and `gains` describe all the nodes so far, level by level.
    """

    search: Search
    leaves: Ints
    branches: Ints = NO_INTS
    gains: Floats = NO_FLOATS

    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        splits, deeper = self.search.choose(level, depth)
        places, n_nodes = len(self.branches) + splits.nodes, len(level.summary)
        branches = np.concatenate([self.branches, np.zeros(n_nodes, dtype=np.int64)])
        gains = np.concatenate([self.gains, np.zeros(n_nodes)])
        branches[places], gains[places] = splits.branches, splits.gains
        kept = best_first(branches, gains, self.leaves)[places]
        branches[places[~kept]] = 0
        return splits.where(kept), BestFirst(deeper, self.leaves, branches, gains)


def best_first(branches: Ints, gains: Floats, leaves: Ints) -> Mask:
    """Which nodes best-first growth splits. Nodes are listed level by level, the roots first."""
    firsts = len(leaves) + branches.cumsum() - branches
    taken = np.zeros(len(branches), dtype=np.bool_)
    # In single precision, gains that differ only by rounding tie, and the earlier node goes first.
    coarse = (gains / (np.abs(gains).max() or 1.0)).astype(np.float32).astype(float)
    _take_best_first(branches, firsts, coarse, leaves, np.empty_like(branches), taken)
    return taken


@step
def _before(gains: Floats, one: int, other: int) -> bool:
    return bool(gains[one] > gains[other] or (gains[one] == gains[other] and one < other))


@step
def _push(heap: Ints, size: int, node: int, gains: Floats) -> None:
    place = size
    while place > 0 and _before(gains, node, heap[(place - 1) // 2]):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = node


@step
def _drop_top(heap: Ints, last: int, gains: Floats) -> None:
    place = 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and _before(gains, heap[child + 1], heap[child]):
            child += 1
        if _before(gains, heap[last], heap[child]):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[last]


@brief
def _take_best_first(
    branches: Ints, firsts: Ints, gains: Floats, budgets: Ints, heap: Ints, taken: Mask
) -> None:
    """From each root, keep taking the best split that is within reach and fits the budget."""
    for root in range(len(budgets)):
        spare, size = budgets[root] - 1, 1 if branches[root] else 0
        heap[0] = root
        while spare > 0 and size > 0:
            best = heap[0]
            size -= 1
            _drop_top(heap, size, gains)
            if branches[best] - 1 > spare:
                continue
            taken[best] = True
            spare -= branches[best] - 1
            for child in range(firsts[best], min(firsts[best] + branches[best], len(branches))):
                if branches[child]:
                    _push(heap, size, child, gains)
                    size += 1
