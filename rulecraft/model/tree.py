"""A whole decision tree."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from attrs import frozen

from rulecraft.model.arithmetic import FLOATS, first_largest, merits
from rulecraft.model.nodes import Leaf, Node, Split, fold, leaves, levels, walk
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.text import draw, plural

T = TypeVar("T")

_MOST_LEAVES_PICTURED = 256


@frozen(repr=False)
class Tree:
    """A root and the schema that gives it meaning.

    Rules are numbered from 1, in the order of the leaves. A tree derived from another keeps the
    numbers of the rules that it leaves alone, and lists them in `kept_ids`: see `with_rules`.
    """

    root: Node
    schema: Schema
    kept_ids: tuple[int, ...] = ()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The sorted labels; empty for regression."""
        return self.schema.classes

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        return tuple(leaves(self.root))

    @property
    def n_leaves(self) -> int:
        return len(self.leaves)

    @property
    def rule_ids(self) -> Sequence[int]:
        """The id of each leaf's rule."""
        return self.kept_ids or range(1, self.n_leaves + 1)

    @cached_property
    def depth(self) -> int:
        return len(list(levels([self.root]))) - 1

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        """The columns that scoring needs, in the schema's order."""
        names = {node.question.column for node in walk(self.root) if isinstance(node, Split)}
        return tuple(column for column in self.schema.columns if column.name in names)

    def prediction(self, node: Node) -> Label:
        """The label or number that a node answers."""
        if not self.classes:
            return node.value[0]
        if isinstance(node, Leaf) and node.label is not None:
            return node.label
        return self.classes[first_largest(merits(self.schema, node.value, FLOATS))]

    def fold(self, on_leaf: Callable[[Leaf, int], T], on_split: Callable[[Split, list[T]], T]) -> T:
        """`fold` over the root, giving `on_leaf` each leaf's rule id too."""
        ids = iter(self.rule_ids)
        return fold(self.root, lambda leaf: on_leaf(leaf, next(ids)), on_split)

    def with_rules(self, root: Node, ids: Sequence[int | None]) -> "Tree":
        """This tree with another root, whose leaves have these ids; None asks for a new id."""
        fresh = iter(range(max(self.rule_ids) + 1, max(self.rule_ids) + 1 + len(ids)))
        kept = tuple(next(fresh) if rule is None else rule for rule in ids)
        return Tree(root, self.schema, explicit_ids(kept))

    def __repr__(self) -> str:
        size = f"{plural(self.n_leaves, 'leaf', 'leaves')}, depth {self.depth}"
        return f"<Tree for {self.schema.target or 'the target'!r}: {size}>"

    def __str__(self) -> str:
        return draw(self.root, self.schema, self.rule_ids, self.prediction)

    def _repr_svg_(self) -> str | None:
        from rulecraft.exporters.svg import to_svg

        return str(to_svg(self)) if self.n_leaves <= _MOST_LEAVES_PICTURED else None


def explicit_ids(ids: Sequence[int]) -> tuple[int, ...]:
    """Rule ids as `Tree.kept_ids` holds them: empty when they just count from 1."""
    return () if tuple(ids) == tuple(range(1, len(ids) + 1)) else tuple(ids)
