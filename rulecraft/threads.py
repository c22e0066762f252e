"""A pool of threads that lives for one call, so that forks and other threads never inherit it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from attrs import frozen

from rulecraft.errors import RulecraftError

T = TypeVar("T")
R = TypeVar("R")


@frozen
class Workers:
    """The calling thread and `count - 1` others."""

    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The result for each item. After an error or Ctrl-C, no further item is started."""
        if self.pool is None or len(items) < 2:
            return [function(item) for item in items]
        results: dict[int, R] = {}
        pending = list(enumerate(items))[::-1]

        def work() -> None:
            try:
                while job := _take(pending):
                    results[job[0]] = function(job[1])
            finally:
                pending.clear()

        helpers = [self.pool.submit(work) for _ in range(min(self.count, len(items)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[i] for i in range(len(items))]


ALONE = Workers()


@contextmanager
def workers(threads: int | None) -> Iterator[Workers]:
    """Workers for one call: as many as `threads`, or one for each core that the process may use."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        threads = len(usable(0)) if usable else os.cpu_count() or 1
    if not hasattr(threads, "__index__") or threads < 1:
        raise RulecraftError(f"threads must be a whole number, 1 or more, not {threads!r}.")
    if threads == 1:
        yield ALONE
        return
    with ThreadPoolExecutor(threads - 1) as pool:
        yield Workers(threads, pool)


def _take(pending: list[T]) -> T | None:
    try:
        return pending.pop()
    except IndexError:
        return None
