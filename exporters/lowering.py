"""A tree as nested branches over three kinds of test. A target has only to spell them.

Everything that a condition means is settled here: which values pass in which spellings, whether
a test needs a guard for missing values, and which branch of a split goes untested.
"""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from attrs import evolve, frozen

from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.outputs import Answer, Output, exactly
from rulecraft.model.questions import Groups, IsMissing, conditions
from rulecraft.model.schema import Bound, Category, Column, Schema
from rulecraft.model.spellings import missing_texts
from rulecraft.model.tree import Tree


@frozen
class Comparison:
    """`x > bound` if `above`, otherwise `x <= bound`.

    `if_missing` is the result for a missing value, or None where none can reach the test.
    """

    column: Column
    above: bool
    bound: Bound
    if_missing: bool | None


@frozen
class Membership:
    """`x in members`, or `not in` if `negated`. `if_missing` is as in a Comparison."""

    column: Column
    negated: bool
    members: tuple[Category, ...]
    if_missing: bool | None

    @property
    def listed(self) -> tuple[Category | None, ...]:
        """The members, and None too if missing values must be treated as members are."""
        return (*self.members, None) if self.if_missing is (not self.negated) else self.members


@frozen
class NullTest:
    """`x is missing`, or `is not missing` if `negated`."""

    column: Column
    negated: bool


type Test = Comparison | Membership | NullTest


class Branches(NamedTuple):
    """Cases to try in turn, then the answer for the other rows, and its `support` in words.

    `nesting` counts the levels of cases from here down: 0 for a bare answer.
    """

    cases: Sequence[tuple[Test, Branches]]
    answer: Answer
    support: str
    nesting: int


def lower_condition(
    condition: Condition, column: Column, *, present: bool = False
) -> tuple[Test, ...]:
    """The tests that must all pass: two for a range. `present` rules out missing values."""
    if_missing = None if present else condition.missing
    match condition:
        case Interval(_, above, at_most):
            upper = () if at_most is None else (Comparison(column, False, at_most, if_missing),)
            return upper if above is None else (Comparison(column, True, above, if_missing), *upper)
        case Among(_, values) | NotAmong(_, values):
            negated = isinstance(condition, NotAmong)
            return (Membership(column, negated, column.in_order(values), if_missing),)
        case Missing() | Present():
            return (NullTest(column, isinstance(condition, Present)),)
        case _:
            assert_never(condition)


def lower_rule(conditions: Sequence[Condition], schema: Schema) -> tuple[Test, ...]:
    """The tests that a scorecard's rule makes, in every spelling. A row must pass them all.

    They are tried in turn: a test has no guard where the one before it has failed missing values.
    """
    tests: list[Test] = []
    for condition in conditions:
        column = schema.by_name[condition.column]
        first, *_ = lower_condition(condition, column)
        _, *rest = lower_condition(condition, column, present=not condition.missing)
        tests += [_spelled(first), *rest]
    return tuple(tests)


def _spelled(test: Test) -> Test:
    """The test of a category with every spelling of its members, and of a gap where gaps pass."""
    column = test.column
    gaps = missing_texts(column)
    if isinstance(test, NullTest) and gaps:
        return Membership(column, test.negated, gaps, not test.negated)
    if not isinstance(test, Membership) or not (gaps or column.spellings):
        return test
    members = [each for m in test.members for each in (m, *column.aliases.get(m, ()))]
    like_members = gaps if test.if_missing is (not test.negated) else ()
    return Membership(column, test.negated, (*members, *like_members), test.if_missing)


def opposite(test: Test) -> Test:
    """The test that passes exactly the rows that fail this one."""
    if isinstance(test, NullTest):
        return evolve(test, negated=not test.negated)
    if_missing = None if test.if_missing is None else not test.if_missing
    if isinstance(test, Comparison):
        return evolve(test, above=not test.above, if_missing=if_missing)
    return evolve(test, negated=not test.negated, if_missing=if_missing)


def lower(tree: Tree, output: Output, spare_nesting: int | None = None) -> Branches:
    """One output of a tree, nested no deeper than log2 of its leaves whatever its depth.

    At each split one child goes untested and continues the same list of cases, and the others nest.
    Continuing with the child that nests most keeps the nesting at the tree's Strahler number. Up to
    `spare_nesting` levels may be spent on continuing with the branch of missing values instead,
    which saves a guard.
    """

    def on_leaf(leaf: Leaf, rule: int) -> _Subtree:
        return _Subtree(leaf, (), output.answer(tree, leaf, rule), 0, 1)

    whole = tree.fold_rules(on_leaf, _joined)
    spare = spare_nesting and min(spare_nesting, whole.n_leaves.bit_length() - 1)
    return _branches(whole, tree.schema, output, frozenset(), spare)


class _Subtree(NamedTuple):
    """Without `children` it needs no test, and gives `answer`. `nesting` is the least it needs."""

    node: Node
    children: Sequence[_Subtree]
    answer: Answer
    nesting: int
    n_leaves: int


def _joined(split: Split, children: list[_Subtree]) -> _Subtree:
    *_, second, deepest = sorted([child.nesting for child in children])
    answer = children[0].answer
    alike = not deepest and answer == children[1].answer
    if alike and len({exactly(child.answer) for child in children}) == 1:
        return _Subtree(split, (), answer, 0, 1)
    n_leaves = sum([child.n_leaves for child in children])
    return _Subtree(split, children, answer, max(deepest, second + 1), n_leaves)


def _branches(
    at: _Subtree, schema: Schema, output: Output, present: frozenset[str], spare: int | None
) -> Branches:
    """`present` names the columns whose missing values have already gone another way."""
    cases = []
    while at.children:
        assert isinstance(at.node, Split)
        column = schema.by_name[at.node.question.column]
        tested, rest = _in_turn(at.node, at, column.name in present, spare)
        for condition, child in tested:
            (test,) = lower_condition(condition, column, present=column.name in present)
            without_missing = present | {column.name}
            if condition.missing:
                inside, present = present, without_missing
            else:
                inside = without_missing
            then = _branches(child, schema, output, inside, spare and spare - 1)
            cases.append((_spelled(test), then))
        at = rest
    nesting = 1 + max([then.nesting for _, then in cases]) if cases else 0
    return Branches(cases, at.answer, output.support(at.node.stats, schema, at.answer), nesting)


def _in_turn(
    split: Split, whole: _Subtree, present: bool, spare: int | None
) -> tuple[list[tuple[Condition, _Subtree]], _Subtree]:
    """The branches to test, in order, and the child that is left over."""
    question, each, children = split.question, conditions(split.question), whole.children
    unseen = question.unseen if isinstance(question, Groups) else None
    guarded = None if present or isinstance(question, IsMissing) else question.missing

    def worth_leaving(i: int) -> tuple[int, ...]:
        child, too_deep = children[i], children[i].nesting >= max(whole.nesting, spare or 0)
        saves_guard = spare is not None and i == guarded
        # Among equals, `in`, `<=` and `is missing` read better than their opposites.
        plainer = i == unseen, i == guarded, -i if isinstance(question, IsMissing) else i
        return too_deep, saves_guard, child.nesting, child.n_leaves, *plainer

    last = max(range(len(each)), key=worth_leaving)
    tested = [(each[i], children[i]) for i in range(len(each)) if i != last and i != unseen]
    if isinstance(question, Groups) and question.unseen != last:
        # After the other groups, unseen categories need only be told from the last one.
        others, missing = frozenset(question.groups[last]), question.missing == unseen
        rest = NotAmong(question.column, others, missing) if others else Present(question.column)
        tested.append((rest, children[question.unseen]))
    return tested, children[last]
