"""Delimited text as rows and cells, by Arrow's parser."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from attrs import frozen
from pyarrow import csv
from toolz import groupby

from rulecraft.data.files.cells import Grid, Line

_QUOTED = '"[^"]*+(?:""[^"]*+)*+"'
# Arrow parts cells only at ASCII characters, so this one takes the place of any other.
_STAND_IN = "\x1f"


@frozen
class Syntax:
    """`spaced` text has spare spaces: round its quotes or, if spaces part its cells, anywhere."""

    separator: str
    spaced: bool = False

    def grid(self, data: bytes, width: int) -> Grid | None:
        """The rows if each has this width. An empty line is a row only if there is one column."""
        try:
            return self._parse(self.tidied(data), width)
        except pa.ArrowInvalid:
            return None

    def rows(self, data: bytes, line: int = 1) -> list[Line]:
        """Rows of any widths. Arrow takes one width at a time, and hands back the other rows."""
        data.decode()  # Arrow's own error would not say that the encoding is at fault.
        wide: list[Any] = []

        def set_aside(row: Any) -> str:
            wide.append(row)
            return "skip"

        lone = self._parse(self.tidied(data), 1, set_aside)
        by_number: dict[int, tuple[str, ...]] = {}
        for width, group in groupby(attrgetter("actual_columns"), wide).items():
            grid = self._parse("".join(f"{row.text}\n" for row in group).encode(), width)
            cells = zip(*grid.to_pydict().values(), strict=True)
            by_number.update(zip((row.number for row in group), cells, strict=True))
        rows: list[Line] = []
        others = iter(lone[0].to_pylist())
        for number in range(1, len(lone) + len(wide) + 1):
            rows.append((line, row := by_number.get(number) or (next(others),)))
            text = ",".join(row)
            line += 1 + text.count("\n") + text.count("\r") - text.count("\r\n")
        return rows

    def whole_rows(self, data: bytes, is_all: bool) -> int:
        """Where the rows end that are whole and well quoted. Arrow itself lets bad quotes pass."""
        end = len(data) if is_all else _last_line_end(data, len(data) - 1)
        while b'"' in data and (found := self._well_quoted(data, 0, end)).end() < end:
            end = _last_line_end(data, found.end())
        return end

    def tidied(self, data: bytes) -> bytes:
        """The text as Arrow needs it."""
        inside = f"[^{re.escape(self.separator)}\r\n]"
        if self.spaced and self.separator == " ":
            data = re.sub(f"(?<!{inside})(?:({_QUOTED})| +)| +(?![^\r\n])".encode(), rb"\1", data)
        elif self.spaced:
            data = re.sub(f"(?<!{inside}) *({_QUOTED}) *(?!{inside})".encode(), rb"\1", data)
        if self.separator.isascii():
            return data
        parting = f"(?<!{inside})({_QUOTED})|{self.separator}".encode()
        return re.sub(parting, lambda found: found[1] or _STAND_IN.encode(), data)

    @cached_property
    def _well_quoted(self) -> Callable[..., Any]:
        """Matches as far as every quote either encloses a cell or is in the middle of one."""
        inside = f"[^{re.escape(self.separator + ' ' * self.spaced)}\r\n]"
        quote = f'(?<!{inside}){_QUOTED}(?!{inside})|(?<={inside})"'
        return re.compile(f'[^"]*+(?:(?:{quote})[^"]*+)*+'.encode()).match

    def _parse(self, data: bytes, width: int, on_other: Callable[[Any], str] | None = None) -> Grid:
        # Arrow may let go of its input while Python exits, so it gets a copy of its own.
        copy, names = pa.BufferOutputStream(), list(map(str, range(width)))
        copy.writelines([BOM_UTF8, data])
        return csv.read_csv(
            copy.getvalue(),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 8),
            csv.ParseOptions(
                delimiter=self.separator if self.separator.isascii() else _STAND_IN,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,
                invalid_row_handler=on_other,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )


def count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))


def _last_line_end(data: bytes, stop: int) -> int:
    """Empty lines stay with the line below them, which they may show to be a footer."""
    last = max(data.rfind(b"\n", 0, stop), data.rfind(b"\r", 0, stop), 0)
    end = len(data[:last].rstrip(b"\r\n"))
    return end and end + 1 + data.startswith(b"\r\n", end)
