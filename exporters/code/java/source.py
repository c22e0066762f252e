"""A model as one Java class that needs only java.base. It is ASCII, to compile in any encoding."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from toolz import concat, partition_all

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.braces import text
from rulecraft.exporters.code.braces.columns import (
    are_narrow,
    cell_type,
    check_int64,
    gap_texts,
    reader_name,
    unspellable,
)
from rulecraft.exporters.code.braces.writer import BraceWriter
from rulecraft.exporters.code.contents import chosen_outputs, heading
from rulecraft.exporters.code.functions import write
from rulecraft.exporters.code.helpers import helpers_in, needed
from rulecraft.exporters.code.java import limits
from rulecraft.exporters.code.names import camel_case, in_ascii, variable_names
from rulecraft.exporters.code.writer import INDENT, Array, Function, Kind, Lines, Record
from rulecraft.model.forest import Model
from rulecraft.model.outputs import OutputName
from rulecraft.model.schema import Category, Column, Label, Value, microseconds
from rulecraft.model.text import show_value
from rulecraft.support.options import as_typed

_HELPERS = helpers_in(Path(__file__).with_name("helpers.java"))
_KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do
    double else enum extends false final finally float for goto if implements import instanceof int
    interface long native new null package private protected public return short static strictfp
    super switch synchronized this throw throws transient true try void volatile while _""".split()  # noqa: SIM905
_IMPORTS = {
    "java.math": ("BigDecimal",),
    "java.time": ("DateTimeException", "Instant", "LocalDateTime", "OffsetDateTime", "ZoneOffset"),
    "java.time.temporal": ("TemporalAccessor",),
    "java.util": (
        "Arrays",
        "Collections",
        "Date",
        "HashSet",
        "LinkedHashMap",
        "List",
        "Locale",
        "Map",
        "Set",
    ),
    "java.util.regex": ("Pattern",),
}
_OWN_CLASSES = re.compile(
    r"Row|Rule|Leaf|Part\d+|String|Object|Number|Double|Float|Long|Integer|Boolean|Math|"
    rf"var|record|yield|sealed|permits|{'|'.join(concat(_IMPORTS.values()))}"
)
_MISSING = [
    "/** Stands for a missing whole number. */",
    "public static final long MISSING = Long.MIN_VALUE;",
]
_BOOLEANS = ("Boolean.FALSE", "Boolean.TRUE")
_BOXED = {"int": "Integer", "long": "Long", "double": "Double", "boolean": "Boolean"}
# A field's type, and its value while it is missing.
_FIELDS = {
    "number": ("double", " = Double.NaN"),
    "integer": ("long", " = MISSING"),
    "boolean": ("Boolean", ""),
    "text": ("String", ""),
    "time": ("LocalDateTime", ""),
}


def to_java(
    model: Model,
    *,
    name: str = "Rules",
    outputs: Sequence[OutputName] | None = None,
    reasons: int = 0,
) -> str:
    """The source of a class with static `predict(row)`, `predictProba(row)` and `ruleId(row)`.

    `name` is the class's, after its package if it has one. A row is a `Row` with a field for each
    column, or `Row.of(map)`. `outputs` and `reasons` are as in `to_python`.
    """
    chosen = chosen_outputs(model, outputs, reasons)
    package, own = _split_name(name)
    writer = _Java(model)
    write(writer, chosen)
    members = writer.members(own)
    needs = needed(writer.needs, _HELPERS)
    imports = [
        f"import {home}.{x};" for home, names in _IMPORTS.items() for x in names if x in needs
    ]
    comment = text.block_comment(heading(model, chosen))
    body = [*comment, f"public final class {own} {{", *text.indented(text.paragraphs(members)), "}"]
    return (
        "\n".join(text.paragraphs([[f"package {package};"] * bool(package), imports, body])) + "\n"
    )


def _split_name(name: str) -> tuple[str, str]:
    parts = str(name).split(".")
    are_names = (part.isascii() and part.isidentifier() and part not in _KEYWORDS for part in parts)
    if not all(are_names) or _OWN_CLASSES.fullmatch(parts[-1]):
        raise RulecraftError(
            f"{name!r:.80} cannot name the Java class, or its file. "
            f"Choose another, as in {as_typed('name', 'com.example.CreditRules')}."
        )
    return ".".join(parts[:-1]), parts[-1]


class _Java(BraceWriter):
    def __init__(self, model: Model) -> None:
        names = (column.name for column in model.tested_columns)
        super().__init__(model, variable_names(names, _KEYWORDS, lambda x: camel_case(in_ascii(x))))
        self.needs.add("Map")
        self._label_type = _label_type(model.classes)
        self._records: dict[str, Record] = {}
        self._pieces = limits.ClassMembers()
        self._placed: dict[str, str] = {}

    def define(self, function: Function) -> None:
        limits.check_method(self.identifier(function.name), function.body)
        super().define(function)
        if function.columns is not None:
            name = self.identifier(function.name)
            self._placed[function.name] = self._pieces.place(name, self._method(function))

    def members(self, own_name: str) -> list[Lines]:
        row = self._row_class()
        methods = [self._method(each) for each in self.from_the_top() if each.columns is None]
        return [
            self._classes_constant(),
            _MISSING if "MISSING" in needed(self.needs, _HELPERS) else [],
            [f"private {own_name}() {{}}"],
            row,
            *methods,
            *self._pieces.blocks(),
            *map(self._record_class, self._records.values()),
            *self.carried(_HELPERS),
        ]

    def _classes_constant(self) -> Lines:
        if not (labels := list(map(self.label, self.model.classes))):
            return []
        self.needs |= {"Arrays", "Collections", "List"}
        item = _BOXED.get(self._label_type, self._label_type)
        return [
            f"public static final List<{item}> CLASSES =",
            *text.listed(INDENT * 2, "Collections.unmodifiableList(Arrays.asList(", labels, "));"),
        ]

    def _row_class(self) -> Lines:
        fields, reads = [], []
        for column in self.columns:
            (held, unset), variable = _FIELDS[cell_type(column)], self.variables[column.name]
            held = "Instant" if column.kind == "zoned" else held
            fields.append(f"public {held} {variable}{unset};")
            texts = map(self.literal, (column.name, *gap_texts(column)))
            reads.append(f"row.{variable} = {self.helper(reader_name(column), 'cells', *texts)};")
        limits.check_method("Row.of", reads)
        reader = [
            "/** Reads values by column name, and throws if one is absent or of the wrong type. */",
            "public static Row of(Map<String, ?> cells) {",
            *text.indented(["Row row = new Row();", *reads, "return row;"]),
            "}",
        ]
        return [
            "/** A value for each column that the model needs. One that is not set is missing. */",
            "public static final class Row {",
            *text.indented(text.paragraphs([fields, ["public Row() {}"], reader])),
            "}",
        ]

    def _record_class(self, record: Record) -> Lines:
        names = list(map(camel_case, record.fields))
        fields = list(map(self.declaration, names, record.fields.values(), strict=True))
        head = f"{self._type(record)}({', '.join(fields)}) {{"
        constructor = [head, *(f"{INDENT}this.{name} = {name};" for name in names), "}"]
        body = text.paragraphs([[f"final {field};" for field in fields], constructor])
        return [f"private static final class {self._type(record)} {{", *text.indented(body), "}"]

    def _method(self, function: Function) -> Lines:
        access = "public" if function.is_public else "private"
        head = f"{access} static {self._type(function.gives)} {self.identifier(function.name)}"
        comment = text.block_comment([function.summary]) if function.summary else []
        return [*comment, f"{head}(Row row) {{", *function.body, "}"]

    def _type(self, kind: Kind) -> str:
        if isinstance(kind, Array):
            return self._type(kind.item) + "[]"
        if isinstance(kind, Record):
            return self._records.setdefault(kind.name, kind).name.capitalize()
        return {"label": self._label_type, "number": "double", "id": "int", "text": "String"}[kind]

    def literal(self, value: Value) -> str:
        match value:
            case str():
                # A class file spends at most three bytes on each unit of UTF-16.
                if len(value.encode("utf-16-le")) * 3 // 2 > limits.MOST_TEXT_BYTES:
                    raise unspellable(value, "Java", "is too long for a constant")
                return text.quoted(value, text.utf16_escape)
            case bool():
                return str(value).lower()
            case int():
                check_int64(value, "Java")
                return f"{value}L"
            case date():
                return f"{microseconds(value)}L /* {show_value(value)} */"
            case _:
                return repr(value)

    def label(self, label: Label) -> str:
        return str(label) if self._label_type == "int" else self.literal(label)

    def value(self, column: Column) -> str:
        field = f"row.{self.variables[column.name]}"
        if cell_type(column) != "time":
            return field
        return self.helper("utc_micros" if column.kind == "zoned" else "micros", field)

    def equals(self, column: Column, member: Category | float, negated: bool) -> str:
        if not isinstance(member, str | bool):
            return super().equals(column, member, negated)
        constant = self.literal(member) if isinstance(member, str) else _BOOLEANS[member]
        return f"{'!' * negated}{constant}.equals({self.value(column)})"

    def is_missing(self, column: Column, negated: bool) -> str:
        field, held = f"row.{self.variables[column.name]}", cell_type(column)
        if held == "number":
            return f"{'!' * negated}Double.isNaN({field})"
        return f"{field} {self.equality[negated]} {'MISSING' if held == 'integer' else 'null'}"

    def new_set(self, name: str, column: Column, members: Sequence[Category]) -> str:
        self.needs |= {"Arrays", "HashSet", "Set"}
        value, (held, _) = self.value(column), _FIELDS[cell_type(column)]
        if held == "double":
            # Adding zero turns minus zero into zero, which a set of Doubles would tell apart.
            value, members = f"{value} + 0.0", [float(member) + 0.0 for member in members]
        tests = []
        for i, literals in enumerate(
            partition_all(limits.MOST_MEMBERS, map(self.literal, members))
        ):
            own = f"{name}_{i + 1}" if i else name
            declared = f"private static final Set<{_BOXED.get(held, held)}> {own}"
            lines = text.listed("", f"{declared} = new HashSet<>(Arrays.asList(", literals, "));")
            tests.append(f"{self._pieces.place(own, lines)}.contains({value})")
        return f"({' || '.join(tests)})" if tests[1:] else tests[0]

    def call(self, function: str, columns: Sequence[Column] | None = None) -> str:
        return f"{self._placed.get(function) or self.identifier(function)}(row)"

    def class_at(self, index: str) -> str:
        return f"CLASSES.get({index})"

    def declaration(self, variable: str, kind: Kind, *, summed: bool = False) -> str:
        return f"{self._type(kind)} {variable}"

    def brackets(self, kind: Array | Record, *, nested: bool = False) -> tuple[str, str]:
        new = f"new {self._type(kind)}"
        return (f"{new} {{", "}") if isinstance(kind, Array) else (f"{new}(", ")")

    def collect(self, reasons: Array) -> tuple[Lines, str, str]:
        self.needs.add("LinkedHashMap")
        start = self.statement(INDENT, "Map<String, String> found = new LinkedHashMap<>()")
        first = f"found.values().stream().limit({reasons.length}).toArray(String[]::new)"
        return start, "found.putIfAbsent({}, {})", first

    def new_array(self, variable: str, kind: Array) -> str:
        return f"{self.declaration(variable, kind)} = new {self._type(kind.item)}[{kind.length}]"

    def give_leaves(self, leaves: Array, trees: Sequence[Function]) -> Lines:
        if len(trees) <= limits.MOST_ITEMS:
            return super().give_leaves(leaves, trees)
        lines = self.statement(INDENT, self.new_array("leaves", leaves))
        for i, some in enumerate(partition_all(limits.MOST_ITEMS, enumerate(trees)), 1):
            head = f"private static void visit{i}(Row row, {self.declaration('leaves', leaves)}) {{"
            body = [f"{INDENT}leaves[{place}] = {self.call(tree.name)};" for place, tree in some]
            visit = self._pieces.place(f"visit{i}", [head, *body, "}"])
            lines += self.statement(INDENT, f"{visit}(row, leaves)")
        return lines + self.give(INDENT, leaves, "leaves")


def _label_type(classes: Sequence[Label]) -> str:
    kind = type(classes[0]) if classes else float
    if kind is int:
        return "int" if are_narrow(classes) else "long"
    return {str: "String", bool: "boolean", float: "double"}[kind]
