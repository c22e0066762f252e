"""The command that reads other libraries' model files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulecraft.cli.common import OutputPath, emit, protect, say


def convert(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="A LightGBM text model, or an XGBoost JSON or UBJSON model."),
    ],
    output: OutputPath = None,
    feature: Annotated[
        list[str] | None,
        Option(
            help="An input column's name, in place of the saved one. Give one for each, in order."
        ),
    ] = None,
    target: Annotated[str | None, Option(help="The name of the column that it predicts.")] = None,
) -> None:
    """Turn a LightGBM or XGBoost model file into a rulecraft model that gives the same answers.

    Neither library is needed, and pickles are never opened. Without -o, the model is printed.
    """
    from rulecraft.importers import from_model
    from rulecraft.model.storage import save, to_json

    protect(output, file)
    model = from_model(file, features=feature or None, target=target)
    if output is None:
        emit(to_json(model))
    else:
        save(model, output)
        say(f"Saved {model!r} to {output}")
