"""The body of a Python function that follows one tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple, assert_never

from rulecraft.exporters.ladder import Ladder, Rung, ladder
from rulecraft.exporters.python_helpers import reader_for
from rulecraft.exporters.python_text import (
    INDENT,
    bracketed,
    commented,
    fits,
    listed,
    literal,
    statement,
    tuple_statement,
    variable_names,
)
from rulecraft.model.conditions import Among, Interval, Missing, Present
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf
from rulecraft.model.schema import Category, Column, Value
from rulecraft.model.tree import Tree

_RESERVED = ("row", "isnan", "datetime", "bool", "float", "int", "str")
# More leaves than this, in a row on one column, are looked up in a dict.
_MOST_LEAVES_TESTED = 8


class Answers(NamedTuple):
    """What a function returns at a leaf, given its rule id, and the comment beside it."""

    annotation: str
    value: Callable[[Leaf, int], Value | tuple[Value, ...]]
    comment: Callable[[Leaf], str]


class Writer:
    """Writes rules, and collects the constants and the names from elsewhere that they need."""

    def __init__(self, model: Model) -> None:
        self.schema, self.columns = model.schema, model.tested_columns
        self.variables = variable_names((c.name for c in self.columns), _RESERVED)
        self.needs: set[str] = set()
        self.constants: list[list[str]] = []
        self._constant_names: dict[tuple[str, ...], str] = {}

    def read(self, used: Iterable[Column]) -> Iterator[str]:
        """Statements that take these columns' values from `row`, and check the model's others."""
        names = {column.name for column in used}
        for column in sorted(self.columns, key=lambda column: column.name not in names):
            name, reader = column.name, reader_for(column).__name__
            self.needs.add(reader)
            key = literal(name)
            if (number := integer_name(name)) is not None:
                key = f"{key} if {key} in row else {number}"
            target = f"{self.variables[name]} = " if name in names else ""
            call = bracketed(INDENT, f"{target}{reader}(", ["row", key], ")")
            yield from commented(INDENT, call, "" if target else "only checked")

    def rules(self, tree: Tree, answers: Answers) -> list[str]:
        """Statements that return the answer for the variables that `read` sets."""
        lines: list[str] = []
        self._write(ladder(tree), answers, INDENT, lines)
        return lines

    def _write(self, steps: Ladder, answers: Answers, indent: str, lines: list[str]) -> None:
        rungs = steps.rungs
        ending = self._truth(steps, answers, indent)
        for column, alike in groupby(rungs[:-1] if ending else rungs, _looked_up_column):
            run = list(alike)
            if column is not None and len(run) > _MOST_LEAVES_TESTED:
                lines += self._lookup(column, run, answers, indent)
                continue
            for rung in run:
                lines.append(statement(indent, f"if {self._test(rung, f'{indent}if :')}:"))
                self._write(rung.then, answers, indent + INDENT, lines)
        lines += ending or _return(steps, answers, indent)

    def _truth(self, steps: Ladder, answers: Answers, indent: str) -> list[str]:
        """If the last rung only picks True or False, a statement that returns its test."""
        if answers.annotation != "bool" or not steps.rungs or steps.rungs[-1].then.rungs:
            return []
        rung = steps.rungs[-1]
        passed, failed = (answers.value(end.leaf, end.rule) for end in (rung.then, steps))
        if passed == failed:
            return []
        test = self._test(rung if passed else _negated(rung), f"{indent}return ")
        ends = {passed: answers.comment(rung.then.leaf), failed: answers.comment(steps.leaf)}
        comment = "; ".join(f"{truth}: {ends[truth]}" for truth in (True, False) if ends[truth])
        return commented(indent, [statement(indent, f"return {test}")], comment)

    def _lookup(self, name: str, run: Sequence[Rung], answers: Answers, indent: str) -> list[str]:
        entries: dict[str, str] = {}
        for rung in run:
            answer = answers.value(rung.then.leaf, rung.then.rule)
            shown = _tuple(answer) if isinstance(answer, tuple) else literal(answer)
            comment = answers.comment(rung.then.leaf)
            for key in self._members(rung):
                entries.setdefault(key, f"{key}: {shown}," + (comment and f"  # {comment}"))
        table = self._constant(name, f": dict[object, {answers.annotation}]", entries.values())
        variable = self.variables[name]
        return [
            statement(indent, f"if {variable} in {table}:"),
            statement(indent + INDENT, f"return {table}[{variable}]"),
        ]

    def _test(self, rung: Rung, rest_of_line: str) -> str:
        condition = rung.condition
        column, variable = self.schema.column(condition.column), self.variables[condition.column]
        match condition:
            case Missing() | Present():
                return self._missing_test(column, isinstance(condition, Missing))
            case Interval(_, above, at_most, missing):
                bound = above if at_most is None else at_most
                test = f"{variable} {'>' if at_most is None else '<='} {literal(bound)}"
                if isinstance(bound, date) and rung.may_be_missing:
                    joint = "or" if missing else "and"
                    return f"{self._missing_test(column, missing)} {joint} {test}"
                guarded = missing and rung.may_be_missing
                return f"{test} or {self._missing_test(column, True)}" if guarded else test
            case Among(_, values, missing) if column.kind == "boolean":
                truth = True in values
                guarded = missing and rung.may_be_missing
                return f"{variable} is not {not truth}" if guarded else f"{variable} is {truth}"
            case Among(_, _, _, excluded):
                return self._set_test(rung, excluded is None, rest_of_line)
            case _:
                assert_never(condition)

    def _missing_test(self, column: Column, missing: bool) -> str:
        variable = self.variables[column.name]
        if column.kind != "number":
            return f"{variable} is None" if missing else f"{variable} is not None"
        self.needs.add("isnan")
        return f"isnan({variable})" if missing else f"not isnan({variable})"

    def _set_test(self, rung: Rung, inside: bool, rest_of_line: str) -> str:
        name, members = rung.condition.column, self._members(rung)
        if members == ["None"]:
            return self._missing_test(self.schema.column(name), inside)
        variable = self.variables[name]
        if len(members) == 1:
            return f"{variable} {'==' if inside else '!='} {members[0]}"
        start = f"{variable} {'in' if inside else 'not in'} "
        inline = start + "{" + ", ".join(members) + "}"
        if fits(rest_of_line + inline):
            return inline
        return start + self._constant(name, "", (f"{member}," for member in members))

    def _members(self, rung: Rung) -> list[str]:
        """The categories that a test lists, to let them in or to keep them out."""
        among = rung.condition
        assert isinstance(among, Among)
        inside = among.excluded is None
        values = among.values if among.excluded is None else among.excluded
        members = list(map(_category, self.schema.column(among.column).in_order(values)))
        return members + ["None"] * (rung.may_be_missing and among.missing == inside)

    def _constant(self, column: str, annotation: str, entries: Iterable[str]) -> str:
        """The name of a set or dict at the top of the module."""
        key = (column, annotation, *entries)
        if key not in self._constant_names:
            name = f"_{self.variables[column].upper().rstrip('_')}_{len(self.constants) + 1}"
            self._constant_names[key] = name
            self.constants.append(listed("", f"{name}{annotation} = {{", key[2:], "}"))
        return self._constant_names[key]


def integer_name(name: str) -> int | None:
    """The integer that a column with this name may have had as its name, in a frame."""
    digits = name.removeprefix("-")
    whole = digits.isascii() and digits.isdigit() and len(digits) < 20 and str(int(name)) == name
    return int(name) if whole else None


def _looked_up_column(rung: Rung) -> str | None:
    """The column, if the rung sends some listed categories straight to a leaf."""
    condition = rung.condition
    is_list = isinstance(condition, Among) and condition.excluded is None
    return condition.column if is_list and not rung.then.rungs else None


def _negated(rung: Rung) -> Rung:
    match rung.condition:
        case Missing(column):
            return rung._replace(condition=Present(column))
        case Present(column):
            return rung._replace(condition=Missing(column))
        case Interval(column, above, at_most, missing):
            return rung._replace(condition=Interval(column, at_most, above, not missing))
        case Among(column, values, missing, None):
            # A test of a boolean reads `values`, and a test of a category reads `excluded`.
            others = frozenset[Category]({False, True}) - values
            return rung._replace(condition=Among(column, others, not missing, values))
        case Among(column, _, missing, excluded):
            return rung._replace(condition=Among(column, excluded or frozenset(), not missing))


def _return(end: Ladder, answers: Answers, indent: str) -> list[str]:
    answer = answers.value(end.leaf, end.rule)
    if isinstance(answer, tuple):
        lines = tuple_statement(indent, "return ", list(map(literal, answer)))
    else:
        lines = [statement(indent, f"return {literal(answer)}")]
    return commented(indent, lines, answers.comment(end.leaf))


def _tuple(values: Sequence[Value]) -> str:
    return f"({', '.join(map(literal, values))}{',' * (len(values) == 1)})"


def _category(value: Category) -> str:
    # Categories that are not text are all read as numbers.
    return literal(int(value) if isinstance(value, bool) else value)
