"""CSV, TSV and columns parted by spaces, as the csv module reads them."""

import _csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import module_from_spec
from itertools import islice
from typing import Any

from rulecraft.data.files.header import HEAD_ROWS, Line, find_header, is_empty
from rulecraft.data.files.infer.numbers import is_number
from rulecraft.data.files.opening import InputFile, reading
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.data.files.sheet import Sheet
from rulecraft.errors import RulecraftError, warn

_SEPARATORS = ",\t;|"
_WIDE_SPACE = re.compile(r"\S  +\S")

# The csv module's limit on a cell's length is the whole process's. This copy has one of its own.
_SPEC: Any = _csv.__spec__
csv = module_from_spec(_SPEC)
_SPEC.loader.exec_module(csv)
csv.field_size_limit(2**31 - 1)


def open_delimited(source: InputFile, options: FileOptions) -> Sheet:
    label, skipped = source.label, (options.header_line or 1) - 1
    with reading(label), source.open() as file:
        head = list(islice(file, skipped, skipped + HEAD_ROWS))
    if any(line.lower().startswith("@relation") for line in head):
        raise RulecraftError(f"{label} is Weka's ARFF, which is not read. Save it as CSV.")
    separator = options.separator or max(_SEPARATORS, key=lambda each: _regularity(head, each))
    if aligned := not options.separator and _is_aligned(head, separator, label):
        separator = " "
    inside = rf"[^{re.escape(separator)}\r\n]"
    quoted = re.compile(rf'(?<!{inside}) *("(?:[^"]++|"")*+") *(?!{inside})')
    text = "".join(head) if separator != " " else ""
    padded = '"' in text and any(found[0] != found[1] for found in quoted.finditer(text))

    def all_rows() -> Iterator[Line]:
        with reading(label), source.open() as file:
            lines: Iterable[str] = islice(file, skipped, None)
            if padded:  # The csv module allows no spaces after a closing quote.
                lines = (quoted.sub(r"\1", line) for line in lines)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=aligned, strict=True)
            line = first = skipped + 1
            try:
                for cells in reader:
                    yield line, cells
                    line = first + reader.line_num
            except csv.Error as error:
                raise RulecraftError(
                    f"Line {line} of {label} opens a quote that does not close at the end of a "
                    "cell. The file may be cut off; otherwise, quote the whole cell and double any "
                    "quote in it."
                ) from error

    return Sheet(label, find_header(all_rows, label, options), all_rows, options, separator)


def _split(lines: Iterable[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [cells for cells in rows if not is_empty(cells)]


def _regularity(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How many rows this separator cuts into the same number of cells, and into how many."""
    widths = Counter(map(len, _split(lines, separator)))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    return (count, width) if width > 1 else (0, 0)


def _is_aligned(head: Sequence[str], separator: str, label: str) -> bool:
    """Whether spaces part the columns of a file whose first line has no other separator."""
    lines = [line for line in head if line.strip()]
    if len(lines) < 2 or separator in lines[0]:
        return False
    names, *rows = _split(map(str.strip, lines), " ") or [[]]
    is_spread = sum(_WIDE_SPACE.search(line) is not None for line in lines) > len(lines) / 2
    # R and pandas give the column of row names no header.
    widths = [{len(names)}, {len(names) + (lines[0][0] in '" ')}]
    if len(names) > 1 and set(map(len, rows)) in widths:
        if is_spread or lines[0][0] == '"' or any(map(is_number, rows[-1])):
            one_column = file_option("separator", ",")
            warn(f"Took spaces to part the columns of {label}. If it has one, use {one_column}.")
            return True
    elif is_spread and len(names) > 1 and not _regularity(head, separator)[0]:
        raise RulecraftError(
            f"{label} has columns aligned with spaces, which cannot be told from the spaces and "
            f"gaps in its cells. Save it as CSV or, if it is that, use {file_option('separator')}."
        )
    return False
