"""A model as a Python module that needs only the standard library."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from typing import assert_never

from toolz import concat

from rulecraft.exporters.code.python import text
from rulecraft.exporters.code.python.helpers import HELPERS, IMPORTS
from rulecraft.exporters.code.python.text import bracketed, commented, literal, statement
from rulecraft.exporters.code.writer import INDENT, Entry, Function, Lines, Writer
from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test
from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.cells import integer_name, reader_arguments, reader_for
from rulecraft.model.forest import Forest, Model
from rulecraft.model.outputs import Answer
from rulecraft.model.schema import Category, Column, Label, Value
from rulecraft.model.text import plural

_RESERVED = frozenset([*text.KEYWORDS, "row", "isnan", "datetime", "bool", "float", "int", "str"])


def to_python(model: Model) -> str:
    """The source of a module with `predict(row)`, `rule_id(row)` and `predict_proba(row)`.

    A row is a mapping by column name. Only classifiers get `predict_proba`, and `CLASSES`.
    """
    writer = _Python(model)
    functions = list(map(writer.define, writer.functions()))
    needs = _with_their_needs(writer.needs) | {"Any", "Mapping"}
    constants = ["Row = Mapping[Any, Any]"]
    if model.classes:
        constants += [
            "",
            *text.tuple_statement("", "CLASSES = ", list(map(literal, model.classes))),
        ]
    if "EXP_LIMIT" in needs:
        constants += ["", f"EXP_LIMIT = {EXP_LIMIT}"]
    top = [[_docstring(model)], list(_imports(needs)), constants, *writer.constants]
    helpers = [[text] for name, (text, _) in _helpers().items() if name in needs]
    blocks = [["\n\n".join(map("\n".join, top))], *functions, *helpers]
    return "\n\n\n".join(map("\n".join, blocks)) + "\n"


class _Python(Writer):
    """As it writes, it collects the constants, helpers and imports that the code `needs`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, _RESERVED)
        self.needs: set[str] = set()
        self.constants: list[Lines] = []
        self._constant_names: dict[tuple[str, ...], str] = {}

    def define(self, function: Function) -> Lines:
        name, summary, gives, body, columns = function
        if columns is None:
            head = f"def {name}(row: Row) -> {_annotation(gives)}:"
            return [head, statement(INDENT, f'"""{summary}"""'), *body]
        parameters = [
            f"{self.variables[c.name]}: {_annotation(reader_for(c).__annotations__['return'])}"
            for c in columns
        ]
        return [*bracketed("", f"def {name}(", parameters, f") -> {_annotation(gives)}:"), *body]

    def literal(self, value: Value) -> str:
        return literal(value)

    def test(self, test: Test, indent: str) -> str:
        variable = self.variables[test.column.name]
        match test:
            case NullTest(column, negated) if column.kind == "number":
                self.needs.add("isnan")
                return f"{'not ' * negated}isnan({variable})"
            case NullTest(_, negated):
                return f"{variable} is {'not ' * negated}None"
            case Comparison(column, above, bound, if_missing):
                code = f"{variable} {'>' if above else '<='} {literal(bound)}"
                if isinstance(bound, date) and if_missing is not None:
                    guard = self.test(NullTest(column, not if_missing), indent)
                    return f"{guard} {'or' if if_missing else 'and'} {code}"
                # NaN fails every comparison by itself.
                if if_missing:
                    return f"{code} or {self.test(NullTest(column, False), indent)}"
                return code
            case Membership(column, negated, (member, *_), if_missing) if column.kind == "boolean":
                truth = member != negated
                return f"{variable} is not {not truth}" if if_missing else f"{variable} is {truth}"
            case Membership(column, negated):
                members = list(map(_category, test.listed))
                if len(members) == 1:
                    return f"{variable} {'!=' if negated else '=='} {members[0]}"
                start, inline = f"{variable} {'not ' * negated}in ", f"{{{', '.join(members)}}}"
                if text.fits(f"{indent}return {start}{inline}"):
                    return start + inline
                return start + self._constant(column, "", (f"{member}," for member in members))
            case _:
                assert_never(test)

    def read(self, column: Column, used: bool) -> Lines:
        reader, key = reader_for(column).__name__, literal(column.name)
        self.needs.add(reader)
        if (number := integer_name(column.name)) is not None:
            key = f"{key} if {key} in row else {number}"
        target = f"{self.variables[column.name]} = " if used else ""
        call = bracketed(
            INDENT, f"{target}{reader}(", ["row", key, *map(_answer, reader_arguments(column))], ")"
        )
        return commented(INDENT, call, "" if used else "only checked")

    def if_then(self, indent: str, test: str, body: Lines) -> Lines:
        return [statement(indent, f"if {test}:"), *body]

    def give(self, indent: str, result: str | Sequence[str], comment: str = "") -> Lines:
        if isinstance(result, str):
            return commented(indent, [statement(indent, f"return {result}")], comment)
        return commented(indent, text.tuple_statement(indent, "return ", result), comment)

    def look_up(
        self, indent: str, column: Column, entries: Sequence[Entry], gives: object
    ) -> Lines:
        lines = (
            f"{_category(key)}: {_answer(answer)}," + (comment and f"  # {comment}")
            for key, answer, comment in entries
        )
        table = self._constant(column, f": dict[object, {_annotation(gives)}]", lines)
        variable = self.variables[column.name]
        found = self.give(indent + INDENT, f"{table}[{variable}]")
        return self.if_then(indent, f"{variable} in {table}", found)

    def call(self, name: str, function: str, arguments: Sequence[str]) -> Lines:
        self.needs.add(function)
        return bracketed(INDENT, f"{name} = {function}(", arguments, ")")

    def vote(self, labels: Sequence[Label], merits: Sequence[str]) -> tuple[Lines, str]:
        if len(labels) == 2:
            first, second = map(literal, labels)
            return [], f"{second} if {merits[1]} > {merits[0]} else {first}"
        return bracketed(INDENT, "merits = [", merits, "]"), "CLASSES[merits.index(max(merits))]"

    def leaves(self, calls: Sequence[tuple[str, Sequence[str]]]) -> Lines:
        items = (bracketed(INDENT * 2, f"{name}(", arguments, "),") for name, arguments in calls)
        return [f"{INDENT}return [", *concat(items), f"{INDENT}]"]

    def rule_ids(self) -> Lines:
        return self.give(INDENT, "tuple(int(leaf[0]) for leaf in _leaves(row))")

    def fetch_leaves(self) -> Lines:
        return [f"{INDENT}_, *values = zip(*_leaves(row))"]

    def leaf_values(self, k: int, trees: range) -> str:
        return f"*values[{k}][{trees.start}:{trees.stop}{f':{trees.step}' * (trees.step > 1)}]"

    def _constant(self, column: Column, annotation: str, entries: Iterable[str]) -> str:
        """The name of a set or dict at the top of the module."""
        key = (column.name, annotation, *entries)
        if key not in self._constant_names:
            name = f"_{self.variables[column.name].upper().rstrip('_')}_{len(self.constants) + 1}"
            self._constant_names[key] = name
            self.constants.append(text.listed("", f"{name}{annotation} = {{", key[2:], "}"))
        return self._constant_names[key]


def _annotation(kind: object) -> str:
    return inspect.formatannotation(kind).replace("datetime.", "")


def _answer(answer: Answer | tuple[Category, ...]) -> str:
    if not isinstance(answer, tuple):
        return literal(answer)
    return f"({', '.join(map(literal, answer))}{',' * (len(answer) == 1)})"


def _category(value: Category | None) -> str:
    # Categories that are not text are all read as numbers.
    return literal(int(value) if isinstance(value, bool) else value)


def _docstring(model: Model) -> str:
    target = model.schema.target or ""
    named = f" for {target}" if re.fullmatch(r"\w[\w .\-]{0,39}", target) else ""
    what = f"forest of {plural(len(model.trees), 'tree')}" if isinstance(model, Forest) else "tree"
    return (
        f'"""A decision {what}{named}, exported by rulecraft.\n\n'
        "A row is a mapping from column names to values, with None or NaN for a missing value.\n"
        '"""'
    )


def _imports(needs: set[str]) -> Iterator[str]:
    for module, names in IMPORTS.items():
        if used := [name for name in names if name in needs]:
            yield f"from {module} import {', '.join(used)}"


@cache
def _helpers() -> dict[str, tuple[str, set[str]]]:
    """The source of each helper, and the names in it."""
    sources = {helper.__name__: inspect.getsource(helper).rstrip() for helper in HELPERS}
    return {
        name: (text, {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)})
        for name, text in sources.items()
    }


def _with_their_needs(names: Iterable[str]) -> set[str]:
    needs = set(names)
    more = needs.union(concat(_helpers()[name][1] for name in needs if name in _helpers()))
    return needs if more == needs else _with_their_needs(more)
