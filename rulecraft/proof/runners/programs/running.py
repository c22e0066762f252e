"""Sending rows to a driver, and reading its answers.

A driver reads a line of the columns' names, and then a line for each row. Each cell is a word whose
first letter gives its type. Into the file that its first argument names, it writes a line of JSON
with the export's classes, and then one for each row, with the result of each function.
"""

import json
import shutil
import subprocess
from collections.abc import Callable, Sequence
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import frozen
from toolz import unique

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.contents import FUNCTIONS
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output, Probability
from rulecraft.model.schema import Column, Value
from rulecraft.proof.comparison import Answers, RowBatches, Run
from rulecraft.proof.runners.python import Raised, values_of
from rulecraft.proof.witnesses import Row

type Command = Sequence[str]

_ERROR_SHOWN = 600


@frozen
class Language:
    """`build` compiles a source in a folder, to call some functions, and gives the command to run.

    `cell` is a value as the driver takes it. It raises a ValueError if the language cannot hold it.
    """

    endings: tuple[str, ...]
    export: Callable[..., str]
    build: Callable[[Model, str, Sequence[str], Path], Command]
    cell: Callable[[Value, Column], Value]


def in_language(
    language: Language, model: Model, source: str, outputs: Sequence[Output], batches: RowBatches
) -> Run:
    with TemporaryDirectory() as name:
        folder = Path(name)
        command = language.build(model, source, functions_for(outputs), folder)
        yield from in_driver(language, model, command, folder, outputs, batches)


def functions_for(outputs: Sequence[Output]) -> list[str]:
    return list(unique(FUNCTIONS[output.name] for output in outputs))


def in_driver(
    language: Language,
    model: Model,
    command: Command,
    folder: Path,
    outputs: Sequence[Output],
    batches: RowBatches,
) -> Run:
    functions, names = functions_for(outputs), [column.name for column in model.tested_columns]
    for batch in batches():
        rows = [_held(language, model, row) for row in batch.rows]
        places = [i for i, row in enumerate(rows) if row is not None]
        classes, *results = answers(command, folder, names, [r for r in rows if r is not None])
        if Probability in map(type, outputs) and classes != list(model.classes):
            raise RulecraftError(f"The file's CLASSES are not {model.classes!r:.200}.")
        found = {name: [each[i] for each in results] for i, name in enumerate(functions)}
        values = {o: values_of(model, o, found[FUNCTIONS[o.name]]) for o in outputs}
        yield Answers(batch.at(places), values, len(rows) - len(places))


def answers(command: Command, folder: Path, names: Sequence[str], rows: Sequence[Row]) -> list[Any]:
    """The classes, and then the results for each row."""
    path, lines = folder / "answers.jsonl", (" ".join(map(_word, x)) for x in [names, *rows])
    path.write_text("")
    call([*command, str(path)], folder, "".join(f"{line}\n" for line in lines))
    written = path.read_bytes().splitlines()
    if len(written) != 1 + len(rows):
        raise RulecraftError("The program ended before it had answered every row.")
    decode = json.JSONDecoder(object_hook=lambda thrown: Raised(thrown["error"][:200])).decode
    return [decode(line.decode(errors="replace")) for line in written]


def call(command: Command, folder: Path, given: str = "") -> None:
    """Run a compiler or a driver. If it fails, the error has the start of what it said."""
    if not shutil.which(command[0]):
        raise RulecraftError(f"This check needs {command[0]}. Install it, or add it to the PATH.")
    done = subprocess.run(command, cwd=folder, input=given.encode(), capture_output=True)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:_ERROR_SHOWN]
        raise RulecraftError(f"{Path(command[0]).name} ended with status {done.returncode}. {said}")


def _held(language: Language, model: Model, row: Row) -> Row | None:
    try:
        return tuple(map(language.cell, row, model.tested_columns, strict=True))
    except ValueError:
        return None


def _word(value: Value) -> str:
    match value:
        case None:
            return "-"
        case str():
            return "s" + value.encode(errors="replace").hex()
        case bool():
            return f"b{value:d}"
        case int():
            return f"i{value}"
        case datetime():
            return ("z" if value.tzinfo else "t") + value.isoformat()
        case date():
            return f"d{value}"
        case _:
            return "n" + json.dumps(value)
