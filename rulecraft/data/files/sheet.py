"""A text file or a worksheet: which of its rows are data, and what they show of its notation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice

from attrs import field, frozen

from rulecraft.data.files.header import HEAD_ROWS, Header, Line, extent, is_empty
from rulecraft.data.files.infer.dates import shows_day_first
from rulecraft.data.files.infer.marks import Marks
from rulecraft.data.files.infer.numbers import is_number
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.text import plural

# A block this small stays in the processor's cache while it is turned into columns.
BLOCK_ROWS = 128
_SAMPLE_CELLS = 50_000


@frozen(eq=False)
class Sheet:
    """`all_rows` starts at the top each time, titles and all. Only CSV has a separator."""

    label: str
    header: Header
    all_rows: Callable[[], Iterator[Line]]
    options: FileOptions
    separator: str | None = None
    _noted: set[str] = field(factory=set, init=False)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.header.names)}

    def rows(self) -> Iterator[Line]:
        return chain.from_iterable(self.blocks())

    def blocks(self) -> Iterator[list[Line]]:
        """The rows of data, a few at a time, each with a cell for every column."""
        width, top, rows = len(self.header.names), self.header.line or 0, self.all_rows()
        # Empty rows and remarks after them are a footer, unless more data follows.
        held: list[Line] = []
        while block := list(islice(rows, BLOCK_ROWS)):
            if block[0][0] <= top:
                block = [row for row in block if row[0] > top]
            are_data = (len(r) == width and (r[0].strip() or not is_empty(r)) for _, r in block)
            if not held and all(are_data):
                yield block
                continue
            data: list[Line] = []
            for row in block:
                ends = is_empty(row[1]) or self._is_remark(row[1], held)
                held.append(row)
                if self._keeps_every_row or not ends:
                    data += held
                    held = []
            yield list(self._checked(data))
        if left := [line for line, cells in held if len(cells) > 1 or not is_empty(cells)]:
            self._note(f"Took {self.label} to end above line {left[0]}: the rest is no data.")

    def place(self, row: int) -> str:
        """Where a row starts. Only a message needs that, so it is found by reading again."""
        return f"Line {next(islice(self.rows(), row, None))[0]} of {self.label}"

    @cached_property
    def marks(self) -> Marks:
        """What the first rows, which are the same for every batch, show of decimal marks."""
        width = len(self.header.names)
        first = [row for _, row in islice(self.rows(), max(HEAD_ROWS, _SAMPLE_CELLS // width))]
        return Marks(list(zip(*first, strict=True)) or [()] * width, self.separator)

    @cached_property
    def day_first(self) -> Callable[[int, bool | None], bool | None]:
        """For a column and its usual order, whether dates start with the day, by the whole file."""
        return cache(
            lambda i, usual: shows_day_first((row[i].strip() for _, row in self.rows()), usual)
        )

    @property
    def _keeps_every_row(self) -> bool:
        """In one column, or in JSON, an empty row is there on purpose."""
        return len(self.header.names) == 1 or self.header.line is None

    def _is_remark(self, cells: Sequence[str], held: Sequence[Line]) -> bool:
        width = len(self.header.names)
        if not held or is_number(cells[0].strip()):
            return False
        # A spreadsheet fills both the empty rows and the remark with separators.
        is_filled_up = len(held[0][1]) >= width and extent(cells) <= width // 2
        return len(cells) < width or (is_filled_up and not {" ", ":"}.isdisjoint(cells[0].strip()))

    def _checked(self, rows: Iterable[Line]) -> Iterator[Line]:
        width = len(self.header.names)
        for line, cells in rows:
            if is_empty(cells):
                if self._keeps_every_row or (len(cells) >= width and self._keeps_empty_rows()):
                    yield line, cells if len(cells) == width else [""] * width
            elif len(cells) >= width and is_empty(cells[width:]):
                yield line, cells[:width]
            else:
                above = f"the header on line {self.header.line}"
                raise RulecraftError(
                    f"Line {line} of {self.label} has {plural(len(cells), 'cell')}, but "
                    f"{above if self.options.header else 'the first row'} has {width}. Correct the "
                    f"line, which may be cut off or lack quotes, or use {file_option('separator')} "
                    f"or {file_option('header_line')}."
                )

    def _keeps_empty_rows(self) -> bool:
        keep = self.options.empty_rows == "keep"
        self._note(
            f"In {self.label}, rows whose cells are all empty "
            f"{'count as rows of missing values' if keep else 'are skipped'}. "
            f"Use {file_option('empty_rows', 'skip' if keep else 'keep')} to change that."
        )
        return keep

    def _note(self, message: str) -> None:
        """Tell the user once, however often the rows are read."""
        if message not in self._noted:
            self._noted.add(message)
            warn(message)
