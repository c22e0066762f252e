"""A text file or a worksheet: which of its rows are data, and what they show of its notation."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
from attrs import field, frozen
from toolz import concat, partition_all

from rulecraft.data.files.cells import Grid, Line, Part, are_filled, extent, is_empty, to_arrow
from rulecraft.data.files.infer.dates import shows_day_first
from rulecraft.data.files.infer.marks import Marks
from rulecraft.data.files.infer.numbers import is_number
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.text import plural
from rulecraft.support.threads import thread_pool

HEAD_ROWS = 200
_SAMPLE_CELLS = 50_000
_PARTS_AT_ONCE = 8

# Rows of data, and a way to the line on which each starts, which only a message needs.
type Block = tuple[Grid, Callable[[], list[int]]]


@frozen(eq=False)
class Batch:
    """Some rows of data."""

    blocks: Sequence[Block]
    is_last: bool

    @cached_property
    def grid(self) -> Grid:
        return pa.concat_tables(grid for grid, _ in self.blocks)

    def line(self, row: int) -> int:
        ends = np.cumsum([len(grid) for grid, _ in self.blocks])
        _, lines = self.blocks[block := int(ends.searchsorted(row, "right"))]
        return lines()[int(row - ends[block])]


@frozen(eq=False)
class Sheet:
    """`parts` start below the header. JSON has no header, and only CSV has a separator."""

    label: str
    names: tuple[str, ...]
    parts: Callable[[], Iterator[Part]]
    options: FileOptions
    header_line: int | None = None
    separator: str | None = None
    # The user is told once, however often the rows are read.
    _note: Callable[[str], None] = field(factory=lambda: cache(warn), init=False)

    def batches(self, enough: float, size: Callable[[Grid], int] = len) -> Iterator[Batch]:
        """The rows, about enough at a time. No rows give one empty batch."""
        blocks: list[Block] = []
        taken = 0
        for block in self._blocks():
            if taken >= enough:
                yield Batch(blocks, is_last=False)
                blocks, taken = [], 0
            blocks.append(block)
            taken += size(block[0])
        yield Batch(blocks or [self._block([])], is_last=True)

    @cached_property
    def marks(self) -> Marks:
        """What the first rows, which are the same for every batch, show of decimal marks."""
        n_rows = max(HEAD_ROWS, _SAMPLE_CELLS // len(self.names))
        first = next(self.batches(n_rows)).grid[:n_rows]
        return Marks(
            {name: first[name].unique().to_pylist() for name in self.names}, self.separator
        )

    @cached_property
    def day_first(self) -> Callable[[str, bool | None], bool | None]:
        """For a column and its usual order, whether dates start with the day, by the whole file."""
        return cache(lambda name, usual: shows_day_first(self._texts(name), usual))

    def _texts(self, name: str) -> Iterator[str]:
        return map(str.strip, concat(grid[name].unique().to_pylist() for grid, _ in self._blocks()))

    def _blocks(self) -> Iterator[Block]:
        # Empty rows and remarks after them are a footer, unless more data follows.
        held: list[Line] = []
        for parts in partition_all(_PARTS_AT_ONCE, self.parts()):
            with thread_pool(None) as pool:
                grids = pool.map(self._all_data, parts)
            for part, grid in zip(parts, grids, strict=True):
                if grid and not held:
                    yield grid, cache(partial(self._lines, part))
                    continue
                data: list[Line] = []
                for line, cells in part.rows():
                    held.append((line, cells))
                    if self._keeps_every_row or not (is_empty(cells) or self._is_remark(held)):
                        data += filter(self._counts, held)
                        held = []
                if data:
                    yield self._block(data)
        if left := [line for line, cells in held if len(cells) > 1 or not is_empty(cells)]:
            self._note(f"Took {self.label} to end above line {left[0]}: the rest is no data.")

    def _all_data(self, part: Part) -> Grid | None:
        """The part's grid, if none of its rows needs a closer look."""
        grid, width = part.grid(), len(self.names)
        if not grid or not (width == grid.num_columns or 1 < width < grid.num_columns):
            return None
        spare = (are_filled(grid[i]).any() for i in range(width, grid.num_columns))
        filled = accumulate(map(are_filled, grid.itercolumns()), np.logical_or)
        if any(spare) or not (self._keeps_every_row or any(map(np.all, filled))):
            return None
        return grid.select(range(width)).rename_columns(self.names)

    def _lines(self, part: Part) -> list[int]:
        return [line for line, cells in part.rows() if self._keeps_every_row or not is_empty(cells)]

    def _block(self, rows: Sequence[Line]) -> Block:
        width = len(self.names)
        cells = to_arrow([row[i] for i in range(width) for _, row in rows])
        columns = [cells.slice(i * len(rows), len(rows)) for i in range(width)]
        return pa.Table.from_arrays(columns, self.names), [line for line, _ in rows].copy

    @property
    def _keeps_every_row(self) -> bool:
        """In one column, or in JSON, an empty row is there on purpose."""
        return len(self.names) == 1 or self.header_line is None

    def _is_remark(self, held: Sequence[Line]) -> bool:
        """Whether the last of these rows is a remark below the empty row that they start with."""
        width, cells = len(self.names), held[-1][1]
        if len(held) == 1 or is_number(cells[0].strip()):
            return False
        # A spreadsheet fills both the empty rows and the remark with separators.
        is_filled_up = len(held[0][1]) >= width and extent(cells) <= width // 2
        return len(cells) < width or (is_filled_up and not {" ", ":"}.isdisjoint(cells[0].strip()))

    def _counts(self, row: Line) -> bool:
        """Whether a row above the footer is data. One of another width is refused."""
        (line, cells), width = row, len(self.names)
        if is_empty(cells):
            return self._keeps_every_row or (len(cells) >= width and self._keeps_empty_rows())
        if len(cells) >= width and is_empty(cells[width:]):
            return True
        above = f"the header on line {self.header_line}" if self.options.header else "the first row"
        raise RulecraftError(
            f"Line {line} of {self.label} has {plural(len(cells), 'cell')}, but {above} has "
            f"{width}. Correct the line, which may be cut off or lack quotes, or use "
            f"{file_option('separator')} or {file_option('header_line')}."
        )

    def _keeps_empty_rows(self) -> bool:
        keep = self.options.empty_rows == "keep"
        self._note(
            f"In {self.label}, rows whose cells are all empty "
            f"{'count as rows of missing values' if keep else 'are skipped'}. "
            f"Use {file_option('empty_rows', 'skip' if keep else 'keep')} to change that."
        )
        return keep
