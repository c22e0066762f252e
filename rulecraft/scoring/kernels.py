"""The compiled loop that sends rows down trees."""

import numpy as np

from rulecraft.compiled import kernel
from rulecraft.data.table import Array

# Rows that go down together. Their steps are independent, so the processor overlaps them.
BLOCK = 128


@kernel
def route(
    cells: Array,
    row_step: int,
    column_starts: Array,
    nodes: Array,
    codes: Array,
    targets: Array,
    reached: Array,
    scratch: Array,
) -> None:
    """Set `reached[tree, row]` to a leaf, reading `cells[row * row_step + column_starts[j]]`."""
    rows, places = scratch[0], scratch[1]
    for tree in range(reached.shape[0]):
        out = reached[tree]
        if nodes[tree].child < 0:
            for row in range(len(out)):
                out[row] = ~nodes[tree].child
            continue
        for start in range(0, len(out), BLOCK):
            moving = min(BLOCK, len(out) - start)
            for i in range(moving):
                rows[i], places[i] = start + i, tree
            while moving:
                still = np.uint64(0)
                for i in range(moving):
                    row, node = rows[i], nodes[places[i]]
                    value = cells[np.uint64(row * row_step + column_starts[node.column])]
                    place = node.child + (value > node.threshold)
                    if node.first < node.last:
                        low, span = np.int64(node.first), np.int64(node.last - node.first)
                        while span > 1:
                            half = span >> 1
                            low += half * (codes[np.uint64(low + half)] <= value)
                            span -= half
                        found = targets[np.uint64(low)]
                        place = found if codes[np.uint64(low)] == value else place
                    place = node.missing if value != value else place
                    child = nodes[np.uint64(place)].child
                    out[row] = ~child
                    rows[still], places[still] = row, place
                    still += np.uint64(child >= 0)
                moving = int(np.int64(still))
