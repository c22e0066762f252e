"""The changes that `edit` makes to a tree's shape. Each names its place by rule ids."""

from collections.abc import Mapping, Sequence
from datetime import date

from attrs import evolve, field, frozen

from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.checks import is_threshold_for
from rulecraft.model.nodes import Leaf, Node, Split, collapse, count_leaves, with_children
from rulecraft.model.paths import Way, leaves_before
from rulecraft.model.questions import Threshold
from rulecraft.model.schema import Bound, Column, Label, Value, instant_at, position
from rulecraft.model.text import show_value
from rulecraft.model.tree import Tree
from rulecraft.review.rows import read_value
from rulecraft.support.options import on_command_line


@frozen
class MoveThreshold:
    """Move the threshold on `column` that leads to `rule`. `old` picks one of several."""

    rule: int
    column: str
    to: Bound
    old: Bound | None = field(default=None, kw_only=True)

    def applied_to(self, tree: Tree) -> Tree:
        column, way = tree.schema.column(self.column), way_to(tree, self.rule)
        cuts = {
            depth: split.question
            for depth, (split, _) in enumerate(way)
            if isinstance(split.question, Threshold) and split.question.column == column.name
        }
        if not cuts:
            raise RulecraftError(
                f"Rule {self.rule} has no threshold on {column.name!r} to move. "
                "Name a rule below that threshold, or force a split."
            )
        depth = self.picked({depth: cut.at_most for depth, cut in cuts.items()}, column)
        question = evolve(cuts[depth], at_most=read_threshold(self.to, column))
        moved = evolve(way[depth][0], question=question)
        return graft(tree, way[:depth], moved, same_rules=True)

    def picked(self, thresholds: Mapping[int, Bound], column: Column) -> int:
        """The place of the one to move, among the rule's thresholds on the column."""
        old = None if self.old is None else read_threshold(self.old, column)
        places = [place for place, bound in thresholds.items() if old in (None, bound)]
        if not places or (len(places) > 1 and old is None):
            shown = " and ".join(map(show_value, thresholds.values()))
            how = "'RULE:COLUMN=OLD to NEW'" if on_command_line.get() else "old="
            raise RulecraftError(
                f"Rule {self.rule} cuts {column.name!r} at {shown}. Say which to move with {how}."
            )
        return places[0]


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

    def applied_to(self, tree: Tree) -> Tree:
        if len(set(self.rules)) < 2:
            raise RulecraftError("To collapse a subtree, name two rules: its first and its last.")
        ways = [way_to(tree, rule) for rule in self.rules]
        forks = (len({branch for _, branch in steps}) > 1 for steps in zip(*ways, strict=False))
        shared = ways[0][: list(forks).index(True)]
        return graft(tree, shared, collapse(node_at(tree, shared)), same_rules=False)


@frozen
class SetLabel:
    """Have `rule` answer this class, whatever its counts say. None undoes that."""

    rule: int
    label: Label | None

    def applied_to(self, tree: Tree) -> Tree:
        if not tree.classes:
            raise RulecraftError("This tree predicts numbers, so its rules have no labels to set.")
        # The model's own label has the right type, where an equal one, such as 1.0 for 1, may not.
        own: dict[Label | None, Label | None] = {None: None, **{c: c for c in tree.classes}}
        if self.label not in (None, *tree.classes):
            raise unknown("label", self.label, tree.classes)
        way = way_to(tree, self.rule)
        leaf = node_at(tree, way)
        return graft(tree, way, Leaf(leaf.stats, leaf.value, own[self.label]), same_rules=True)


Change = MoveThreshold | ForceSplit | Collapse | SetLabel


def rules_named(change: Change) -> tuple[int, ...]:
    return change.rules if isinstance(change, Collapse) else (change.rule,)


def read_threshold(value: object, column: Column) -> Bound:
    """A number, date or timestamp as a threshold on this column."""
    read = read_value(value, column)
    if isinstance(read, date):
        read = instant_at(int(position(read)), column.kind)
    elif isinstance(read, int):
        read = float(read)
    if not isinstance(read, float | date) or not is_threshold_for(read, column.kind):
        raise RulecraftError(f"Cannot cut {column.name!r} at {value!r:.80}. Give a finite value.")
    return read


def way_to(tree: Tree, rule: int) -> Way:
    """The way to a rule's leaf."""

    def join(split: Split, found: list[Way | None]) -> Way | None:
        ways = ([(split, branch), *way] for branch, way in enumerate(found) if way is not None)
        return next(ways, None)

    way = tree.fold_rules(lambda _, each: [] if each == rule else None, join)
    if way is None:
        raise RulecraftError(f"The tree has no rule {rule!r}. Print it to see the rules' ids.")
    return way


def node_at(tree: Tree, way: Way) -> Node:
    return way[-1][0].children[way[-1][1]] if way else tree.root


def graft(tree: Tree, way: Way, node: Node, *, same_rules: bool) -> Tree:
    """The tree with this node at the end of a way. Its leaves take the old ids, or new ones."""
    ids: list[int | None] = list(tree.rule_ids)
    if not same_rules:
        first = leaves_before(way)
        ids[first : first + count_leaves(node_at(tree, way))] = [None] * count_leaves(node)
    for split, branch in reversed(way):
        node = with_children(split, [*split.children[:branch], node, *split.children[branch + 1 :]])
    return tree.with_rules(node, ids)
