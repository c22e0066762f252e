"""A model as if/else code in any language. A subclass of `Writer` spells the statements.

A tree gets a function for each output, simplified for that output. A forest gets a function for
each tree, which gives the leaf's rule id and values, and functions that combine those.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from attrs import frozen

from rulecraft.exporters.lowering import Branches, Membership, Test, lower, opposite
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.forest import Forest, Model, require_model, scores_of
from rulecraft.model.nodes import Leaf
from rulecraft.model.outputs import Answer, Computed, Output, Prediction, Probability, RuleId
from rulecraft.model.schema import Category, Column, Label, Value
from rulecraft.model.simplify import simplified
from rulecraft.model.tree import Tree

Lines = list[str]

INDENT = "    "
LEAF = tuple[float, ...]

# More cases than this, in a row on one column and each with a bare answer, become a lookup.
_MOST_CASES_TESTED = 8
_LONGEST_NAME = 30


class Function(NamedTuple):
    """It takes a row or, if it is one of a forest's trees, the values of some `columns`."""

    name: str
    summary: str
    gives: object  # the type of its result, as Python writes it
    body: Lines
    columns: Sequence[Column] | None = None


class Entry(NamedTuple):
    """One key of a lookup. None is the key of missing values."""

    key: Category | None
    answer: Answer
    comment: str


class Term(NamedTuple):
    """An expression or, until a sum takes it in, `value[k]` of the leaf reached in a `tree`."""

    code: str = ""
    compound: bool = False
    tree: int | None = None
    k: int = 0


@frozen
class _RuleAndValue(RuleId):
    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        return rule, *leaf.value


class Writer(ABC):
    """`variables` has the identifier of each tested column."""

    def __init__(self, model: Model, reserved: Collection[str]) -> None:
        require_model(model)
        self.model = model
        self.variables = variable_names((column.name for column in model.tested_columns), reserved)

    @abstractmethod
    def literal(self, value: Value) -> str: ...

    @abstractmethod
    def test(self, test: Test, indent: str) -> str: ...

    @abstractmethod
    def read(self, column: Column, used: bool) -> Lines:
        """Set a column's variable from the row. One that is not used is only checked."""

    @abstractmethod
    def if_then(self, indent: str, test: str, body: Lines) -> Lines: ...

    @abstractmethod
    def give(self, indent: str, result: str | Sequence[str], comment: str = "") -> Lines:
        """Return an expression, or a tuple of several."""

    @abstractmethod
    def look_up(
        self, indent: str, column: Column, entries: Sequence[Entry], gives: object
    ) -> Lines:
        """Return the answer for the column's value, if it is one of the keys."""

    @abstractmethod
    def call(self, name: str, function: str, arguments: Sequence[str]) -> Lines:
        """Name the result of `_scores`, or of the arithmetic: `_add`, `_exp` or `max`."""

    @abstractmethod
    def vote(self, labels: Sequence[Label], merits: Sequence[str]) -> tuple[Lines, str]:
        """Statements, and then an expression for the first label with the largest merit."""

    @abstractmethod
    def leaves(self, calls: Sequence[tuple[str, Sequence[str]]]) -> Lines:
        """Return a list of what these functions give for these arguments."""

    @abstractmethod
    def rule_ids(self) -> Lines:
        """Return the first item of each of `_leaves(row)`."""

    @abstractmethod
    def fetch_leaves(self) -> Lines:
        """Call `_leaves(row)`, for `leaf_values` to read."""

    @abstractmethod
    def leaf_values(self, k: int, trees: range) -> str:
        """Arguments for `_add`: `value[k]` of the leaf reached in each of these trees."""

    def functions(self) -> Iterator[Function]:
        model, classes = self.model, self.model.classes
        body = self._tree_body if isinstance(model, Tree) else self._forest_body
        label = type(classes[0]) if classes else float
        summary = f"The {'label' if classes else 'number'} that the model gives the row."
        yield Function("predict", summary, label, body(Prediction(), label))
        if classes:
            summary = "The probability of each class, in the order of CLASSES."
            yield Function("predict_proba", summary, LEAF, body(Probability(), LEAF))
        if isinstance(model, Tree):
            summary = "The id of the rule that decides the row."
            yield Function("rule_id", summary, int, body(RuleId(), int))
        else:
            yield from self._forest_functions(model)

    def _tree_body(self, output: Output, gives: object) -> Lines:
        (tree,) = simplified(self.model, output).trees
        return [*self._reads(tree), *self._statements(lower(tree, output), gives, INDENT)]

    def _reads(self, small: Model) -> Lines:
        used = {column.name for column in small.tested_columns}
        columns = sorted(self.model.tested_columns, key=lambda column: column.name not in used)
        return [line for column in columns for line in self.read(column, column.name in used)]

    def _statements(self, branches: Branches, gives: object, indent: str) -> Lines:
        cases, answer, comment, _ = branches
        if gives is bool and cases and not cases[-1][1].cases and cases[-1][1].answer != answer:
            # The last test only picks True or False, so it is the answer itself.
            *cases, (test, then) = cases
            ends = {then.answer: then.support, answer: comment}
            both = "; ".join(f"{truth}: {ends[truth]}" for truth in (True, False) if ends[truth])
            ending = self.give(
                indent, self.test(test if then.answer else opposite(test), indent), both
            )
        elif isinstance(answer, tuple):
            ending = self.give(indent, list(map(self.literal, answer)), comment)
        else:
            ending = self.give(indent, self.literal(answer), comment)
        lines: Lines = []
        many = len(cases) > _MOST_CASES_TESTED
        for name, alike in groupby(cases, _looked_up_column) if many else [(None, cases)]:
            run = list(alike)
            if name is not None and len(run) > _MOST_CASES_TESTED:
                entries = [
                    Entry(key, then.answer, then.support)
                    for test, then in run
                    for key in cast(Membership, test).listed
                ]
                lines += self.look_up(indent, run[0][0].column, entries, gives)
                continue
            for test, then in run:
                code = self.test(test, indent)
                lines += self.if_then(indent, code, self._statements(then, gives, indent + INDENT))
        return lines + ending

    def _forest_body(self, output: Output, gives: object) -> Lines:
        assert isinstance(output, Computed)
        model, steps = self.model, _Steps(self)
        scores = [Term(f"scores[{k}]") for k in range(model.combination.n_scores(model.schema))]
        parts = [term.code for term in output.of_scores(model, scores, steps.arithmetic)]
        ending = self.give(INDENT, parts if gives == LEAF else parts[0])
        return [*self.call("scores", "_scores", ["row"]), *steps.lines, *ending]

    def _forest_functions(self, forest: Forest) -> Iterator[Function]:
        summary = "The id of the rule in each tree."
        yield Function("rule_id", summary, tuple[int, ...], self.rule_ids())

        steps = _Steps(self)
        sums = scores_of(forest, lambda i, k: Term(tree=i, k=k), steps.arithmetic)
        ending = self.give(INDENT, [each.code for each in sums])
        body = [*self.fetch_leaves(), *steps.lines, *ending]
        summary = f"The {'sums' if forest.combination.adds else 'means'} of the trees' values."
        yield Function("_scores", summary, LEAF, body)

        small, output = simplified(forest, RuleId()), _RuleAndValue()
        trees = {f"_tree_{number}": tree for number, tree in enumerate(small.trees, 1)}
        calls = [
            (name, [self.variables[column.name] for column in tree.tested_columns])
            for name, tree in trees.items()
        ]
        summary = "For each tree, the rule id and the values of the leaf that the row reaches."
        yield Function("_leaves", summary, list[LEAF], [*self._reads(small), *self.leaves(calls)])
        for name, tree in trees.items():
            body = self._statements(lower(tree, output), LEAF, INDENT)
            yield Function(name, "", LEAF, body, tree.tested_columns)


def _looked_up_column(case: tuple[Test, Branches]) -> str | None:
    """The column, if the case sends some listed categories straight to an answer."""
    test, then = case
    is_list = isinstance(test, Membership) and not test.negated
    return test.column.name if is_list and not then.cases else None


class _Steps:
    """Arithmetic that writes a statement for each long or shared result, and names it."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.counts = writer, Counter[str]()
        self.lines: Lines = []
        self.arithmetic = Arithmetic[Term](
            number=lambda number: Term(writer.literal(float(number))),
            add=self._add,
            subtract=lambda a, b: _infix(a, "-", b),
            multiply=lambda a, b: _infix(a, "*", b),
            divide=lambda a, b: _infix(a, "/", b),
            exp=lambda power: self._call("power", "_exp", [power.code]),
            maximum=lambda terms: self._call("top", "max", [term.code for term in terms]),
            vote=self._vote,
        )

    def _add(self, terms: Sequence[Term]) -> Term:
        trees = [term.tree for term in terms if term.tree is not None]
        arguments = [term.code for term in terms if term.tree is None]
        if not trees and len(terms) <= 2:
            return _infix(terms[0], "+", terms[1]) if terms[1:] else terms[0]
        if trees:
            # A sum's trees are evenly spaced, and only its base comes before them.
            run = range(trees[0], trees[-1] + 1, trees[1] - trees[0] if trees[1:] else 1)
            arguments.append(self.writer.leaf_values(terms[-1].k, run))
        return self._call("total", "_add", arguments)

    def _vote(self, labels: Sequence[Label], merits: Sequence[Term]) -> Term:
        lines, code = self.writer.vote(labels, [merit.code for merit in merits])
        self.lines += lines
        return Term(code)

    def _call(self, stem: str, function: str, arguments: Sequence[str]) -> Term:
        self.counts[stem] += 1
        name = f"{stem}_{self.counts[stem]}"
        self.lines += self.writer.call(name, function, arguments)
        return Term(name)


def _infix(left: Term, operator: str, right: Term) -> Term:
    operands = (f"({term.code})" if term.compound else term.code for term in (left, right))
    return Term(f" {operator} ".join(operands), compound=True)


def variable_names(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """A distinct identifier for each column, as near to its name as may be.

    >>> list(variable_names(["SalePrice", "class", "2nd pay", "a b", "a_b"], ["class"]).values())
    ['sale_price', 'class_', 'column_2nd_pay', 'a_b', 'a_b_2']
    """
    variables: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = _stem(name)
        variable, count = stem + "_" * (stem in reserved), 1
        while variable in taken:
            count += 1
            variable = f"{stem}_{count}"
        taken.add(variable)
        variables[name] = variable
    return variables


def _stem(name: str) -> str:
    # Python folds identifiers to NFKC, so two that differ only before folding would be one.
    words = unicodedata.normalize("NFKC", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    letters = "".join(c if c.isalnum() and f"_{c}".isidentifier() else " " for c in words)
    stem = "_".join(letters.split())[:_LONGEST_NAME]
    return (stem if stem.isidentifier() else f"column_{stem}").rstrip("_")
