"""A model as one file of C99, which is also its own header. It never allocates."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.braces import text
from rulecraft.exporters.code.braces.columns import are_narrow, cell_type, check_int64, unspellable
from rulecraft.exporters.code.braces.writer import BraceWriter
from rulecraft.exporters.code.contents import FUNCTIONS, chosen_outputs, heading
from rulecraft.exporters.code.functions import write
from rulecraft.exporters.code.helpers import helpers_in
from rulecraft.exporters.code.names import in_ascii, variable_names
from rulecraft.exporters.code.writer import INDENT, Array, Function, Kind, Lines, Record
from rulecraft.model.forest import Model
from rulecraft.model.outputs import OutputName
from rulecraft.model.reasons import Reasons
from rulecraft.model.schema import Category, Column, Label, Value, microseconds
from rulecraft.model.text import show_value
from rulecraft.support.options import as_typed

_HELPERS = helpers_in(Path(__file__).with_name("helpers.c"))
# C++ reads the declarations too. The last line has the macros of common compilers and headers.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char\\d+_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum explicit export extern false
    float for friend goto if inline int int64_t long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
    complex errno far i386 imaginary linux near noreturn small stderr stdin stdout sun unix"""
_PRIVATE_TYPES = ("rule", "leaf", "leaves", "scores")
_TEXT = "const char *"
_FIELD_TYPES = {"number": "double ", "text": _TEXT}
# What C99 promises for a string literal.
_MOST_TEXT_BYTES = 4095

_EXACT_DOUBLES = """\
// The answers are exact only in strict 64-bit arithmetic. Sums are volatile, to keep their order.
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Compile this file without -ffast-math, -Ofast and -ffinite-math-only."
#elif DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2
#error "This file needs 64-bit doubles. On 32-bit x86, add -msse2 -mfpmath=sse."
#endif""".split("\n")  # noqa: SIM905


def to_c(
    model: Model,
    *,
    name: str = "rules",
    outputs: Sequence[OutputName] | None = None,
    reasons: int = 0,
) -> str:
    """The source of a C file with `rules_predict`, `rules_predict_proba` and `rules_rule_id`.

    Each takes a pointer to a `struct rules_row`, which has a field for each column. `name` takes
    the place of "rules" in them all. `outputs` and `reasons` are as in `to_python`.
    """
    chosen = chosen_outputs(model, outputs, reasons)
    if not re.fullmatch(r"[A-Za-z]\w*", str(name), re.ASCII):
        raise RulecraftError(
            f"{name!r:.80} cannot start a name in C. "
            f"Choose another, as in {as_typed('name', 'credit')}."
        )
    writer = _C(model, name)
    write(writer, chosen)
    macro = name.upper()
    usage = f"To use it as a header, define {macro}_HEADER_ONLY before you include it."
    blocks = [
        text.block_comment([*heading(model, chosen), usage], "/*"),
        [f"#ifndef {macro}_INCLUDED", f"#define {macro}_INCLUDED"],
        _includes("math", "stdbool", "stddef", "stdint"),
        ["#ifdef __cplusplus", 'extern "C" {', "#endif"],
        *writer.declarations(),
        ["#ifdef __cplusplus", "}", "#endif"],
        [f"#ifndef {macro}_HEADER_ONLY"],
        _includes("float", "stdlib", "string"),
        _EXACT_DOUBLES,
        *writer.definitions(),
        [f"#endif // {macro}_HEADER_ONLY", f"#endif // {macro}_INCLUDED"],
    ]
    return "\n".join(text.paragraphs(blocks)) + "\n"


def field_names(model: Model) -> dict[str, str]:
    """The field of each tested column. That of a time has its unit, which its type cannot show."""
    columns, reserved = model.tested_columns, [*_RESERVED.split(), r"\w+_micros"]
    fields = variable_names((column.name for column in columns), reserved, in_ascii)
    return {c.name: fields[c.name] + "_micros" * (cell_type(c) == "time") for c in columns}


def _includes(*headers: str) -> Lines:
    return [f"#include <{header}.h>" for header in headers]


class _C(BraceWriter):
    held_as_integers = "integer", "boolean"
    no_items = "NULL"
    # It needs no stack for the leaves, and each slow volatile addition overlaps the next tree.
    calls_in_sums = True

    def __init__(self, model: Model, prefix: str) -> None:
        super().__init__(model, field_names(model))
        self.prefix, self.missing = prefix, f"{prefix.upper()}_MISSING"
        self._label_type = _label_type(model.classes)
        self._constants: list[Lines] = []
        self._structs: dict[str, Lines] = {}

    def declarations(self) -> list[Lines]:
        prototypes = [
            [f"// {self._summary(each)}", f"{self._head(each)};"]
            for each in self.functions
            if each.is_public
        ]
        has_integers = any(cell_type(column) not in _FIELD_TYPES for column in self.columns)
        return [
            [f"#define {self.missing} INT64_MIN"] * has_integers,
            self._row_struct(),
            *(lines for name, lines in self._structs.items() if name not in _PRIVATE_TYPES),
            [f"extern {self._classes_declared()};"] if self.model.classes else [],
            *prototypes,
        ]

    def definitions(self) -> list[Lines]:
        functions = list(map(self._definition, self.functions))
        labels = list(map(self.label, self.model.classes))
        return [
            ["#define COUNT(array) (sizeof(array) / sizeof(*array))"] * bool(self._constants),
            text.listed("", f"{self._classes_declared()} = {{", labels, "};") if labels else [],
            *self._constants,
            *(lines for name, lines in self._structs.items() if name in _PRIVATE_TYPES),
            *self.carried(_HELPERS),
            *functions,
        ]

    @property
    def class_array(self) -> str:
        return f"{self.prefix}_classes"

    def _classes_declared(self) -> str:
        return f"{_constant(self._label_type)}{self.class_array}[{len(self.model.classes)}]"

    def _row_struct(self) -> Lines:
        fields = [
            f"{_FIELD_TYPES.get(cell_type(column), 'int64_t ')}{self.variables[column.name]};"
            f" // {self._about(column)}"
            for column in self.columns
        ]
        return [
            "// A value for each column that the model needs. Set them all: zero is not missing.",
            *_struct(f"{self.prefix}_row", fields or ["char unused;"]),
        ]

    def _about(self, column: Column) -> str:
        zone = " UTC" * (column.kind == "zoned")
        holds = {
            "number": "a number, or NAN",
            "text": "UTF-8 text, or NULL",
            "integer": f"a whole number, or {self.missing}",
            "boolean": f"1, 0 or {self.missing}",
            "time": f"microseconds since 1970{zone}, or {self.missing}",
        }
        return f"{_quoted(column.name)}: {holds[cell_type(column)]}"

    def _summary(self, function: Function) -> str:
        padding = " The rest are NULL." * (function.name == FUNCTIONS[Reasons.name])
        return function.summary.replace("CLASSES", self.class_array) + padding

    def _head(self, function: Function) -> str:
        name = self._function_name(function.name)
        declared = f"{self._type(function.gives)}{name}(const struct {self.prefix}_row *row)"
        return declared if function.is_public else f"static {declared}"

    def _definition(self, function: Function) -> Lines:
        comment = [f"// {function.summary}"] * bool(function.summary and not function.is_public)
        is_used = any(re.search(r"\brow(->|\))", line) for line in function.body)
        unused = [] if is_used else [f"{INDENT}(void)row;"]
        return [*comment, f"{self._head(function)} {{", *unused, *function.body, "}"]

    def _function_name(self, name: str) -> str:
        return name[1:] if name.startswith("_") else f"{self.prefix}_{name}"

    def _type(self, kind: Kind) -> str:
        """What stands before a name to declare it. An array is in a struct, to be returned."""
        if isinstance(kind, str):
            return {"label": self._label_type, "number": "double ", "id": "int ", "text": _TEXT}[
                kind
            ]
        tag = kind.name if kind.name in _PRIVATE_TYPES else f"{self.prefix}_{kind.name}"
        if kind.name not in self._structs:
            fields = kind.fields if isinstance(kind, Record) else {f"of[{kind.length}]": kind.item}
            members = [f"{self.declaration(*each)};" for each in fields.items()]
            self._structs[kind.name] = _struct(tag, members)
        return f"struct {tag} "

    def identifier(self, name: str) -> str:
        return name

    def literal(self, value: Value) -> str:
        match value:
            case str() if "\0" in value:
                raise unspellable(value, "C", "has a NUL character")
            case str() if len(value.encode()) > _MOST_TEXT_BYTES:
                raise unspellable(value, "C", f"is over {_MOST_TEXT_BYTES:,} bytes long")
            case str():
                return _quoted(value)
            case int():
                check_int64(value, "C")
                return str(int(value))
            case date():
                return f"{microseconds(value)} /* {show_value(value)} */"
            case _:
                return repr(value)

    def label(self, label: Label) -> str:
        return str(label).lower() if isinstance(label, bool) else self.literal(label)

    def value(self, column: Column) -> str:
        return f"row->{self.variables[column.name]}"

    def equals(self, column: Column, member: Category | float, negated: bool) -> str:
        if not isinstance(member, str):
            return super().equals(column, member, negated)
        return "!" * negated + self.helper("is", self.value(column), self.literal(member))

    def is_missing(self, column: Column, negated: bool) -> str:
        value, held = self.value(column), cell_type(column)
        if held == "number":
            return f"{'!' * negated}isnan({value})"
        return f"{value} {self.equality[negated]} {'NULL' if held == 'text' else self.missing}"

    def new_set(self, name: str, column: Column, members: Sequence[Category]) -> str:
        held = cell_type(column)
        # strcmp orders UTF-8 as Python orders text.
        literals = list(map(self.literal, sorted(members)))
        opening = f"static {_constant(_FIELD_TYPES.get(held, 'int64_t '))}{name}[] = {{"
        self._constants.append(text.listed("", opening, literals, "};"))
        return self.helper(f"{held}_in", self.value(column), name, f"COUNT({name})")

    def call(self, function: str, columns: Sequence[Column] | None = None) -> str:
        return f"{self._function_name(function)}(row)"

    def item(self, array: str, index: int | str) -> str:
        return f"{array}.of[{index}]"

    def class_at(self, index: str) -> str:
        return f"{self.class_array}[{index}]"

    def product(self, left: str, right: str) -> str:
        return self.helper("times", left, right)

    def first_largest(self, array: str, length: int) -> str:
        return self.helper("first_largest", f"{array}.of", str(length))

    def declaration(self, variable: str, kind: Kind, *, summed: bool = False) -> str:
        return f"{'volatile ' * (summed and kind != 'id')}{self._type(kind)}{variable}"

    def brackets(self, kind: Array | Record, *, nested: bool = False) -> tuple[str, str]:
        depth = 2 if isinstance(kind, Array) else 1
        cast = "" if nested else f"({self._type(kind).rstrip()})"
        return cast + "{" * depth, "}" * depth

    def collect(self, reasons: Array) -> tuple[Lines, str, str]:
        note = self.helper("note", "found.of", "topics", str(reasons.length), "{}", "{}")
        topics = self.statement(INDENT, f"{_TEXT}topics[{reasons.length}] = {{NULL}}")
        return self.name("found", reasons, []) + topics, note, "found"

    def new_array(self, variable: str, kind: Array) -> str:
        return self.declaration(variable, kind)


def _quoted(value: str) -> str:
    def escape(c: str) -> str:
        return c if c.isprintable() else "".join(f"\\{byte:03o}" for byte in c.encode())

    # Two question marks can start a trigraph.
    return re.sub(r"(?<=\?)\?", r"\\?", text.quoted(value, escape))


def _struct(tag: str, members: Lines) -> Lines:
    return [f"struct {tag} {{", *text.indented(members), "};"]


def _constant(declared: str) -> str:
    return f"{declared}const " if declared == _TEXT else f"const {declared}"


def _label_type(classes: Sequence[Label]) -> str:
    kind = type(classes[0]) if classes else float
    if kind is int:
        return "int " if are_narrow(classes) else "int64_t "
    return {str: _TEXT, bool: "bool ", float: "double "}[kind]
