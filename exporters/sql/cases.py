"""A tree as a CASE expression.

At each split one child goes on as further WHENs of the same CASE, and the others nest under THEN.
Letting the most deeply nested child go on keeps the nesting within log2 of the leaves.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from attrs import frozen
from toolz import frequencies, partition_all

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.layout import BREAK, STEP
from rulecraft.exporters.sql.spelling import Subject
from rulecraft.model.conditions import holds
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import conditions
from rulecraft.model.tree import Tree

# Nesting up to here may be spent on saving guards. Every engine allows it, inside a query too.
_FREE_NESTING = 8
# Nobody reads a larger forest, and indentation would be half of its text.
_MOST_LEAVES_LAID_OUT = 1_000
# A CASE tries its WHENs in turn, so a long lookup goes through ranges of this many.
_LOOKUP_WIDTH = 32


class _Plan(NamedTuple):
    """A subtree and the least nesting that it needs. With an `answer`, it needs no test."""

    node: Node
    nesting: int
    answer: str = ""
    children: Sequence["_Plan"] = ()


@frozen
class Cases:
    """Writes the trees of one model. `subjects` has each tested column, by name."""

    dialect: Dialect
    subjects: Mapping[str, Subject]
    in_forest: bool
    compact: bool

    @staticmethod
    def of(model: Model, dialect: Dialect) -> "Cases":
        subjects = {column.name: Subject.of(column, dialect) for column in model.tested_columns}
        in_forest = not isinstance(model, Tree)
        return Cases(
            dialect, subjects, in_forest, in_forest and model.n_leaves > _MOST_LEAVES_LAID_OUT
        )

    def route(
        self,
        tree: Tree,
        answer: Callable[[Leaf, int], str],
        note: Callable[[Node], str] = lambda node: "",
    ) -> str:
        """The expression for `answer(leaf, rule id)`, with a `note` on each in a comment."""
        plan = tree.fold(lambda leaf, rule: _Plan(leaf, 0, answer(leaf, rule)), _plan_split)
        self._check_nesting(plan.nesting + self.in_forest)
        allowed = max(plan.nesting, min(tree.n_leaves.bit_length() - 1, _FREE_NESTING))
        words: list[str] = []

        def write(plan: _Plan, present: frozenset[str], room: int, line: str) -> None:
            inner = line if self.compact else line + STEP
            words.append("CASE")
            while not plan.answer:
                *tested, (_, plan, present) = self._branches(plan, present, room)
                for test, child, known in tested:
                    words.append(f"{inner}WHEN {test} THEN ")
                    if child.answer:
                        words.append(_noted(child.answer, note(child.node)))
                    else:
                        write(child, known, room - 1, inner)
            words.append(f"{inner}ELSE {_noted(plan.answer, note(plan.node))}{line}END")

        if not plan.answer:
            write(plan, frozenset(), allowed, " " if self.compact else BREAK)
        return plan.answer or "".join(words)

    def _branches(
        self, plan: _Plan, present: frozenset[str], room: int
    ) -> list[tuple[str, _Plan, frozenset[str]]]:
        """Each branch's test, child and columns known to be present; last, the one left to ELSE."""
        assert isinstance(plan.node, Split)
        name, children = plan.node.question.column, plan.children
        subject, known, each = self.subjects[name], name in present, conditions(plan.node.question)
        branches = [
            (
                subject.test(c, known),
                child,
                present if known or holds(c, None) else present | {name},
            )
            for c, child in zip(each, children, strict=True)
        ]

        def worth_leaving(i: int) -> tuple[bool, int, int, int]:
            nesting, test = children[i].nesting, branches[i][0]
            guards = test.count(" OR ") + test.count(" AND ")
            return nesting >= room, guards, nesting, len(test) if subject.column.categories else i

        branches.append(branches.pop(max(range(len(branches)), key=worth_leaving)))
        return branches

    def _check_nesting(self, nesting: int) -> None:
        limit = self.dialect.most_nesting
        if limit and nesting > limit:
            raise RulecraftError(
                f"{self.dialect.title} nests CASE {limit} deep at most, and this model needs "
                f"{nesting}. A tree of fewer than {2**limit:,} leaves always fits."
            )

    def look_up(self, rule: str, answers: Mapping[int, str]) -> str:
        """The answer for the rule id in the column `rule`."""
        ids, first = sorted(answers), next(iter(answers.values()))
        if len(set(answers.values())) == 1:
            return first
        dense = ids[0] > 0 and 2 < ids[-1] <= min(2 * len(ids), self.dialect.most_picked)
        if self.dialect.pick and dense:
            return self.dialect.pick([answers.get(i, first) for i in range(1, ids[-1] + 1)], rule)
        return _search(rule, ids, answers)


def _plan_split(split: Split, children: list[_Plan]) -> _Plan:
    first = children[0].answer
    if first and all(child.answer == first for child in children):
        return _Plan(split, 0, first)
    *_, second, deepest = sorted(child.nesting for child in children)
    return _Plan(split, max(deepest, second + 1), "", children)


def _noted(answer: str, note: str) -> str:
    # Unlike --, this form survives tools that join lines.
    return f"{answer}  /* {note} */" if note else answer


def _search(rule: str, ids: Sequence[int], answers: Mapping[int, str]) -> str:
    counts = frequencies(answers[i] for i in ids)
    usual = str(max(counts, key=counts.__getitem__))
    if len(counts) == 1:
        return usual
    if len(ids) - counts[usual] <= _LOOKUP_WIDTH:
        whens = (f"WHEN {i} THEN {answers[i]}" for i in ids if answers[i] != usual)
        return f"CASE {rule} {' '.join(whens)} ELSE {usual} END"
    *ranges, last = partition_all(max(_LOOKUP_WIDTH, len(ids) // _LOOKUP_WIDTH + 1), ids)
    whens = (f"WHEN {rule} <= {part[-1]} THEN {_search(rule, part, answers)}" for part in ranges)
    return f"CASE {' '.join(whens)} ELSE {_search(rule, last, answers)} END"
