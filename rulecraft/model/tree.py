"""A whole decision tree."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar

from attrs import frozen

from rulecraft.model.arithmetic import FLOATS
from rulecraft.model.checks import check_tree
from rulecraft.model.combination import MEAN, Mean, label_of
from rulecraft.model.fingerprint import fingerprint
from rulecraft.model.nodes import Leaf, Node, Split, fold_node, leaves, levels, walk
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.text import (
    describe_cutoff,
    describe_support,
    draw,
    plural,
    show_estimate,
    show_value,
    target_spread,
)

MOST_RULES_PICTURED = 256


@frozen(repr=False)
class Tree:
    """A root and the schema that gives it meaning. A malformed tree is refused as it is built.

    Rules are numbered from 1, in the order of the leaves. A tree derived from another keeps the
    numbers of the rules that it leaves alone, and lists them in `kept_ids`: see `with_rules`.
    """

    root: Node
    schema: Schema
    kept_ids: tuple[int, ...] = ()

    combination: ClassVar[Mean] = MEAN

    def __attrs_post_init__(self) -> None:
        check_tree(self.root, self.schema, self.kept_ids)

    @property
    def trees(self) -> tuple[Tree, ...]:
        """This tree alone, for code that takes a tree or a forest."""
        return (self,)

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
        label: Label = label_of(MEAN, self.schema, node.value, FLOATS)
        return label

    def show_answer(self, node: Node) -> str:
        """A node's prediction: a label in full, or a number rounded for reading."""
        answer = self.prediction(node)
        return (
            show_value(answer)
            if self.classes
            else show_estimate(node.value[0], target_spread(self.root))
        )

    def show_support(self, node: Node) -> str:
        return describe_support(node.stats, self.schema, self.prediction(node))

    def fold_rules[T](
        self, on_leaf: Callable[[Leaf, int], T], on_split: Callable[[Split, list[T]], T]
    ) -> T:
        """`fold`, giving `on_leaf` each leaf's rule id too."""
        ids = iter(self.rule_ids)
        return fold_node(self.root, lambda leaf: on_leaf(leaf, next(ids)), on_split)

    def with_rules(self, root: Node, ids: Sequence[int | None]) -> Tree:
        """This tree with another root, whose leaves have these ids; None asks for a new id."""
        fresh = iter(range(max(self.rule_ids) + 1, max(self.rule_ids) + 1 + len(ids)))
        kept = tuple(next(fresh) if rule is None else rule for rule in ids)
        return trusted_tree(root, self.schema, explicit_ids(kept))

    @cached_property
    def fingerprint(self) -> str:
        """Twelve digits that change with anything that decides an answer."""
        return fingerprint(self)

    def __repr__(self) -> str:
        size = f"{plural(self.n_leaves, 'leaf', 'leaves')}, depth {self.depth}"
        return f"<Tree for {self.schema.target or 'the target'!r}: {size}>"

    def __str__(self) -> str:
        rules = iter(self.rule_ids)

        def outcome(leaf: Leaf) -> str:
            notes = filter(None, [f"rule {next(rules)}", self.show_support(leaf)])
            return f" → {self.show_answer(leaf)}  ({', '.join(notes)})"

        drawn = draw(self.root, self.schema, outcome)
        return "\n\n".join(filter(None, [drawn, describe_cutoff(self.schema)]))

    def _repr_svg_(self) -> str | None:
        from rulecraft.exporters.pictures.svg import to_svg

        return str(to_svg(self)) if self.n_leaves <= MOST_RULES_PICTURED else None


def trusted_tree(root: Node, schema: Schema, kept_ids: tuple[int, ...] = ()) -> Tree:
    """A tree of nodes that rulecraft itself made, without the cost of checking each one."""
    tree = object.__new__(Tree)
    for name, value in ("root", root), ("schema", schema), ("kept_ids", kept_ids):
        object.__setattr__(tree, name, value)
    return tree


def explicit_ids(ids: Sequence[int]) -> tuple[int, ...]:
    """Rule ids as `Tree.kept_ids` holds them: empty when they just count from 1."""
    return () if tuple(ids) == tuple(range(1, len(ids) + 1)) else tuple(ids)
