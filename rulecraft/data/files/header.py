"""Finding the names of the columns among a file's first rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, tee, zip_longest
from sys import maxsize

from toolz import concat, isdistinct

from rulecraft.data.files.cells import Line, Part, are_filled, extent, is_empty
from rulecraft.data.files.infer.dates import has_date_shape
from rulecraft.data.files.infer.numbers import is_gap, is_number
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.data.files.sheet import HEAD_ROWS, Sheet
from rulecraft.data.table import distinct_names
from rulecraft.errors import RulecraftError, warn

_YEAR = re.compile("(18|19|20|21)[0-9][0-9]")

type Row = Sequence[str]
type Rows = Sequence[Row]


def below_header(parts: Callable[[int], Iterator[Part]], label: str, options: FileOptions) -> Sheet:
    """`parts` gives the file from any line on."""
    rows, again = tee(concat(part.rows() for part in parts(options.header_line or 1)))
    head = list(islice((row for row in rows if not is_empty(row[1])), HEAD_ROWS))
    if not head:
        raise RulecraftError(f"{label} is empty, but needs a header that names its columns.")
    titles = _count_titles(head) if options.header and not options.header_line else 0
    line, cells = head[titles]
    start = next((each for each, _ in again if each > line), maxsize) if options.header else line
    if titles:
        warn(
            f"Took line {line} of {label} as the header, and what is above it as a title. "
            f"If that is wrong, use {file_option('header_line')}."
        )
    below = [row for _, row in head[titles + 1 :]]
    if not options.header:
        cells = ("",) * len(cells)
    elif _has_row_names(cells, below):
        warn(f"The header of {label} is one cell short, so 'column 1' is taken to hold row names.")
        cells = ("", *cells)
    if options.header and not options.header_line:
        _check_header(cells, head[titles:], label, options)
    width = extent(cells)
    if width < len(cells):  # A last column with no name counts if any line fills it.
        width = max([width, *(_extent_in(part, len(cells)) for part in parts(start))])
    try:
        names = distinct_names(_named(cells[:width]))
    except RulecraftError as error:
        raise RulecraftError(f"Line {line} of {label}: {error}") from error
    return Sheet(label, names, partial(parts, start), options, line)


def _extent_in(part: Part, width: int) -> int:
    if not (grid := part.grid()):
        return max((extent(cells[:width]) for _, cells in part.rows()), default=0)
    columns = reversed(range(min(width, grid.num_columns)))
    return next((i + 1 for i in columns if are_filled(grid[i]).any()), 0)


def _named(cells: Sequence[str]) -> list[str]:
    return [cell.strip() or f"column {i + 1}" for i, cell in enumerate(cells)]


def _count_titles(filled: Sequence[Line]) -> int:
    """How many of these rows, none of them empty, come before the header."""
    width = Counter(extent(cells) for _, cells in filled[::-1]).most_common(1)[0][0]
    for count, (line, cells) in enumerate(filled):
        apart = count + 1 < len(filled) and filled[count + 1][0] > line + 1
        if extent(cells) > (width - 1 if apart else width // 2):
            names = [cell.strip() for cell in cells[:width]]
            is_header = len(names) == width and all(names[1:]) and not is_number(names[0])
            return count if is_header and sum(map(is_number, names)) <= width // 2 else 0
    return 0


def _has_row_names(names: Sequence[str], below: Rows) -> bool:
    """R's write.table starts each row with a name of its own, and gives that column no header."""
    return (
        len(names) > 1
        and set(map(len, below)) == {len(names) + 1}
        and any(row[-1].strip() for row in below)
        and isdistinct(row[0] for row in below)
    )


def _check_header(cells: Row, head: Sequence[Line], label: str, options: FileOptions) -> None:
    """Refuse a header that is a row of data, and a first row of data that is more header."""
    line, below = head[0][0], [row for _, row in head[1:]]
    if below[:1] != [cells]:  # Files that were joined repeat their header further down.
        below = [row for row in below if row != cells]
    as_it_is = file_option("header_line", line)
    if _is_data(_columns([cells, *below])):
        raise RulecraftError(
            f"Line {line} of {label} looks like data, not the names of columns. If the file has "
            f"no header, use {file_option('header', False)}. If these are names, use {as_it_is}."
        )
    declared = {text for name in _named(cells) for text in options.missing_in(name)}
    if len(below) > 2 and (unit := _unit(below, declared)):
        raise RulecraftError(
            f"Line {head[1][0]} of {label} has {unit!r:.80} above numbers, like a row of units. "
            f"Delete the line or, if it is data, use {file_option('missing', unit)} or {as_it_is}."
        )


def _columns(rows: Rows) -> list[tuple[str, Sequence[str]]]:
    """Each cell of the first row, with the cells below it."""
    columns = islice(zip_longest(*rows, fillvalue=""), len(rows[0]))
    return [(column[0].strip(), column[1:]) for column in columns]


def _is_value(text: str) -> bool:
    return is_number(text) or has_date_shape(text)


def _all_are(fits: Callable[[str], object], cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if not is_gap(cell)]
    return bool(filled) and all(map(fits, filled))


def _is_data(columns: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether the first row is like those below: it has values where they do, or their texts."""
    values = [top for top, _ in columns if _is_value(top)]
    words = [(top, rest) for top, rest in columns if not (is_gap(top) or _is_value(top))]
    # Numbers can be names: years, or a count from 0 or 1.
    counts = [[str(start + i) for i in range(len(values))] for start in (0, 1)[: len(values)]]
    are_names = values in counts or all(map(_YEAR.fullmatch, values))
    kinds = (_YEAR.fullmatch,) if are_names else (is_number, has_date_shape)
    is_like = any(fits(top) and _all_are(fits, rest) for top, rest in columns for fits in kinds)
    recurring = sum(top in map(str.strip, rest) for top, rest in words)
    is_like = is_like or recurring > (0 if values else len(columns) / 2)
    return is_like and not any(_all_are(_is_value, rest) for _, rest in words)


def _unit(rows: Rows, missing: set[str]) -> str | None:
    """A text of the first row that stands above numbers, if that row is like none below it."""
    if any(_is_value(cell.strip()) for cell in rows[0]):
        return None
    words = [(top, rest) for top, rest in _columns(rows) if not (is_gap(top) or top in missing)]
    if any(top in map(str.strip, rest) for top, rest in words):
        return None
    return next((top for top, rest in words if _all_are(_is_value, rest)), None)
