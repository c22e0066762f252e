"""A tree as one flat `cases` block, or a scorecard as a sum. They need only the amsmath package."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import assert_never

from rulecraft.errors import RulecraftError
from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test, lower_condition
from rulecraft.model import outputs
from rulecraft.model.conditions import Condition
from rulecraft.model.forest import Model, require_tree
from rulecraft.model.outputs import Output, OutputName, Prediction, Probability, RuleId
from rulecraft.model.paths import Rule, paths
from rulecraft.model.points import describe_label
from rulecraft.model.schema import Label, Schema, Value
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.simplify import simplified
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


def to_latex(
    model: Tree | Scorecard, output: OutputName = "prediction", label: Label | None = None
) -> str:
    """The prediction, the probability of `label` or the rule id, with a case for each rule.

    A scorecard is a sum, in which a condition in brackets is 1 if it holds and otherwise 0. The
    result goes in math mode. Estimates are rounded for reading; thresholds and points are not.
    """
    wanted = outputs.output_named(model, output, label)
    if isinstance(model, Scorecard):
        return _block("aligned", "", _sum(model, wanted), model)
    tree = simplified(require_tree(model, "to_latex"), wanted)
    return _block("cases", f"{_title(tree, wanted)} = ", _cases(tree, wanted), model)


def _block(environment: str, opening: str, lines: Iterable[str], model: Model) -> str:
    some = list(islice(lines, MAX_LINES + 1))
    if len(some) > MAX_LINES:
        raise RulecraftError(
            f"These rules take over {MAX_LINES} lines, too many for one LaTeX formula. "
            "Fit a model with fewer, or list them with `rules`."
        )
    body, comment = " \\\\\n".join(some), f"% rulecraft model {model.fingerprint}"
    return f"{opening}\\begin{{{environment}}}  {comment}\n{body}\n\\end{{{environment}}}"


def _cases(tree: Tree, wanted: Output) -> Iterator[str]:
    spread = target_spread(tree.root)

    def answer(rule: Rule) -> str:
        given = wanted.answer(tree, rule.leaf, rule.id)
        assert not isinstance(given, tuple)
        is_estimate = isinstance(given, float) and (wanted != Prediction() or not tree.classes)
        return _number(show_estimate(float(given), spread)) if is_estimate else latex_value(given)

    for rule in paths(tree):
        first, *others = _wrap(_clauses(rule.conditions or (), tree.schema, r"\text{if } "))
        yield f"  {answer(rule)} & {first}"
        yield from (rf"  & \quad {line}" for line in others)


def _sum(card: Scorecard, wanted: Output) -> Iterator[str]:
    """The score, a line for each rule, and then the output in terms of the score."""
    scores, many = card.combination, card.combination.link == "softmax"
    names = [f"s_{{{latex_value(label)}}}" for label in card.classes] if many else ["s"]

    def together(terms: Sequence[str]) -> str:
        return f"({', '.join(terms)})" if many else terms[0]

    yield f"  {together(names)} = {{}} & {together(list(map(latex_value, scores.base)))}"
    for rule in card.rules:
        sign = "-" if rule.points[0] < 0 and not many else "+"
        points = together([latex_value(x if many else abs(x)) for x in rule.points])
        lines = _wrap(_clauses(rule.conditions, card.schema, ""))
        lines[-1] += "]"
        yield rf"  & {{}} {sign} {points} \cdot [{lines[0]}"
        yield from (rf"  & \qquad {line}" for line in lines[1:])
    yield f"  {_title(card, wanted)} = {{}} & {_of_score(card, wanted, names)}"


def _of_score(card: Scorecard, wanted: Output, names: Sequence[str]) -> str:
    scores = card.combination
    if not card.classes:
        return "e^{s}" if scores.link == "exp" else "s"
    if wanted.place is None:
        return _text(describe_label(card).removeprefix("The label is ").removesuffix("."))
    if scores.link == "softmax":
        return rf"e^{{{names[wanted.place]}}} \big/ \textstyle\sum_k e^{{s_k}}"
    return f"1 / (1 + e^{{{'-' * (wanted.place == scores.odds_of)}s}})"


def latex_value(value: Value) -> str:
    r"""A threshold, category or label, for math mode.

    >>> print(latex_value(2.5e-9), latex_value("été"))
    2.5 \cdot 10^{-9} \text{\'{e}t\'{e}}
    """
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return _number(show_value(value)) if is_number else _text(show_value(value))


def _title(tree: Model, output: Output) -> str:
    target = _text(show_name(tree.schema.target or "prediction"))
    if isinstance(output, Probability):
        return f"P({target} = {latex_value(output.subject(tree))})"
    return _text("rule") if isinstance(output, RuleId) else target


def _clauses(conditions: Sequence[Condition], schema: Schema, opening: str) -> Iterator[list[str]]:
    """Each condition, as the pieces between which a line may break."""
    if not conditions:
        yield [_text("always")]
    for i, condition in enumerate(conditions):
        column = schema.column(condition.column)
        *lower_end, test = lower_condition(condition, column)
        pieces = _pieces(test)
        if lower_end and isinstance(lower_end[0], Comparison):
            pieces[0] = f"{latex_value(lower_end[0].bound)} < {pieces[0]}"
        if not isinstance(test, NullTest) and test.if_missing and column.has_missing:
            pieces[-1] += r" \text{ or missing}"
            if len(conditions) > 1:
                pieces[0] = "(" + pieces[0]
                pieces[-1] += ")"
        yield [(r"\text{ and } " if i else opening) + pieces[0], *pieces[1:]]


def _pieces(test: Test) -> list[str]:
    name = _text(show_name(test.column.name))
    match test:
        case NullTest(_, negated):
            return [rf"{name} \text{{ is {'not ' * negated}missing}}"]
        case Comparison(_, above, bound):
            sign = ">" if above else r"\le"
            return [f"{name} {sign} {latex_value(bound)}"]
        case Membership(column, negated, members) if column.kind == "boolean":
            return [rf"{name} \text{{ is {str(members[0] != negated).lower()}}}"]
        case Membership(_, negated, members):
            one, many = (r"\ne", r"\notin") if negated else ("=", r"\in")
            first, *others = map(latex_value, members)
            if not others:
                return [f"{name} {one} {first}"]
            middle = (f"{each}," for each in others[:-1])
            return [rf"{name} {many} \{{{first},", *middle, rf"{others[-1]}\}}"]
        case _:
            assert_never(test)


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
