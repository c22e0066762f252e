"""The Python that joins the leaves of a forest's trees into its answers."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rulecraft.exporters.python_text import INDENT, bracketed, literal
from rulecraft.model.arithmetic import Arithmetic


class Term(NamedTuple):
    """An expression. With `tree`, it is that tree's item in the sequence that `code` names."""

    code: str
    compound: bool = False
    tree: int | None = None


class Steps:
    """Arithmetic that writes a statement for each long or shared result, and names it."""

    def __init__(self, needs: set[str]) -> None:
        self.needs = needs
        self.lines: list[str] = []
        self._counts = Counter[str]()
        self.arithmetic = Arithmetic[Term](
            number=lambda number: Term(literal(float(number))),
            add=self._add,
            subtract=lambda a, b: _infix(a, "-", b),
            multiply=lambda a, b: _infix(a, "*", b),
            divide=lambda a, b: _infix(a, "/", b),
            exp=self._exp,
            maximum=lambda terms: self._call("top", "max", [term.code for term in terms]),
        )

    def _add(self, terms: Sequence[Term]) -> Term:
        leaves = [term for term in terms if term.tree is not None]
        others = [term.code for term in terms if term.tree is None]
        if len(terms) == 1:
            return Term(source(terms[0]), terms[0].compound)
        if len(terms) == 2 and not leaves:
            return _infix(terms[0], "+", terms[1])
        self.needs.add("_add")
        if not leaves:
            return self._call("total", "_add", others)
        # A sum's trees are evenly spaced, and only a boosted sum's base comes before them.
        trees = [term.tree for term in terms if term.tree is not None]
        step = trees[1] - trees[0] if len(trees) > 1 else 1
        assert trees == list(range(trees[0], trees[-1] + 1, step))
        assert list(terms[len(others) :]) == leaves
        some = f"{leaves[0].code}[{trees[0]}:{trees[-1] + 1}{f':{step}' * (step > 1)}]"
        return self._call("total", "_add", [*others, f"*{some}"])

    def _exp(self, power: Term) -> Term:
        self.needs.add("_exp")
        return self._call("power", "_exp", [power.code])

    def _call(self, stem: str, function: str, arguments: Sequence[str]) -> Term:
        self._counts[stem] += 1
        name = f"{stem}_{self._counts[stem]}"
        self.lines += bracketed(INDENT, f"{name} = {function}(", arguments, ")")
        return Term(name)


def source(term: Term) -> str:
    """The term as an expression that stands alone."""
    return term.code if term.tree is None else f"{term.code}[{term.tree}]"


def _infix(left: Term, operator: str, right: Term) -> Term:
    operands = (f"({term.code})" if term.compound else source(term) for term in (left, right))
    return Term(f" {operator} ".join(operands), compound=True)
