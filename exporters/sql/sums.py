"""A forest's arithmetic in SQL. Every compound term is in parentheses, which fixes the order."""

from collections.abc import Callable, Sequence

from toolz import partition_all

from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.layout import BREAK, indented
from rulecraft.exporters.sql.spelling import literal
from rulecraft.model.arithmetic import EXP_LIMIT, SUM_GROUP, Arithmetic
from rulecraft.model.schema import Label

type Share = Callable[[str, Sequence[str]], Sequence[str]]

_LINE = 80


def arithmetic(dialect: Dialect, share: Share = lambda name, terms: terms) -> Arithmetic[str]:
    """`share` gives short references to some terms, so that each is written and computed once."""
    low, high = dialect.double(-EXP_LIMIT), dialect.double(EXP_LIMIT)

    def maximum(terms: Sequence[str]) -> str:
        if len(terms) > SUM_GROUP:  # engines limit a function's arguments
            return maximum(list(map(maximum, partition_all(SUM_GROUP, terms))))
        return dialect.greatest + _joined(terms, ", ", f",{BREAK}") if terms[1:] else terms[0]

    def vote(classes: Sequence[Label], merits: Sequence[str]) -> str:
        *labels, last = (literal(label, dialect) for label in classes)
        if not labels:
            return last
        if len(labels) == 1:
            opening, tests = "CASE", [f"{merits[0]} >= {merits[1]}"]
        else:
            opening, tests = f"CASE {maximum(merits)}", list(merits[:-1])
        lines = [f"WHEN {test} THEN {label}" for test, label in zip(tests, labels, strict=True)]
        return f"{opening}{indented(BREAK.join([*lines, f'ELSE {last}']))}{BREAK}END"

    return Arithmetic(
        number=lambda number: dialect.double(float(number)),
        add=lambda terms: terms[0] if len(terms) == 1 else _joined(terms, " + ", f"{BREAK}+ "),
        subtract=lambda a, b: f"({a} - {b})",
        multiply=lambda a, b: f"({a} * {b})",
        divide=lambda a, b: f"({a} / {b})",
        exp=lambda power: f"exp({dialect.least}({dialect.greatest}({power}, {low}), {high}))",
        maximum=maximum,
        vote=vote,
        share=share,
    )


def _joined(terms: Sequence[str], on_one_line: str, on_many: str) -> str:
    if sum(map(len, terms)) <= _LINE and not any(BREAK in term for term in terms):
        return f"({on_one_line.join(terms)})"
    return f"({indented(on_many.join(terms))}{BREAK})"
