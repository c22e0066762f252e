"""rulecraft's functions for `toolz.pipe`: leave out the first argument, and it is asked for last.

>>> from toolz import pipe
>>> import rulecraft.curried as rc
>>> table = {"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}
>>> pipe(table, rc.fit("y", max_leaves=2), rc.predict({"x": [0, 10]}), list)
['a', 'b']

A function that was given its model waits for the data.

>>> pipe({"x": [9]}, rc.predict(rc.fit(table, "y")), list)
['b']
"""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction, signature
from typing import Any

import rulecraft
from rulecraft.model.forest import Model

__all__ = dir(rulecraft)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rulecraft.curried' has no attribute {name!r}")
    original = getattr(rulecraft, name)
    globals()[name] = _curried(original) if isfunction(original) else original
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


def _curried(function: Callable[..., Any]) -> Callable[..., Any]:
    """toolz.curry binds from the left, but what flows down a pipe is our first argument."""
    own = signature(function).parameters.values()
    required = [p.name for p in own if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    required = required or [next(iter(own)).name]  # labels may give way to counts
    takes_model = required[0] in ("model", "tree", "old")

    @wraps(function)
    def curried(*arguments: Any, **keywords: Any) -> Any:
        has_model = takes_model and bool(arguments) and isinstance(arguments[0], Model)
        complete = len(arguments) + len(keywords.keys() & required) >= len(required)
        complete |= "counts" in keywords
        if complete and (has_model or not takes_model or required[0] in keywords):
            return function(*arguments, **keywords)

        def waiting(piped: Any) -> Any:
            place = int(has_model and not isinstance(piped, Model))
            return function(*arguments[:place], piped, *arguments[place:], **keywords)

        return waiting

    return curried
