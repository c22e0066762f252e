"""A column of a file as its distinct texts, on which every decision is taken."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress, filterfalse

import numpy as np
from attrs import frozen

from rulecraft.data.files.cells import distinct
from rulecraft.data.files.infer.marks import Mark
from rulecraft.data.files.infer.numbers import is_gap
from rulecraft.data.files.sheet import Batch, Sheet
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column, Notation
from rulecraft.support.arrays import Array


@frozen(eq=False)
class TextColumn:
    """`like` is the column that the caller hopes for."""

    sheet: Sheet
    batch: Batch
    name: str
    like: Column | None = None

    @property
    def usual(self) -> Notation:
        """How the column was written when the model was fitted."""
        return self.like.notation if self.like else Notation()

    @cached_property
    def declared(self) -> set[str]:
        """The texts that the user or the model says are missing."""
        return {
            *self.sheet.options.missing_in(self.name),
            *(self.like.missing if self.like else ()),
        }

    @cached_property
    def mark(self) -> Mark:
        given = self.sheet.options.decimal
        return Mark(given) if given else self.sheet.marks.of(self.name, self.usual.decimal)

    @property
    def day_first(self) -> bool | None:
        given = self.sheet.options.day_first
        return self.sheet.day_first(self.name, self.usual.day_first) if given is None else given

    @cached_property
    def written(self) -> tuple[list[str], Array]:
        """The distinct texts as they stand, and each row's position among them."""
        texts, codes = distinct(self.batch.grid[self.name])
        if "\0" in "".join(texts):
            raise RulecraftError(
                f"Column {self.name!r} of {self.sheet.label} has a NUL. Remove it."
            )
        return texts, codes

    @cached_property
    def trimmed(self) -> list[str]:
        """Each text without the spaces round it; empty if it is declared to mean missing."""
        return ["" if text in self.declared else text for text in map(str.strip, self.written[0])]

    @property
    def gaps(self) -> list[str]:
        """The texts, as they stand, that are only a way to write "missing" among numbers."""
        return list(compress(self.written[0], map(is_gap, self.trimmed)))

    @cached_property
    def filled(self) -> list[str]:
        return list(filterfalse(is_gap, self.trimmed))

    @cached_property
    def filled_codes(self) -> Array:
        """Each row's position in `filled`, or -1."""
        is_filled = ~np.fromiter(map(is_gap, self.trimmed), np.bool_)
        return np.where(is_filled, is_filled.cumsum() - 1, -1)[self.written[1]]

    @property
    def n_filled(self) -> int:
        return int(np.count_nonzero(self.filled_codes >= 0))

    def spread(self, values: Array) -> Array:
        """A value for each row, from one for each filled text."""
        has_gaps = len(values) < len(self.trimmed)
        return (np.append(values, np.nan) if has_gaps else values)[self.filled_codes]

    def rows_with(self, chosen: Iterable[object]) -> Array:
        """The rows that hold one of the chosen filled texts."""
        return np.flatnonzero(np.array([*map(bool, chosen), False])[self.filled_codes])

    def describe(self, row: int) -> str:
        line, text = self.batch.line(row), self.filled[self.filled_codes[row]]
        return f"Line {line} of {self.sheet.label} has {text!r:.80} in column {self.name!r}"

    def refuse(self, chosen: Iterable[object], reason: Callable[[str], str]) -> None:
        """Raise for the first row that holds one of the chosen filled texts, if any does."""
        for row in self.rows_with(chosen)[:1]:
            text = self.filled[self.filled_codes[row]]
            raise RulecraftError(f"{self.describe(row)}, {reason(text)}.")
