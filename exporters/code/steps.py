"""The model's arithmetic as statements, with a name for each long or shared result."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulecraft.exporters.code.writer import Kind, Lines, Run, Writer
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.schema import Label


class Term(NamedTuple):
    """An expression or, until a sum takes it in, value k of the leaf reached in a `tree`."""

    code: str = ""
    compound: bool = False
    is_number: bool = False
    tree: int | None = None
    k: int = 0

    @property
    def operand(self) -> str:
        return f"({self.code})" if self.compound else self.code


class Steps:
    """Using its `arithmetic` adds to its `lines`. `leaf` is the kind that the trees give."""

    def __init__(self, writer: Writer, leaf: Kind = "number") -> None:
        self.writer, self.leaf, self.counts = writer, leaf, Counter[str]()
        self.lines: Lines = []
        self.arithmetic = Arithmetic[Term](
            number=lambda number: Term(writer.literal(float(number)), is_number=True),
            add=self._add,
            subtract=lambda a, b: _infix(a, "-", b),
            multiply=lambda a, b: Term(writer.product(a.operand, b.operand), compound=True),
            divide=lambda a, b: _infix(a, "/", b),
            exp=lambda power: self._named("power", writer.exp, power.code),
            maximum=lambda terms: self._named("top", writer.maximum, [t.code for t in terms]),
            vote=self._vote,
        )

    def _add(self, terms: Sequence[Term]) -> Term:
        trees = [term.tree for term in terms if term.tree is not None]
        if not trees and len(terms) <= 2:
            return _infix(terms[0], "+", terms[1]) if terms[1:] else terms[0]
        codes, run = [term.code for term in terms if term.tree is None], None
        if trees:
            # A sum's trees are evenly spaced, and only its base comes before them.
            step = trees[1] - trees[0] if trees[1:] else 1
            run = Run(self.leaf, terms[-1].k, range(trees[0], trees[-1] + 1, step))
        return self._named("total", self.writer.add, codes, run)

    def _vote(self, labels: Sequence[Label], merits: Sequence[Term]) -> Term:
        writer = self.writer
        if len(labels) == 2:
            return Term(self._one_of_two(labels, *merits))
        lines, code = writer.vote([merit.code for merit in merits])
        self.lines += lines
        return Term(code)

    def _one_of_two(self, labels: Sequence[Label], first: Term, second: Term) -> str:
        wins, loses = f"{second.code} > {first.code}", f"{second.code} <= {first.code}"
        if second.is_number:
            wins, loses = f"{first.code} < {second.code}", f"{first.code} >= {second.code}"
        if isinstance(labels[1], bool):
            return wins if labels[1] else loses
        return self.writer.either(wins, *map(self.writer.label, reversed(labels)))

    def _named(self, stem: str, spell: Callable[..., Lines], *operands: object) -> Term:
        self.counts[stem] += 1
        name = self.writer.identifier(f"{stem}_{self.counts[stem]}")
        self.lines += spell(name, *operands)
        return Term(name)


def _infix(left: Term, operator: str, right: Term) -> Term:
    return Term(f"{left.operand} {operator} {right.operand}", compound=True)
