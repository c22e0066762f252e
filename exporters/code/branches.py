"""A lowered tree as statements, in as many functions as the language needs."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from typing import Any, NamedTuple, cast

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

Case = tuple[Test, Branches]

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
    if writer.longest_function < inf:
        branches, _ = _shortened(writer, branches, kind)
    return _statements(writer, branches, kind, INDENT)


def spelt(writer: Writer, kind: Kind, answer: Any) -> Code:
    """An answer as a literal, or as the literals of its parts."""
    if isinstance(kind, Array):
        return [spelt(writer, kind.item, each) for each in answer]
    if isinstance(kind, Record):
        parts = zip(kind.fields.values(), answer, strict=True)
        return [spelt(writer, field, each) for field, each in parts]
    if kind == "id":
        return str(answer)
    return writer.label(answer) if kind == "label" else writer.literal(answer)


def _statements(writer: Writer, branches: Branches, kind: Kind, indent: str) -> Lines:
    cases, answer, comment, _ = branches
    if isinstance(answer, _Call):
        ending = writer.give(indent, kind, writer.call(*answer))
    elif type(answer) is bool and cases and _gives(cases[-1][1], not answer):
        # The last test only picks true or false, so it is the answer itself.
        *cases, (test, then) = cases
        ends = {not answer: then.support, answer: comment}
        both = "; ".join(f"{writer.label(end)}: {ends[end]}" for end in (True, False) if ends[end])
        code = writer.test(opposite(test) if answer else test, indent)
        ending = writer.give(indent, kind, code, both)
    else:
        ending = writer.give(indent, kind, spelt(writer, kind, answer), comment)
    if not cases:
        return ending
    lines: Lines = []
    many = len(cases) > _MOST_CASES_TESTED
    for name, alike in groupby(cases, _looked_up_column) if many else [(None, cases)]:
        run = list(alike)
        if name is not None and (lookup := _lookup(writer, run, kind, indent)):
            lines += lookup
            continue
        for test, then in run:
            code = writer.test(test, indent)
            body = _statements(writer, then, kind, indent + INDENT)
            lines += writer.if_then(indent, [code], body)
    return lines + ending


def _gives(branches: Branches, truth: bool) -> bool:
    return not branches.cases and branches.answer is truth


def _looked_up_column(case: Case) -> str | None:
    """The column, if the case sends some listed categories straight to an answer."""
    test, then = case
    is_list = isinstance(test, Membership) and not test.negated
    is_bare = not then.cases and not isinstance(then.answer, _Call)
    return test.column.name if is_list and is_bare else None


def _lookup(writer: Writer, run: Sequence[Case], kind: Kind, indent: str) -> Lines:
    if len(run) <= _MOST_CASES_TESTED:
        return []
    entries = [
        Entry(key, spelt(writer, kind, then.answer), then.support)
        for test, then in run
        for key in cast(Membership, test).listed
    ]
    return writer.look_up(indent, run[0][0].column, entries, kind)


def _shortened(writer: Writer, branches: Branches, kind: Kind) -> tuple[Branches, int]:
    """The branches, with calls in place of parts until they fit in a function, and their length."""
    rest, length = branches._replace(cases=()), _width(kind)
    cases: list[Case] = []
    for test, whole in reversed(branches.cases):
        then, added = _shortened(writer, whole, kind) if whole.cases else (whole, _width(kind))
        if then.cases and added >= length and added + length > writer.longest_function:
            then, added = _moved(writer, then, kind), 1
        if cases and added + length > writer.longest_function:
            rest, cases, length = _moved(writer, rest._replace(cases=cases[::-1]), kind), [], 1
        cases.append((test, then))
        members = len(test.members) if isinstance(test, Membership) else 1
        length += added + 1 + min(members, MOST_MEMBERS_TESTED)
    return rest._replace(cases=cases[::-1]), length


def _moved(writer: Writer, branches: Branches, kind: Kind) -> Branches:
    names = set(_tested(branches))
    columns = [column for column in writer.columns if column.name in names]
    name = f"_branch_{len(writer.functions) + 1}"
    writer.define(Function(name, "", kind, _statements(writer, branches, kind, INDENT), columns))
    return Branches((), cast(Answer, _Call(name, columns)), "", 0)


def _tested(branches: Branches) -> Iterator[str]:
    for test, then in branches.cases:
        yield test.column.name
        yield from _tested(then)
    if isinstance(branches.answer, _Call):
        yield from (column.name for column in branches.answer.columns)


def _width(kind: Kind) -> int:
    """How many literals spell a value of this kind."""
    if isinstance(kind, Record):
        return 1 + sum(map(_width, kind.fields.values()))
    return 1 + kind.length if isinstance(kind, Array) else 1
