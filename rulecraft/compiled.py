"""The one way that rulecraft compiles a loop.

numba's cache does not notice changes in other files, so a kernel calls only code in its own file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and keep the result on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable
        return cast(F, njit(**options)(function))


def step(function: F) -> F:
    """A part of a kernel: only kernels can call it, which makes it quicker to compile."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, njit(error_model="numpy", **options)(function))
