"""A smaller model that gives the same answer on every row.

One pass does it. On the way down, branches that no row can reach are dropped. On the way up, it
looks at each *cascade*, a run of splits on one column directly under each other, and merges those
of its *exits*, the subtrees just below it, that make the same tests and give the same answers.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import repeat
from math import fsum
from operator import is_, mul
from typing import NamedTuple, cast

from attrs import define, evolve
from toolz import concat, groupby, partitionby

from rulecraft.errors import check_choice
from rulecraft.model.arithmetic import SUM_GROUP
from rulecraft.model.conditions import (
    Among,
    Condition,
    Interval,
    Missing,
    NotAmong,
    holds,
    intersect,
)
from rulecraft.model.forest import Forest, Model, require_model
from rulecraft.model.nodes import Leaf, Node, Split, leaves, with_children
from rulecraft.model.outputs import OUTPUTS, Computed, Output, OutputName, Probability, exactly
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold, conditions
from rulecraft.model.schema import CATEGORY_KINDS, Bound, Category, Column
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import Stats, merged
from rulecraft.model.tree import Tree


def simplify[M: Model](model: M, output: OutputName = "prediction") -> M:
    """The model without the tests that cannot change this output.

    Rules that are left alone keep their ids. A merged rule gets a new id and the pooled statistics.
    A scorecard loses only its rules of no points.
    """
    require_model(model)
    check_choice("output", output, OUTPUTS)
    return simplified(model, OUTPUTS[output])


def simplified[M: Model](model: M, output: Output) -> M:
    """`simplify`, for an output as a value."""
    if isinstance(model, Scorecard):
        # In a longer sum, the other terms would group differently, and so round differently.
        kept_rules = [r for r in model.rules if any(r.points) or model.n_rules >= SUM_GROUP]
        return cast(M, evolve(model, rules=kept_rules)) if kept_rules != [*model.rules] else model
    if isinstance(model, Forest):
        kept = Probability() if isinstance(output, Computed) else output
        return cast(M, evolve(model, trees=[simplified(tree, kept) for tree in model.trees]))
    assert isinstance(model, Tree)
    top = _Pass(model, output).visit(model.root, None)
    return model if top.node is model.root else cast(M, model.with_rules(top.node, _rules(top)))


@define
class _Piece:
    """A simplified subtree. Pieces of one `shape` make the same tests and give the same answers."""

    node: Node
    shape: int
    children: Sequence[_Piece] = ()
    rule: int | None = None


class _Branch(NamedTuple):
    condition: Condition
    piece: _Piece


class _Stretch(NamedTuple):
    """A piece that takes a column's values up to `at_most`, or else missing values alone."""

    piece: _Piece
    at_most: Bound | None
    missing: bool
    only_missing: bool


class _Pass:
    """One walk over a tree, in rule order."""

    def __init__(self, tree: Tree, output: Output) -> None:
        self.tree, self.shapes = tree, dict[Hashable, int]()
        answers = map(_answer_key(tree, output), tree.leaves, tree.rule_ids, strict=True)
        shapes = [self.shapes.setdefault(answer, len(self.shapes)) for answer in answers]
        self.leaves = map(_Piece, tree.leaves, shapes, repeat(()), tree.rule_ids)
        # Unless two leaves answer alike there is nothing to merge, and no need of shapes.
        self.has_twins = len(self.shapes) < len(shapes)
        # The region of the current node, changed in place: a copy at each node would cost most.
        self.known: dict[str, Condition | None] = {}

    def visit(self, node: Node, column_above: str | None) -> _Piece:
        if isinstance(node, Leaf):
            return next(self.leaves)
        name = node.question.column
        known = self.known.get(name)
        inside = _within(known, node.question)
        live = list(filter(None, inside))
        children = []
        for child, condition in zip(node.children, inside, strict=True):
            if condition is None:
                for _ in leaves(child):
                    next(self.leaves)
            else:
                self.known[name] = condition
                children.append(self.visit(child, name if len(live) > 1 else column_above))
        self.known[name] = known
        if len(live) == 1:
            return children[0]
        if known is not None and _has_dead_parts(node.question, known, live):
            piece = self.regroup(
                name, [[branch] for branch in map(_Branch, live, children, strict=True)]
            )
        else:
            piece = self.split(with_children(node, [child.node for child in children]), children)
        return (
            piece if name == column_above or not self.has_twins else self.join(piece, name, known)
        )

    def split(self, split: Split, children: Sequence[_Piece]) -> _Piece:
        key = self.has_twins and _split_key(split.question, [child.shape for child in children])
        return _Piece(split, self.shapes.setdefault(key, len(self.shapes)), children)

    def ask(self, question: Question, children: Sequence[_Piece]) -> _Piece:
        nodes = tuple(child.node for child in children)
        return self.split(Split(question, nodes, *_pooled(nodes)), children)

    def join(self, top: _Piece, name: str, known: Condition | None) -> _Piece:
        """The cascade on this column, with the exits that answer alike made one."""
        shapes = _exit_shapes(top, name)
        if len(set(shapes)) == len(shapes):
            return top
        exits = list(_exits(top, name, known))
        if self.tree.schema.column(name).kind in (*CATEGORY_KINDS, "boolean"):
            return self.regroup(name, list(groupby(lambda e: e.piece.shape, exits).values()))
        runs = _runs(exits)
        if len(runs) == len(exits):
            return top
        # Each run takes the place of its first exit, so that no subtree sinks any deeper.
        stretches = {run[0]: self.stretch([exits[i] for i in run]) for run in runs}
        whole = self.restring(top, name, map(stretches.get, range(len(exits))))
        assert whole is not None
        return whole.piece

    def regroup(self, name: str, lots: Sequence[Sequence[_Branch]]) -> _Piece:
        """One split, with a child for each lot of branches."""
        children = [self.merge([branch.piece for branch in lot]) for lot in lots]
        if len(children) == 1:
            return children[0]
        taken = [[branch.condition for branch in lot] for lot in lots]
        question, order = _question_for(self.tree.schema.column(name), taken)
        return self.ask(question, [children[i] for i in order])

    def stretch(self, run: Sequence[_Branch]) -> _Stretch:
        ends = [each.at_most for each, _ in run if isinstance(each, Interval)]
        return _Stretch(
            self.merge([branch.piece for branch in run]),
            ends[-1] if ends else None,
            any(each.missing for each, _ in run),
            all(isinstance(each, Missing) for each, _ in run),
        )

    def restring(self, top: _Piece, name: str, exits: Iterator[_Stretch | None]) -> _Stretch | None:
        """A cascade of thresholds over new exits, without the splits that lose a side."""
        if not _tests(top, name):
            return next(exits)
        assert isinstance(top.node, Split)
        low = self.restring(top.children[0], name, exits)
        high = self.restring(top.children[1], name, exits)
        if low is None or high is None:
            return low or high
        question: Question
        if low.only_missing or high.only_missing:
            low, high = (high, low) if low.only_missing else (low, high)
            question, end = IsMissing(name), low.at_most
        else:
            assert low.at_most is not None
            assert isinstance(top.node.question, Threshold)
            missing = (
                int(high.missing) if low.missing or high.missing else top.node.question.missing
            )
            question, end = Threshold(name, low.at_most, missing), high.at_most
        children = low.piece, high.piece
        same = question == top.node.question and all(map(is_, children, top.children, strict=True))
        piece = top if same else self.ask(question, children)
        return _Stretch(piece, end, low.missing or high.missing, False)

    def merge(self, twins: Sequence[_Piece]) -> _Piece:
        """One piece for the rows of several that have the same shape."""
        first, nodes = twins[0], [twin.node for twin in twins]
        if len(twins) == 1:
            return first
        if isinstance(first.node, Leaf):
            leaf = Leaf(*_pooled(nodes))
            if (answer := self.tree.prediction(first.node)) != self.tree.prediction(leaf):
                leaf = evolve(leaf, label=answer)
            return _Piece(leaf, first.shape)
        question, columns = first.node.question, [twin.children for twin in twins]
        if isinstance(question, Groups):
            question = _with_all_seen(question, nodes)
            place = {child.shape: i for i, child in enumerate(first.children)}
            columns = [sorted(each, key=lambda child: place[child.shape]) for each in columns]
        children = list(map(self.merge, zip(*columns, strict=True)))
        split = Split(question, tuple(child.node for child in children), *_pooled(nodes))
        return _Piece(split, first.shape, children)


def _answer_key(tree: Tree, output: Output) -> Callable[[Leaf, int], Hashable]:
    """What two leaves must share to be merged: their answer, and any label set by hand."""
    if all(leaf.label is None for leaf in tree.leaves):
        return lambda leaf, rule: exactly(output.answer(tree, leaf, rule))
    return lambda leaf, rule: (exactly(output.answer(tree, leaf, rule)), tree.prediction(leaf))


def _split_key(question: Question, shapes: Sequence[int]) -> Hashable:
    if not isinstance(question, Groups):
        return question, *shapes
    # Neither the order of the groups nor what training saw in the branch of unseen values matters.
    listed = (
        (frozenset(group), shapes[i])
        for i, group in enumerate(question.groups)
        if i != question.unseen
    )
    return question.column, frozenset(listed), shapes[question.missing], shapes[question.unseen]


def _within(known: Condition | None, question: Question) -> Sequence[Condition | None]:
    """What is known of the column in each branch; None for a branch that no row can take."""
    if isinstance(known, Interval) and isinstance(question, Threshold):
        # The usual case, a cut strictly inside the interval, at a fraction of the cost.
        name, cut, missing = question.column, question.at_most, question.missing
        if cut != known.at_most and holds(known, cut):
            return (
                Interval(name, known.above, cut, known.missing and missing == 0),
                Interval(name, cut, known.at_most, known.missing and missing == 1),
            )
    own = conditions(question)
    return own if known is None else [intersect(known, condition) for condition in own]


def _has_dead_parts(question: Question, known: Condition, live: Sequence[Condition]) -> bool:
    """Whether a question tells apart values that cannot reach it."""
    if len(live) == 2 and Missing in map(type, live):
        return not isinstance(question, IsMissing)
    return isinstance(question, Groups) and (
        len(live) < len(question.groups)
        or not all(holds(known, value) for value in concat(question.groups))
    )


def _tests(piece: _Piece, name: str) -> bool:
    return isinstance(piece.node, Split) and piece.node.question.column == name


def _exit_shapes(top: _Piece, name: str) -> list[int]:
    shapes, pending = [], list(top.children)
    while pending:
        piece = pending.pop()
        if _tests(piece, name):
            pending += piece.children
        else:
            shapes.append(piece.shape)
    return shapes


def _exits(top: _Piece, name: str, known: Condition | None) -> Iterator[_Branch]:
    assert isinstance(top.node, Split)
    for condition, child in zip(_within(known, top.node.question), top.children, strict=True):
        assert condition is not None
        if _tests(child, name):
            yield from _exits(child, name, condition)
        else:
            yield _Branch(condition, child)


def _runs(exits: Sequence[_Branch]) -> list[list[int]]:
    """The positions of exits that can be one: adjacent intervals, and missing values with any."""
    alone = [i for i, (condition, _) in enumerate(exits) if isinstance(condition, Missing)]
    in_line = (i for i in range(len(exits)) if i not in alone)
    runs = list(map(list, partitionby(lambda i: exits[i].piece.shape, in_line)))
    for i in alone:
        alike = (run for run in runs if exits[run[0]].piece.shape == exits[i].piece.shape)
        if run := next(alike, None):
            run.append(i)
        else:
            runs.append([i])
    return runs


def _question_for(
    column: Column, lots: Sequence[Sequence[Condition]]
) -> tuple[Question, Sequence[int]]:
    """The question with a branch for each lot of conditions, and the lot in each branch."""
    places = range(len(lots))
    missing = next((i for i in places if any(each.missing for each in lots[i])), None)
    if len(lots) == 2 and missing is not None and list(lots[missing]) == [Missing(column.name)]:
        return IsMissing(column.name), (1 - missing, missing)
    amongs = [[each for each in lot if isinstance(each, Among | NotAmong)] for lot in lots]
    groups = tuple(column.in_order(concat(each.seen for each in lot)) for lot in amongs)
    if column.kind == "boolean":
        order = (1, 0) if groups[0][0] else (0, 1)
        return Flag(column.name, order.index(missing or 0)), order
    # Where no unseen value can come, the longest list is the one to leave untested.
    unseen = max(places, key=lambda i: (NotAmong in map(type, amongs[i]), len(groups[i])))
    return Groups(column.name, groups, unseen if missing is None else missing, unseen), places


def _with_all_seen(question: Groups, twins: Sequence[Node]) -> Groups:
    """The question, listing in its branch of unseen values what any of its twins listed there."""
    questions = (cast(Groups, cast(Split, twin).question) for twin in twins)
    seen: dict[Category, None] = dict.fromkeys(concat(q.groups[q.unseen] for q in questions))
    groups = (tuple(seen) if i == question.unseen else g for i, g in enumerate(question.groups))
    return evolve(question, groups=tuple(groups))


def _pooled(nodes: Sequence[Node]) -> tuple[Stats, tuple[float, ...]]:
    """The statistics and the value for several nodes' rows taken together."""
    stats, values = merged([node.stats for node in nodes]), [node.value for node in nodes]
    if len(set(values)) == 1:
        return stats, values[0]
    whole, components = stats.weight, list(zip(*values, strict=True))
    if all(node.stats.weight and node.value == node.stats.estimate for node in nodes):
        means = list(stats.estimate)
    else:
        shares = [node.stats.weight / whole if whole else 1 / len(nodes) for node in nodes]
        means = [fsum(map(mul, shares, parts, strict=True)) for parts in components]
    # Rounding could carry a mean just past its parts, and so change one that they all agree on.
    return stats, tuple(min(max(m, min(p)), max(p)) for m, p in zip(means, components, strict=True))


def _rules(top: _Piece) -> list[int | None]:
    rules, pending = [], [top]
    while pending:
        piece = pending.pop()
        if piece.children:
            pending += piece.children[::-1]
        else:
            rules.append(piece.rule)
    return rules
