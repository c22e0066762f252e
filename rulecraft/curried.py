"""rulecraft's functions for `toolz.pipe`: leave out the first argument, and it is asked for last.

>>> from toolz import pipe
>>> import rulecraft.curried as rc
>>> table = {"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}
>>> pipe(table, rc.fit("y", max_leaves=2), rc.predict({"x": [0, 10]}), list)
['a', 'b']
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, isfunction, signature
from typing import Any

import rulecraft
from rulecraft.model.forest import Forest
from rulecraft.model.tree import Tree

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
    parameters = list(signature(function).parameters.values())
    required = [
        p.name
        for p in parameters
        if p.default is p.empty and p.kind is Parameter.POSITIONAL_OR_KEYWORD
    ]
    takes_model = required[0] in ("model", "tree", "old")

    @wraps(function)
    def curried(*arguments: Any, **keywords: Any) -> Any:
        complete = len(arguments) + len(keywords.keys() & required) >= len(required)
        if takes_model and required[0] not in keywords:
            complete = complete and bool(arguments) and isinstance(arguments[0], Tree | Forest)
        if complete:
            return function(*arguments, **keywords)
        return lambda first: function(first, *arguments, **keywords)

    return curried
