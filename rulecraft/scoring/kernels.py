"""The compiled loops that send rows down trees, and back up."""

from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.support.arrays import Array
from rulecraft.support.compiling import kernel, step

# Rows that go down together. Their steps are independent, so the processor overlaps them.
BLOCK = 64
# Steps between two looks at which rows have arrived.
_STEPS = 4


@step
def _listed_place(node: Any, value: float, codes: Array, targets: Array) -> Any:
    """Among many categories, only those that a question names are listed. Search them."""
    low, span = at(node.first) + at(1), at(node.listed)
    while span > 1:
        half = span >> at(1)
        low += half * at(codes[low + half] <= value)
        span -= half
    return targets[low if codes[low] == value else at(node.first)]


@step
def _next_place(node: Any, value: float, codes: Array, targets: Array) -> Any:
    if value != value:
        return node.missing
    if not len(targets):
        return np.uint32(node.child + (value > node.threshold))
    if node.listed:
        return _listed_place(node, value, codes, targets)
    # One formula for thresholds and categories, since the processor cannot guess which is next.
    code = np.uint32(np.int64(min(abs(value), node.last_code)))
    return targets[at(node.first) + at(code) + at(value > node.threshold)]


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
    rows, places, offsets = scratch[0], scratch[1], scratch[2]
    for tree in range(reached.shape[0]):
        out = reached[tree]
        if nodes[tree].leaf >= 0:
            for row in range(len(out)):
                out[row] = nodes[tree].leaf
            continue
        for start in range(0, len(out), BLOCK):
            moving = min(BLOCK, len(out) - start)
            for i in range(moving):
                rows[i], places[i], offsets[i] = start + i, tree, (start + i) * row_step
            while moving:
                for _ in range(_STEPS):
                    for i in range(moving):
                        node = nodes[places[at(i)]]
                        value = cells[offsets[at(i)] + at(column_starts[node.column])]
                        places[at(i)] = _next_place(node, value, codes, targets)
                still = at(0)
                for i in range(moving):
                    row, place = rows[at(i)], places[at(i)]
                    out[row] = leaf = nodes[place].leaf
                    rows[still], places[still], offsets[still] = row, place, offsets[at(i)]
                    still += at(leaf < 0)
                moving = int(np.int64(still))


@kernel
def contribute(
    reached: Array,
    ends: Array,
    parents: Array,
    columns: Array,
    steps: Array,
    classes: Array,
    parts: Array,
    scales: Array,
    sums: Array,
) -> None:
    """From each leaf reached up to its root, add each node's step to `sums[row, column]`."""
    for tree in range(reached.shape[0]):
        for row in range(reached.shape[1]):
            k, node = classes[row], ends[reached[tree, row]]
            part, scale = parts[k], scales[k, tree]
            while parents[node] >= 0:
                sums[row, columns[node]] += scale * steps[node, part]
                node = parents[node]
