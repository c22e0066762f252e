"""The one way that rulecraft compiles a loop."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
# Kernels write only to buffers that their caller made, so they need no reference counting (_nrt),
# which would cost an atomic operation wherever an array is passed on.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache watches one file, but a kernel inlines constants and steps from others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename))

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # the disk is full, or the index is damaged and read-only
            super().save_overload(*arguments)


@cache
def _digest(module: Path) -> bytes:
    """A hash of a module and of the rulecraft modules that it imports, however indirectly."""
    source = module.read_bytes()
    lines = re.findall(r"^from rulecraft\.([\w.]+) import (\w*)", source.decode(), re.M)
    places = ((_PACKAGE / name.replace(".", "/"), first) for name, first in lines)
    imported = ((at / first if at.is_dir() else at).with_suffix(".py") for at, first in places)
    return sha256(b"".join([source, *map(_digest, imported)])).digest()


def kernel(function: F, *, nogil: bool = True) -> F:
    """Compile on first use, release the GIL, and keep the result on disk where that is possible."""
    compiled = njit(nogil=nogil, **_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable, or the source is in an archive
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def brief(function: F) -> F:
    """A kernel that keeps the GIL, because taking it back would cost more than the work."""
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
