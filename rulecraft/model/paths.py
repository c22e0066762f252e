"""Ways through a tree: its rules, a fold over its nodes, and one row's descent."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from rulecraft.errors import RulecraftError
from rulecraft.model.conditions import Condition, intersect
from rulecraft.model.forest import require_tree
from rulecraft.model.nodes import Leaf, Node, Split, count_leaves, fold_node, with_children
from rulecraft.model.questions import branch_for, conditions
from rulecraft.model.schema import Label, Value
from rulecraft.model.tree import Tree

# What is known of the rows at a node: at most one condition for each column, by name.
type Region = Mapping[str, Condition]
# From the root down: each split, and the branch taken there.
type Way = Sequence[tuple[Split, int]]


@frozen
class Rule:
    """A leaf and what leads to it: one condition for each column, or None if no row can."""

    id: int
    conditions: tuple[Condition, ...] | None
    leaf: Leaf
    prediction: Label


def narrow(region: Region | None, condition: Condition) -> Region | None:
    """The part of a region that meets a condition. None is the empty region."""
    if region is None:
        return None
    known = region.get(condition.column)
    both = condition if known is None else intersect(known, condition)
    return None if both is None else {**region, condition.column: both}


def regions(root: Node) -> Iterator[tuple[Node, Region | None]]:
    """Every node, in the order of `walk`, with the rows that reach it."""
    pending: list[tuple[Node, Region | None]] = [(root, {})]
    while pending:
        node, region = pending.pop()
        yield node, region
        if isinstance(node, Split):
            inside = [narrow(region, condition) for condition in conditions(node.question)]
            pending += reversed(list(zip(node.children, inside, strict=True)))


def paths(tree: Tree) -> tuple[Rule, ...]:
    """Each rule's id, conditions, leaf and prediction, in order. A row meets exactly one rule."""
    ids = require_tree(tree, "paths").rule_ids
    ends = ((node, region) for node, region in regions(tree.root) if isinstance(node, Leaf))
    return tuple(
        Rule(rule, None if region is None else tuple(region.values()), leaf, tree.prediction(leaf))
        for rule, (leaf, region) in zip(ids, ends, strict=True)
    )


def fold[T](tree: Tree, on_leaf: Callable[[Leaf], T], on_split: Callable[[Split, list[T]], T]) -> T:
    """Reduce a tree from the leaves up. `on_split` gets a split and its children's results.

    >>> from rulecraft import build, when
    >>> tree = build(when("age", at_most=17, then="child", otherwise="adult"))
    >>> fold(tree, lambda leaf: 1, lambda split, counts: sum(counts))
    2
    """
    return fold_node(require_tree(tree, "fold").root, on_leaf, on_split)


def map_leaves(tree: Tree, function: Callable[[Leaf], Leaf]) -> Tree:
    """The tree with the same splits and rule ids, and `function(leaf)` in place of each leaf."""

    def replace(old: Leaf) -> Node:
        if not isinstance(new := function(old), Leaf):
            raise RulecraftError(
                f"The function must return a Leaf, not {new!r:.80}. "
                "Make one with attrs.evolve(leaf, label=...) or attrs.evolve(leaf, value=(...,))."
            )
        return new

    root = fold_node(require_tree(tree, "map_leaves").root, replace, with_children)
    return evolve(tree, root=root)


def descend(node: Node, row: Mapping[str, Value]) -> tuple[Way, Leaf]:
    """The splits that a row of plain values meets, with the branch taken at each, and its leaf."""
    steps = []
    while isinstance(node, Split):
        branch = branch_for(node.question, row[node.question.column])
        steps.append((node, branch))
        node = node.children[branch]
    return steps, node


def leaves_before(way: Way) -> int:
    """The position, among a tree's leaves, of the first one at the end of a way."""
    return sum(count_leaves(node) for split, branch in way for node in split.children[:branch])
