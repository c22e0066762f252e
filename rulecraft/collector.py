"""Keeping the cycle collector out of the way while many nodes are built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**30


@contextmanager
def full_collections_put_off() -> Iterator[None]:
    """Nodes form no cycles, yet full collections would scan them over and over, doubling the time.

    Young objects are still collected. Of several threads, only the first in restores the setting.
    """
    young, middle, old = gc.get_threshold()
    if old != _NEVER:
        gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        if old != _NEVER:
            gc.set_threshold(young, middle, old)
