"""A pool of threads that lives for one call, so that forks and other threads never inherit it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from attrs import frozen

from rulecraft.support.options import check_number


@frozen
class Pool:
    """The calling thread and `count - 1` others."""

    count: int = 1
    executor: ThreadPoolExecutor | None = None

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The result for each item. After an error or Ctrl-C, no further item is started."""
        if self.executor is None or len(items) < 2:
            return [function(item) for item in items]
        results: dict[int, R] = {}
        pending = list(enumerate(items))[::-1]

        def work() -> None:
            try:
                while job := _take(pending):
                    results[job[0]] = function(job[1])
            finally:
                pending.clear()

        helpers = [self.executor.submit(work) for _ in range(min(self.count, len(items)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[i] for i in range(len(items))]


ALONE = Pool()


@contextmanager
def thread_pool(threads: int | None) -> Iterator[Pool]:
    """A pool for one call, of this many threads or one for each core that the process may use."""
    if threads is None:
        threads = os.process_cpu_count() or 1
    check_number("threads", threads, 1, whole=True)
    if threads == 1:
        yield ALONE
        return
    with ThreadPoolExecutor(threads - 1) as executor:
        yield Pool(threads, executor)


def _take[T](pending: list[T]) -> T | None:
    try:
        return pending.pop()
    except IndexError:
        return None
