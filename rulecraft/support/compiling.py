"""The one way that rulecraft compiles a loop, and what keeps the wait for that short.

The classes here extend numba's own. Each only saves time: results are the same without it.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_PACKAGE = Path(__file__).parents[1]
# Kernels write only to buffers that their caller made, so they need no reference counting (_nrt),
# which would cost an atomic operation wherever an array is passed on.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SMALL_ARRAY = 8_192


def kernel[F: Callable[..., Any]](
    function: F, *, nogil: bool = True, may_run_long: bool = False
) -> F:
    """Compile on first use, release the GIL, and keep the result on disk where that is possible.

    `may_run_long` says that small arrays do not mean little work.
    """
    kind = CPUDispatcher if may_run_long else _Kernel
    compiled = kind(function, {}, _OPTIONS | {"nogil": nogil})
    with suppress(RuntimeError, OSError):  # no folder is writable, or the source is in an archive
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def brief[F: Callable[..., Any]](function: F) -> F:
    """A kernel that keeps the GIL, because taking it back would cost more than the work."""
    return kernel(function, nogil=False)


def step[F: Callable[..., Any]](function: F) -> F:
    """A part of a kernel, which becomes machine code only inside the kernels that call it."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(F, _Step(function, {}, options, _StepCompiler))


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A tiny table is done sooner in plain Python, so compiling waits until there is real work."""

    seconds_left = 1.5

    def _compile_for_args(self, *arguments: Any) -> Any:
        is_saved = isinstance(self._cache, _Cache) and self._cache.exists()
        if _Kernel.seconds_left > 0 and not is_saved and all(map(_is_small, arguments)):
            return self._interpret
        _Kernel.seconds_left = 0
        return super()._compile_for_args(*arguments)

    def _interpret(self, *arguments: Any) -> Any:
        start = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.py_func(*arguments)
        _Kernel.seconds_left -= time.thread_time() - start
        return result


def _is_small(argument: object) -> bool:
    if isinstance(argument, tuple):
        return all(map(_is_small, argument))
    return not isinstance(argument, np.ndarray) or argument.size <= _SMALL_ARRAY


class _Step(CPUDispatcher):  # type: ignore[misc]
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


class _StepCompiler(Compiler):  # type: ignore[misc]
    """Left alone, numba optimises and assembles each step again for every step above it."""

    class Unassembled(JITCodeLibrary):  # type: ignore[misc]
        _final_module: Any

        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            whole, self._final_module = self._final_module, self._final_module.clone()
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"  # LLVM writes no code for these
            super()._finalize_final_module()
            self._final_module = whole

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.Unassembled(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache watches one file, but a kernel inlines constants and steps from others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename))

    def exists(self) -> bool:
        return Path(self._cache_file._index_path).exists()

    def load_overload(self, *arguments: Any) -> Any:
        try:
            # numba would first import its whole library of functions, which only compiling needs.
            return self._load_overload(*arguments)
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
