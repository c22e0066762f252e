"""JSON Lines and workbooks, as rows of text that are then typed like any CSV file's."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from toolz import concat, partition_all

from rulecraft.data.files.cells import Part
from rulecraft.data.files.header import below_header
from rulecraft.data.files.opening import InputFile
from rulecraft.data.files.options import FileOptions, file_option
from rulecraft.data.files.sheet import Sheet
from rulecraft.data.table import distinct_names
from rulecraft.errors import RulecraftError, check_choice, warn

PART_ROWS = 2**10


def open_json_lines(source: InputFile, options: FileOptions) -> Sheet:
    """A row for each line, and a column for each key that any line has."""
    names = tuple(dict.fromkeys(concat(record for _, record in _records(source))))
    if not names:
        raise RulecraftError(f"{source.label} is empty, but needs an object on each line.")

    def parts() -> Iterator[Part]:
        return _parts(((line, map(row.get, names)) for line, row in _records(source)), options)

    return Sheet(source.label, names, parts, options)


def open_workbook(source: InputFile, options: FileOptions) -> Sheet:
    """The chosen sheet or else the first. A line is a row's number in the spreadsheet."""
    first_line, grid = _worksheet(source, options.sheet)

    def parts(start: int) -> Iterator[Part]:
        rows = (
            (line, map(_whole, row)) for line, row in enumerate(grid, first_line) if line >= start
        )
        return _parts(rows, options)

    return below_header(parts, source.label, options)


def _parts(rows: Iterable[tuple[int, Iterable[object]]], options: FileOptions) -> Iterator[Part]:
    for some in partition_all(PART_ROWS, rows):
        yield Part([(line, [_as_text(each, options) for each in row]) for line, row in some].copy)


def _records(source: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode
    with source.open() as file:
        for line, text in enumerate(file, 1):
            if text.isspace():
                continue
            try:
                record = decode(text)
                if "\\ud" in text or "\\uD" in text:
                    json.dumps(record, ensure_ascii=False).encode()
            except UnicodeEncodeError as error:
                raise RulecraftError(
                    f"Line {line} of {source.label} has half of a surrogate pair, "
                    f"{error.object[error.start]!r}, which is no character. Correct it."
                ) from error
            except RulecraftError as error:
                raise RulecraftError(f"Line {line} of {source.label}: {error}") from error
            except ValueError, RecursionError:
                record = None
            if not isinstance(record, dict):
                raise RulecraftError(
                    f"Line {line} of {source.label} is not one whole JSON object. "
                    "JSON Lines has an object on each line; the file may be cut off."
                )
            yield line, record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        distinct_names(key for key, _ in pairs)
    return record


def _worksheet(source: InputFile, name: str | None) -> tuple[int, list[list[Any]]]:
    """The number of the first filled row, and the values from there and the first filled column."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError as error:
        raise RulecraftError(
            f"Reading {source.label} needs python-calamine. Install rulecraft[excel]."
        ) from error
    try:
        with source.open(None) as file:
            book = CalamineWorkbook.from_filelike(file)
        if name is not None:
            check_choice("sheet", name, book.sheet_names)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        wanted = [name] if name else shown
        sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in wanted)
        filled = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise RulecraftError(f"{source.label} is damaged, or is no workbook: {error}.") from error
    if len(filled) > 1:
        others = ", ".join(repr(sheet.name) for sheet in filled[1:])
        warn(
            f"Read sheet {filled[0].name!r} of {source.label}. "
            f"For {others}, use {file_option('sheet')}."
        )
    if not filled or filled[0].start is None:
        return 1, []
    return filled[0].start[0] + 1, filled[0].to_python(skip_empty_area=True)


def _whole(value: object) -> object:
    """A workbook keeps every number as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_text(value: object, options: FileOptions) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float():
            return repr(value).replace(".", options.decimal or ".") if value == value else ""
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False)
        case _:
            return str(value)
