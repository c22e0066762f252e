"""Many trees that give one answer, and the checks on a function's model argument."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

from attrs import evolve, field, frozen

from rulecraft.errors import RulecraftError
from rulecraft.model.arithmetic import FLOATS, Arithmetic
from rulecraft.model.combination import MEAN, Calibrated, Combination, Sum
from rulecraft.model.events import counts_of, event_among
from rulecraft.model.fingerprint import fingerprint
from rulecraft.model.history import Operation
from rulecraft.model.limits import MAX_TREES
from rulecraft.model.schema import Column, Label, Schema, are_floats, as_tuple
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import Counts, Stats, merged
from rulecraft.model.text import plural
from rulecraft.model.tree import Tree, trusted_tree
from rulecraft.support.options import as_typed


@frozen(repr=False)
class Forest:
    """The mean of some trees' values, or their sum passed through a link.

    `oob_score` is the accuracy or R² of a bagged forest on the rows that each tree did not see.
    """

    trees: tuple[Tree, ...] = field(converter=as_tuple)
    schema: Schema
    combination: Combination = MEAN
    oob_score: float | None = None

    def __attrs_post_init__(self) -> None:
        if not 0 < len(self.trees) <= MAX_TREES:
            raise RulecraftError(f"A forest has from 1 to {MAX_TREES:,} trees.")
        if not isinstance(self.schema, Schema) or not isinstance(self.combination, Combination):
            raise RulecraftError("A forest needs a Schema, and a Mean or a Sum to combine by.")
        if self.oob_score is not None and not are_floats([self.oob_score]):
            raise RulecraftError("The out-of-bag score is not a number.")
        schema = self.combination.member_schema(self.schema)
        if not all(isinstance(tree, Tree) and tree.schema == schema for tree in self.trees):
            raise RulecraftError("A tree's schema differs from its forest's.")

    @property
    def boosting(self) -> Sum | Calibrated | None:
        """The link and base scores of a boosted forest; None for a mean of trees."""
        return self.combination if isinstance(self.combination, Sum | Calibrated) else None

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

    @cached_property
    def fingerprint(self) -> str:
        """Twelve digits that change with anything that decides an answer."""
        return fingerprint(self)

    def __repr__(self) -> str:
        size = f"{plural(len(self.trees), 'tree')}, {plural(self.n_leaves, 'leaf', 'leaves')}"
        return f"<Forest for {self.schema.target or 'the target'!r}: {size}, depth {self.depth}>"


# A model that combines the answers of several trees.
Ensemble = Forest | Scorecard
Model = Tree | Ensemble


def scores_of[T](model: Model, leaf: Callable[[int, int], T], using: Arithmetic[T]) -> list[T]:
    """The means or sums, where `leaf(i, k)` is `value[k]` of the leaf reached in tree i."""
    combination, n_trees = model.combination, len(model.trees)
    places = range(combination.n_scores(model.schema))
    return [combination.score(k, n_trees, leaf, using) for k in places]


def event_of(model: Model) -> int | None:
    """The position of the positive class or else, of two, the rarer in training.

    A model that knows no training rows goes by its own average answer.
    """
    roots = [tree.root for tree in model.trees]
    stats: Stats = model.stats if isinstance(model, Scorecard) else merged([r.stats for r in roots])
    if isinstance(stats, Counts) and stats.rows:
        return event_among(model.schema, counts_of(stats, model.schema))
    scores = scores_of(model, lambda i, k: roots[i].value[k], FLOATS)
    return event_among(model.schema, model.combination.values(scores, FLOATS))


def after[M: Model](operation: Operation, model: M, **changes: Any) -> M:
    """The model with one more operation in its history, and these changes to its schema."""
    return with_schema(model, history=(*model.schema.history, operation), **changes)


def with_schema[M: Model](model: M, **changes: Any) -> M:
    """The model with changes to its schema that leave the columns and the classes alone."""
    schema = evolve(model.schema, **changes)
    if isinstance(model, Scorecard):
        return cast(M, evolve(model, schema=schema))
    shared = model.combination.member_schema(schema)
    trees = [trusted_tree(tree.root, shared, tree.kept_ids) for tree in model.trees]
    return cast(
        M, evolve(model, schema=schema, trees=trees) if isinstance(model, Forest) else trees[0]
    )


def require_model(model: object) -> None:
    """Refuse an argument that is no model, as when the data was passed first."""
    if not isinstance(model, Model):
        raise RulecraftError(
            f"Expected a model as the first argument, not {type(model).__name__}. "
            "Get one from fit, scorecard, build, load or from_model."
        )


def require_alike(one: Model, other: Model) -> None:
    """Refuse two arguments that cannot be compared."""
    require_model(one)
    require_model(other)
    if bool(one.classes) != bool(other.classes):
        raise RulecraftError("One model predicts labels and the other numbers. Compare two alike.")


def require_tree(model: object, action: str) -> Tree:
    """The model, if it is a single tree, for an action that makes no sense on a forest."""
    require_model(model)
    if not isinstance(model, Tree):
        raise RulecraftError(f"{action} takes a single tree, not a {type(model).__name__.lower()}.")
    return model


def refuse_tree(tree: int | None) -> None:
    """Refuse a tree's position, given with a scorecard."""
    if tree is not None:
        raise RulecraftError(f"A scorecard has no trees. Leave out {as_typed('tree')}.")


def pick_tree(model: Model, tree: int | None, action: str) -> Tree:
    """A single tree itself, or the one at a position in a forest."""
    require_model(model)
    if isinstance(model, Scorecard):
        raise RulecraftError(f"{action} takes a tree, and a scorecard has none. Draw it as SVG.")
    way_out = f"Pick one with {as_typed('tree', 0)}, or another from 0 to {len(model.trees) - 1}."
    if tree is None and isinstance(model, Forest):
        raise RulecraftError(f"{action} takes one tree, and this is a forest. {way_out}")
    if tree is not None and tree not in range(len(model.trees)):
        raise RulecraftError(f"The model has no tree {tree!r}. {way_out}")
    return model.trees[int(tree or 0)]
