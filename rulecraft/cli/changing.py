"""The commands that change a tree, or compare two models: edit, refit and diff."""

from pathlib import Path
from typing import Annotated

from attrs import evolve
from typer import Argument, Exit, Option

import rulecraft as rc
from rulecraft.cli import common
from rulecraft.cli.common import DataPath, ModelPath, OptionalDataPath, emit, flag
from rulecraft.cli.reading import TargetName, WeightsName
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import require_tree
from rulecraft.model.tree import Tree

NewModelPath = Annotated[
    Path | None, Option("--output", "-o", help="Save the new tree here. Without it, only show it.")
]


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
    target: TargetName = None,
    weights: WeightsName = None,
    output: NewModelPath = None,
) -> None:
    """Change a tree by hand, and count its rules again on DATA.

    Each option can be repeated. RULE is an id that `rulecraft show MODEL` prints.
    """
    from rulecraft.cli import typed
    from rulecraft.review.edit.changes import Change

    tree = require_tree(rc.load(model), "edit")
    changes: tuple[Change, ...] = (
        *(typed.typed_move(text, tree.schema) for text in move or ()),
        *(typed.typed_collapse(text) for text in collapse or ()),
        *(typed.typed_split(text, tree.schema) for text in split or ()),
        *(typed.typed_label(text, tree.schema) for text in label or ()),
    )
    if not changes:
        raise RulecraftError("Say what to change with --move, --split, --collapse or --label.")
    table = common.optional_table(data)
    _give(rc.edit(tree, table, *changes, target=target, weights=weights), output)


def refit(
    model: ModelPath,
    data: DataPath,
    target: TargetName = None,
    weights: WeightsName = None,
    output: NewModelPath = None,
) -> None:
    """Keep a tree's rules and ids, and take their counts and rates from DATA."""
    tree = require_tree(rc.load(model), "refit")
    _give(rc.refit(tree, common.open_table(data), target, weights=weights), output)


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="A saved model.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The model to compare with it.")],
    data: OptionalDataPath = None,
    rows: Path | None = flag("Write the rows that change to this CSV file, counted from 1."),
) -> None:
    """Show the rules that differ and, with DATA, the rows that change. Exit with 1 if any do."""
    if rows and data is None:
        raise RulecraftError("--rows needs rows to compare. Give DATA after the two models.")
    common.check_table_ending(rows)
    found = rc.diff(rc.load(old), rc.load(new), common.optional_table(data))
    if rows and found.rows is not None:
        pairs = zip(found.rows["row"], found.rows.rows, strict=True)
        from_one = tuple((position + 1, *cells[1:]) for position, cells in pairs)
        emit(evolve(found.rows, rows=from_one).to_csv(), rows)
    emit(str(found))
    if found:
        raise Exit(1)


def _give(tree: Tree, output: Path | None) -> None:
    if output:
        rc.save(tree, output)
    emit(str(tree))
