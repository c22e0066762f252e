"""The commands that read a model: show, rules, explain, evaluate, importances and report."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

import rulecraft as rc
from rulecraft.cli import common
from rulecraft.cli.common import DataPath, ModelPath, OptionalDataPath, OutputPath, emit, flag
from rulecraft.errors import RulecraftError
from rulecraft.support.listings import Form, Listing

TargetName = Annotated[
    str | None,
    Option("--target", metavar="COLUMN", help="True answers. By default, the column fitted on."),
]
WeightsName = Annotated[
    str | None,
    Option("--weights", metavar="COLUMN", help="Row weights. By default, the column fitted with."),
]
ReferencePath = Annotated[
    str | None,
    Option("--reference", metavar="FILE", help="Rows to compare DATA with, such as training's."),
]
TreePosition = Annotated[int | None, Option("--tree", help="One tree of a forest, counted from 0.")]
TableForm = Annotated[
    Form | None,
    Option("--format", help="By default, what the output file's ending suggests, or text."),
]

_FORM_BY_SUFFIX: dict[str, Form] = {".csv": "csv", ".md": "markdown"}


def emit_listing(listing: Listing, form: Form | None, output: Path | None) -> None:
    """Give a table as the result. CSV has no place for the notes, so they become messages."""
    common.check_table_ending(output)
    form = form or _FORM_BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    emit(listing.render(form), output)
    for note in listing.notes if form == "csv" else ():
        common.say(note)


def show(model: ModelPath, tree: TreePosition = None) -> None:
    """Print a tree or a scorecard, or the size of a forest."""
    from rulecraft.model.forest import pick_tree, refuse_tree

    loaded = rc.load(model)
    if isinstance(loaded, rc.Scorecard):
        refuse_tree(tree)
        emit(str(loaded))
    elif tree is None and isinstance(loaded, rc.Forest):
        emit(repr(loaded).strip("<>"))
        common.say(f"Print one of its trees with --tree, from 0 to {len(loaded.trees) - 1}.")
    else:
        emit(str(pick_tree(loaded, tree, "show")))


def rules(
    model: ModelPath,
    data: OptionalDataPath = None,
    target: TargetName = None,
    tree: TreePosition = None,
    weights: WeightsName = None,
    ranked: bool = flag("Highest rate of the event first.", None, "--ranked", default=False),
    reference: ReferencePath = None,
    max_psi: float | None = flag("Exit with 1 above this PSI. 0.25 is a common limit."),
    max_missing: float | None = flag(
        "Exit with 1 if a tested column is missing in a larger share."
    ),
    max_unseen: float | None = flag("Exit with 1 if a larger share has a new category."),
    form: TableForm = None,
    output: OutputPath = None,
) -> None:
    """List the rules, with their training counts, or with their counts and drift on DATA."""
    limits = (max_psi, max_missing, max_unseen)
    if data is None and any(limit is not None for limit in limits):
        raise RulecraftError("A limit on drift needs new data. Give DATA after the model.")
    loaded, new, old = rc.load(model), common.optional_table(data), common.optional_table(reference)
    table = rc.rules(loaded, new, target, tree=tree, weights=weights, reference=old, ranked=ranked)
    breaches = table.drift.breaches(*limits) if table.drift else []
    emit_listing(table, form, output)
    for breach in breaches:
        common.say(f"Drift: {breach}")
    if breaches:
        raise Exit(1)


def explain(
    model: ModelPath,
    data: OptionalDataPath = None,
    row: int | None = flag("The row of DATA, counted from 1."),
    values: list[str] | None = flag(
        "One value of a row typed in place of DATA. Nothing after = means missing.",
        "COLUMN=VALUE",
        "--value",
        "-v",
    ),
    tree: TreePosition = None,
) -> None:
    """Say in words why one row gets its answer."""
    loaded = rc.load(model)
    emit(str(rc.explain(loaded, *common.one_row(loaded, data, row, values), tree=tree)))


def evaluate(
    model: ModelPath,
    data: DataPath,
    target: TargetName = None,
    weights: WeightsName = None,
    output: OutputPath = None,
) -> None:
    """Score a model against the true answers in DATA."""
    emit(str(rc.evaluate(rc.load(model), common.open_table(data), target, weights=weights)), output)


def importances(
    model: ModelPath,
    data: OptionalDataPath = None,
    target: TargetName = None,
    criterion: Literal["entropy", "gini"] = flag("The impurity of classes.", default="entropy"),
    seed: Annotated[int, Option(min=0, metavar="N", help="The seed for shuffling.")] = 0,
    form: TableForm = None,
    output: OutputPath = None,
) -> None:
    """Rank the columns by the impurity they remove. With DATA, also shuffle each and rescore."""
    loaded, table = rc.load(model), common.optional_table(data)
    emit_listing(
        rc.importances(loaded, table, target, criterion=criterion, seed=seed), form, output
    )


def report(
    model: ModelPath,
    data: OptionalDataPath = None,
    target: TargetName = None,
    tree: TreePosition = None,
    weights: WeightsName = None,
    reference: ReferencePath = None,
    output: OutputPath = None,
) -> None:
    """Write one HTML page for a reviewer. Held-out DATA adds scores and drift."""
    loaded, new, old = rc.load(model), common.optional_table(data), common.optional_table(reference)
    emit(rc.report(loaded, new, target, tree=tree, weights=weights, reference=old), output)
