"""Finding a node by the rules below it, and putting another in its place."""

from collections.abc import Sequence

from rulecraft.errors import RulecraftError
from rulecraft.model.nodes import Node, Split, leaves, with_children
from rulecraft.model.tree import Tree

# From the root down: each split, and the branch taken there.
Way = Sequence[tuple[Split, int]]


def way_to(tree: Tree, rule: int) -> Way:
    """The way to a rule's leaf."""

    def join(split: Split, found: list[Way | None]) -> Way | None:
        ways = ([(split, branch), *way] for branch, way in enumerate(found) if way is not None)
        return next(ways, None)

    way = tree.fold(lambda _, each: [] if each == rule else None, join)
    if way is None:
        raise RulecraftError(f"The tree has no rule {rule!r}. Print it to see the rules' ids.")
    return way


def node_at(tree: Tree, way: Way) -> Node:
    return way[-1][0].children[way[-1][1]] if way else tree.root


def leaves_before(way: Way) -> int:
    """The position, among a tree's leaves, of the first one at the end of a way."""
    return sum(_size(node) for split, branch in way for node in split.children[:branch])


def graft(tree: Tree, way: Way, node: Node, *, same_rules: bool) -> Tree:
    """The tree with this node at the end of a way. Its leaves take the old ids, or new ones."""
    ids: list[int | None] = list(tree.rule_ids)
    if not same_rules:
        first = leaves_before(way)
        ids[first : first + _size(node_at(tree, way))] = [None] * _size(node)
    for split, branch in reversed(way):
        node = with_children(split, [*split.children[:branch], node, *split.children[branch + 1 :]])
    return tree.with_rules(node, ids)


def _size(node: Node) -> int:
    return sum(1 for _ in leaves(node))
