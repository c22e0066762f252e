"""A tree as tests tried in turn, nested no deeper than log2 of its leaves whatever its depth."""

from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from rulecraft.model.conditions import Among, Condition, holds
from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.questions import Groups, IsMissing, conditions
from rulecraft.model.tree import Tree


class Rung(NamedTuple):
    """A test of the rows that failed the rungs before it, and the ladder of those that pass."""

    condition: Condition
    may_be_missing: bool
    then: "Ladder"


class Ladder(NamedTuple):
    """Rungs, and the leaf and rule of the rows that pass none."""

    rungs: list[Rung]
    leaf: Leaf
    rule: int


class _Sized(NamedTuple):
    node: Leaf | Split
    size: int
    children: list["_Sized"]
    rule: int = 0


def ladder(tree: Tree) -> Ladder:
    """Each split's smaller children become rungs, and its largest carries on the same ladder."""
    sized = tree.fold(
        lambda leaf, rule: _Sized(leaf, 1, [], rule),
        lambda split, children: _Sized(split, sum(child.size for child in children), children),
    )
    return _climb(sized, frozenset())


def _climb(at: _Sized, present: frozenset[str]) -> Ladder:
    """`present` names the columns whose missing values have gone another way."""
    rungs = []
    while isinstance(at.node, Split):
        name = at.node.question.column
        *tested, (_, rest) = _in_turn(at.node, at.children)
        for condition, child in tested:
            takes_missing = holds(condition, None)
            inside = present if takes_missing else present | {name}
            rungs.append(Rung(condition, name not in present, _climb(child, inside)))
            present = present | {name} if takes_missing else present
        at = rest
    return Ladder(rungs, at.node, at.rule)


def _in_turn(split: Split, children: list[_Sized]) -> Iterator[tuple[Condition, _Sized]]:
    """The branches in the order to try them. The last needs no test."""
    question, tests = split.question, conditions(split.question)
    unseen = question.unseen if isinstance(question, Groups) else None
    missing = 0 if isinstance(question, IsMissing) else question.missing
    # Among equals, the branch that would need the longest test goes last.
    last = max(range(len(tests)), key=lambda i: (children[i].size, i == unseen, i == missing))
    yield from ((tests[i], children[i]) for i in range(len(tests)) if i not in (last, unseen))
    if unseen is not None and unseen != last:
        # By now, it is enough to rule out the last branch.
        everything_else = tests[unseen]
        assert isinstance(everything_else, Among)
        assert isinstance(question, Groups)
        yield evolve(everything_else, excluded=frozenset(question.groups[last])), children[unseen]
    yield tests[last], children[last]
