"""Growing level by level to a limit on leaves, with the result of growing best-first.

A split that best-first growth would not reach among the splits found so far stays out of reach
whatever is found later, so nothing below it need be searched.
"""

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn.budget_kernels import take_best_first
from rulecraft.learn.search import Splits
from rulecraft.learn.summaries import NO_FLOATS, NO_NODES


@frozen(eq=False)
class Budget:
    """The leaves allowed under each root, and the splits so far of all nodes, level by level."""

    leaves: Array
    branches: Array = NO_NODES
    gains: Array = NO_FLOATS

    def afford(self, splits: Splits, n_nodes: int) -> tuple[Splits, "Budget"]:
        """The next level's splits that are within reach, and the budget with them noted."""
        places = len(self.branches) + splits.nodes
        branches = np.concatenate([self.branches, np.zeros(n_nodes, dtype=np.int64)])
        gains = np.concatenate([self.gains, np.zeros(n_nodes)])
        branches[places], gains[places] = splits.branches, splits.gains
        kept = best_first(branches, gains, self.leaves)[places]
        branches[places[~kept]] = 0
        return splits.where(kept), Budget(self.leaves, branches, gains)


def best_first(branches: Array, gains: Array, leaves: Array) -> Array:
    """Which nodes best-first growth splits. Nodes are listed level by level, the roots first."""
    firsts = len(leaves) + branches.cumsum() - branches
    taken = np.zeros(len(branches), dtype=np.bool_)
    # In single precision, gains that differ only by rounding tie, and the earlier node goes first.
    coarse = (gains / (np.abs(gains).max() or 1.0)).astype(np.float32)
    take_best_first(branches, firsts, coarse, leaves, np.empty_like(branches), taken)
    return taken
