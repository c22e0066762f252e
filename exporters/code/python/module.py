"""A model as a Python module that needs only the standard library."""

import ast
import inspect
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from typing import assert_never

from toolz import concat

from rulecraft.exporters.code.contents import chosen_outputs, heading
from rulecraft.exporters.code.functions import write
from rulecraft.exporters.code.helpers import Helper, needed
from rulecraft.exporters.code.names import variable_names
from rulecraft.exporters.code.python import text
from rulecraft.exporters.code.python.helpers import HELPERS, IMPORTS
from rulecraft.exporters.code.python.text import bracketed, commented, literal, statement
from rulecraft.exporters.code.writer import (
    INDENT,
    LEAVES,
    Array,
    Code,
    Entry,
    Function,
    Kind,
    Lines,
    Record,
    Run,
    Writer,
    by_class,
)
from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test
from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.cells import integer_name, reader_arguments, reader_for
from rulecraft.model.forest import Model
from rulecraft.model.outputs import OutputName
from rulecraft.model.reasons import Reasons
from rulecraft.model.schema import Category, Column, Value
from rulecraft.model.scorecard import Scorecard

_RESERVED = (*text.KEYWORDS, "row", "isnan", "datetime", "bool", "float", "int", "str")
_ROW = "A row is a mapping from column names to values, with None or NaN for a missing value."


def to_python(
    model: Model, *, outputs: Sequence[OutputName] | None = None, reasons: int = 0
) -> str:
    """The source of a module with `predict(row)`, `predict_proba(row)` and `rule_id(row)`.

    A row is a mapping by column name. Only classifiers get `predict_proba`, and `CLASSES`.
    `outputs` keeps some of "prediction", "probability" and "rule_id", and the columns they need.
    `reasons` adds `reasons(row)`, which gives up to that many.
    """
    chosen = chosen_outputs(model, outputs, reasons)
    writer = _Python(model)
    write(writer, chosen)
    functions = list(map(writer.definition, writer.from_the_top()))
    needs = needed(writer.needs, _helpers()) | {"Any", "Mapping"}
    constants = ["Row = Mapping[Any, Any]"]
    if model.classes:
        classes = list(map(literal, model.classes))
        constants += ["", *text.with_value("", "CLASSES = ", classes)]
    if "EXP_LIMIT" in needs:
        constants += ["", f"EXP_LIMIT = {EXP_LIMIT}"]
    docstring = '"""' + "\n".join([*heading(model, chosen), _ROW, '"""'])
    top = [[docstring], list(_imports(needs)), constants, *writer.constants]
    helpers = [[helper.source] for name, helper in _helpers().items() if name in needs]
    blocks = [["\n\n".join(map("\n".join, top))], *functions, *helpers]
    return "\n\n\n".join(map("\n".join, blocks)) + "\n"


class _Python(Writer):
    """As it writes, it collects the constants, helpers and imports that the code `needs`."""

    def __init__(self, model: Model) -> None:
        names = (column.name for column in model.tested_columns)
        beside_columns = ["scores?|found"] * isinstance(model, Scorecard)
        super().__init__(model, variable_names(names, (*_RESERVED, *beside_columns)))
        self.needs: set[str] = set()
        self.constants: list[Lines] = []
        self._constant_names: dict[tuple[str, ...], str] = {}

    def definition(self, function: Function) -> Lines:
        name, summary, gives, body, columns = function
        closing = f") -> {self._annotation(gives)}:"
        if columns is None:
            head = statement("", f"def {name}(row: Row{closing}")
            return [head, statement(INDENT, f'"""{summary}"""'), *body]
        kinds = (inspect.formatannotation(reader_for(c).__annotations__["return"]) for c in columns)
        parameters = [
            f"{self.variables[column.name]}: {kind.replace('datetime.', '')}"
            for column, kind in zip(columns, kinds, strict=True)
        ]
        return [*bracketed("", f"def {name}(", parameters, closing), *body]

    def literal(self, value: Value) -> str:
        return literal(value)

    def test(self, test: Test, indent: str) -> str:
        variable = self.variables[test.column.name]
        match test:
            case Comparison(column=column, above=above, bound=bound, if_missing=if_missing):
                code = f"{variable} {'>' if above else '<='} {literal(bound)}"
                if isinstance(bound, date) and if_missing is not None:
                    guard = self.test(NullTest(column, not if_missing), indent)
                    return f"{guard} {'or' if if_missing else 'and'} {code}"
                # NaN fails every comparison by itself.
                if if_missing:
                    return f"{code} or {self.test(NullTest(column, False), indent)}"
                return code
            case NullTest(column, negated) if column.kind == "number":
                self.needs.add("isnan")
                return f"{'not ' * negated}isnan({variable})"
            case NullTest(_, negated):
                return f"{variable} is {'not ' * negated}None"
            case Membership(column, negated, (member,), if_missing) if column.kind == "boolean":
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

    def call(self, function: str, columns: Sequence[Column] | None = None) -> str:
        return f"{function}({', '.join(self._arguments(columns))})"

    def item(self, array: str, index: int | str) -> str:
        return f"{array}[{index}]"

    def field(self, code: str, record: Record, name: str) -> str:
        item = self.item(code, list(record.fields).index(name))
        return f"list({item})" if name == Reasons.name else item

    def read(self, column: Column) -> Lines:
        reader, key = reader_for(column).__name__, literal(column.name)
        self.needs.add(reader)
        if (number := integer_name(column.name)) is not None:
            key = f"{key} if {key} in row else {number}"
        gaps = [text.flat(list(map(literal, each))) for each in reader_arguments(column)]
        opening = f"{self.variables[column.name]} = {reader}("
        return bracketed(INDENT, opening, ["row", key, *gaps], ")")

    def if_then(self, indent: str, tests: Sequence[str], body: Lines) -> Lines:
        return [*text.condition(indent, tests), *body]

    def give(self, indent: str, kind: Kind, result: Code, comment: str = "") -> Lines:
        result = result or "[]"  # only a list of reasons can be empty
        return commented(indent, text.with_value(indent, "return ", result), comment)

    def look_up(self, indent: str, column: Column, entries: Sequence[Entry], kind: Kind) -> Lines:
        lines = (
            f"{_category(key)}: {text.flat(answer)}," + (comment and f"  # {comment}")
            for key, answer, comment in entries
        )
        table = self._constant(column, f": dict[object, {self._annotation(kind)}]", lines)
        variable = self.variables[column.name]
        found = self.give(indent + INDENT, kind, f"{table}[{variable}]")
        return self.if_then(indent, [f"{variable} in {table}"], found)

    def name(self, variable: str, kind: Kind, value: Code) -> Lines:
        if isinstance(value, str):
            return [statement(INDENT, f"{variable} = {value}")]
        return bracketed(INDENT, f"{variable} = [", list(map(text.flat, value)), "]")

    def statement(self, indent: str, code: str, comment: str = "") -> Lines:
        return commented(indent, [statement(indent, code)], comment)

    def add(self, variable: str, terms: Sequence[str], run: Run | None) -> Lines:
        if run:
            values, trees = f"values[{run.k}]" if by_class(run.leaf) else "values", run.trees
            step = f":{trees.step}" * (trees.step > 1)
            terms = [*terms, f"*{values}[{trees.start}:{trees.stop}{step}]"]
        return self._result(variable, "_add", terms)

    def exp(self, variable: str, power: str) -> Lines:
        return self._result(variable, "_exp", [power])

    def maximum(self, variable: str, terms: Sequence[str]) -> Lines:
        return self._result(variable, "max", terms)

    def either(self, test: str, then: str, otherwise: str) -> str:
        return f"{then} if {test} else {otherwise}"

    def vote(self, merits: Sequence[str]) -> tuple[Lines, str]:
        return bracketed(INDENT, "merits = [", merits, "]"), "CLASSES[merits.index(max(merits))]"

    def collect(self, reasons: Array) -> tuple[Lines, str, str]:
        return [f"{INDENT}found = []"], "found.append({})", f"found[:{reasons.length}]"

    def give_leaves(self, leaves: Array, trees: Sequence[Function]) -> Lines:
        calls = [
            bracketed(INDENT * 2, f"{tree.name}(", self._arguments(tree.columns), "),")
            for tree in trees
        ]
        if len(trees) == 1:
            return self.give(INDENT, leaves, [self.call(trees[0].name, trees[0].columns)])
        return [f"{INDENT}return (", *concat(calls), f"{INDENT})"]

    def fetch_leaves(self, leaves: Array) -> Lines:
        values = self.call(LEAVES)
        if isinstance(leaves.item, Record):
            values = f"[value for value, _ in {values}]"
        return self.name(
            "values", leaves, f"list(zip(*{values}))" if by_class(leaves.item) else values
        )

    def give_rule_ids(self, ids: Array, leaves: Array) -> Lines:
        return self.give(INDENT, ids, f"tuple(rule for _, rule in {self.call(LEAVES)})")

    def _arguments(self, columns: Sequence[Column] | None) -> list[str]:
        return ["row"] if columns is None else [self.variables[each.name] for each in columns]

    def _result(self, variable: str, function: str, arguments: Sequence[str]) -> Lines:
        self.needs.add(function)
        return bracketed(INDENT, f"{variable} = {function}(", arguments, ")")

    def _annotation(self, kind: Kind, nested: bool = False) -> str:
        match kind:
            case Array("reasons") if not nested:
                return "list[str]"
            case Array("scores") if isinstance(self.model, Scorecard):
                self.needs.add("Sequence")
                return "Sequence[float]"
            case Array(_, item):
                return f"tuple[{self._annotation(item)}, ...]"
            case Record(_, fields):
                return f"tuple[{', '.join(self._annotation(k, True) for k in fields.values())}]"
            case "label":
                return type(self.model.classes[0]).__name__
            case _:
                return {"number": "float", "id": "int", "text": "str"}[kind]

    def _constant(self, column: Column, annotation: str, entries: Iterable[str]) -> str:
        """The name of a set or dict at the top of the module."""
        key = (column.name, annotation, *entries)
        if key not in self._constant_names:
            name = f"_{self.variables[column.name].upper().rstrip('_')}_{len(self.constants) + 1}"
            self._constant_names[key] = name
            self.constants.append(text.listed("", f"{name}{annotation} = {{", key[2:], "}"))
        return self._constant_names[key]


def _category(value: Category | None) -> str:
    # Categories that are not text are all read as numbers.
    return literal(int(value) if isinstance(value, bool) else value)


def _imports(needs: set[str]) -> Iterator[str]:
    for module, names in IMPORTS.items():
        if used := [name for name in names if name in needs]:
            yield f"from {module} import {', '.join(used)}"


@cache
def _helpers() -> dict[str, Helper]:
    sources = {helper.__name__: inspect.getsource(helper).rstrip() for helper in HELPERS}
    return {name: Helper(source, _names_in(source)) for name, source in sources.items()}


def _names_in(source: str) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
