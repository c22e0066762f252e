"""A model as an ES module with no imports, and with its types in JSDoc comments."""

import re
from collections.abc import Sequence
from datetime import date, datetime

from rulecraft.exporters.code.braces import text
from rulecraft.exporters.code.braces.columns import cell_type, gap_texts, reader_name
from rulecraft.exporters.code.braces.writer import BraceWriter
from rulecraft.exporters.code.contents import chosen_outputs, heading
from rulecraft.exporters.code.functions import write
from rulecraft.exporters.code.helpers import helpers_in
from rulecraft.exporters.code.names import camel_case, variable_names
from rulecraft.exporters.code.writer import INDENT, Array, Function, Kind, Lines, Record
from rulecraft.model.forest import Model
from rulecraft.model.outputs import OutputName
from rulecraft.model.schema import Category, Column, Label, Value

_HELPERS = helpers_in(__package__, "helpers.js")
_KEYWORDS = """arguments await break case catch class const continue debugger default delete do else
    enum eval export extends false finally for function if implements import in instanceof interface
    let new null package private protected public return static super switch this throw true try
    typeof undefined var void while with yield"""
_OWN_NAMES = ("row", "scores?", "found", r"(tree|branch|points)\d+", *_HELPERS)

# What each reader takes, beside text and null.
_TAKES = {
    **dict.fromkeys(["read_number", "read_comma_number"], "number | bigint | boolean | "),
    **dict.fromkeys(["read_code", "read_digits"], "number | bigint | "),
    **dict.fromkeys(["read_boolean", "read_yes_or_no"], "boolean | number | "),
    "read_utc_time": "Date | ",
}
_HOLDS = {
    "number": "number",
    "integer": "number | bigint",
    "boolean": "boolean | null",
    "text": "string | null",
    "time": "string",
}
_MAX_SAFE_INTEGER = 2**53 - 1
_PROPERTY = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def to_javascript(
    model: Model, *, outputs: Sequence[OutputName] | None = None, reasons: int = 0
) -> str:
    """The source of an ES module with `predict(row)`, `predictProba(row)` and `ruleId(row)`.

    A row is an object by column name. TypeScript reads the module's types from its comments.
    `outputs` and `reasons` are as in `to_python`.
    """
    chosen = chosen_outputs(model, outputs, reasons)
    writer = _JavaScript(model)
    write(writer, chosen)
    labels = list(map(writer.label, model.classes))
    classes = text.listed("", "export const CLASSES = Object.freeze([", labels, "]);")
    blocks = [
        text.block_comment(heading(model, chosen), "/*"),
        writer.row_type(),
        classes if labels else [],
        *writer.constants,
        *map(writer.definition, writer.from_the_top()),
        *writer.carried(_HELPERS),
    ]
    return "\n".join(text.paragraphs(blocks)) + "\n"


class _JavaScript(BraceWriter):
    equality = "===", "!=="

    def __init__(self, model: Model) -> None:
        names, reserved = (c.name for c in model.tested_columns), (*_KEYWORDS.split(), *_OWN_NAMES)
        super().__init__(model, variable_names(names, reserved, camel_case))
        self.constants: list[Lines] = []
        self._has_bigint_labels = any(map(_needs_bigint, model.classes))

    def row_type(self) -> Lines:
        fields = [
            f"{INDENT}{self._key(column)}: {_TAKES.get(reader_name(column), '')}string | null,"
            for column in self.columns
        ]
        about = "A value for each of these columns, with null for a missing one."
        return text.block_comment([about, "@typedef {{", *fields, "}} Row"])

    def _key(self, column: Column) -> str:
        if _PROPERTY.fullmatch(column.name):
            return column.name
        # Either character could end the type's comment.
        return self.literal(column.name).replace("/", "\\x2f").replace("@", "\\x40")

    def definition(self, function: Function) -> Lines:
        name, returns = self.identifier(function.name), self._type(function.gives)
        if function.columns is None:
            notes = [function.summary, f"@type {{(row: Row) => {returns}}}"]
            head = [f"{'export ' * function.is_public}function {name}(row) {{"]
        else:
            variables = list(map(self.value, function.columns))
            types = (_HOLDS[cell_type(column)] for column in function.columns)
            typed = [f"{each}: {held}" for each, held in zip(variables, types, strict=True)]
            notes = text.filled("", "@type {(", typed, ",", f") => {returns}}}")
            head = text.filled("", f"function {name}(", variables, ",", ") {")
        return [*text.block_comment(notes), *head, *function.body, "}"]

    def _type(self, kind: Kind) -> str:
        if isinstance(kind, Array):
            return self._type(kind.item) + "[]"
        if isinstance(kind, Record):
            fields = (f"{camel_case(name)}: {self._type(k)}" for name, k in kind.fields.items())
            return f"[{', '.join(fields)}]"
        if kind != "label":
            return "string" if kind == "text" else "number"
        types = {str: "string", bool: "boolean", int: "bigint" * self._has_bigint_labels}
        return types.get(type(self.model.classes[0])) or "number"

    def literal(self, value: Value) -> str:
        match value:
            case str():
                return text.quoted(value, lambda c: c if c.isprintable() else text.utf16_escape(c))
            case bool():
                return str(value).lower()
            case datetime():
                return f'"{value.replace(tzinfo=None)}"'.replace(' 00:00:00"', '"')
            case date():
                return f'"{value}"'
            case _:
                return repr(value).removesuffix(".0") + "n" * _needs_bigint(value)

    def label(self, label: Label) -> str:
        return f"{label}n" if self._has_bigint_labels else self.literal(label)

    def value(self, column: Column) -> str:
        return self.variables[column.name]

    def is_missing(self, column: Column, negated: bool) -> str:
        held = cell_type(column)
        if held in ("number", "integer"):
            return f"{'!' * negated}Number.isNaN({self.value(column)})"
        gap = '""' if held == "time" else "null"
        return f"{self.value(column)} {self.equality[negated]} {gap}"

    def new_set(self, name: str, column: Column, members: Sequence[Category]) -> str:
        literals = list(map(self.literal, members))
        constant = text.listed("", f"const {name} = new Set([", literals, "]);")
        self.constants.append([f"/** @type {{Set<{_HOLDS[cell_type(column)]}>}} */", *constant])
        return f"{name}.has({self.value(column)})"

    def read(self, column: Column) -> Lines:
        key, gaps = self.literal(column.name), ", ".join(map(self.literal, gap_texts(column)))
        cell = f"row.{column.name}" if _PROPERTY.fullmatch(column.name) else f"row[{key}]"
        call = self.helper(reader_name(column), cell, key, *[f"[{gaps}]"] * bool(gaps))
        return self.statement(INDENT, f"const {self.value(column)} = {call}")

    def call(self, function: str, columns: Sequence[Column] | None = None) -> str:
        arguments = ["row"] if columns is None else map(self.value, columns)
        return f"{self.identifier(function)}({', '.join(arguments)})"

    def field(self, code: str, record: Record, name: str) -> str:
        return self.item(code, list(record.fields).index(name))

    def declaration(self, variable: str, kind: Kind, *, summed: bool = False) -> str:
        return f"{'let' if summed and not isinstance(kind, Array) else 'const'} {variable}"

    def brackets(self, kind: Array | Record, *, nested: bool = False) -> tuple[str, str]:
        return "[", "]"

    def collect(self, reasons: Array) -> tuple[Lines, str, str]:
        start = self.statement(INDENT, self.new_array("found", reasons))
        return start, "found.push({})", f"found.slice(0, {reasons.length})"

    def new_array(self, variable: str, kind: Array) -> str:
        return f"const {variable} = []"


def _needs_bigint(value: Value) -> bool:
    return isinstance(value, int) and abs(value) > _MAX_SAFE_INTEGER
