"""A tree in Graphviz's DOT language."""

from collections.abc import Iterator
from itertools import count
from textwrap import wrap

from rulecraft.exporters.pictures.captions import Caption, blend, picture
from rulecraft.model.forest import Model

_LINE_LENGTH = 40
# Graphviz refuses a quoted string of more than 16 kB.
_MOST_LINES = 12
_FONT = 'fontname="Helvetica"'


def to_dot(model: Model, *, tree: int | None = None) -> str:
    """DOT source for the tree. `tree` picks one of a forest's by its position."""
    drawn = picture(model, tree, "to_dot")
    lines = [
        f"// rulecraft model {model.fingerprint}",
        f"graph [rankdir=LR, labelloc=t, label={_label(drawn.title)}, {_FONT}];",
        f'node [shape=box, style="rounded,filled", fontsize=11, {_FONT}];',
        "edge [arrowhead=none];",
        *_statements(drawn.root),
    ]
    return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(root: Caption) -> Iterator[str]:
    pending: list[tuple[Caption, int | None]] = [(root, None)]
    numbers = count()
    while pending:
        (node, parent), number = pending.pop(), next(numbers)
        outcome = "" if node.children else f"rule {node.rule}: {node.answer}"
        label = _label(node.brief, outcome, node.support, node.detail, node.event)
        fill = blend(node.colour, "#ffffff", 0.92 if node.children else 0.65)
        yield f'n{number} [label={label}, color="{node.colour}", fillcolor="{fill}"];'
        if parent is not None:
            yield f'n{parent} -> n{number} [color="{node.colour}"];'
        pending += ((child, number) for child in reversed(node.children))


def _label(*paragraphs: str) -> str:
    lines = (line for text in paragraphs for line in _wrapped(text))
    # Graphviz expands backslash codes and HTML entities in labels.
    text = "\\n".join(line.replace("\\", "\\\\") for line in lines)
    return '"' + text.replace('"', '\\"').replace("&", "&amp;") + '"'


def _wrapped(text: str) -> list[str]:
    if len(text) <= _LINE_LENGTH:
        return [text] if text else []
    return wrap(text, _LINE_LENGTH, max_lines=_MOST_LINES, placeholder=" …")
