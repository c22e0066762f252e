"""What a user can say about a file, where the file itself leaves doubt."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.support.options import as_typed, number, on_command_line, option

_GROUP = "Reading DATA"


def _separator(given: str | None) -> str | None:
    separator = "\t" if given in ("tab", r"\t") else given
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise RulecraftError(f"The separator must be one character or 'tab', not {separator!r}.")
    return separator


def _texts(missing: object) -> tuple[str, ...]:
    many = missing if isinstance(missing, list | tuple | set | frozenset) else [missing]
    return tuple(str(each).strip() for each in many if each is not None)


def _missing(given: object) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        return {str(name): _texts(texts) for name, texts in given.items()}
    return _texts(given)


def _check_date_format(name: str, spelling: str) -> None:
    from rulecraft.data.files.infer.dates import in_format  # every command loads this module

    try:
        in_format(datetime(2024, 2, 1, tzinfo=UTC).strftime(spelling), spelling)
    except (ValueError, TypeError, re.error) as error:
        raise RulecraftError(
            f"{name} must be a format for strptime that names each part once, such as "
            f"'%d/%m/%y', not {spelling!r:.80}."
        ) from error


def _check_encoding(_: str, encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError, TypeError) as error:
        example = file_option("encoding", "cp1252")
        raise RulecraftError(f"Unknown encoding {encoding!r}. Name one as in {example}.") from error


@frozen(kw_only=True)
class FileOptions:
    """The keywords of `read_table`."""

    encoding: str | None = option(
        None, _GROUP, "The encoding of text that is not UTF-8, such as cp1252.", _check_encoding
    )
    separator: str | None = option(
        None, _GROUP, "What parts the cells: one character, or `tab`.", converter=_separator
    )
    header: bool = option(True, _GROUP, "Whether a line names the columns.")
    header_line: int | None = option(
        None, _GROUP, "The line that names the columns, from 1.", number(1, 10**9, whole=True)
    )
    decimal: Literal[".", ","] | None = option(None, _GROUP, "The decimal mark.")
    day_first: bool | None = option(None, _GROUP, "How to read 01/02/2024.")
    date_format: str | None = option(
        None, _GROUP, "How dates are spelled, such as `%d/%m/%y`.", _check_date_format
    )
    missing: Sequence[str] | Mapping[str, Sequence[str]] = option(
        (), _GROUP, "Text that means a missing value.", converter=_missing
    )
    empty_rows: Literal["skip", "keep"] = option(
        "skip", _GROUP, "Whether rows with only empty cells count. `predict` keeps them."
    )
    sheet: str | None = option(None, _GROUP, "A workbook's sheet, if not the first.")

    def missing_in(self, column: str) -> Sequence[str]:
        return self.missing.get(column, ()) if isinstance(self.missing, Mapping) else self.missing


def file_option(name: str, value: object = ...) -> str:
    """One of these options as the user would type it, for a message."""
    if name == "day_first" and on_command_line.get():
        return "--day-first" if value else "--month-first"
    if name == "header" and on_command_line.get():
        return "--no-header"
    return as_typed(name, value, of="read_table")
