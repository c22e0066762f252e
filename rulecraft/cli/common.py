"""What the commands share: arguments, and where results and messages go."""

import glob
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TextIO

from attrs import Attribute, fields
from typer import Argument, Option

from rulecraft.data.files.options import FileOptions
from rulecraft.errors import RulecraftError
from rulecraft.support.atomic import atomic_writer
from rulecraft.support.options import on_command_line

if TYPE_CHECKING:
    from rulecraft.data.table import Table

_DATA_HELP = "A CSV, TSV, Parquet, JSON Lines or xlsx file, or - for standard input."

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model saved by `rulecraft fit -o`.")]
DataPath = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
OptionalDataPath = Annotated[str | None, Argument(metavar="[DATA]", help=_DATA_HELP)]
OutputPath = Annotated[Path | None, Option("--output", "-o", help="Write to this file.")]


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
    options: Sequence["Attribute[Any]"],
    flags: Mapping[str, Typed],
    run: Callable[[dict[str, Any], dict[str, Any]], None],
) -> Callable[..., None]:
    """The command with a flag for each option. `run` gets its own arguments, and those given."""

    def parameter(option: "Attribute[Any]") -> inspect.Parameter:
        flag, about = flags.get(option.name, Typed()), option.metadata["about"]
        default = f"By default {option.default}." if option.default not in (None, False, ()) else ""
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
        inputs = (arguments.get(name) for name in ("model", "old", "new", "file", "data"))
        _protect(arguments.get("output") or arguments.get("rows"), filter(None, inputs))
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


def open_table(path: str) -> "Table":
    """The table that a DATA argument names, read as the file options say."""
    from rulecraft.data.files.reading import read_table

    return read_table(path, **file_options())


def optional_table(path: str | None) -> "Table | None":
    return None if path is None else open_table(path)


def _protect(output: Path | None, inputs: Iterable[str | Path]) -> None:
    """An input may be a pattern, which stands for every file that it matches."""
    for each in inputs if output and output.is_file() else ():
        paths = [each, *glob.glob(str(each), recursive=True)]  # noqa: PTH207
        if output and any(Path(path).is_file() and output.samefile(path) for path in paths):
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
