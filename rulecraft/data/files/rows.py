"""Rows of text from any file: finding the header among them, and holding the rest to it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Protocol

import numpy as np
from attrs import field, frozen
from toolz import partition_all

from rulecraft.data.files.infer.dates import shows_day_first
from rulecraft.data.files.infer.numbers import Mark, is_number, settle_marks
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.data.table import distinct_names
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.text import plural
from rulecraft.support.arrays import Array

# The line on which a row starts, and its cells.
Line = tuple[int, list[str]]

HEAD_ROWS = 200
BATCH_CELLS = 100_000
_SAMPLE_CELLS = 50_000


class Cells(Protocol):
    """Some rows of a file, by column."""

    @property
    def n_rows(self) -> int: ...

    def texts(self, column: int) -> tuple[list[str], Array]:
        """The distinct texts, and each row's position among them."""

    def numbers(self, column: int) -> Array | None:
        """The values, if they are already known to be plain numbers."""

    def line(self, row: int) -> int: ...


@frozen(eq=False)
class ListedCells:
    """Cells held as Python lists."""

    rows: Sequence[Line]

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def texts(self, column: int) -> tuple[list[str], Array]:
        cells = [cells[column] for _, cells in self.rows]
        codes = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        return list(codes), np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))

    def numbers(self, column: int) -> None:
        return None

    def line(self, row: int) -> int:
        return self.rows[row][0]


@frozen
class Header:
    line: int
    names: tuple[str, ...]


@frozen(eq=False)
class Sheet:
    """A text file or a worksheet. `all_rows` starts at the top each time, titles and all."""

    label: str
    header: Header
    all_rows: Callable[[], Iterator[Line]]
    options: FileOptions
    separator: str = ","
    _noted: set[str] = field(factory=set, init=False)

    def rows(self) -> Iterator[Line]:
        """The rows of data."""
        return self.checked(row for row in self.all_rows() if row[0] > self.header.line)

    def checked(self, rows: Iterable[Line]) -> Iterator[Line]:
        """The rows that are data, each with a cell for every column."""
        width = len(self.header.names)
        for row in rows:
            line, cells = row
            if len(cells) == width and cells[0].strip():
                yield row
            elif is_empty(cells):
                if (len(cells) >= width or width == 1) and self.keeps_empty_rows():
                    yield line, [""] * width
            elif len(cells) >= width and is_empty(cells[width:]):
                yield line, cells[:width]
            else:
                raise RulecraftError(
                    f"Line {line} of {self.label} has {plural(len(cells), 'cell')}, but the header "
                    f"on line {self.header.line} has {width}. Correct the line, which may be cut "
                    f"off or lack quotes, or use {file_option('separator')} or "
                    f"{file_option('header_line')}."
                )

    def keeps_empty_rows(self) -> bool:
        """Whether a row of empty cells, which the file has, is data. The user is told once."""
        # In one column, or in JSON with its lack of a header, such a row is there on purpose.
        if len(self.header.names) == 1 or not self.header.line:
            return True
        keep = self.options.empty_rows == "keep"
        done = "count as rows of missing values" if keep else "are skipped"
        if done not in self._noted:
            self._noted.add(done)
            warn(
                f"In {self.label}, rows whose cells are all empty {done}. "
                f"Use {file_option('empty_rows', 'skip' if keep else 'keep')} to change that."
            )
        return keep

    def whole(self) -> ListedCells:
        return ListedCells(list(self.rows()))

    def batches(self) -> Iterator[ListedCells]:
        return map(
            ListedCells, partition_all(BATCH_CELLS // len(self.header.names) + 1, self.rows())
        )

    @cached_property
    def sampled(self) -> list[list[str]]:
        """Each column's distinct texts in the first rows, which are the same for every batch."""
        width = len(self.header.names)
        first = ListedCells(list(islice(self.rows(), max(HEAD_ROWS, _SAMPLE_CELLS // width))))
        return [first.texts(column)[0] for column in range(width)]

    @cached_property
    def decimal_marks(self) -> list[Mark]:
        if self.options.decimal:
            return [Mark(self.options.decimal)] * len(self.sampled)
        return settle_marks(self.sampled, self.separator)

    @cached_property
    def day_first(self) -> Callable[[int], bool | None]:
        """For a column, whether its dates start with the day, wherever the file shows it."""
        return cache(lambda i: shows_day_first(cells[i].strip() for _, cells in self.rows()))


def is_empty(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def find_header(head: Sequence[Line], label: str, options: FileOptions) -> Header:
    """The header among a file's first rows."""
    filled = [row for row in head if not is_empty(row[1]) and row[0] >= (options.header_line or 1)]
    if not filled:
        raise RulecraftError(f"{label} is empty, but needs a header that names its columns.")
    titles = 0 if options.header_line else count_titles(filled)
    line, cells = filled[titles]
    if titles:
        warn(
            f"Took line {line} of {label} as the header, and what is above it as a title. "
            f"If that is wrong, use {file_option('header_line')}."
        )
    width = max(_extent(row[: len(cells)]) for _, row in filled[titles:])
    return Header(line, _names(cells[:width], line, label))


def count_titles(filled: Sequence[Line]) -> int:
    """How many of these rows, none of them empty, come before the header."""
    width = Counter(_extent(cells) for _, cells in filled[::-1]).most_common(1)[0][0]
    for count, (line, cells) in enumerate(filled):
        apart = count + 1 < len(filled) and filled[count + 1][0] > line + 1
        if _extent(cells) > (width - 1 if apart else width // 2):
            names = [cell.strip() for cell in cells[:width]]
            is_header = len(names) == width and all(names[1:]) and not is_number(names[0])
            return count if is_header and sum(map(is_number, names)) <= width // 2 else 0
    return 0


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def _names(cells: Sequence[str], line: int, label: str) -> tuple[str, ...]:
    names = [cell.strip() or f"column {i + 1}" for i, cell in enumerate(cells)]
    try:
        return distinct_names(names)
    except RulecraftError as error:
        raise RulecraftError(f"Line {line} of {label}: {error}") from error
