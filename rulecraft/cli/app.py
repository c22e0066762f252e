"""The entry point: the list of commands, and errors as one line."""

import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from rulecraft.cli.common import say, with_files
from rulecraft.errors import RulecraftError, Undecided

# Each command is the function of its own name in one of these modules.
_COMMANDS = {
    "learning": ("fit", "sizes", "gains"),
    "scoring": ("predict",),
    "converting": ("export", "convert"),
    "verifying": ("verify",),
    "reading": ("show", "rules", "explain", "evaluate", "importances", "report"),
    "changing": ("cutoff", "edit", "refit", "diff"),
    "questions": ("find", "region", "counterfactual", "equivalent", "monotone"),
}
# Status 1 is kept for a finding: a difference, drift or a counterexample.
_BAD_INPUT, _UNDECIDED = 2, 3
# What a shell reports for a program that the signal ended.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143
# typer has no public name for the parent of all its usage errors.
_UsageError: Any = typer.BadParameter.__base__


class _BareSwitches:
    """Left alone, help shows each switch as if it took a value: `--version <bool>`."""

    def get_params(self, context: Any) -> Any:
        parameters = super().get_params(context)  # type: ignore[misc]
        for each in parameters:
            if getattr(each, "is_flag", False):
                each.metavar = ""
        return parameters


class _Program(_BareSwitches, TyperGroup):
    pass


class _Command(_BareSwitches, TyperCommand):
    pass


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        installed = next(iter(distributions(name="rulecraft")), None)
        print("rulecraft", installed.version if installed else "(not installed)")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Learn small trees and scorecards, and export them exactly as code, SQL or sympy."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """The application; with the name of a command, just that command, which is quicker to build."""
    app = typer.Typer(cls=_Program, add_completion=False, rich_markup_mode="markdown")
    app.callback()(_overview)
    homes = {name: module for module, names in _COMMANDS.items() for name in names}
    for name in [wanted] if wanted in homes else homes:
        command = getattr(import_module(f"rulecraft.cli.{homes[name]}"), name)
        app.command(name, cls=_Command)(with_files(command))
    return app


def main() -> None:
    # A command is mostly imports, whose objects last: collecting often, or at exit, wastes time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
    # Leaving by an exception removes drafts and temporary copies.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        status = _run(sys.argv[1:] or ["--help"])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except OSError as error:
        # What is still buffered would fail again as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else _fail(str(error))
    gc.freeze()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    """Run a command and give its status. typer's own runner would give 1 for a closed pipe."""
    program = typer.main.get_command(build_app(arguments[0]))
    try:
        with program.make_context("rulecraft", list(arguments)) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except Undecided as undecided:
        say(str(undecided))
        return _UNDECIDED
    except RulecraftError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows or columns.")
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "rulecraft"
        return _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.")
    except RuntimeError as error:
        # DuckDB reports Ctrl-C as an error of its own.
        if str(error) == "Query interrupted":
            return _INTERRUPTED
        raise
    return 0


def _fail(message: str) -> int:
    say(f"Error: {message}")
    return _BAD_INPUT
