"""Dividing the work on a level into chunks for threads."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from rulecraft.support.arrays import Ints
from rulecraft.support.compiling import brief
from rulecraft.support.threads import Pool

# Sharing less work than this costs more than it saves.
_LEAST_SHARED_CELLS = 40_000
# Ctrl-C is noticed between chunks.
_MOST_CELLS = 2**25
_CHUNKS_PER_SHARE = 4


class Chunk(NamedTuple):
    """A range of the nodes and a range of the columns. No node has more rows than `longest`."""

    first_node: int
    last_node: int
    first_column: int
    last_column: int
    longest: int


def chunks(
    starts: Ints, stops: Ints, nodes: Ints, n_columns: int, pool: Pool, by_columns: bool = True
) -> list[Chunk]:
    """Chunks of about equal work: by nodes, unless one node is too large a part of it."""
    n_rows, longest = _extent(starts, stops, nodes)
    cells = n_rows * n_columns
    shares = max(min(pool.count, cells // _LEAST_SHARED_CELLS), -(-cells // _MOST_CELLS))
    if shares <= 1:
        return [Chunk(0, len(nodes), 0, n_columns, longest)]
    count = shares * _CHUNKS_PER_SHARE
    if by_columns and n_columns > 1 and longest * count > n_rows:
        node_edges = [0, len(nodes)]
        column_edges = sorted({n_columns * i // shares for i in range(shares + 1)})
    else:
        marks = (stops - starts)[nodes].cumsum().searchsorted(np.arange(1, count) * n_rows / count)
        node_edges, column_edges = sorted({0, *marks.tolist(), len(nodes)}), [0, n_columns]
    return [
        Chunk(*a, *b, longest) for a, b in product(pairwise(node_edges), pairwise(column_edges))
    ]


@brief
def _extent(starts: Ints, stops: Ints, nodes: Ints) -> tuple[int, int]:
    """The rows of these nodes together, and of the largest."""
    total = longest = 0
    for node in nodes:
        size = stops[node] - starts[node]
        total, longest = total + size, max(longest, size)
    return total, longest
