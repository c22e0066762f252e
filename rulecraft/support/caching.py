"""Remembering what was worked out from a large frozen value."""

import weakref
from collections.abc import Callable
from functools import wraps


def while_it_lives[T, R](function: Callable[[T], R]) -> Callable[[T], R]:
    """Keep each result for as long as its argument lives. Hashing a model would cost as much."""
    known: dict[int, R] = {}

    @wraps(function)
    def cached(argument: T) -> R:
        if id(argument) not in known:
            known[id(argument)] = function(argument)
            weakref.finalize(argument, known.pop, id(argument), None)
        return known[id(argument)]

    return cached
