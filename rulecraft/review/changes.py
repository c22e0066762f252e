"""The changes that `edit` makes to a tree's shape. Each names its place by rule ids."""

from collections.abc import Sequence
from datetime import date

from attrs import evolve, field, frozen

from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.checks import is_threshold_for
from rulecraft.model.nodes import Leaf, collapse
from rulecraft.model.questions import Threshold
from rulecraft.model.schema import Bound, Column, Label, Value, moment_at, position
from rulecraft.model.text import show_value
from rulecraft.model.tree import Tree
from rulecraft.review.rows import read_value
from rulecraft.review.ways import graft, node_at, way_to


@frozen
class MoveThreshold:
    """Move the threshold on `column` that leads to `rule`. `old` picks one of several."""

    rule: int
    column: str
    to: Bound
    old: Bound | None = field(default=None, kw_only=True)


@frozen
class ForceSplit:
    """Split `rule` in two on `column`.

    `at` is a threshold, the last level of an ordered column's first branch, or a list of the
    categories of the first branch. `[None]` splits off missing values. By default it is the cut
    that gains most.
    """

    rule: int
    column: str
    at: Value | Sequence[Value] = None


@frozen(init=False)
class Collapse:
    """Make one rule of the smallest subtree that holds these rules."""

    rules: tuple[int, ...]

    def __init__(self, *rules: int) -> None:
        self.__attrs_init__(rules)


@frozen
class SetLabel:
    """Have `rule` answer this class, whatever its counts say. None undoes that."""

    rule: int
    label: Label | None


Change = MoveThreshold | ForceSplit | Collapse | SetLabel


def rules_named(change: Change) -> tuple[int, ...]:
    return change.rules if isinstance(change, Collapse) else (change.rule,)


def move_threshold(tree: Tree, move: MoveThreshold) -> Tree:
    column, way = tree.schema.column(move.column), way_to(tree, move.rule)
    cuts = {
        depth: split.question
        for depth, (split, _) in enumerate(way)
        if isinstance(split.question, Threshold) and split.question.column == column.name
    }
    if not cuts:
        raise RulecraftError(
            f"Rule {move.rule} has no threshold on {column.name!r} to move. "
            "Name a rule below that threshold, or force a split."
        )
    old = None if move.old is None else read_threshold(move.old, column)
    depths = [depth for depth, cut in cuts.items() if old in (None, cut.at_most)]
    if not depths or (len(depths) > 1 and old is None):
        shown = " and ".join(show_value(cut.at_most) for cut in cuts.values())
        raise RulecraftError(
            f"The way to rule {move.rule} cuts {column.name!r} at {shown}. "
            "Say which to move with old= (on the command line, 'RULE:COLUMN=OLD to NEW')."
        )
    question = evolve(cuts[depths[0]], at_most=read_threshold(move.to, column))
    moved = evolve(way[depths[0]][0], question=question)
    return graft(tree, way[: depths[0]], moved, same_rules=True)


def collapse_rules(tree: Tree, change: Collapse) -> Tree:
    if len(set(change.rules)) < 2:
        raise RulecraftError("To collapse a subtree, name two rules: its first and its last.")
    ways = [way_to(tree, rule) for rule in change.rules]
    forks = (len({branch for _, branch in steps}) > 1 for steps in zip(*ways, strict=False))
    shared = ways[0][: list(forks).index(True)]
    return graft(tree, shared, collapse(node_at(tree, shared)), same_rules=False)


def set_label(tree: Tree, change: SetLabel) -> Tree:
    if not tree.classes:
        raise RulecraftError("This tree predicts numbers, so its rules have no labels to set.")
    # The model's own label has the right type, where an equal one, such as 1.0 for 1, may not.
    own: dict[Label | None, Label | None] = {None: None, **{c: c for c in tree.classes}}
    if change.label not in (None, *tree.classes):
        raise unknown("label", change.label, tree.classes)
    way = way_to(tree, change.rule)
    leaf = node_at(tree, way)
    return graft(tree, way, Leaf(leaf.stats, leaf.value, own[change.label]), same_rules=True)


def read_threshold(value: object, column: Column) -> Bound:
    """A number, date or timestamp as a threshold on this column."""
    read = read_value(value, column)
    if isinstance(read, date):
        read = moment_at(int(position(read)), column.kind)
    elif isinstance(read, int):
        read = float(read)
    if not isinstance(read, float | date) or not is_threshold_for(read, column.kind):
        raise RulecraftError(f"Cannot cut {column.name!r} at {value!r:.80}. Give a finite value.")
    return read
