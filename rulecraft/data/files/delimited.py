"""CSV, TSV and columns parted by spaces: which of them a file is, and its parts."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice

from attrs import evolve

from rulecraft.data.files.cells import Line, Part, is_empty
from rulecraft.data.files.header import below_header
from rulecraft.data.files.infer.numbers import is_number
from rulecraft.data.files.opening import InputFile, reading
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.data.files.sheet import HEAD_ROWS, Sheet
from rulecraft.data.files.syntax import Syntax, count_lines
from rulecraft.errors import RulecraftError, warn

PART_BYTES = 2**20
_FIRST_PART_BYTES = 2**15
_LONGEST_ROW = 2**28
_SEPARATORS = ",\t;|"
_WIDE_SPACE = re.compile(r"\S  +\S")


def open_delimited(source: InputFile, options: FileOptions) -> Sheet:
    label, skipped = source.label, (options.header_line or 1) - 1
    with source.open() as file:
        head = list(islice(file, skipped, skipped + HEAD_ROWS))
    if any(line.lower().startswith("@relation") for line in head):
        raise RulecraftError(f"{label} is Weka's ARFF, which is not read. Save it as CSV.")
    text = "".join(head)
    regularity = cache(partial(_regularity, text))
    separator = options.separator or max(_SEPARATORS, key=regularity)
    if not options.separator and _is_aligned(head, separator, regularity(separator)[0], label):
        syntax = Syntax(" ", spaced=True)
    else:
        data, syntax = text.encode(), Syntax(separator)
        if separator != " " and '"' in text:
            syntax = Syntax(separator, Syntax(separator, True).tidied(data) != syntax.tidied(data))
    parts = partial(_parts, source, syntax, regularity(syntax.separator)[1] or 1)
    return evolve(below_header(parts, label, options), separator=syntax.separator)


def _parts(source: InputFile, syntax: Syntax, width: int, line: int) -> Iterator[Part]:
    """The first parts are small, since often only the first rows are wanted."""
    with source.open("latin-1") as file:
        start = sum(map(len, islice(file, line - 1))) or 3 * (source.read(0, 3) == BOM_UTF8)
    # Each column of each part has a cost of its own, so a wide file gets larger parts.
    size = min(_FIRST_PART_BYTES, usual := PART_BYTES * (width // 256 + 1))
    while data := source.read(start, size):
        if end := syntax.whole_rows(data, is_all=len(data) < size):
            yield _part(source, syntax, width, start, end, line)
        elif len(data) < size or size > _LONGEST_ROW:
            line += count_lines(data.removesuffix(data.lstrip(b"\r\n")))
            raise RulecraftError(
                f"Line {line} of {source.label} opens a quote that does not close at the end of a "
                "cell. The file may be cut off; otherwise, quote the whole cell and double any "
                "quote in it."
            )
        start, line = start + end, line + count_lines(data[:end])
        size = min(2 * size, usual) if end else 2 * size


def _part(source: InputFile, syntax: Syntax, width: int, start: int, size: int, line: int) -> Part:
    def rows() -> list[Line]:
        with reading(source.label):
            return syntax.rows(source.read(start, size), line)

    return Part(rows, lambda: syntax.grid(source.read(start, size), width))


def _split(text: str, separator: str) -> list[Sequence[str]]:
    syntax = Syntax(separator, spaced=separator == " " or '"' in text)
    rows = syntax.rows(text.encode()) if separator in text else []
    return [cells for _, cells in rows if not is_empty(cells)]


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows this separator cuts into the same number of cells, and into how many."""
    widths = Counter(map(len, _split(text, separator)))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    return (count, width) if width > 1 else (0, 0)


def _is_aligned(head: Sequence[str], separator: str, regular_rows: int, label: str) -> bool:
    """Whether spaces part the columns of a file whose first line has no other separator."""
    lines = [line for line in head if line.strip()]
    if len(lines) < 2 or separator in lines[0]:
        return False
    names, *rows = _split("".join(lines), " ") or [[]]
    is_spread = sum(_WIDE_SPACE.search(line) is not None for line in lines) > len(lines) / 2
    # R and pandas give the column of row names no header.
    widths = [{len(names)}, {len(names) + (lines[0][0] in '" ')}]
    if len(names) > 1 and set(map(len, rows)) in widths:
        if is_spread or lines[0][0] == '"' or any(map(is_number, rows[-1])):
            one_column = file_option("separator", ",")
            warn(f"Took spaces to part the columns of {label}. If it has one, use {one_column}.")
            return True
    elif is_spread and len(names) > 1 and not regular_rows:
        raise RulecraftError(
            f"{label} has columns aligned with spaces, which cannot be told from the spaces and "
            f"gaps in its cells. Save it as CSV or, if it is that, use {file_option('separator')}."
        )
    return False
