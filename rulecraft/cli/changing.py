"""The commands that change a model, or compare two: cutoff, edit, refit and diff."""

from pathlib import Path
from typing import Annotated, Any

from attrs import evolve
from typer import Argument, Exit, Option

import rulecraft as rc
from rulecraft.cli import common
from rulecraft.cli.common import DataPath, ModelPath, OptionalDataPath, emit, flag
from rulecraft.cli.reading import TargetName, WeightsName
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Model

NewModelPath = Annotated[
    Path | None, Option("--output", "-o", help="Save the new model here. Without it, only show it.")
]


def cutoff(
    model: ModelPath,
    data: OptionalDataPath = None,
    probability: float | None = flag("Flag the rows above this probability."),
    share: float | None = flag("Flag at most this share of DATA, such as 0.05."),
    precision: float | None = flag("Flag as many rows of DATA as keep this precision."),
    recall: float | None = flag("Flag as few rows of DATA as reach this recall."),
    positive: str | None = flag("The class to flag. By default, the rarer one.", "CLASS"),
    target: TargetName = None,
    weights: WeightsName = None,
    output: NewModelPath = None,
) -> None:
    """Choose the probability above which the label is the event. Probabilities do not change."""
    from rulecraft.cli.typed import typed_class
    from rulecraft.review.cutoff import with_cutoff

    loaded, table = rc.load(model), common.optional_table(data)
    goals = {"probability": probability, "share": share, "precision": precision, "recall": recall}
    label = None if positive is None else typed_class(positive, loaded.schema)
    new, outcome = with_cutoff(loaded, table, target, weights, label, goals)
    if output:
        rc.save(new, output)
    emit(outcome)


def edit(
    model: ModelPath,
    data: OptionalDataPath = None,
    move: list[str] | None = flag(
        "Move the threshold on the way to a rule. If there are two, write 'OLD to NEW'.",
        "RULE:COLUMN=NEW",
    ),
    split: list[str] | None = flag(
        "Split a rule at a threshold, categories or `missing`; by default, where best.",
        "RULE:COLUMN[=AT]",
    ),
    collapse: list[str] | None = flag(
        "Make one rule of the subtree that holds these.", "RULE,RULE"
    ),
    label: list[str] | None = flag(
        "Set a rule's label. Nothing after = undoes that.", "RULE=LABEL"
    ),
    drop: list[int] | None = flag("Take a rule out of a scorecard.", "RULE"),
    add: list[str] | None = flag(
        "Add a rule to a scorecard, as `show` words one. Without DATA, put its points first, "
        "as in '+0.5: Age <= 25'.",
        "CONDITIONS",
    ),
    target: TargetName = None,
    weights: WeightsName = None,
    output: NewModelPath = None,
) -> None:
    """Change a tree or a scorecard by hand, and count its rules or fit its points on DATA.

    Each option can be repeated. RULE is an id that `rulecraft show MODEL` prints.
    """
    from rulecraft.cli import typed

    tree: Any = rc.load(model)
    changes: tuple[Any, ...] = (
        *(typed.typed_move(text, tree.schema) for text in move or ()),
        *(typed.typed_collapse(text) for text in collapse or ()),
        *(typed.typed_split(text, tree.schema) for text in split or ()),
        *(typed.typed_label(text, tree.schema) for text in label or ()),
        *map(rc.DropRule, drop or ()),
        *map(typed.typed_rule, add or ()),
    )
    if isinstance(tree, rc.Tree) and (drop or add or not changes):
        raise RulecraftError(
            "Say what to change in a tree with --move, --split, --collapse or --label."
        )
    table = common.optional_table(data)
    _give(rc.edit(tree, table, *changes, target=target, weights=weights), output)


def refit(
    model: ModelPath,
    data: DataPath,
    target: TargetName = None,
    weights: WeightsName = None,
    output: NewModelPath = None,
) -> None:
    """Keep a model's rules and ids, and take their counts, and rates or points, from DATA."""
    tree: Any = rc.load(model)
    _give(rc.refit(tree, common.open_table(data), target, weights=weights), output)


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A saved model.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The model to compare with it.")],
    data: OptionalDataPath = None,
    rows: Path | None = flag("Write the rows that change to this CSV file, counted from 1."),
    target: TargetName = None,
) -> None:
    """Show the rules that differ and, with DATA, the rows that change. Exit with 1 if any do."""
    if rows and data is None:
        raise RulecraftError("--rows needs rows to compare. Give DATA after the two models.")
    common.check_table_ending(rows)
    found = rc.diff(rc.load(old), rc.load(new), common.optional_table(data), target)
    if rows and found.rows is not None:
        pairs = zip(found.rows["row"], found.rows.rows, strict=True)
        from_one = tuple((position + 1, *cells[1:]) for position, cells in pairs)
        emit(evolve(found.rows, rows=from_one).to_csv(), rows)
    emit(str(found))
    if found:
        raise Exit(1)


def _give(model: Model, output: Path | None) -> None:
    if output:
        rc.save(model, output)
    emit(str(model))
