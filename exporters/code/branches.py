"""A lowered tree as statements, in as many functions as the language needs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from math import inf
from operator import call
from typing import Any, NamedTuple, cast

from attrs import frozen

from rulecraft.exporters.code.writer import (
    INDENT,
    Array,
    Code,
    Entry,
    Function,
    Kind,
    Lines,
    Record,
    Writer,
)
from rulecraft.exporters.lowering import Branches, Membership, Test, opposite
from rulecraft.model.outputs import Answer
from rulecraft.model.schema import Column

type Case = tuple[Test, Branches]

# More cases than this, in a row on one column and each with a bare answer, become a lookup.
_MOST_CASES_TESTED = 8
# A test of more categories than this is one look in a set.
MOST_MEMBERS_TESTED = 4


class _Call(NamedTuple):
    """Stands for the answer of branches that have moved to a function of their own."""

    function: str
    columns: Sequence[Column]


def statements(writer: Writer, branches: Branches, kind: Kind) -> Lines:
    """The body of a function that gives the branches' answer."""
    body = _Body(writer, kind, speller(writer, kind))
    if writer.longest_function < inf:
        branches, _ = body.shortened(branches)
    return body.statements(branches, INDENT)


def speller(writer: Writer, kind: Kind) -> Callable[[Any], Code]:
    """The function from an answer of this kind to its literal, or to the literals of its parts."""
    if isinstance(kind, Array):
        item = speller(writer, kind.item)
        return lambda answer: list(map(item, answer))
    if isinstance(kind, Record):
        fields = [speller(writer, field) for field in kind.fields.values()]
        return lambda answer: list(map(call, fields, answer, strict=True))
    if kind == "label":
        return cache(writer.label)
    return str if kind == "id" else writer.literal


@frozen
class _Body:
    """Writes branches whose answers are of one kind."""

    writer: Writer
    kind: Kind
    spell: Callable[[Any], Code]

    def statements(self, branches: Branches, indent: str) -> Lines:
        cases, answer, comment, _ = branches
        writer = self.writer
        if isinstance(answer, _Call):
            result: Code = writer.call(*answer)
        elif type(answer) is bool and cases and _gives(cases[-1][1], not answer):
            # The last test only picks true or false, so it is the answer itself.
            *cases, (test, then) = cases
            ends = {not answer: then.support, answer: comment}
            comment = "; ".join(
                f"{self.spell(end)}: {ends[end]}" for end in (True, False) if ends[end]
            )
            result = writer.test(opposite(test) if answer else test, indent)
        else:
            result = self.spell(answer)
        ending = writer.give(indent, self.kind, result, comment)
        if len(cases) <= _MOST_CASES_TESTED:
            return self._tested(cases, indent) + ending if cases else ending
        lines: Lines = []
        for name, alike in groupby(cases, _looked_up_column):
            run = list(alike)
            is_long = name is not None and len(run) > _MOST_CASES_TESTED
            lines += (is_long and self._looked_up(run, indent)) or self._tested(run, indent)
        return lines + ending

    def _tested(self, cases: Sequence[Case], indent: str) -> Lines:
        lines: Lines = []
        for test, then in cases:
            code = self.writer.test(test, indent)
            lines += self.writer.if_then(indent, [code], self.statements(then, indent + INDENT))
        return lines

    def _looked_up(self, cases: Sequence[Case], indent: str) -> Lines:
        entries = [
            Entry(key, self.spell(then.answer), then.support)
            for test, then in cases
            for key in cast(Membership, test).listed
        ]
        return self.writer.look_up(indent, cases[0][0].column, entries, self.kind)

    def shortened(self, branches: Branches) -> tuple[Branches, int]:
        """The branches, with calls in place of parts until they fit, and then their length."""
        rest, length = branches._replace(cases=()), _width(self.kind)
        cases: list[Case] = []
        for test, whole in reversed(branches.cases):
            then, added = self.shortened(whole)
            if then.cases and added >= length and added + length > self.writer.longest_function:
                then, added = self._moved(then), 1
            if cases and added + length > self.writer.longest_function:
                rest, cases, length = self._moved(rest._replace(cases=cases[::-1])), [], 1
            cases.append((test, then))
            members = len(test.members) if isinstance(test, Membership) else 1
            length += added + 1 + min(members, MOST_MEMBERS_TESTED)
        return rest._replace(cases=cases[::-1]), length

    def _moved(self, branches: Branches) -> Branches:
        writer, names = self.writer, set(_tested_names(branches))
        columns = [column for column in writer.columns if column.name in names]
        name = f"_branch_{len(writer.functions) + 1}"
        writer.define(Function(name, "", self.kind, self.statements(branches, INDENT), columns))
        return Branches((), cast(Answer, _Call(name, columns)), "", 0)


def _gives(branches: Branches, truth: bool) -> bool:
    return not branches.cases and branches.answer is truth


def _looked_up_column(case: Case) -> str | None:
    """The column, if the case sends some listed categories straight to an answer."""
    test, then = case
    is_list = isinstance(test, Membership) and not test.negated
    is_bare = not then.cases and not isinstance(then.answer, _Call)
    return test.column.name if is_list and is_bare else None


def _tested_names(branches: Branches) -> Iterator[str]:
    for test, then in branches.cases:
        yield test.column.name
        yield from _tested_names(then)
    if isinstance(branches.answer, _Call):
        yield from (column.name for column in branches.answer.columns)


def _width(kind: Kind) -> int:
    """How many literals spell a value of this kind."""
    if isinstance(kind, Record):
        return 1 + sum(map(_width, kind.fields.values()))
    return 1 + kind.length if isinstance(kind, Array) else 1
