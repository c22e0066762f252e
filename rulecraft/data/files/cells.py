"""A file's cells: rows of Python text where they need a close look, and Arrow columns in bulk."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from attrs import frozen

from rulecraft.support.arrays import Array, Mask

# The line on which a row starts, and its cells.
type Line = tuple[int, Sequence[str]]
type Texts = Any  # an Arrow array of text
type Grid = Any  # an Arrow table of text


@frozen(eq=False)
class Part:
    """Some rows of a file. `grid` is the quick way to them, or None if they differ in width."""

    rows: Callable[[], Sequence[Line]]
    grid: Callable[[], Grid | None] = lambda: None


def is_empty(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def are_filled(texts: Texts) -> Mask:
    return to_numpy(pc.binary_length(pc.utf8_trim_whitespace(texts)).combine_chunks()) > 0


def distinct(texts: Texts) -> tuple[list[str], Array]:
    """The distinct texts, and each row's position among them."""
    coded = texts.dictionary_encode().combine_chunks()
    return coded.dictionary.to_pylist(), to_numpy(coded.indices)


# Arrow's own two conversions import pandas, which takes longer than reading most files.
def to_numpy(numbers: Any) -> Array:
    start, data = numbers.offset, numbers.buffers()[1] or b""
    return np.frombuffer(data, str(numbers.type), start + len(numbers))[start:]


def to_arrow(texts: Sequence[str]) -> Texts:
    encoded = list(map(str.encode, texts))
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (ends, b"".join(encoded))))
