"""The model's picture, and the same as an outline wherever the picture would be too small."""

import re
from collections.abc import Iterator

from rulecraft.exporters.pictures.captions import Caption, briefly, describe_event, picture
from rulecraft.exporters.pictures.svg import to_svg
from rulecraft.model.forest import Model
from rulecraft.model.points import describe_label, describe_score, points_format
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import describe_support, show_value
from rulecraft.review.report.markup import safe, words

# A wide picture shrinks to fit the page, down to this scale.
_LEAST_SCALE = 0.7


def pictured(model: Model, tree: int | None) -> str:
    """A printed page always gets the outline, which can break between its lines."""
    svg: str = to_svg(model, tree=tree)
    width = int(re.findall(r'width="(\d+)"', svg[:200])[0])
    svg = re.sub(r'<g data-rule="(\d+)">(.*?)</g>', r'<a href="#rule-\1">\2</a>', svg, flags=re.S)
    fits = f"@container (min-width: {width * _LEAST_SCALE:.0f}px)"
    style = (
        f"@media screen {{ {fits} {{ #drawn {{ display: block }} #outline {{ display: none }} }} }}"
    )
    if isinstance(model, Scorecard):
        lines, deepest = _card_lines(model), 0
    else:
        root = picture(model, tree, "report").root
        lines, deepest = _tree_lines(root, 0), model.trees[tree or 0].depth
    kind = type(model).__name__.lower()
    return (
        f'<style>{style}</style><div class="picture">'
        f'<div id="drawn" style="max-width:{width}px">{svg}</div>'
        f'<div id="outline" class="{kind}" style="--deepest:{deepest or 1}">'
        f"{''.join(lines)}</div></div>"
    )


def _tree_lines(node: Caption, depth: int) -> Iterator[str]:
    if node.rule is None:
        yield _line(depth, node.brief, None, "", node.support)
    else:
        answer = f'<i style="background:{node.colour}"></i>{safe(node.answer)}'
        yield _line(depth, node.brief, node.rule, answer, node.support, node.event)
    for child in node.children:
        yield from _tree_lines(child, depth + 1)


def _card_lines(card: Scorecard) -> Iterator[str]:
    spec, schema, base = points_format(card), card.schema, card.combination.base
    labels = [f"{show_value(label)}: " for label in card.classes] if base[1:] else [""]

    def shown(points: tuple[float, ...]) -> str:
        return safe(", ".join(f"{name}{x:{spec}}" for name, x in zip(labels, points, strict=True)))

    yield words(
        f"{describe_score(card)}.", "Add the points of every rule met.", describe_label(card)
    )
    yield _line(0, "start", None, shown(base), describe_support(card.stats, schema))
    for rule in card.rules:
        notes = describe_support(rule.stats, schema), describe_event(rule.stats, card.stats, schema)
        yield _line(0, briefly(rule.conditions, schema), rule.id, shown(rule.points), *notes)


def _line(depth: int, condition: str, rule: int | None, answer: str, *notes: str) -> str:
    """`answer` is HTML."""
    link = "" if rule is None else f'<a href="#rule-{rule}">rule {rule}</a>'
    return (
        f'<div class="line" style="--depth:{depth}"><span>{safe(condition)}</span>'
        f"<span>{link}<strong>{answer}</strong></span>"
        f"<small>{safe(' · '.join(filter(None, notes)))}</small></div>\n"
    )
