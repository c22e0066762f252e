"""A forest's arithmetic in SQL. Every compound term is in parentheses, which fixes the order."""

from collections.abc import Callable, Sequence
from functools import cache

from attrs import evolve
from toolz import partition_all

from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.layout import BREAK, indented
from rulecraft.exporters.sql.spelling import literal
from rulecraft.model.arithmetic import EXP_LIMIT, SUM_GROUP, Arithmetic
from rulecraft.model.forest import Forest, class_merits, values

# Gives short references to some terms, so that each is written and computed once.
Share = Callable[[str, Sequence[str]], Sequence[str]]

_LINE = 80


def arithmetic(dialect: Dialect) -> Arithmetic[str]:
    low, high = dialect.double(-EXP_LIMIT), dialect.double(EXP_LIMIT)

    def maximum(terms: Sequence[str]) -> str:
        if len(terms) == 1:
            return terms[0]
        # Engines limit a function's arguments.
        groups = partition_all(SUM_GROUP, terms)
        return maximum(
            [
                g[0] if len(g) == 1 else dialect.greatest + _joined(g, ", ", f",{BREAK}")
                for g in groups
            ]
        )

    return Arithmetic(
        number=lambda number: dialect.double(float(number)),
        add=lambda terms: terms[0] if len(terms) == 1 else _joined(terms, " + ", f"{BREAK}+ "),
        subtract=lambda a, b: f"({a} - {b})",
        multiply=lambda a, b: f"({a} * {b})",
        divide=lambda a, b: f"({a} / {b})",
        exp=lambda power: f"exp({dialect.least}({dialect.greatest}({power}, {low}), {high}))",
        maximum=maximum,
    )


def _joined(terms: Sequence[str], on_one_line: str, on_many: str) -> str:
    if sum(map(len, terms)) <= _LINE and not any(BREAK in term for term in terms):
        return f"({on_one_line.join(terms)})"
    return f"({indented(on_many.join(terms))}{BREAK})"


def linked(forest: Forest, scored: Sequence[str], dialect: Dialect, share: Share) -> Sequence[str]:
    """The forest's `values`. Softmax uses its top score and its total once for each class."""
    using = plain = arithmetic(dialect)
    if forest.boosting and forest.boosting.link == "softmax":
        total = cache(lambda whole: share("total", [whole])[0])
        using = evolve(
            plain,
            maximum=lambda terms: share("top", [plain.maximum(terms)])[0],
            divide=lambda part, whole: plain.divide(part, total(whole)),
        )
    return values(forest, scored, using)


def vote(forest: Forest, scored: Sequence[str], dialect: Dialect) -> str:
    """The first class with the most merit."""
    using = arithmetic(dialect)
    merits = class_merits(forest, scored, using)
    *labels, last = (literal(label, dialect) for label in forest.classes)
    if not labels:
        return last
    if len(labels) == 1:
        opening, tests = "CASE", [f"{merits[0]} >= {merits[1]}"]
    else:
        opening, tests = f"CASE {using.maximum(merits)}", list(merits[:-1])
    lines = [f"WHEN {test} THEN {label}" for test, label in zip(tests, labels, strict=True)]
    return f"{opening}{indented(BREAK.join([*lines, f'ELSE {last}']))}{BREAK}END"
