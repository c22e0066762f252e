"""A user's function of numbers, such as `lambda x: np.log(x + 1)`, as a chain of numpy's own.

No number of trials could show that a function is monotone. So it is called once, on a stand-in
that notes what is done to it and allows only operations whose shape is known.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf, isfinite, nextafter
from numbers import Real
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.lib.mixins import NDArrayOperatorsMixin

from rulecraft.errors import RulecraftError
from rulecraft.importers.features import FLOAT64, DType, Feature, float_type, rounded, stepped
from rulecraft.support.arrays import Array

_NEGATIVE, _UNDER_MINUS_ONE = (nextafter(0, -inf),), (nextafter(-1, -inf),)
# Each operation that is allowed, and where it turns or starts to have a value.
_TURNS: dict[Callable[..., Any], tuple[float, ...]] = {
    **dict.fromkeys([np.add, np.subtract, np.multiply, np.divide, np.negative], ()),
    **dict.fromkeys([np.maximum, np.minimum, np.floor, np.ceil, np.rint], ()),
    **dict.fromkeys([np.exp, np.exp2, np.expm1, np.cbrt, np.arcsinh, np.arctan, np.tanh], ()),
    **dict.fromkeys([np.log, np.log2, np.log10, np.sqrt], _NEGATIVE),
    **dict.fromkeys([np.power, np.square, np.absolute], _NEGATIVE),
    np.log1p: _UNDER_MINUS_ONE,
}


@frozen
class Elementary:
    """A function of the number and at most one constant, which comes first if `reflected`."""

    function: Callable[..., Any]
    constant: Any = None
    reflected: bool = False

    def __call__(self, numbers: Array) -> Any:
        if self.constant is None:
            return self.function(numbers)
        # An array's own ** takes shortcuts, such as sqrt, that round otherwise.
        function = operator.pow if self.function is np.power else self.function
        return function(*(numbers, self.constant)[:: -1 if self.reflected else 1])


def operations_of(function: Callable[..., Any], keywords: Any) -> Sequence[Elementary] | None:
    """What the function does to each number, or None if that is not all that it does."""
    try:
        result = function(_StandIn(()), **(keywords or {}))
    except Exception:  # the user's code can fail in any way on what is no array
        return None
    return result.operations if isinstance(result, _StandIn) else None


def applied(operations: Sequence[Elementary], feature: Feature) -> Feature:
    return reduce(_operated, operations, feature)


def unreadable(function: Any) -> RulecraftError:
    return RulecraftError(
        f"The function {getattr(function, '__name__', function)!s:.80} is not a chain of numpy's "
        "logs, roots, powers, clips and arithmetic with constants, each on one column. Work its "
        "columns out ahead of the pipeline, and import the steps after it: pipeline[1:]."
    )


def _operated(feature: Feature, operation: Elementary) -> Feature:
    with np.errstate(all="ignore"):
        dtype = operation(np.ones(1, FLOAT64 if feature.dtype is None else feature.dtype)).dtype
    working = float_type(dtype)
    # Rounding is a step of its own, since it decides on which side of a turn a number falls.
    narrowed = stepped(feature, partial(rounded, working))
    turns = () if operation.reflected else _TURNS.get(operation.function, ())
    after = stepped(narrowed, partial(_run, operation, working), turns)
    return after if feature.dtype is None and dtype == FLOAT64 else evolve(after, dtype=dtype)


def _run(operation: Elementary, dtype: DType, numbers: Array) -> Array:
    # A root of minus infinity is infinite, and of every other negative number NaN.
    lowest = np.finfo(dtype).min if operation.function is np.power else -inf
    result: Array = operation(np.maximum(numbers, lowest).astype(dtype)).astype(np.float64)
    return result


def _is_monotone_in_pieces(operation: Elementary) -> bool:
    function, constant = operation.function, operation.constant
    if constant is None:
        return function in _TURNS
    if function not in _TURNS or not isinstance(constant, Real):
        return False
    if function in (np.maximum, np.minimum):
        return bool(constant == constant)
    if function in (np.add, np.subtract):
        return isfinite(constant)
    if function is np.power:
        return 0 < float(constant) < inf and constant != 1
    has_pole = function is np.divide and operation.reflected
    return isfinite(constant) and constant != 0 and not has_pole


class _StandIn(NDArrayOperatorsMixin):
    def __init__(self, operations: tuple[Elementary, ...]) -> None:
        self.operations = operations

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **more: Any) -> Any:
        constants = [each for each in operands if each is not self]
        operation = Elementary(ufunc, next(iter(constants), None), operands[0] is not self)
        is_plain = method == "__call__" and not more and len(constants) == len(operands) - 1
        if not (is_plain and _is_monotone_in_pieces(operation)):
            return NotImplemented
        return _StandIn((*self.operations, operation))

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError

    def __bool__(self) -> bool:
        raise TypeError

    def clip(self, lower: Any = None, upper: Any = None, out: None = None, **named: Any) -> Any:
        lower, upper = named.pop("min", lower), named.pop("max", upper)
        raised = self if lower is None else np.maximum(self, lower, **named)
        return raised if upper is None else np.minimum(raised, upper, **named)

    def astype(self, dtype: Any) -> _StandIn:
        if np.dtype(dtype).kind != "f":
            raise TypeError
        return _StandIn((*self.operations, Elementary(operator.methodcaller("astype", dtype))))
