"""Rows of text, held by column with no Python object for each cell."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from operator import itemgetter

import numpy as np
from attrs import frozen
from toolz import concat, partition_all

from rulecraft.data.files.infer.numbers import JOINT
from rulecraft.data.files.sheet import Sheet
from rulecraft.errors import RulecraftError
from rulecraft.support.arrays import Array


@frozen(eq=False)
class Cells:
    """`n_rows` rows, from row `start`. A block has each column of a few, joined by JOINT."""

    sheet: Sheet
    blocks: list[list[str]]
    start: int
    n_rows: int

    def joined(self, name: str) -> Iterator[str]:
        """A column's cells joined by JOINT, some thousands at a time."""
        runs = map(itemgetter(self.sheet.positions[name]), self.blocks)
        return map(JOINT.join, partition_all(32, runs))

    def texts(self, name: str) -> tuple[list[str], Array]:
        """A column's distinct texts, and each row's position among them."""
        position: dict[str, int] = defaultdict(count().__next__)
        cells = concat(text.split(JOINT) for text in self.joined(name))
        codes = np.fromiter(map(position.__getitem__, cells), np.intp)
        if len(codes) > self.n_rows:
            raise RulecraftError(f"Column {name!r} of {self.sheet.label} has a NUL. Remove it.")
        return list(position), codes


def in_batches(sheet: Sheet, characters: float) -> Iterator[Cells]:
    """The rows, about this many characters at a time. No rows give one empty batch."""
    blocks: list[list[str]] = []
    start = n_rows = size = 0
    for rows in filter(None, sheet.blocks()):
        blocks.append(list(map(JOINT.join, zip(*map(itemgetter(1), rows), strict=True))))
        n_rows, size = n_rows + len(rows), size + sum(map(len, blocks[-1])) + len(blocks[-1])
        if size >= characters:
            yield Cells(sheet, blocks, start, n_rows)
            blocks, start, n_rows, size = [], start + n_rows, 0, 0
    if blocks or not start:
        yield Cells(sheet, blocks, start, n_rows)
