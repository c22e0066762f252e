"""The compiled loops that send rows down trees, and back up."""

from typing import Any

import numpy as np
from numpy import uint64 as at  # an unsigned index spares numba's test for a negative one

from rulecraft.support.arrays import Array
from rulecraft.support.compiling import kernel, step

type Four = tuple[Any, Any, Any, Any]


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
def _next_place(given: Any, row: Any, place: Any) -> Any:
    """Where a row goes from this node. `row` is the place of its first cell."""
    cells, column_starts, nodes, codes, targets = given
    node = nodes[place]
    value = cells[row + at(column_starts[node.column])]
    if value != value:
        return at(node.missing)
    if not len(targets):
        return at(node.first) + at(value > node.threshold)
    if node.listed:
        return at(_listed_place(node, value, codes, targets))
    # One formula for thresholds and categories, since the processor cannot guess which is next.
    code = np.uint32(np.int64(min(abs(value), node.last_code)))
    return at(targets[at(node.first) + at(code) + at(value > node.threshold)])


@step
def _next_places(given: Any, rows: Four, places: Four) -> Four:
    return (
        _next_place(given, rows[0], places[0]),
        _next_place(given, rows[1], places[1]),
        _next_place(given, rows[2], places[2]),
        _next_place(given, rows[3], places[3]),
    )


@step
def _four_rows(start: int, last: int, row_step: int) -> Four:
    """Past the end, the last row goes again."""
    return (
        at(min(start, last) * row_step),
        at(min(start + 1, last) * row_step),
        at(min(start + 2, last) * row_step),
        at(min(start + 3, last) * row_step),
    )


@step
def _total(places: Four) -> Any:
    return places[0] + places[1] + places[2] + places[3]


@kernel
def route(
    cells: Array,
    row_step: int,
    column_starts: Array,
    nodes: Array,
    codes: Array,
    targets: Array,
    reached: Array,
) -> None:
    """Set `reached[tree, row]` to a leaf, reading `cells[row * row_step + column_starts[j]]`.

    Eight rows go down together. Their steps are independent, so the processor overlaps them.
    """
    given, last = (cells, column_starts, nodes, codes, targets), reached.shape[1] - 1
    for tree in range(reached.shape[0]):
        for start in range(0, last + 1, 8):
            rows, more = _four_rows(start, last, row_step), _four_rows(start + 4, last, row_step)
            places = others = (at(tree), at(tree), at(tree), at(tree))
            # A child comes after its parent, so the total stands still only when all have arrived.
            before, moving = at(0), nodes[tree].leaf < 0
            while moving:
                places, others = (
                    _next_places(given, rows, places),
                    _next_places(given, more, others),
                )
                after = _total(places) + _total(others)
                before, moving = after, after > before
            for i, place in enumerate(places + others):
                reached[tree, min(start + i, last)] = nodes[place].leaf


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
