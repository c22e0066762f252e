"""What the commands share: arguments, and where results and messages go."""

import glob
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from attrs import Attribute, fields
from typer import Argument, Option

from rulecraft.data.files.options import FileOptions
from rulecraft.errors import RulecraftError
from rulecraft.support.atomic import atomic_writer
from rulecraft.support.options import on_command_line

if TYPE_CHECKING:
    from rulecraft.data.table import Table
    from rulecraft.model.forest import Model

_DATA_HELP = "A CSV, TSV, Parquet, JSON Lines or xlsx file, or - for standard input."

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model saved by `rulecraft fit -o`.")]
DataPath = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalDataPath = Annotated[str | None, Argument(metavar="DATA", help=_DATA_HELP)]
OutputPath = Annotated[Path | None, Option("--output", "-o", help="Write to this file.")]

# Endings that promise a format which no command writes, and those which no table is written in.
_NEVER_WRITTEN = frozenset(
    {".parquet", ".pq", ".feather", ".arrow", ".orc", ".xlsx", ".xls", ".ods", ".docx", ".pdf"}
    | {".png", ".jpg", ".jpeg", ".gz", ".bz2", ".xz", ".zst", ".zip", ".pkl", ".db", ".sqlite"}
    | {".duckdb", ".jsonl", ".ndjson", ".tsv"}
)
_NO_TABLE = frozenset({".json", ".html", ".xml"})
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_given_file_options: ContextVar[dict[str, Any]] = ContextVar("file options")


class Typed(NamedTuple):
    """How an option is typed, where that differs from how it is declared for Python."""

    kind: object = None
    metavar: str | None = None
    example: str = ""
    names: str = ""


_FILE_FLAGS = {
    "encoding": Typed(metavar="NAME"),
    "separator": Typed(metavar="CHAR"),
    "header": Typed(names="--header/--no-header"),
    "header_line": Typed(metavar="N"),
    "day_first": Typed(names="--day-first/--month-first"),
    "date_format": Typed(metavar="FORMAT"),
    "missing": Typed(list[str], "TEXT", "Can be repeated."),
    "sheet": Typed(metavar="NAME"),
}


def with_flags(
    command: Callable[..., None],
    options: Sequence[Attribute[Any]],
    flags: Mapping[str, Typed],
    run: Callable[[dict[str, Any], dict[str, Any]], None],
) -> Callable[..., None]:
    """The command with a flag for each option. `run` gets its own arguments, and those given."""

    def parameter(option: Attribute[Any]) -> inspect.Parameter:
        flag, about = flags.get(option.name, Typed()), option.metadata["about"]
        usual = flag.names.partition("/")[0] if option.default is True else option.default
        default = f"By default {usual}." if usual not in (None, False, ()) else ""
        declared = Option(
            flag.names or f"--{option.name.replace('_', '-')}",
            metavar=flag.metavar,
            help=" ".join(filter(None, [about, flag.example, default])),
            rich_help_panel=option.metadata["group"],
        )
        kind: Any = flag.kind or option.type
        annotation = Annotated[kind | None, declared]
        return inspect.Parameter(
            option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    @wraps(command)
    def flagged(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in options}
        run(arguments, {name: value for name, value in values.items() if value is not None})

    own = inspect.signature(command).parameters.values()
    every = [*(each for each in own if each.kind != each.VAR_KEYWORD), *map(parameter, options)]
    vars(flagged)["__signature__"] = inspect.Signature(every)
    flagged.__annotations__ = {each.name: each.annotation for each in every}
    return flagged


def flag(about: str, metavar: str | None = None, *names: str, default: object = None) -> Any:
    """A command's own option, to give as its parameter's default."""
    return Option(default, *names, help=about, metavar=metavar)


def with_files(command: Callable[..., None]) -> Callable[..., None]:
    """The command, kept from writing over its input, and with the file options if it takes DATA."""

    def run(arguments: dict[str, Any], given: dict[str, Any]) -> None:
        inputs = (
            arguments.get(name) for name in ("model", "old", "new", "file", "data", "reference")
        )
        if output := arguments.get("output") or arguments.get("rows"):
            _protect(output, filter(None, inputs))
            _check_ending(output, _NEVER_WRITTEN)
        context = copy_context()
        context.run(on_command_line.set, True)
        context.run(_given_file_options.set, given)
        context.run(command, **arguments)

    takes_data = "data" in inspect.signature(command).parameters
    return with_flags(command, fields(FileOptions) if takes_data else (), _FILE_FLAGS, run)


def file_options() -> dict[str, Any]:
    """The file options that the running command was given, as keywords of `read_table`."""
    return _given_file_options.get({})


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    print(shown, file=sys.stderr)


def open_table(path: str) -> Table:
    """The table that a DATA argument names, read as the file options say."""
    from rulecraft.data.files.reading import read_table

    return read_table(path, **file_options())


def one_row(
    model: Model, data: str | None, row: int | None, values: list[str] | None
) -> tuple[object, int]:
    """A table and a position in it, from DATA with --row or from a --value for each column."""
    from rulecraft.cli.typed import typed_row

    if (data is None) == (not values) or (values and row is not None):
        raise RulecraftError("Give either DATA with --row, or a --value for each column.")
    if data is None:
        return [typed_row(values or [], model.schema)], 0
    table = open_table(data)
    if table.n_rows and not (table.n_rows == 1 if row is None else 0 < row <= table.n_rows):
        raise RulecraftError(f"Say which row with --row, from 1 to {table.n_rows}.")
    return table, (row or 1) - 1


def optional_table(path: str | None) -> Table | None:
    return None if path is None else open_table(path)


def _protect(output: Path, inputs: Iterable[str | Path]) -> None:
    """An input may be a pattern, which stands for every file that it matches."""
    for each in inputs if os.path.isfile(output) else ():  # noqa: PTH113
        for path in [each, *glob.glob(str(each), recursive=True)]:  # noqa: PTH207
            with suppress(OSError):
                status = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
                if os.path.samestat(status, output.stat()):
                    raise RulecraftError(
                        f"{str(output)!r} is also an input. Choose another output file."
                    )


def _check_ending(output: Path | None, refused: frozenset[str]) -> None:
    if output and output.suffix.lower() in refused:
        raise RulecraftError(
            f"This command does not write {output.suffix} files, so {str(output)!r} would hold "
            "text of another format. Choose another ending: for a table, .csv."
        )


def check_table_ending(output: Path | None) -> None:
    """Refuse to write a table under a name that promises another format."""
    _check_ending(output, _NO_TABLE)


@contextmanager
def destination(output: Path | None) -> Iterator[Callable[[str], object]]:
    """A way to write to standard output, or to a file that appears only when it is complete."""
    with atomic_writer(output) if output else nullcontext(sys.stdout) as file:

        def write_escaped(text: str) -> None:
            file.write(_CONTROL.sub(lambda found: repr(found[0])[1:-1], text))

        # A terminal would obey the control characters in a label.
        yield write_escaped if file.isatty() else file.write


def emit(text: str, output: Path | None = None) -> None:
    """Give a command's result."""
    with destination(output) as write:
        write(text if text.endswith("\n") else text + "\n")
