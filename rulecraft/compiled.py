"""The one way that rulecraft compiles a loop.

numba's cache does not notice changes in other files, so a kernel calls only code in its own file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Kernels write only to buffers that their caller made, so they need no reference counting (_nrt),
# which would cost an atomic operation wherever an array is passed on.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: F, *, nogil: bool = True) -> F:
    """Compile on first use, release the GIL, and keep the result on disk where that is possible."""
    try:
        return cast(F, njit(nogil=nogil, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(F, njit(nogil=nogil, **_OPTIONS)(function))


def brief(function: F) -> F:
    """A kernel that is done sooner than it could win the GIL back, and so keeps it."""
    return kernel(function, nogil=False)


def step(function: F) -> F:
    """A part of a kernel: only kernels can call it, which makes it quicker to compile."""
    return cast(F, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


@contextmanager
def before_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if anything in the block has to be compiled, and not just loaded."""
    waiting = [announce]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while waiting:
                waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
