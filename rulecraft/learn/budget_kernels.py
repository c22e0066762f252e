"""Spending a budget of leaves on the best splits first, compiled."""

from rulecraft.compiled import brief, step
from rulecraft.data.table import Array


@step
def _before(gains: Array, one: int, other: int) -> bool:
    return bool(gains[one] > gains[other] or (gains[one] == gains[other] and one < other))


@step
def _push(heap: Array, size: int, node: int, gains: Array) -> None:
    place = size
    while place > 0 and _before(gains, node, heap[(place - 1) // 2]):
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = node


@step
def _drop_top(heap: Array, last: int, gains: Array) -> None:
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
def take_best_first(
    branches: Array, firsts: Array, gains: Array, budgets: Array, heap: Array, taken: Array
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
