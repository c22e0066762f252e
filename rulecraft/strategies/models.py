"""Valid trees and scorecards, and rows for a given model."""

from collections.abc import Sequence
from functools import reduce
from statistics import fmean, pvariance
from typing import Any

from hypothesis import strategies as st
from toolz import groupby, unique

from rulecraft.errors import check_choice
from rulecraft.model.combination import Link, Sum
from rulecraft.model.conditions import Condition, holds
from rulecraft.model.forest import Model, require_model
from rulecraft.model.nodes import Leaf, Node, Split, walk
from rulecraft.model.paths import Region, narrow, paths
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold, conditions
from rulecraft.model.schema import Column, Kind, Schema, Task, Value
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import Counts, Moments, Stats, merged
from rulecraft.model.tree import Tree
from rulecraft.proof.edges import beside, example, unseen
from rulecraft.strategies import tabular
from rulecraft.strategies.tabular import TARGETS, VALUES, any_kind, or_missing
from rulecraft.support.options import check_number

# Hypothesis gives up on examples that take many more draws than such a tree does.
_MOST_LEAVES = 64


def trees(
    *,
    task: Task = "classification",
    kinds: Sequence[Kind] = tuple(VALUES),
    max_columns: int = 4,
    max_depth: int = 4,
) -> st.SearchStrategy[Tree]:
    """Valid trees, in which a split's statistics pool its children's. They shrink to one leaf."""
    check_number("max_depth", max_depth, 0, whole=True)
    return _trees(_schemas(task, kinds, max_columns), max_depth)


def scorecards(
    *,
    task: Task = "classification",
    kinds: Sequence[Kind] = tuple(VALUES),
    max_columns: int = 4,
    max_rules: int = 8,
) -> st.SearchStrategy[Scorecard]:
    """Valid scorecards, with points of two decimals. They shrink to a start and no rule."""
    check_number("max_rules", max_rules, 0, whole=True)
    return _scorecards(_schemas(task, kinds, max_columns), max_rules)


def _schemas(task: Task, kinds: Sequence[Kind], max_columns: int) -> st.SearchStrategy[Schema]:
    check_choice("task", task, TARGETS)
    check_number("max_columns", max_columns, 1, whole=True)
    return _schema(task, st.lists(any_kind(kinds), min_size=1, max_size=max_columns))


@st.composite
def _schema(draw: st.DrawFn, task: Task, kinds: st.SearchStrategy[list[Kind]]) -> Schema:
    columns = tuple(
        Column(f"x{i}", kind, tuple(sorted(tabular.CATEGORIES)) if kind == "category" else (), True)
        for i, kind in enumerate(draw(kinds))
    )
    classes = (
        tabular.CLASSES[: draw(st.integers(2, len(tabular.CLASSES)))]
        if task == "classification"
        else ()
    )
    return Schema(columns, tabular.TARGET, classes)


@st.composite
def _trees(draw: st.DrawFn, schemas: st.SearchStrategy[Schema], max_depth: int) -> Tree:
    schema = draw(schemas)
    return Tree(draw(_nodes(schema, {}, max_depth, _MOST_LEAVES)), schema)


@st.composite
def _scorecards(draw: st.DrawFn, schemas: st.SearchStrategy[Schema], max_rules: int) -> Scorecard:
    schema = draw(schemas)
    n_classes = len(schema.classes)
    links: dict[int, list[Link]] = {0: ["identity", "exp"], 2: ["logistic"]}
    link = draw(st.sampled_from(links.get(n_classes, ["softmax"])))
    hundredths = st.integers(-300, 300).map(lambda count: count / 100)
    points = st.tuples(*[hundredths] * (n_classes if link == "softmax" else 1))
    questions = st.sampled_from(schema.columns).flatmap(_questions)
    tests = questions.flatmap(lambda question: st.sampled_from(conditions(question)))
    ways = st.lists(tests, min_size=1, max_size=3).map(_joined)
    drawn = draw(st.lists(st.tuples(ways, points, _stats(n_classes)), max_size=max_rules))
    rules = [CardRule(i, way.values(), own, stats) for i, (way, own, stats) in enumerate(drawn, 1)]
    whole = merged([draw(_stats(n_classes)), *(rule.stats for rule in rules)])
    return Scorecard(rules, schema, Sum(link, draw(points)), whole)


def _joined(way: Sequence[Condition]) -> Region:
    """A condition that would leave no row is dropped."""
    anywhere: Region = {}
    return reduce(lambda region, condition: narrow(region, condition) or region, way, anywhere)


@st.composite
def _nodes(draw: st.DrawFn, schema: Schema, region: Region, depth: int, room: int) -> Node:
    """A node of at most `room` leaves. A question with a branch that no row can take is dropped."""
    if depth and room > 1 and draw(st.integers(0, 3)):
        question = draw(st.sampled_from(schema.columns).flatmap(_questions))
        narrowed = [narrow(region, condition) for condition in conditions(question)]
        inside = [part for part in narrowed if part is not None]
        if len(narrowed) == len(inside) <= room:
            share = room // len(inside)
            children = tuple(draw(_nodes(schema, part, depth - 1, share)) for part in inside)
            pooled = merged([child.stats for child in children])
            return Split(question, children, pooled, pooled.estimate)
    stats = draw(_stats(len(schema.classes)))
    return Leaf(stats, stats.estimate)


def _stats(n_classes: int) -> st.SearchStrategy[Stats]:
    def counts(labels: list[int]) -> Stats:
        raw = tuple(map(labels.count, range(n_classes)))
        return Counts(raw, tuple(map(float, raw)))

    def moments(numbers: list[float]) -> Stats:
        mean, variance = fmean(numbers), pvariance(numbers)
        return Moments(len(numbers), mean, variance, float(len(numbers)), mean, variance)

    if n_classes:
        return st.lists(st.integers(0, n_classes - 1), min_size=1, max_size=6).map(counts)
    return st.lists(TARGETS["regression"], min_size=1, max_size=3).map(moments)


@st.composite
def _questions(draw: st.DrawFn, column: Column) -> Question:
    if draw(st.integers(0, 5)) == 5:
        return IsMissing(column.name)
    if column.kind == "boolean":
        return Flag(column.name, draw(st.integers(0, 1)))
    if column.kind != "category":
        return Threshold(column.name, draw(VALUES[column.kind]), draw(st.integers(0, 1)))
    listed = draw(st.lists(VALUES["category"], min_size=2, unique=True))
    count = draw(st.integers(2, min(len(listed), 4)))
    groups = tuple(column.in_order(listed[i::count]) for i in range(count))
    branches = st.integers(0, count - 1)
    return Groups(column.name, groups, draw(branches), draw(branches))


def rows_for(model: Model) -> st.SearchStrategy[dict[str, Value]]:
    """Rows with a value, or None, for each column that the model tests.

    Each row is aimed at one rule, however deep, and often sits on a threshold or next to one.
    """
    require_model(model)
    rules = [rule.conditions for tree in model.trees for rule in paths(tree)]
    nodes = (node for tree in model.trees for node in walk(tree.root))
    questions = unique(node.question for node in nodes if isinstance(node, Split))
    by_column = groupby(lambda question: question.column, questions)
    values = {each.name: _values(each, by_column[each.name]) for each in model.tested_columns}

    def cell(column: Column, condition: Condition | None) -> st.SearchStrategy[Value]:
        if condition is None:
            return values[column.name]
        fitting = example(condition, column)
        return values[column.name].map(lambda value: value if holds(condition, value) else fitting)

    def meeting(rule: Sequence[Condition]) -> st.SearchStrategy[dict[str, Value]]:
        asked = {condition.column: condition for condition in rule}
        cells = {each.name: cell(each, asked.get(each.name)) for each in model.tested_columns}
        return st.fixed_dictionaries(cells)

    return st.sampled_from([rule for rule in rules if rule is not None]).flatmap(meeting)


def _values(column: Column, questions: Sequence[Question]) -> st.SearchStrategy[Any]:
    if column.kind in ("category", "ordered"):
        return or_missing(st.sampled_from([*column.categories, unseen(column)]))
    edges = [
        value
        for cut in (question.at_most for question in questions if isinstance(question, Threshold))
        for value in (cut, *beside(cut, column, 1), *beside(cut, column, -1))
    ]
    anything = st.floats(allow_nan=False) if column.kind == "number" else VALUES[column.kind]
    return or_missing(anything | st.sampled_from(edges) if edges else anything)
