"""A second language over the shared writer, which keeps the writer free of Python's habits.

Dates come as microseconds since 1970, and missing values as null or NaN.
"""

import json
from datetime import date

from rulecraft.exporters.code.writer import INDENT, Writer
from rulecraft.exporters.lowering import Comparison, Membership, NullTest
from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.schema import microseconds

RESERVED = {"row", "case", "class", "const", "default", "function", "in", "new", "null", "var"}
HELPERS = f"""
const _read = (value) => (value === undefined || Number.isNaN(value) ? null : value);
const _add = (...terms) => terms.reduce((total, term) => total + term);
const _exp = (power) => Math.exp(Math.min(Math.max(power, -{EXP_LIMIT}), {EXP_LIMIT}));
const max = Math.max;
function* _values(leaves, k, start, stop, step) {{
    for (let i = start; i < stop; i += step) yield leaves[i][k + 1];
}}
"""


def to_javascript(model):
    writer = JavaScript(model, RESERVED)
    functions = ["\n".join(writer.define(each)) for each in writer.functions()]
    classes = f"export const CLASSES = {writer.spelt(model.classes)};"
    return "\n\n".join([classes, *writer.constants, *functions]) + HELPERS


class JavaScript(Writer):
    def __init__(self, model, reserved):
        super().__init__(model, reserved)
        self.constants = []

    def define(self, function):
        name, summary, _, body, columns = function
        if columns is not None:
            parameters = ", ".join(self.variables[column.name] for column in columns)
            return [f"function {name}({parameters}) {{", *body, "}"]
        exported = "" if name.startswith("_") else "export "
        return [f"/** {summary} */", f"{exported}function {name}(row) {{", *body, "}"]

    def literal(self, value):
        return json.dumps(microseconds(value) if isinstance(value, date) else value)

    def spelt(self, answer):
        if isinstance(answer, tuple):
            return f"[{', '.join(map(self.literal, answer))}]"
        return self.literal(answer)

    def test(self, test, indent):
        x = self.variables[test.column.name]
        match test:
            case NullTest(_, negated):
                return f"{x} {'!==' if negated else '==='} null"
            case Membership(_, negated):
                return f"{'!' * negated}{self.spelt(test.listed)}.includes({x})"
            case Comparison(_, above, bound, if_missing):
                guard = {None: "", True: f"{x} === null || ", False: f"{x} !== null && "}
                return f"{guard[if_missing]}{x} {'>' if above else '<='} {self.literal(bound)}"

    def read(self, column, used):
        value = f"_read(row[{self.literal(column.name)}])"
        return [f"{INDENT}const {self.variables[column.name]} = {value};"] if used else []

    def if_then(self, indent, test, body):
        return [f"{indent}if ({test}) {{", *body, f"{indent}}}"]

    def give(self, indent, result, comment=""):
        code = result if isinstance(result, str) else f"[{', '.join(result)}]"
        return [f"{indent}return {code};" + (comment and f" // {comment}")]

    def look_up(self, indent, column, entries, gives):
        table, x = f"_TABLE_{len(self.constants)}", self.variables[column.name]
        pairs = (f"[{self.literal(key)}, {self.spelt(answer)}]" for key, answer, _ in entries)
        self.constants.append(f"const {table} = new Map([{', '.join(pairs)}]);")
        return [f"{indent}if ({table}.has({x})) return {table}.get({x});"]

    def call(self, name, function, arguments):
        return [f"{INDENT}const {name} = {function}({', '.join(arguments)});"]

    def vote(self, labels, merits):
        lines = [f"{INDENT}const merits = [{', '.join(merits)}];"]
        return lines, f"[{', '.join(map(self.literal, labels))}][merits.indexOf(max(...merits))]"

    def leaves(self, calls):
        return self.give(INDENT, [f"{name}({', '.join(arguments)})" for name, arguments in calls])

    def rule_ids(self):
        return self.give(INDENT, "_leaves(row).map((leaf) => leaf[0])")

    def fetch_leaves(self):
        return self.call("leaves", "_leaves", ["row"])

    def leaf_values(self, k, trees):
        return f"..._values(leaves, {k}, {trees.start}, {trees.stop}, {trees.step})"
