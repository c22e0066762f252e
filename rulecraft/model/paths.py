"""A tree read as rules, and one row's way through it."""

from collections.abc import Iterator, Mapping

from attrs import frozen

from rulecraft.model.conditions import Condition, intersect
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import branch_for, conditions
from rulecraft.model.schema import Value
from rulecraft.model.tree import Tree

# What is known of the rows at a node: at most one condition for each column, by name.
Region = Mapping[str, Condition]


@frozen
class Rule:
    """A leaf and what leads to it: a condition for each column, or None if no row can."""

    id: int
    conditions: tuple[Condition, ...] | None
    leaf: Leaf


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


def paths(tree: Tree) -> Iterator[Rule]:
    """The rule of each leaf, in order."""
    ids = iter(tree.rule_ids)
    for node, region in regions(tree.root):
        if isinstance(node, Leaf):
            yield Rule(next(ids), None if region is None else tuple(region.values()), node)


def descend(node: Node, row: Mapping[str, Value]) -> tuple[list[tuple[Split, int]], Leaf]:
    """The splits that a row of plain values meets, with the branch taken at each, and its leaf."""
    steps = []
    while isinstance(node, Split):
        branch = branch_for(node.question, row[node.question.column])
        steps.append((node, branch))
        node = node.children[branch]
    return steps, node
