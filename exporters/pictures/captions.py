"""What a picture says of each node, and in which colours. SVG and DOT draw the same captions."""

from collections.abc import Callable, Iterable, Sequence
from colorsys import hls_to_rgb
from functools import lru_cache
from typing import NamedTuple

from attrs import frozen

from rulecraft.model.conditions import Condition
from rulecraft.model.forest import Forest, Model, pick_tree
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import conditions
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Counts, Stats
from rulecraft.model.text import (
    describe,
    describe_all,
    event_table,
    plural,
    show_estimate,
    show_name,
    show_value,
    target_spread,
)
from rulecraft.model.tree import Tree
from rulecraft.support.display import joined

GREY = "#9aa3af"
# Neighbours differ in lightness as well as hue, for colour-blind readers and grey printers.
_CLASS_COLOURS = ("#e8833a", "#2f7fc1", "#4cb391", "#c8508f", "#e5c02e", "#7458b5", "#8a5a3c")
_LOW, _HIGH = "#9fd8cb", "#1d4f91"
_MOST_CLASSES_LISTED = 24
_END_OF_NAME = 20


class Caption(NamedTuple):
    """A node in words and colours. `mix` is a bar, as colours and their shares of its length.

    `brief` is the condition with a long name cut, and `event` a rule's figures for the event.
    """

    condition: str
    brief: str
    event: str
    answer: str
    support: str
    detail: str
    rule: int | None
    rows: int
    colour: str
    mix: tuple[tuple[str, float], ...]
    children: tuple[Caption, ...]

    @property
    def footnote(self) -> str:
        return self.support if self.rule is None else f"rule {self.rule}"


@frozen
class Picture:
    """The captions of a tree, with its title and the meaning of each colour."""

    title: str
    legend: tuple[tuple[str, str], ...]
    root: Caption


def picture(model: Model, position: int | None, action: str) -> Picture:
    tree = pick_tree(model, position, action)
    title = show_name(tree.schema.target or "prediction")
    if isinstance(model, Forest):
        title += f", tree {position} of the forest"
        title += ": what it adds to the score" if model.combination.adds else ""
    legend, paint = _class_colours(tree) if tree.classes else _number_colours(tree)

    def caption(node: Node, rule: int | None, children: Sequence[Caption]) -> Caption:
        # An imported split that knows no rows may know no value either.
        known = isinstance(node, Leaf) or node.stats.rows
        colour, mix = paint(node) if known else (GREY, ())
        return Caption(
            condition="all rows",
            brief="all rows",
            event="" if children else describe_event(node.stats, tree.root.stats, tree.schema),
            answer=tree.show_answer(node) if known else "",
            support=tree.show_support(node),
            detail=_class_counts(node, tree),
            rule=rule,
            rows=node.stats.rows,
            colour=colour,
            mix=mix,
            children=tuple(children),
        )

    def on_split(split: Split, children: list[Caption]) -> Caption:
        column = tree.schema.column(split.question.column)
        tests = [describe(each, column) for each in conditions(split.question)]
        named = [
            child._replace(condition=test, brief=_with_short_names(test, [column.name]))
            for child, test in zip(children, tests, strict=True)
        ]
        made, rows = caption(split, None, named), split.stats.rows
        if not rows:
            return made
        value = "" if tree.classes else f"{made.answer} · "
        return made._replace(support=value + plural(rows, "row"))

    return Picture(
        title, legend, tree.fold_rules(lambda leaf, rule: caption(leaf, rule, ()), on_split)
    )


def briefly(conditions: Sequence[Condition], schema: Schema) -> str:
    return _with_short_names(describe_all(conditions, schema), (each.column for each in conditions))


def _with_short_names(words: str, columns: Iterable[str]) -> str:
    """The words, with the middle of a column's long name left out so that its test shows."""
    for name in map(show_name, columns):
        if len(whole := joined(name)) > 2 * _END_OF_NAME + 1:
            words = words.replace(name, f"{whole[:_END_OF_NAME]}…{whole[-_END_OF_NAME:]}")
    return words


def describe_event(part: Stats, whole: Stats, schema: Schema) -> str:
    """A rule's rate of the event, its lift and its share of all events, if it has them."""
    figures = event_table([part], whole, schema)
    if not figures or None in figures.rows[0]:
        return ""
    (rate_name, _, share_name), (rate, lift, share) = figures.shown()
    if len(rate_name) > 2 * _END_OF_NAME:
        rate_name, share_name = "event rate", "of all events"
    return f"{rate_name}: {rate} · lift {lift} · {share} {share_name}"


@lru_cache(maxsize=1_024)
def blend(first: str, second: str, share: float) -> str:
    """The colour that lies this share of the way from the first to the second."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


# A legend, and for any node its colour and its bar.
type _Colours = tuple[
    tuple[tuple[str, str], ...], Callable[[Node], tuple[str, tuple[tuple[str, float], ...]]]
]


def _class_colours(tree: Tree) -> _Colours:
    colours = {label: class_colour(i) for i, label in enumerate(tree.classes)}

    def paint(node: Node) -> tuple[str, tuple[tuple[str, float], ...]]:
        stats = node.stats
        rows = stats.rows
        shares = [n / rows for n in stats.raw] if isinstance(stats, Counts) and rows else node.value
        mix = tuple(pair for pair in zip(colours.values(), shares, strict=True) if pair[1])
        return colours[tree.prediction(node)], mix

    legend = [(colour, show_value(label)) for label, colour in colours.items()]
    if len(legend) > _MOST_CLASSES_LISTED:
        legend[_MOST_CLASSES_LISTED:] = [("none", f"and {len(legend) - _MOST_CLASSES_LISTED} more")]
    return tuple(legend), paint


def class_colour(position: int) -> str:
    if position < len(_CLASS_COLOURS):
        return _CLASS_COLOURS[position]
    # Steps of the golden ratio keep any number of hues well apart.
    parts = hls_to_rgb(position * 0.618034 % 1, (0.38, 0.52, 0.66)[position % 3], 0.5)
    return "#" + bytes(round(255 * part) for part in parts).hex()


def _number_colours(tree: Tree) -> _Colours:
    low, high = (pick(leaf.value[0] for leaf in tree.leaves) for pick in (min, max))

    def paint(node: Node) -> tuple[str, tuple[tuple[str, float], ...]]:
        # Halves cannot overflow when subtracted.
        span = high / 2 - low / 2
        share = min(1.0, max(0.0, (node.value[0] / 2 - low / 2) / span)) if span else 1.0
        colour = blend(_LOW, _HIGH, share)
        return colour, ((colour, 0.05 + 0.95 * share),)

    spread = target_spread(tree.root)
    legend = (
        (_LOW, f"lowest, {show_estimate(low, spread)}"),
        (_HIGH, f"highest, {show_estimate(high, spread)}"),
    )
    return legend if low < high else (), paint


def _class_counts(node: Node, tree: Tree) -> str:
    if not isinstance(node.stats, Counts):
        return ""
    counts = [pair for pair in zip(tree.classes, node.stats.raw, strict=True) if pair[1]]
    commonest = sorted(counts, key=lambda pair: -pair[1])[:5]
    more = ", ..." if len(commonest) < len(counts) else ""
    return ", ".join(f"{show_value(label)}: {count:,}" for label, count in commonest) + more
