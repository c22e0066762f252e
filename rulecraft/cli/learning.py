"""The commands that learn from a table: fit, sizes and gains."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from attrs import fields_dict
from toolz import concat, groupby, merge
from typer import Option

import rulecraft as rc
from rulecraft.cli import common
from rulecraft.cli.common import DataPath, OutputPath, Typed, emit, flag, say
from rulecraft.cli.reading import TableForm, emit_listing
from rulecraft.data.files.options import file_option
from rulecraft.errors import RulecraftError
from rulecraft.learn.settings import CardSettings, Criterion, ForestSettings, Pruning, Settings
from rulecraft.model.schema import KIND_IN_WORDS
from rulecraft.model.text import plural, show_name, show_value

if TYPE_CHECKING:
    from rulecraft.model.forest import Model

_NAMES_SHOWN = 12
_LONGEST_PRINTED = 256
_COMPILING = "Compiling for this kind of table. Later fits need not wait."


TargetColumn = Annotated[
    str, Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
TableOption = Annotated[
    str | None, Option(metavar="NAME", help="The table, if DATA is a database.")
]
Bins = Annotated[
    int | None, Option(help="Learn inside DuckDB or the database, with this many quantiles.")
]

_FLAGS = {
    **dict.fromkeys(("features", "exclude", "categorical"), Typed(list[str], "A,B")),
    **dict.fromkeys(("weights", "groups", "time"), Typed(str, "COLUMN")),
    "positive": Typed(str, "CLASS"),
    "criterion": Typed(Criterion, "NAME", f"One of {', '.join(get_args(Criterion))}."),
    "multiway": Typed(names="--multiway/--binary"),
    "prune": Typed(Literal[Pruning, "none"]),
    "costs": Typed(list[str], "CLASS=COST", "As in `bad=5` or, for one mistake, `bad:good=5`."),
    "monotone": Typed(list[str], "COLUMN=SIGN", "As in `Income=1`."),
    "max_features": Typed(str, "AMOUNT"),
}


def _taking(
    declared: Sequence[type[Settings]], *groups: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of these groups, or of all, in place of its `**options`."""
    by_name = merge(map(fields_dict, declared))
    every = (each for each in by_name.values() if each.metadata["group"])
    options = [each for each in every if each.metadata["group"] in groups or not groups]
    return lambda command: common.with_flags(
        command, options, _FLAGS, lambda own, given: command(**own, **given)
    )


@_taking([ForestSettings, CardSettings])
def fit(
    data: DataPath,
    target: TargetColumn,
    output: Path | None = flag("Save the model as JSON.", None, "--output", "-o"),
    algorithm: Literal["scorecard", "id3", "c45", "cart"] | None = flag(
        "Learn rules whose points add up, or start from a classic learner's settings."
    ),
    trees: int | None = flag("Grow a random forest of this many trees."),
    table: TableOption = None,
    bins: Bins = None,
    **options: Any,
) -> None:
    """Learn a tree, a scorecard or a forest from DATA, and print it.

    DATA may also be a Parquet glob or a database address. Then the rows stay where they are.
    """
    if trees is None and "max_features" in options:
        raise RulecraftError("--max-features is for a forest. Add --trees.")
    if algorithm != "scorecard" and "max_rules" in options:
        raise RulecraftError("--max-rules is for --algorithm scorecard. A tree has --max-leaves.")
    if trees is not None and algorithm is not None:
        raise RulecraftError("--algorithm makes one model, which conflicts with --trees. Drop one.")
    with _opened(data, table, bins, options) as (rows, keywords), _progress() as progress:
        model: Model
        if trees is None:
            model = getattr(rc, algorithm or "fit")(rows, target, progress=progress, **keywords)
        else:
            model = rc.bag(rows, target, trees, progress=progress, **keywords)
    if output:
        rc.save(model, output)
    _describe(model)
    _show(model, saved=bool(output))
    if output:
        say(f"Saved {str(output)!r}.")


@_taking([Settings])
def sizes(
    data: DataPath,
    target: TargetColumn,
    table: TableOption = None,
    bins: Bins = None,
    form: TableForm = None,
    output: OutputPath = None,
    **options: Any,
) -> None:
    """Show held-out score against the number of leaves, up to --max-leaves, to choose a size."""
    with _opened(data, table, bins, options) as (rows, keywords), _progress() as progress:
        curve = rc.size_curve(rows, target, progress=progress, **keywords)
    emit_listing(curve, form, output)


@_taking([Settings], "Columns", "Splits")
def gains(
    data: DataPath,
    target: TargetColumn,
    base: str = flag("The base of the logarithm: a number, or e.", default="2"),
    form: TableForm = None,
    output: OutputPath = None,
    **options: Any,
) -> None:
    """Show what each column would gain as the first split, with the counts and entropies."""
    with _opened(data, None, None, options) as (rows, keywords):
        working = rc.gain_table(
            rows, target, math.e if base == "e" else _number_or_word(base), **keywords
        )
    emit_listing(working.listing(), form, output)


@contextmanager
def _opened(
    data: str, table: str | None, bins: int | None, options: dict[str, Any]
) -> Iterator[tuple[object, dict[str, Any]]]:
    """The rows that DATA names, and the options as keywords of `rc.fit`."""
    from rulecraft.database.learn.tables import is_remote, open_remote

    if bins is not None or is_remote(data, table):
        if given := common.file_options():
            raise RulecraftError(
                f"{file_option(min(given))} is for one file that is read into memory. "
                "A database or a glob is taken as it is, so leave it out."
            )
        with open_remote(data, table, bins) as remote:
            yield remote, _keywords(options, ())
    else:
        rows = common.open_table(data)
        yield rows, _keywords(options, rows.names)


def _keywords(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    keywords = dict(options)
    for key in {"features", "exclude", "categorical"} & options.keys():
        parts = (
            [text] if text in names else map(str.strip, text.split(",")) for text in options[key]
        )
        keywords[key] = list(concat(parts))
    if "max_features" in options:
        keywords["max_features"] = _number_or_word(options["max_features"])
    if options.get("prune") == "none":
        keywords["prune"] = None
    if "monotone" in options:
        keywords["monotone"] = dict(
            _assignment(text, "--monotone Income=1") for text in options["monotone"]
        )
    if "costs" in options:
        keywords["costs"] = _costs(
            [_assignment(text, "--costs bad=5") for text in options["costs"]]
        )
    return keywords


def _costs(assignments: list[tuple[str, Any]]) -> dict[str, Any]:
    costs: dict[str, Any] = {}
    for name, cost in assignments:
        truth, _, answer = name.partition(":")
        if truth in costs and not (answer and isinstance(costs[truth], dict)):
            raise RulecraftError(f"--costs names the class {truth!r} twice. Keep one.")
        costs[truth] = {**costs.get(truth, {}), answer: cost} if answer else cost
    return costs


def _assignment(text: str, example: str) -> tuple[str, Any]:
    name, found, value = text.rpartition("=")
    if not found:
        raise RulecraftError(f"Cannot read {text!r:.80}. Write it as in {example}.")
    return name, _number_or_word(value)


def _number_or_word(text: str) -> Any:
    """A number if the text is one. Otherwise the text, for the library to accept or refuse."""
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return text


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    """A word on why a first fit waits and, on a terminal, a bar that leaves no trace."""
    from rulecraft.support.compiling import before_compiling

    with before_compiling(lambda: say(_COMPILING)), _bar() as bar:
        yield bar


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Learning", total=None)
        yield lambda done, steps: bar.update(task, completed=done, total=steps)


def _describe(model: Model) -> None:
    """Say what was inferred, so that a wrong guess is noticed."""
    schema, target = model.schema, show_name(model.schema.target or "")
    labels = _some(list(map(show_value, model.classes)))
    task = f"classification of {target} ({labels})" if labels else f"regression of {target}"
    stats = model.root.stats if isinstance(model, rc.Tree) else getattr(model, "stats", None)
    rows = f" from {plural(stats.rows, 'row')}" if stats else ""
    say(f"Task: {task}{rows}.")
    for kind, columns in groupby(lambda column: column.kind, schema.columns).items():
        say(f"{KIND_IN_WORDS[kind].capitalize()}: {_some([show_name(c.name) for c in columns])}.")


def _show(model: Model, saved: bool) -> None:
    if isinstance(model, rc.Forest):
        measure, known = "accuracy" if model.classes else "R²", model.oob_score is not None
        score = f"; out-of-bag {measure} {model.oob_score:.3f}" if known else ""
        emit(repr(model).strip("<>") + score)
    elif saved and isinstance(model, rc.Tree) and model.n_leaves > _LONGEST_PRINTED:
        emit(repr(model).strip("<>"))
        say("It is too large to print here. `rulecraft show` prints it.")
    else:
        emit(str(model))


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
