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
def _next_place(node: Any, value: float, codes: Array, targets: Array) -> Any:
    place = at(node.child) + at(value > node.threshold)
    if node.first < node.last and value == value:
        low, span = at(node.first), at(node.last) - at(node.first)
        if codes[low + span - at(1)] == span - at(1):  # every code up to the last is listed
            low, span = low + min(at(value), span - at(1)), at(1)
        while span > 1:
            half = span >> at(1)
            low += half * at(codes[low + half] <= value)
            span -= half
        place += at(codes[low] == value) * (at(targets[low]) - place)
    return at(node.missing) if value != value else place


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
        if nodes[tree].leaf >= 0:
            for row in range(len(out)):
                out[row] = nodes[tree].leaf
            continue
        for start in range(0, len(out), BLOCK):
            moving = min(BLOCK, len(out) - start)
            for i in range(moving):
                rows[i], places[i] = start + i, tree
            while moving:
                for _ in range(_STEPS):
                    for i in range(moving):
                        node = nodes[places[at(i)]]
                        value = cells[at(rows[at(i)] * row_step + column_starts[node.column])]
                        places[at(i)] = _next_place(node, value, codes, targets)
                still = at(0)
                for i in range(moving):
                    row, place = rows[at(i)], places[at(i)]
                    out[row] = leaf = nodes[place].leaf
                    rows[still], places[still] = row, place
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
