"""CSV and TSV. The csv module says what a row is; DuckDB reads the large, regular stretches."""

import _csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import module_from_spec
from itertools import islice
from typing import Any

from attrs import frozen

from rulecraft.data.files.bulk import read_bulk
from rulecraft.data.files.opening import InputFile, reading, scratch_copy
from rulecraft.data.files.options import FileOptions
from rulecraft.data.files.rows import (
    HEAD_ROWS,
    Cells,
    Line,
    ListedCells,
    Sheet,
    find_header,
    is_empty,
)
from rulecraft.errors import RulecraftError

_SEPARATORS = ",\t;|"
_QUOTED = r'"(?:[^"]++|"")*+"'
# Below this size, starting DuckDB takes longer than it saves.
BULK_BYTES = 2**20
BATCH_BYTES = 2**22

# The csv module's limit on a cell's length is the whole process's. This copy has one of its own.
_SPEC: Any = _csv.__spec__
csv = module_from_spec(_SPEC)
_SPEC.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)


@frozen
class Layout:
    """`padded` says that spaces stand between separators and quotes."""

    separator: str
    padded: bool


def open_delimited(source: InputFile, options: FileOptions) -> tuple[Sheet, Layout]:
    skipped = (options.header_line or 1) - 1
    with reading(source.label), source.open() as file:
        lines = list(islice(file, skipped, skipped + HEAD_ROWS))
    separator = options.separator or max(_SEPARATORS, key=lambda each: _regularity(lines, each))
    quoted = _quoted_cell(separator).finditer("".join(lines))
    layout = Layout(separator, any(found[0] != found[1] for found in quoted))

    def all_rows() -> Iterator[Line]:
        with reading(source.label), source.open() as file:
            yield from _parse(islice(file, skipped, None), skipped + 1, layout, source.label)

    header = find_header(list(islice(all_rows(), HEAD_ROWS)), source.label, options)
    return Sheet(source.label, header, all_rows, options, separator), layout


def whole(source: InputFile, sheet: Sheet, layout: Layout) -> Cells:
    """All the rows."""
    if source.size > BULK_BYTES and not layout.padded:
        has_header = sheet.header.line == 1
        body = source if has_header else scratch_copy(_body(source, sheet), source.label)
        if cells := read_bulk(body, sheet, sheet.rows, has_header):
            return cells
    return sheet.whole()


def batches(source: InputFile, sheet: Sheet, layout: Layout) -> Iterator[Cells]:
    """All the rows, a few megabytes at a time."""
    if layout.padded:
        yield from sheet.batches()
        return
    for first_line, lines in _stretches(source, sheet):

        def rows(lines: list[str] = lines, first_line: int = first_line) -> Iterator[Line]:
            return sheet.checked(_parse(lines, first_line, layout, source.label))

        cells: Cells | None = None
        if source.size > BULK_BYTES:
            stretch = scratch_copy(["".join(lines).encode()], source.label)
            cells = read_bulk(stretch, sheet, rows, has_header=False)
        yield cells or ListedCells(list(rows()))


def _body(source: InputFile, sheet: Sheet) -> Iterator[bytes]:
    return ("".join(lines).encode() for _, lines in _stretches(source, sheet))


def _stretches(source: InputFile, sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """The lines below the header, never parted inside quotes, with the number of the first."""
    below = (line for line, _ in sheet.all_rows() if line > sheet.header.line)
    if (first_line := next(below, None)) is None:
        return
    inside = rf"[^{re.escape(sheet.separator)}\r\n]"
    # Before Python 3.11.5, a possessive repeat goes wrong unless its group is atomic too.
    closed = re.compile(rf'(?>[^"]++|(?<={inside})"|{_QUOTED})*+')
    with reading(source.label), source.open() as file:
        next(islice(file, first_line - 2, None))
        while lines := file.readlines(BATCH_BYTES):
            text = "".join(lines)
            while '"' in text and (end := closed.match(text)) and end.end() < len(text):
                if not (more := _through_next_quote(file)):
                    break
                lines += more
                text = text[end.end() :] + "".join(more)
            yield first_line, lines
            first_line += len(lines)


def _through_next_quote(lines: Iterable[str]) -> list[str]:
    taken = []
    for line in lines:
        taken.append(line)
        if '"' in line:
            break
    return taken


def _parse(lines: Iterable[str], first_line: int, layout: Layout, label: str) -> Iterator[Line]:
    if layout.padded:
        quoted = _quoted_cell(layout.separator)
        lines = (quoted.sub(r"\1", line) for line in lines)
    reader, line = csv.reader(lines, delimiter=layout.separator, strict=True), first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise RulecraftError(
            f"Line {line} of {label} opens a quote that does not close at the end of a cell. "
            "The file may be cut off; otherwise, quote the whole cell and double any quote in it."
        ) from error


def _quoted_cell(separator: str) -> re.Pattern[str]:
    inside = rf"[^{re.escape(separator)}\r\n]"
    return re.compile(rf"(?<!{inside}) *({_QUOTED}) *(?!{inside})")


def _regularity(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows this separator cuts into the same number of cells, and into how many."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells in rows if not is_empty(cells))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    return (count, width) if width > 1 else (0, 0)
