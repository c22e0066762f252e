"""The entry point: the list of commands, and errors as one line."""

import io
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from rulecraft.cli.common import say
from rulecraft.errors import RulecraftError

# Each command is the function of its own name in one of these modules.
_COMMANDS = {
    "learning": ("fit", "sizes"),
    "gains": ("gains",),
    "importing": ("convert",),
    "scoring": ("predict",),
    "exporting": ("export",),
    "verifying": ("verify",),
    "reading": ("show", "rules", "explain", "evaluate", "importances", "report"),
    "changing": ("edit", "refit", "diff"),
}
# Status 1 is kept for a finding: a difference or drift.
_BAD_INPUT = 2


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("rulecraft", version("rulecraft"))
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Learn small decision trees from tables, and export them exactly as Python, SQL or sympy."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """The application; with the name of a command, just that command, which is quicker to build."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    app.callback()(_overview)
    homes = {name: module for module, names in _COMMANDS.items() for name in names}
    for name in [wanted] if wanted in homes else homes:
        app.command(name)(getattr(import_module(f"rulecraft.cli.{homes[name]}"), name))
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
    try:
        build_app(*sys.argv[1:2])(prog_name="rulecraft")
    except RulecraftError as error:
        say(f"Error: {error}")
        sys.exit(_BAD_INPUT)
