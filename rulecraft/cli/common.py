"""What the commands share: arguments, and where results and messages go."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Argument, Option

from rulecraft.disk import atomic_writer
from rulecraft.errors import RulecraftError

if TYPE_CHECKING:
    from rulecraft.data.table import Table

DATA_HELP = "A CSV, TSV, Parquet, JSON Lines or xlsx file, or - for standard input."

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model saved by `rulecraft fit -o`.")]
DataPath = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
OptionalDataPath = Annotated[str | None, Argument(metavar="[DATA]", help=DATA_HELP)]
OutputPath = Annotated[Path | None, Option("--output", "-o", help="Write to this file.")]


def _file_option(kind: object, flags: str, metavar: str | None, about: str) -> object:
    option = Option(flags, metavar=metavar, help=about, rich_help_panel="Reading DATA")
    return Annotated[kind, option]


# By the names that `read_table` gives them.
_FILE_OPTIONS = {
    "encoding": _file_option(
        str | None, "--encoding", "NAME", "The encoding of text that is not UTF-8, such as cp1252."
    ),
    "separator": _file_option(
        str | None, "--separator", "CHAR", "What parts the cells: one character, or `tab`."
    ),
    "header_line": _file_option(
        int | None, "--header-line", "N", "The line that names the columns, counting from 1."
    ),
    "decimal": _file_option(str | None, "--decimal", ".|,", "The decimal mark."),
    "day_first": _file_option(
        bool | None, "--day-first/--month-first", None, "How to read 01/02/2024."
    ),
    "date_format": _file_option(
        str | None, "--date-format", "FORMAT", "How dates are spelled, such as `%d/%m/%y`."
    ),
    "missing": _file_option(
        list[str] | None, "--missing", "TEXT", "Text that means a missing value. Can be repeated."
    ),
    "empty_rows": _file_option(
        str | None,
        "--empty-rows",
        "skip|keep",
        "Whether rows with only empty cells count. By default only `predict` keeps them.",
    ),
    "sheet": _file_option(str | None, "--sheet", "NAME", "A workbook's sheet, if not the first."),
}
_given_file_options: ContextVar[dict[str, Any]] = ContextVar("file options")


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with the file options too if it takes DATA. `open_table` then follows them."""
    signature = inspect.signature(command, eval_str=True)
    own = list(signature.parameters.values())
    if not any(each.annotation in (DataPath, OptionalDataPath) for each in own):
        return command

    @wraps(command)
    def run(**arguments: Any) -> None:
        values = {name: arguments.pop(f"file_{name}") for name in _FILE_OPTIONS}
        _given_file_options.set({name: each for name, each in values.items() if each is not None})
        command(**arguments)

    every = own + [
        inspect.Parameter(
            f"file_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=a
        )
        for name, a in _FILE_OPTIONS.items()
    ]
    run.__dict__["__signature__"] = signature.replace(parameters=every)
    run.__annotations__ = {each.name: each.annotation for each in every}
    return run


def file_options() -> dict[str, Any]:
    """The file options that the running command was given, as keywords of `read_table`."""
    return _given_file_options.get({})


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    print(shown, file=sys.stderr)


def open_table(path: str) -> "Table":
    """The table that a DATA argument names, read as the file options say."""
    from rulecraft.data.files import read_table

    return read_table(path, **file_options())


def protect(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write a result over a file that the command reads."""
    for path in (Path(each) for each in inputs if each is not None):
        if output and output.is_file() and path.is_file() and output.samefile(path):
            raise RulecraftError(f"{str(output)!r} is also an input. Choose another output file.")


@contextmanager
def destination(output: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when it is complete."""
    if output is None:
        yield sys.stdout
    else:
        with atomic_writer(output) as file:
            yield file


def emit(text: str, output: Path | None = None) -> None:
    """Give a command's result."""
    with destination(output) as file:
        file.write(text if text.endswith("\n") else text + "\n")
