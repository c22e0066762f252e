"""The statements and tests of a language with braces. A subclass spells its types and rows."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, assert_never

from rulecraft.exporters.code.braces import text
from rulecraft.exporters.code.braces.columns import cell_type
from rulecraft.exporters.code.branches import MOST_MEMBERS_TESTED
from rulecraft.exporters.code.helpers import Helper, needed
from rulecraft.exporters.code.names import camel_case
from rulecraft.exporters.code.writer import (
    INDENT,
    LEAVES,
    VALUE,
    Array,
    Code,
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
from rulecraft.model.forest import Model
from rulecraft.model.outputs import RuleId
from rulecraft.model.schema import Category, Column, position
from rulecraft.model.spellings import missing_numbers


class BraceWriter(Writer):
    """As it writes, it collects the names of the helpers that the code `needs`.

    A missing number is NaN, and a missing time is earlier than any other. Codes for a missing
    value, such as -999, stay in the row, and each test that they would mislead rules them out.
    """

    # Java's JIT leaves a method of over 8,000 bytes to the interpreter. Other compilers slow down.
    longest_function = 600
    equality: ClassVar[tuple[str, str]] = "==", "!="
    # What stands between the brackets of an empty array.
    no_items: ClassVar[str] = ""

    def __init__(self, model: Model, variables: Mapping[str, str]) -> None:
        super().__init__(model, variables)
        self.needs: set[str] = set()
        self._sets: dict[tuple[str, Sequence[Category]], str] = {}

    @abstractmethod
    def value(self, column: Column) -> str:
        """An expression for the row's value in a column."""

    @abstractmethod
    def is_missing(self, column: Column, negated: bool) -> str: ...

    @abstractmethod
    def new_set(self, name: str, column: Column, members: Sequence[Category]) -> str:
        """Define a constant, and give the test that the column's value is in it."""

    @abstractmethod
    def declaration(self, variable: str, kind: Kind, *, summed: bool = False) -> str: ...

    @abstractmethod
    def brackets(self, kind: Array | Record, *, nested: bool = False) -> tuple[str, str]:
        """What stands before and after the items of a value, which may be an item of another."""

    @abstractmethod
    def new_array(self, variable: str, kind: Array) -> str:
        """Declare an array whose items are yet to be set."""

    def class_at(self, index: str) -> str:
        return f"CLASSES[{index}]"

    def equals(self, column: Column, member: Category | float, negated: bool) -> str:
        return f"{self.value(column)} {self.equality[negated]} {self.literal(member)}"

    def identifier(self, name: str) -> str:
        return camel_case(name)

    def helper(self, name: str, *arguments: str) -> str:
        """A call of a helper, whose name is given as Python would write it."""
        self.needs.add(name := self.identifier(name))
        return f"{name}({', '.join(arguments)})"

    def carried(self, helpers: Mapping[str, Helper]) -> list[Lines]:
        needs = needed(self.needs, helpers)
        sources = (each.source for name, each in helpers.items() if name in needs)
        return [source.replace("EXP_LIMIT", repr(EXP_LIMIT)).split("\n") for source in sources]

    def test(self, test: Test, indent: str) -> str:
        column = test.column
        match test:
            case Comparison(above=above, bound=bound, if_missing=if_missing):
                code = f"{self.value(column)} {'>' if above else '<='} {self.literal(bound)}"
                gaps: dict[float | None, bool] = {None: not above and cell_type(column) == "time"}
                gaps.update((gap, (gap > position(bound)) == above) for gap in self._codes(column))
                return self._guarded([code], column, gaps, if_missing)
            case NullTest(negated=negated) if column.kind == "boolean":
                return self.test(Membership(column, not negated, (False, True), None), indent)
            case NullTest(negated=negated):
                gaps = dict.fromkeys([None, *self._codes(column)], negated)
                return self._guarded([], column, gaps, not negated)
            case Membership(_, negated, (member,), if_missing) if column.kind == "boolean":
                truth = member != negated
                return self.equals(column, truth != bool(if_missing), bool(if_missing))
            case Membership(_, negated, members, if_missing):
                gaps = dict.fromkeys([None, *self._codes(column)], negated)
                return self._guarded([self._among(test, members, indent)], column, gaps, if_missing)
            case _:
                assert_never(test)

    def _codes(self, column: Column) -> Sequence[float]:
        if cell_type(column) == "integer":
            return [int(code) for code in missing_numbers(column) if code.is_integer()]
        return missing_numbers(column) if cell_type(column) == "number" else ()

    def _guarded(
        self,
        tests: Sequence[str],
        column: Column,
        passing: Mapping[float | None, bool],
        if_missing: bool | None,
    ) -> str:
        """The tests, and a guard for each form of a gap that is not `passing` them as it should."""
        guards = [
            self.is_missing(column, passes) if gap is None else self.equals(column, gap, passes)
            for gap, passes in passing.items()
            if if_missing is not None and passes != if_missing
        ]
        return (" || " if if_missing else " && ").join([*tests, *guards])

    def _among(self, test: Membership, members: Sequence[Category], indent: str) -> str:
        column, negated = test.column, test.negated
        if cell_type(column) == "integer":
            members = tuple(map(int, members))
        if len(members) == 1 or column.kind == "boolean" or self._fit(column, members, indent):
            each = (self.equals(column, member, negated) for member in members)
            return (" && " if negated else " || ").join(each)
        if (key := (column.name, members)) not in self._sets:
            name = f"{self.variables[column.name].upper().rstrip('_')}_{len(self._sets) + 1}"
            self._sets[key] = self.new_set(name, column, members)
        return "!" * negated + self._sets[key]

    def _fit(self, column: Column, members: Sequence[Category], indent: str) -> bool:
        """Whether a line has room to test each of the members in turn."""
        tests = (f"!is({self.value(column)}, {self.literal(each)}) || " for each in members)
        return len(members) <= MOST_MEMBERS_TESTED and len(indent + "".join(tests)) < text.WIDTH

    def item(self, array: str, index: int | str) -> str:
        return f"{array}[{index}]"

    def field(self, code: str, record: Record, name: str) -> str:
        return f"{code}.{self.identifier(name)}"

    def statement(self, indent: str, code: str, comment: str = "") -> Lines:
        return text.commented(indent, [f"{indent}{code};"], comment)

    def if_then(self, indent: str, tests: Sequence[str], body: Lines) -> Lines:
        if tests[1:]:
            tests = [f"({test})" if " || " in test else test for test in tests]
        return [*text.filled(indent, "if (", tests, " &&", ") {"), *body, indent + "}"]

    def give(self, indent: str, kind: Kind, result: Code, comment: str = "") -> Lines:
        return text.commented(indent, self._ending_in(indent, "return ", kind, result), comment)

    def name(self, variable: str, kind: Kind, value: Code) -> Lines:
        return self._ending_in(INDENT, f"{self.declaration(variable, kind)} = ", kind, value)

    def start_sum(self, variable: str, kind: Kind, value: Code) -> Lines:
        declared = self.declaration(variable, kind, summed=True)
        return self._ending_in(INDENT, f"{declared} = ", kind, value)

    def _ending_in(self, indent: str, opening: str, kind: Kind, value: Code) -> Lines:
        if isinstance(value, str):
            return [f"{indent}{opening}{value};"]
        assert not isinstance(kind, str)
        before, after = self.brackets(kind)
        if isinstance(kind, Array):
            return text.listed(indent, opening + before, self._items(kind, value), after + ";")
        return text.filled(indent, opening + before, self._items(kind, value), ",", after + ";")

    def _items(self, kind: Array | Record, values: Sequence[Code]) -> list[str]:
        """The literals of a value. The first and last of an inner array carry its brackets."""
        kinds = [kind.item] * len(values) if isinstance(kind, Array) else kind.fields.values()
        items = []
        for inner, value in zip(kinds, values, strict=True):
            if isinstance(value, str):
                items.append(value)
                continue
            assert not isinstance(inner, str)
            before, after = self.brackets(inner, nested=True)
            first, *others = self._items(inner, value)
            items += [before + first, *others]
            items[-1] += after
        return items or [self.no_items]

    def add(self, variable: str, terms: Sequence[str], run: Run | None) -> Lines:
        trees = run.trees if run else range(0)
        if run and (not terms or len(trees) == 1):
            terms, trees = [*terms, self._leaf_value(run, trees[0])], trees[1:]
        lines = self.start_sum(variable, "number", terms[0])
        lines += [f"{INDENT}{variable} += {term};" for term in terms[1:]]
        if run and trees:
            lines += self._loop(trees, f"{variable} += {self._leaf_value(run, 'i')}")
        return lines

    def _leaf_value(self, run: Run, tree: int | str) -> str:
        code = self.item("leaves", tree)
        if isinstance(run.leaf, Record):
            code = self.field(code, run.leaf, VALUE)
        return self.item(code, run.k) if by_class(run.leaf) else code

    def _loop(self, places: range, code: str) -> Lines:
        start = f"{self.declaration('i', 'id', summed=True)} = {places.start}"
        step = "i++" if places.step == 1 else f"i += {places.step}"
        head = f"{INDENT}for ({start}; i < {places[-1] + 1}; {step}) {{"
        return [head, *self.statement(INDENT * 2, code), INDENT + "}"]

    def exp(self, variable: str, power: str) -> Lines:
        return self.name(variable, "number", self.helper("limited_exp", power))

    def maximum(self, variable: str, terms: Sequence[str]) -> Lines:
        lines, array, place = self._largest(self.identifier(f"{variable}_terms"), terms)
        return lines + self.name(variable, "number", self.item(array, place))

    def either(self, test: str, then: str, otherwise: str) -> str:
        return f"{test} ? {then} : {otherwise}"

    def vote(self, merits: Sequence[str]) -> tuple[Lines, str]:
        lines, _, place = self._largest("merits", merits)
        return lines, self.class_at(place)

    def _largest(self, array: str, terms: Sequence[str]) -> tuple[Lines, str, str]:
        """Statements that name an array of the terms, its name, and the place of its largest."""
        lines: Lines = []
        if list(terms) == [self.item("scores", k) for k in range(len(terms))]:
            array = "scores"
        else:
            lines = self.name(array, Array("scores", "number", len(terms)), terms)
        return lines, array, self.first_largest(array, len(terms))

    def first_largest(self, array: str, length: int) -> str:
        return self.helper("first_largest", array)

    def give_leaves(self, leaves: Array, trees: Sequence[Function]) -> Lines:
        return self.give(INDENT, leaves, [self.call(tree.name, tree.columns) for tree in trees])

    def fetch_leaves(self, leaves: Array) -> Lines:
        return self.name("leaves", leaves, self.call(LEAVES))

    def give_rule_ids(self, ids: Array, leaves: Array) -> Lines:
        assert isinstance(leaves.item, Record)
        found = self.field(self.item("leaves", "i"), leaves.item, RuleId.name)
        return [
            *self.fetch_leaves(leaves),
            *self.statement(INDENT, self.new_array("ids", ids)),
            *self._loop(range(ids.length), f"{self.item('ids', 'i')} = {found}"),
            *self.give(INDENT, ids, "ids"),
        ]
