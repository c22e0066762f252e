"""The commands that learn from a table: fit, sizes and gains."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from toolz import concat, groupby, valfilter
from typer import Option

import rulecraft as rc
from rulecraft.cli.common import DataPath, OutputPath, emit, open_table, protect, say
from rulecraft.cli.reading import TableForm, emit_listing
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import KIND_IN_WORDS
from rulecraft.model.text import plural, show_name, show_value

if TYPE_CHECKING:
    from rulecraft.model.forest import Model

_NAMES_SHOWN = 12
_LONGEST_PRINTED = 256


def _option(kind: object, panel: str, about: str, metavar: str | None = None) -> object:
    return Annotated[kind, Option(help=about, metavar=metavar, rich_help_panel=panel)]


Target = Annotated[str, Option("--target", "-t", metavar="COLUMN", help="The column to predict.")]
Table = Annotated[str | None, Option(metavar="NAME", help="The table, if DATA is a database.")]
Bins = Annotated[
    int | None, Option(help="Learn inside DuckDB or the database, with this many quantiles.")
]

_NAMES = list[str] | None
# By the names that `rc.fit` gives them.
_COLUMN_OPTIONS = {
    "task": _option(
        Literal["classification", "regression"] | None, "Columns", "By default the target decides."
    ),
    "features": _option(_NAMES, "Columns", "Use only these columns.", "A,B"),
    "exclude": _option(_NAMES, "Columns", "Leave these columns out.", "A,B"),
    "categorical": _option(_NAMES, "Columns", "Read these numbers as categories.", "A,B"),
    "weights": _option(str | None, "Columns", "A column of row weights.", "COLUMN"),
    "criterion": _option(
        Literal["entropy", "gini", "gain_ratio", "error", "variance"] | None,
        "Learning",
        "How splits are scored. By default entropy, or variance for numbers.",
    ),
    "multiway": Annotated[
        bool | None,
        Option(
            "--multiway/--binary",
            help="A branch for each category, or two groups.",
            rich_help_panel="Learning",
        ),
    ],
}
_TREE_OPTIONS = _COLUMN_OPTIONS | {
    "search": _option(
        Literal["auto", "greedy", "lookahead"] | None,
        "Learning",
        "By default auto: lookahead, as far as the table's size allows.",
    ),
    "prune": _option(
        Literal["cv", "pessimistic", "none"] | None,
        "Learning",
        "By default cv: cross-validation chooses the size.",
    ),
    "shrinkage": _option(
        float | None,
        "Learning",
        "How far rates are drawn toward their ancestors'. 0 for plain rates.",
    ),
    "costs": _option(
        _NAMES,
        "Learning",
        "The cost of missing a class, as in `bad=5`, or of one mistake: `bad:good=5`.",
        "CLASS=COST",
    ),
    "monotone": _option(
        _NAMES,
        "Learning",
        "The answer may only rise with a column (`Income=1`) or fall (`Debt=-1`).",
        "COLUMN=SIGN",
    ),
    "seed": _option(int | None, "Learning", "For folds and bootstrap samples. By default 0."),
    "threads": _option(int | None, "Learning", "By default, one for each core."),
    "max_leaves": _option(int | None, "Size", "The most rules."),
    "max_depth": _option(int | None, "Size", "The most tests in a rule."),
    "min_samples_leaf": _option(float | None, "Size", "The fewest rows in a rule."),
    "min_samples_split": _option(float | None, "Size", "The fewest rows that are split."),
    "min_gain": _option(float | None, "Size", "The least gain of a split; in bits, for entropy."),
}


def _with_options(
    options: dict[str, object],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its `**options`. It gets those that were set."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**arguments: Any) -> None:
            command(**valfilter(lambda value: value is not None, arguments))

        *own, _ = inspect.signature(command).parameters.values()
        extra = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in options.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature([*own, *extra])
        return run

    return decorate


@_with_options(_TREE_OPTIONS)
def fit(
    data: DataPath,
    target: Target,
    output: Annotated[Path | None, Option("--output", "-o", help="Save the model as JSON.")] = None,
    algorithm: Annotated[
        Literal["id3", "c45", "cart"] | None,
        Option(help="Start from a classic learner's settings."),
    ] = None,
    trees: Annotated[int | None, Option(help="Grow a random forest of this many trees.")] = None,
    max_features: Annotated[
        str | None,
        Option(help="Columns that a forest's split sees: a count, a share, sqrt, log2 or all."),
    ] = None,
    table: Table = None,
    bins: Bins = None,
    **options: Any,
) -> None:
    """Learn a tree from DATA and print it.

    DATA may also be a Parquet glob or a database address. Then the rows stay where they are.
    """
    protect(output, data)
    if trees is None and max_features is not None:
        raise RulecraftError("--max-features is for a forest. Add --trees.")
    if trees is not None and algorithm is not None:
        raise RulecraftError("--algorithm makes one tree, which conflicts with --trees. Drop one.")
    with _opened(data, table, bins, options) as (rows, keywords), _progress() as progress:
        model: Model
        if trees is None:
            model = getattr(rc, algorithm or "fit")(rows, target, progress=progress, **keywords)
        else:
            drawn = _number_or_word(max_features or "auto")
            model = rc.bag(rows, target, trees, drawn, progress=progress, **keywords)
    if output:
        rc.save(model, output)
    _describe(model)
    _show(model, saved=bool(output), pruned=algorithm != "id3" and options.get("prune") != "none")
    if output:
        say(f"Saved {str(output)!r}.")


@_with_options(_TREE_OPTIONS)
def sizes(
    data: DataPath,
    target: Target,
    table: Table = None,
    bins: Bins = None,
    form: TableForm = None,
    output: OutputPath = None,
    **options: Any,
) -> None:
    """Show held-out score against the number of leaves, up to --max-leaves, to choose a size."""
    protect(output, data)
    with _opened(data, table, bins, options) as (rows, keywords), _progress() as progress:
        curve = rc.size_curve(rows, target, progress=progress, **keywords)
    emit_listing(curve, form, output)


@_with_options(_COLUMN_OPTIONS)
def gains(
    data: DataPath,
    target: Target,
    base: Annotated[str, Option(help="The base of the logarithm: a number, or e.")] = "2",
    form: TableForm = None,
    output: OutputPath = None,
    **options: Any,
) -> None:
    """Show what each column would gain as the first split, with the counts and entropies."""
    protect(output, data)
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
    from rulecraft.database.tables import is_remote, open_remote

    if bins is not None or is_remote(data, table):
        with open_remote(data, table, bins) as remote:
            yield remote, _keywords(options, ())
    else:
        rows = open_table(data)
        yield rows, _keywords(options, rows.names)


def _keywords(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    keywords = dict(options)
    for key in {"features", "exclude", "categorical"} & options.keys():
        parts = (
            [text] if text in names else map(str.strip, text.split(",")) for text in options[key]
        )
        keywords[key] = list(concat(parts))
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
    from rulecraft.compiled import before_compiling

    with (
        before_compiling(
            lambda: say("Compiling for this kind of table. Later fits need not wait.")
        ),
        _bar() as bar,
    ):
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


def _describe(model: "Model") -> None:
    """Say what was inferred, so that a wrong guess is noticed."""
    schema, target = model.schema, show_name(model.schema.target or "")
    labels = _some(list(map(show_value, model.classes)))
    task = f"classification of {target} ({labels})" if labels else f"regression of {target}"
    rows = "" if isinstance(model, rc.Forest) else f" from {plural(model.root.stats.rows, 'row')}"
    say(f"Task: {task}{rows}.")
    for kind, columns in groupby(lambda column: column.kind, schema.columns).items():
        say(f"{KIND_IN_WORDS[kind].capitalize()}: {_some([show_name(c.name) for c in columns])}.")


def _show(model: "Model", saved: bool, pruned: bool) -> None:
    if isinstance(model, rc.Forest):
        score = (
            ""
            if model.oob_score is None
            else f"; out-of-bag {'accuracy' if model.classes else 'R²'} {model.oob_score:.3f}"
        )
        emit(repr(model).strip("<>") + score)
    elif saved and model.n_leaves > _LONGEST_PRINTED:
        emit(repr(model).strip("<>"))
        say("It is too large to print here. `rulecraft show` prints it.")
    else:
        emit(str(model))
        if model.n_leaves == 1 and pruned:
            say("No split survived pruning. To see the splits anyway, add --prune none.")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
