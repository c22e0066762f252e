"""A tree as one flat `cases` block, which needs only the amsmath package."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from rulecraft.errors import RulecraftError
from rulecraft.exporters.outputs import class_position
from rulecraft.model.checks import require_tree
from rulecraft.model.conditions import Among, Condition, Interval, Missing, Present
from rulecraft.model.paths import Rule, paths
from rulecraft.model.schema import Column, Label, Value
from rulecraft.model.simplify import Output, simplify
from rulecraft.model.text import show_estimate, show_name, show_value, target_spread
from rulecraft.model.tree import Tree

# TeX cannot build a box much taller than this.
MAX_LINES = 800
_LINE_WIDTH = 56

_SYMBOLS = {
    **{c: "\\" + c for c in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "'": r"\texttt{\char13}",
    "`": r"\texttt{\char18}",
    **{
        c: rf"\{name}{{}}"
        for c, name in zip(
            "ßæÆœŒøØłŁ", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True
        )
    },
    "£": r"\pounds{}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "°": r"$^\circ$",
    "±": r"$\pm$",
    "²": "$^2$",
    "³": "$^3$",
    "µ": r"$\mu$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    **{c: rf"$\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: rf"$\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"},
    "λ": r"$\lambda$",
    "Λ": r"$\Lambda$",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def to_latex(model: Tree, output: Output = "prediction", label: Label | None = None) -> str:
    """The prediction, the probability of `label` or the rule id, with a case for each rule.

    The result goes in math mode. Estimates are rounded for reading; thresholds are not.
    """
    position = class_position(require_tree(model, "to_latex"), output, label)
    tree = simplify(model, output)
    spread = target_spread(tree.root)

    def answer(rule: Rule) -> str:
        if output == "rule_id":
            return str(rule.id)
        if output == "prediction" and tree.classes:
            return latex_value(tree.prediction(rule.leaf))
        return _number(show_estimate(rule.leaf.value[position], spread))

    lines: list[str] = []
    for rule in paths(tree):
        first, *others = _wrap(_clauses(rule, tree))
        lines += [f"  {answer(rule)} & {first}", *(rf"  & \quad {line}" for line in others)]
        if len(lines) > MAX_LINES:
            raise RulecraftError(
                f"These rules take over {MAX_LINES} lines, too many for one LaTeX formula. "
                "Fit a tree with fewer leaves, or list them with `rules`."
            )
    cases = " \\\\\n".join(lines)
    return f"{_title(tree, output, position)} = \\begin{{cases}}\n{cases}\n\\end{{cases}}"


def latex_value(value: Value) -> str:
    r"""A threshold, category or label, for math mode.

    >>> print(latex_value(2.5e-9), latex_value("été"))
    2.5 \cdot 10^{-9} \text{\'{e}t\'{e}}
    """
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return _number(show_value(value)) if is_number else _text(show_value(value))


def _title(tree: Tree, output: Output, position: int) -> str:
    target = _text(show_name(tree.schema.target or "prediction"))
    if output == "probability":
        return f"P({target} = {latex_value(tree.classes[position])})"
    return _text("rule") if output == "rule_id" else target


def _clauses(rule: Rule, tree: Tree) -> Iterator[list[str]]:
    """Each condition, as the pieces between which a line may break."""
    if not rule.conditions:
        yield [_text("always")]
    for i, condition in enumerate(rule.conditions or ()):
        column = tree.schema.column(condition.column)
        pieces = _condition(condition, column)
        if isinstance(condition, Interval | Among) and condition.missing and column.has_missing:
            pieces[-1] += r" \text{ or missing}"
            if len(rule.conditions or ()) > 1:
                pieces[0] = "(" + pieces[0]
                pieces[-1] += ")"
        yield [(r"\text{ and } " if i else r"\text{if } ") + pieces[0], *pieces[1:]]


def _condition(condition: Condition, column: Column) -> list[str]:
    name = _text(show_name(column.name))
    match condition:
        case Missing():
            return [rf"{name} \text{{ is missing}}"]
        case Present():
            return [rf"{name} \text{{ is not missing}}"]
        case Interval(_, above, None):
            return [f"{name} > {latex_value(above)}"]
        case Interval(_, above, at_most):
            lower = "" if above is None else f"{latex_value(above)} < "
            return [rf"{lower}{name} \le {latex_value(at_most)}"]
        case Among(_, values) if column.kind == "boolean":
            return [rf"{name} \text{{ is {str(True in values).lower()}}}"]
        case Among(_, values, _, excluded):
            one, many = ("=", r"\in") if excluded is None else (r"\ne", r"\notin")
            shown = list(
                map(latex_value, column.in_order(values if excluded is None else excluded))
            )
            if len(shown) == 1:
                return [f"{name} {one} {shown[0]}"]
            first, *middle, last = shown
            return [rf"{name} {many} \{{{first},", *(f"{each}," for each in middle), rf"{last}\}}"]
        case _:
            assert_never(condition)


def _wrap(clauses: Iterable[Sequence[str]]) -> list[str]:
    """Lines that fit a page. A clause is broken only if it is longer than a line."""
    lines = [""]
    for clause in clauses:
        whole = " ".join(clause)
        for piece in clause if _width(whole) > _LINE_WIDTH else [whole]:
            if lines[-1] and _width(lines[-1]) + _width(piece) > _LINE_WIDTH:
                lines.append("")
            lines[-1] = f"{lines[-1]} {piece}".lstrip()
    return lines


def _width(code: str) -> int:
    """Roughly how many characters some LaTeX shows."""
    return len(re.sub(r"\\[a-zA-Z]+|[{}$]", "", code))


def _number(shown: str) -> str:
    digits, _, power = shown.partition("e")
    return rf"{digits} \cdot 10^{{{int(power)}}}" if power else digits


def _text(text: str) -> str:
    escaped = "".join(map(_character, text))
    # TeX would join hyphens into a dash, and spaces into one.
    return r"\text{" + re.sub(r"([- ])(?=\1)", r"\1{}", escaped) + "}"


def _character(character: str) -> str:
    """A character in the fonts that every TeX has, or else its code point."""
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{letter}}}"
    return rf"\texttt{{[U+{ord(character):04X}]}}"
