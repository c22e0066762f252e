"""What makes a model valid. Whatever builds one from outside input runs `check`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from math import inf, isfinite
from typing import TypeVar, get_args

from toolz import concat, isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Forest, Link, Model, trees_of
from rulecraft.model.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_DEPTH, MAX_TREES
from rulecraft.model.nodes import Node, Split, walk
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold, branch_count
from rulecraft.model.schema import CATEGORY_KINDS, Column, Kind, Schema, microseconds
from rulecraft.model.stats import Counts, Moments, Stats
from rulecraft.model.tree import Tree

M = TypeVar("M", bound=Model)

_INT64 = range(-(2**63), 2**63)


def check(model: M) -> M:
    """The model itself if it is valid; otherwise a RulecraftError that says what is wrong."""
    _check_schema(model.schema)
    if isinstance(model, Forest):
        _check_forest(model)
    elif isinstance(model, Tree):
        _check_tree(model)
    return model


def require_model(model: object) -> None:
    """Refuse an argument that is no model, as when the data was passed first."""
    if not isinstance(model, Tree | Forest):
        raise RulecraftError(
            f"Expected a Tree or a Forest as the first argument, not {type(model).__name__}. "
            "Get one from fit, load or from_model."
        )


def require_tree(model: object, action: str) -> Tree:
    """The model, if it is a single tree, for an action that makes no sense on a forest."""
    require_model(model)
    if not isinstance(model, Tree):
        raise RulecraftError(f"{action} takes a single tree, not a forest.")
    return model


def pick_tree(model: Model, tree: int | None, action: str) -> Tree:
    """A single tree itself, or the one at a position in a forest."""
    require_model(model)
    trees = trees_of(model)
    way_out = f"Pick one with tree= (or --tree), from 0 to {len(trees) - 1}."
    if tree is None and isinstance(model, Forest):
        raise RulecraftError(f"{action} takes one tree, and this is a forest. {way_out}")
    if tree is not None and tree not in range(len(trees)):
        raise RulecraftError(f"The model has no tree {tree!r}. {way_out}")
    return trees[int(tree or 0)]


def _require(truth: object, fault: str) -> None:
    if not truth:
        raise RulecraftError(fault)


def _are_floats(numbers: Iterable[object], least: float = -inf, most: float = inf) -> bool:
    return all(type(x) is float and isfinite(x) and least <= x <= most for x in numbers)


def _are_counts(numbers: Iterable[object]) -> bool:
    return all(type(x) is int and 0 <= x < _INT64.stop for x in numbers)


def _is_text(text: object) -> bool:
    # A lone surrogate cannot be written to any file or database.
    return type(text) is str and (text.isascii() or text == text.encode(errors="replace").decode())


def _are_categories(values: Sequence[object]) -> bool:
    """Whether the values are distinct plain scalars of one type."""
    types = set(map(type, values))
    if types == {str}:
        plain = all(map(_is_text, values))
    else:
        plain = types in ({int}, {bool}) or _are_floats(values)
    return plain and isdistinct(values)


def _check_schema(schema: Schema) -> None:
    for column in schema.columns:
        _check_column(column)
    _require(len(schema.by_name) == len(schema.columns), "Two columns have the same name.")
    _require(schema.target is None or _is_text(schema.target), "The target's name is not text.")
    classes, costs = schema.classes, schema.costs
    _require(len(classes) <= MAX_CLASSES, f"A model has at most {MAX_CLASSES:,} classes.")
    _require(
        _are_categories(classes) and list(classes) == sorted(classes),
        "The classes must be distinct, sorted, and all text, numbers or booleans.",
    )
    _require(
        not costs
        or ({len(costs), *map(len, costs)} == {len(classes)} and _are_floats(concat(costs), 0)),
        "The costs must be a square of numbers, zero or more, with a row for each class.",
    )


def _check_column(column: Column) -> None:
    name = column.name
    _require(_is_text(name), "A column's name is not text.")
    _require(
        column.kind in get_args(Kind) and type(column.has_missing) is bool,
        f"Column {name!r} is of an unknown kind.",
    )
    _require(
        type(column.monotone) is int and abs(column.monotone) <= 1,
        f"The monotone direction of {name!r} must be 1, -1 or 0.",
    )
    _require(
        len(column.categories) <= (MAX_CATEGORIES if column.kind in CATEGORY_KINDS else 0),
        f"Column {name!r} has too many categories for its kind or the limit ({MAX_CATEGORIES:,}).",
    )
    _require(
        _are_categories(column.categories),
        f"The categories of {name!r} must be distinct, and all text, numbers or booleans.",
    )


def _check_forest(forest: Forest) -> None:
    _require(0 < len(forest.trees) <= MAX_TREES, f"A forest has from 1 to {MAX_TREES:,} trees.")
    score, n_classes = forest.oob_score, len(forest.classes)
    _require(score is None or _are_floats([score]), "The out-of-bag score is not a number.")
    if boosting := forest.boosting:
        link, base = boosting.link, boosting.base
        _require(link in get_args(Link), "The link is of an unknown kind.")
        fits = {"softmax": n_classes > 1, "logistic": n_classes == 2}.get(link, n_classes == 0)
        width = n_classes if link == "softmax" else 1
        _require(
            fits and len(base) == width and _are_floats(base) and not forest.schema.costs,
            f"The {link} link does not fit the classes, costs or base scores.",
        )
    schema = Schema(forest.schema.columns, forest.schema.target) if boosting else forest.schema
    for tree in forest.trees:
        _require(tree.schema == schema, "A tree's schema differs from its forest's.")
        _check_tree(tree)


def _check_tree(tree: Tree) -> None:
    _require(tree.depth <= MAX_DEPTH, f"A tree is at most {MAX_DEPTH} deep, not {tree.depth:,}.")
    ids = tree.rule_ids
    _require(
        _are_counts(ids) and len(set(ids)) == len(ids) == tree.n_leaves,
        "Each leaf needs a whole number of its own as its rule id.",
    )
    for node in walk(tree.root):
        _check_node(node, tree.schema)


def _check_node(node: Node, schema: Schema) -> None:
    classes = schema.classes
    _require(_are_stats(node.stats, len(classes)), "A node's statistics do not fit the target.")
    _require(
        len(node.value) == (len(classes) or 1)
        and (_are_floats(node.value, 0, 1) if classes else _are_floats(node.value)),
        "A node's value must be one finite number, or a probability for each class.",
    )
    if isinstance(node, Split):
        name = node.question.column
        _require(type(name) is str and name in schema.by_name, "A split tests an unknown column.")
        if not _fits(node.question, schema.by_name[name]):
            raise RulecraftError(f"A split does not fit the kind or categories of column {name!r}.")
        _require(len(node.children) == branch_count(node.question), "A split lacks a branch.")
    elif node.label is not None:
        _require(
            node.label in classes and type(node.label) is type(classes[0]),
            "A leaf's label is not one of the classes.",
        )


def _are_stats(stats: Stats, n_classes: int) -> bool:
    if isinstance(stats, Counts):
        sized = 0 < n_classes == len(stats.raw) == len(stats.weighted)
        return sized and _are_counts(stats.raw) and _are_floats(stats.weighted, 0, 1e300)
    return (
        isinstance(stats, Moments)
        and not n_classes
        and _are_counts([stats.rows])
        and _are_floats([stats.mean, stats.weighted_mean], -1e150, 1e150)
        and _are_floats([stats.variance, stats.weight, stats.weighted_variance], 0)
    )


def _fits(question: Question, column: Column) -> bool:
    if isinstance(question, IsMissing):
        return True
    if type(question.missing) is not int or question.missing not in range(branch_count(question)):
        return False
    match question:
        case Threshold():
            return is_threshold_for(question.at_most, column.kind)
        case Flag():
            return column.kind == "boolean"
        case Groups(_, groups, missing, unseen):
            values = list(concat(groups))
            return (
                len(groups) > 1
                and bool(values and column.categories)
                and _are_categories([*values])
                and type(values[0]) is type(column.categories[0])
                and all(value in column.codes for value in values)
                and type(unseen) is int
                and unseen in range(len(groups))
                and len(groups[unseen]) < len(values)
                and all(group or i in (missing, unseen) for i, group in enumerate(groups))
            )


def is_threshold_for(bound: object, kind: Kind) -> bool:
    """Whether a column of this kind can be cut here: a finite float, or a moment like its own."""
    if type(bound) is datetime:
        # Scoring compares float64 microseconds, which skip some moments beyond the year 2255.
        exact = float(microseconds(bound)) == microseconds(bound)
        return exact and (kind, bound.tzinfo) in (("timestamp", None), ("zoned", UTC))
    return kind == "date" if type(bound) is date else kind == "number" and _are_floats([bound])
