"""The form that has only sympy's own classes. Everything in it is a real number."""

from collections.abc import Sequence
from datetime import date
from functools import reduce
from typing import Any, assert_never

import sympy
from sympy import Add, And, Eq, Float, Gt, Integer, Le, Mul, Ne, Or, Pow, Rational, Symbol

from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test
from rulecraft.exporters.sympy.form import Form
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.outputs import Answer, Output, Prediction
from rulecraft.model.schema import Column, Label, Value, microseconds
from rulecraft.model.scorecard import Scorecard

UNSEEN = -1
# A Float prints this many digits, and a float64 may need the larger number.
USUAL_DIGITS, ALL_DIGITS = 15, 17
_DAY = 86_400_000_000


class PlainForm(Form):
    """No value is missing, and text is its position among a column's categories or the classes."""

    def constant(self, answer: Answer) -> Expression:
        assert not isinstance(answer, tuple)
        return number(self.model.classes.index(answer) if isinstance(answer, str) else answer)

    def test(self, test: Test) -> Expression:
        column = test.column
        subject = symbol(column)
        match test:
            case NullTest(_, negated):
                return sympy.sympify(negated)
            case Comparison(_, above, bound):
                return (Gt if above else Le)(subject, plain_value(bound, column))
            case Membership(_, negated, members):
                own = [each for each in members if each in column.codes or not column.categories]
                values = [plain_value(each, column) for each in own if each not in column.missing]
                join, relation = (And, Ne) if negated else (Or, Eq)
                return join(*(relation(subject, each, evaluate=False) for each in values))
            case _:
                assert_never(test)

    def equals(self, prediction: Expression, label: Answer) -> Expression:
        return Eq(prediction, self.constant(label), evaluate=False)

    def piecewise(self, *pairs: tuple[Expression, Any]) -> Expression:
        return sympy.Piecewise(*pairs)

    def rule_ids(self, *ids: Expression) -> Expression:
        return sympy.Tuple(*ids)

    def arithmetic(self, output: Output) -> Arithmetic[Expression]:
        # A scorecard's round points often tie, and then the order of adding decides the label.
        votes = isinstance(output, Prediction) and bool(self.model.classes)
        in_order = votes and isinstance(self.model, Scorecard)
        return Arithmetic[Expression](
            number=number,
            add=lambda terms: reduce(_add_alone, terms) if in_order else Add(*terms),
            subtract=lambda first, second: first - second,
            multiply=Mul,
            divide=lambda first, second: first / second,
            exp=lambda power: sympy.exp(power, evaluate=False),
            # It serves only to keep floats from overflowing, and Julia's printer has no Max.
            maximum=lambda terms: Integer(0),
            vote=self._vote,
        )

    def _vote(self, labels: Sequence[Label], merits: Sequence[Expression]) -> Expression:
        """A sum in which only the winner's term is not zero.

        In a condition, sympy would multiply the trees out into one Piecewise, of exponential size.
        """
        # Undoing a mean's division keeps a tied vote exactly tied.
        scale = 1 if self.model.combination.adds else len(self.model.trees)

        def beats(later: int, earlier: int) -> Expression:
            lead = sympy.sign(scale * merits[later] - scale * merits[earlier], evaluate=False)
            return sympy.ceiling(lead / 2, evaluate=False)

        def wins(k: int) -> Expression:
            others = (j for j in range(len(labels)) if j != k)
            return Mul(*(beats(k, j) if j < k else 1 - beats(j, k) for j in others))

        codes = map(self.constant, labels)
        return Add(*(code * wins(k) for k, code in enumerate(codes) if code != 0))


def _add_alone(total: Expression, term: Expression) -> Expression:
    """One addition, which the power of 1.0 keeps sympy from merging into the next."""
    return Pow(total + term, Float(1), evaluate=False)


def symbol(column: Column) -> Expression:
    return Symbol(column.name, real=True)


def number(value: float) -> Expression:
    """A number that has the very value of a float64, and that every printer gives back."""
    if isinstance(value, int) or (value.is_integer() and abs(value) < 2**53):
        return Integer(int(value))
    is_short = float(f"{value:.{USUAL_DIGITS}g}") == value
    return Float(value) if is_short else Float(value, ALL_DIGITS)


def plain_value(value: Value, column: Column) -> Expression:
    """A value as a number. Dates count days from 1970, and times count microseconds."""
    assert value is not None
    if isinstance(value, date):
        return Rational(microseconds(value), _DAY if column.kind == "date" else 1)
    known = column.alias_of.get(value, value)
    return number(column.codes.get(known, UNSEEN) if isinstance(known, str) else known)
