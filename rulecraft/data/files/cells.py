"""Rows of text, held by column with no Python object for each cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from operator import itemgetter

import numpy as np
from attrs import frozen
from toolz import concat, partition_all

from rulecraft.data.files.infer.numbers import JOINT
from rulecraft.support.arrays import Array

# The line on which a row starts, and its cells.
Line = tuple[int, list[str]]
# One column of a block of rows: joined by JOINT, unless a cell holds that character.
Run = str | Sequence[str]

# A block this small stays in the processor's cache while it is turned into columns.
BLOCK_ROWS = 256
_RUNS_AT_ONCE = 32


@frozen(eq=False)
class Cells:
    """`n_rows` rows of a file, from row `start`. A block has a run for each column."""

    blocks: Sequence[Sequence[Run]]
    start: int
    n_rows: int

    def texts(self, column: int) -> tuple[list[str], Array]:
        """The distinct texts, and each row's position among them."""
        runs = map(itemgetter(column), self.blocks)
        cells = concat(run.split(JOINT) if isinstance(run, str) else run for run in runs)
        position: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(position.__getitem__, cells), np.intp, self.n_rows)
        return list(position), codes

    def joined(self, column: int) -> Iterator[str]:
        """The cells joined by JOINT, some thousands at a time. Nothing if they cannot be."""
        runs = [run for block in self.blocks if isinstance(run := block[column], str)]
        return map(JOINT.join, partition_all(_RUNS_AT_ONCE, runs * (len(runs) == len(self.blocks))))


def in_batches(rows: Iterable[Line], characters: float) -> Iterator[Cells]:
    """Rows of one width, about this many characters at a time. No rows give one empty batch."""
    cells = map(itemgetter(1), rows)
    blocks: list[list[Run]] = []
    start = n_rows = size = 0
    while block := list(islice(cells, BLOCK_ROWS)):
        blocks.append(list(map(_run, zip(*block, strict=True))))
        n_rows, size = n_rows + len(block), size + sum(map(len, blocks[-1]))
        if size >= characters:
            yield Cells(blocks, start, n_rows)
            blocks, start, n_rows, size = [], start + n_rows, 0, 0
    if blocks or not start:
        yield Cells(blocks, start, n_rows)


def _run(cells: Sequence[str]) -> Run:
    joined = JOINT.join(cells)
    return joined if joined.count(JOINT) < len(cells) else cells


def is_empty(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)
