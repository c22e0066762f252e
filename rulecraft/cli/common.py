"""What the commands share: arguments, and where results and messages go."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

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


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    print(shown, file=sys.stderr)


def open_table(path: str) -> "Table":
    """The table that a DATA argument names, read as the file options say."""
    from rulecraft.data.files import read_table

    return read_table(path)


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
