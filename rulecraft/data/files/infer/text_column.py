"""A column of a file as its distinct texts, on which every decision is taken."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from attrs import frozen

from rulecraft.data.files.cells import Cells
from rulecraft.data.files.infer.marks import Mark
from rulecraft.data.files.infer.numbers import is_gap
from rulecraft.data.files.options import FileOptions
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column, Notation
from rulecraft.support.arrays import Array


@frozen(eq=False)
class TextColumn:
    """Row i holds `raw[codes[i]]`. `like` is the column that the caller hopes for."""

    cells: Cells
    name: str
    like: Column | None

    @cached_property
    def _texts(self) -> tuple[list[str], Array]:
        return self.cells.texts(self.name)

    @property
    def raw(self) -> list[str]:
        return self._texts[0]

    @property
    def codes(self) -> Array:
        return self._texts[1]

    @property
    def usual(self) -> Notation:
        """How the column was written when the model was fitted."""
        return self.like.notation if self.like else Notation()

    @property
    def options(self) -> FileOptions:
        return self.cells.sheet.options

    @cached_property
    def declared(self) -> set[str]:
        """The texts that the user or the model says are missing."""
        return {*self.options.missing_in(self.name), *(self.like.missing if self.like else ())}

    @cached_property
    def mark(self) -> Mark:
        given, sheet = self.options.decimal, self.cells.sheet
        position = sheet.positions[self.name]
        return Mark(given) if given else sheet.marks.of(position, self.usual.decimal)

    @property
    def day_first(self) -> bool | None:
        given, sheet = self.options.day_first, self.cells.sheet
        position = sheet.positions[self.name]
        return sheet.day_first(position, self.usual.day_first) if given is None else given

    @cached_property
    def trimmed(self) -> list[str]:
        """Each text without the spaces round it; empty if it is declared to mean missing."""
        texts, missing = list(map(str.strip, self.raw)), self.declared
        return ["" if text in missing else text for text in texts] if missing else texts

    @cached_property
    def is_filled(self) -> Array:
        """For each text, whether it is more than a way to write "missing" among numbers."""
        return ~np.fromiter(map(is_gap, self.trimmed), np.bool_, len(self.raw))

    @property
    def gaps(self) -> list[str]:
        """The raw texts that are not filled."""
        return list(compress(self.raw, (~self.is_filled).tolist()))

    @cached_property
    def filled(self) -> list[str]:
        return list(compress(self.trimmed, self.is_filled.tolist()))

    @cached_property
    def filled_codes(self) -> Array:
        """Each row's position in `filled`, or -1."""
        return np.where(self.is_filled, self.is_filled.cumsum() - 1, -1)[self.codes]

    @property
    def n_filled(self) -> int:
        return int(np.count_nonzero(self.filled_codes >= 0))

    def spread(self, values: Array) -> Array:
        """A value for each row, from one for each filled text."""
        return (values if self.is_filled.all() else np.append(values, np.nan))[self.filled_codes]

    def rows_with(self, chosen: Sequence[bool]) -> Array:
        """The rows that hold one of the chosen filled texts."""
        return np.flatnonzero(np.array([*chosen, False])[self.filled_codes])

    def first_of(self, chosen: Sequence[bool]) -> tuple[str, str]:
        """The first cell that holds a chosen filled text, and a sentence that says where it is."""
        row = int(self.rows_with(chosen)[0])
        text, place = self.trimmed[self.codes[row]], self.cells.sheet.place(self.cells.start + row)
        return text, f"{place} has {text!r:.80} in column {self.name!r}"

    def refuse(self, chosen: Sequence[bool], reason: Callable[[str], str]) -> None:
        if any(chosen):
            text, place = self.first_of(chosen)
            raise RulecraftError(f"{place}, {reason(text)}.")
