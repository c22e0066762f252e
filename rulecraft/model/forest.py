"""Many trees, and how their leaves combine into one answer."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, TypeVar

from attrs import frozen

from rulecraft.model.arithmetic import Arithmetic, merits, total
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.text import plural
from rulecraft.model.tree import Tree

T = TypeVar("T")

Link = Literal["identity", "exp", "logistic", "softmax"]


@frozen
class Boosting:
    """Scores are sums that start at `base`: one for each class under softmax, otherwise just one.

    The trees are regression trees, and tree i adds to score `i % len(base)`.
    """

    link: Link
    base: tuple[float, ...]


@frozen(repr=False)
class Forest:
    """The mean of some trees' values or, with `boosting`, their sum passed through a link.

    `oob_score` is the accuracy or R² of a bagged forest on the rows that each tree did not see.
    """

    trees: tuple[Tree, ...]
    schema: Schema
    boosting: Boosting | None = None
    oob_score: float | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        """The sorted labels; empty for regression."""
        return self.schema.classes

    @property
    def n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.trees)

    @property
    def depth(self) -> int:
        return max(tree.depth for tree in self.trees)

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        """The columns that scoring needs, in the schema's order."""
        names = {column.name for tree in self.trees for column in tree.tested_columns}
        return tuple(column for column in self.schema.columns if column.name in names)

    def __repr__(self) -> str:
        size = f"{plural(len(self.trees), 'tree')}, {plural(self.n_leaves, 'leaf', 'leaves')}"
        return f"<Forest for {self.schema.target or 'the target'!r}: {size}, depth {self.depth}>"


Model = Tree | Forest


def trees_of(model: Model) -> tuple[Tree, ...]:
    return model.trees if isinstance(model, Forest) else (model,)


def scores(forest: Forest, leaf_value: Callable[[int, int], T], using: Arithmetic[T]) -> list[T]:
    """The means or sums. `leaf_value(i, k)` is `value[k]` of the leaf reached in tree i."""
    count = len(forest.trees)
    if forest.boosting is None:
        sums = (
            total([leaf_value(i, k) for i in range(count)], using)
            for k in range(len(forest.classes) or 1)
        )
        return [using.divide(each, using.number(count)) for each in sums]
    base = forest.boosting.base
    return [
        total([using.number(start), *(leaf_value(i, 0) for i in range(k, count, len(base)))], using)
        for k, start in enumerate(base)
    ]


def values(forest: Forest, scored: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
    """The probability of each class, or the one predicted number, from the forest's `scores`."""
    zero, one = using.number(0.0), using.number(1.0)
    match forest.boosting:
        case Boosting("exp"):
            return [using.exp(scored[0])]
        case Boosting("logistic"):
            powers = scored[0], using.subtract(zero, scored[0])
            return [using.divide(one, using.add([one, using.exp(power)])) for power in powers]
        case Boosting("softmax"):
            top = using.maximum(scored)
            odds = [using.exp(using.subtract(score, top)) for score in scored]
            whole = total(odds, using)
            return [using.divide(each, whole) for each in odds]
        case _:
            return scored


def class_merits(forest: Forest, scored: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
    """A number for each class, from the forest's `scores`. The first largest names the label.

    Boosted labels come from the sums themselves, since `exp` rounds differently on each platform.
    """
    if forest.boosting is None:
        return merits(forest.schema, scored, using)
    return [using.number(0.0), scored[0]] if forest.boosting.link == "logistic" else scored
