"""The criteria, and the cost of a node under each: its weight times its impurity."""

from typing import Literal

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.search_buffers import ENTROPY, ERROR, ERROR_THEN_GINI, GINI, VARIANCE
from rulecraft.learn.summaries import summary_of
from rulecraft.model.stats import Stats

Criterion = Literal["entropy", "gini", "gain_ratio", "error", "variance"]


def code_of(criterion: Criterion, *, searching: bool = False) -> int:
    """The kernels' number for a criterion. Gain ratio scores a cut by entropy.

    Most splits leave the errors as they are, so a search by errors breaks its ties by Gini.
    """
    error = ERROR_THEN_GINI if searching else ERROR
    return {"gini": GINI, "error": error, "variance": VARIANCE}.get(criterion, ENTROPY)


def costs_of(tallies: Array, criterion: Criterion, *, searching: bool = False) -> Array:
    """The cost of each tally; for entropy, in bits."""
    from rulecraft.learn.search_kernels import measure

    costs = np.empty(len(tallies))
    measure(tallies, code_of(criterion, searching=searching), np.zeros(tallies.shape[1]), costs)
    return costs


def impurity(stats: Stats, criterion: Criterion) -> float:
    """The cost of one node."""
    return float(costs_of(summary_of([stats]).tallies, criterion)[0])
