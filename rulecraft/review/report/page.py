"""One HTML page for a reviewer. It loads nothing, and runs no script but its own."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from html import escape
from importlib.resources import files

from attrs import evolve

from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.python.module import to_python
from rulecraft.exporters.pictures.svg import to_svg
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sql.expression import to_sql
from rulecraft.model.forest import Forest, Model, pick_tree, require_model
from rulecraft.model.storage import to_json
from rulecraft.model.text import plural, show_name
from rulecraft.review.drift import drift_of
from rulecraft.review.evaluate import ClassScores, evaluate
from rulecraft.review.importance import importances
from rulecraft.review.rows import read_labelled, refuse_without_data, target_if_any
from rulecraft.review.rules import RuleTable, rules
from rulecraft.review.wording import describe_set_labels

MOST_LEAVES_PICTURED = 512
MOST_RULES_LISTED = 2_000
MOST_LEAVES_AS_CODE = 2_000
# A wide picture shrinks to fit the page, down to this scale; past it, it scrolls.
_LEAST_SCALE = 0.7


def report(
    model: Model, data: object = None, target: object = None, *, tree: int | None = None
) -> str:
    """An HTML page with the tree, its rules, importances, and Python and SQL to copy.

    Held-out `data` adds drift and, if it holds the target, scores. Of a forest, the page draws and
    lists the first tree, or the one at position `tree`; all else is about the whole forest.
    """
    require_model(model)
    if data is None:
        refuse_without_data(target=target)
    table = None
    if data is not None:
        table, target, _ = read_labelled(data, model.schema, target)
    labelled = None if table is None or not target_if_any(table, model.schema, target) else table
    tree = 0 if tree is None and isinstance(model, Forest) else tree
    sections = {
        "Scores": "" if labelled is None else _scores(model, labelled, target),
        "Tree": _picture(model, tree),
        "Rules": _rules(rules(model, table, target, tree=tree), model, tree),
        "Drift": "" if table is None else _drift(model, table),
        "Importance": _importance(model, labelled, target),
        "Code": _code(model),
    }
    title = f"Rules for {show_name(model.schema.target or 'the target')}"
    return _page(title, _facts(model), {name: body for name, body in sections.items() if body})


def _page(title: str, facts: str, sections: Mapping[str, str]) -> str:
    style, script = (
        files("rulecraft.review.report").joinpath(name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    links = "".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
        f"<header><h1>{escape(title)}</h1>{_words(facts)}<nav>{links}</nav></header>",
        *(
            f'<section id="{name.lower()}"><h2>{name}</h2>\n{body}\n</section>'
            for name, body in sections.items()
        ),
        f"<script>{script}</script>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _facts(model: Model) -> str:
    schema = model.schema
    if isinstance(model, Forest):
        kind = "boosted tree" if model.combination.adds else "tree"
        size = [plural(len(model.trees), kind), plural(model.n_leaves, "leaf", "leaves")]
    else:
        rows = model.root.stats.rows
        size = [plural(model.n_leaves, "rule"), plural(rows, "training row") if rows else ""]
    facts = [
        *size,
        f"depth {model.depth}",
        f"{len(model.tested_columns):,} of {plural(len(schema.columns), 'column')} tested",
        "labels chosen by cost" if schema.costs else "",
        *(
            f"{'rises' if column.monotone > 0 else 'falls'} with {show_name(column.name)}"
            for column in schema.columns
            if column.monotone
        ),
        f"model SHA-256 {sha256(to_json(model).encode()).hexdigest()[:16]}",
    ]
    return " · ".join(filter(None, facts))


def _scores(model: Model, table: Table, target: object) -> str:
    scores = evaluate(model, table, target)
    note = "On the data given to this report. They are fair only if the model never saw these rows."
    if not isinstance(scores, ClassScores):
        return _words(note) + _figures(scores.figures)
    note += " The baseline always answers the commonest label."
    return _words(note) + _figures(scores.figures) + scores.confusion.to_html()


def _picture(model: Model, tree: int | None) -> str:
    if pick_tree(model, tree, "report").n_leaves > MOST_LEAVES_PICTURED:
        return _words(f"Over {MOST_LEAVES_PICTURED:,} leaves: draw it with rulecraft export.")
    svg = to_svg(model, tree=tree)
    width = int(re.findall(r'width="(\d+)"', svg[:200])[0])
    sizes = f"min-width:{width * _LEAST_SCALE:.0f}px;max-width:{width}px"
    return (
        _words("Read from left to right. Counts are the training rows.")
        + f'<div class="picture"><div style="{sizes}">{svg}</div></div>'
    )


def _rules(listed: RuleTable, model: Model, tree: int | None) -> str:
    notes = [
        f"Of tree {tree} of the forest." if isinstance(model, Forest) else "",
        f"Counted on {'the data given to this report' if listed.drift else 'the training rows'}.",
        "Low and high bound a 95% interval." if "low" in listed.names else "",
        describe_set_labels(pick_tree(model, tree, "report")),
        f"The first {MOST_RULES_LISTED:,} of {len(listed):,}; rulecraft rules lists all."
        if len(listed) > MOST_RULES_LISTED
        else "",
        "Click a heading to sort.",
    ]
    shown = evolve(listed, rows=listed.rows[:MOST_RULES_LISTED], notes=())
    return _words(" ".join(filter(None, notes))) + shown.to_html()


def _drift(model: Model, table: Table) -> str:
    drift = drift_of(model, table)
    note = (
        "The population stability index (PSI) compares the rules' shares of this data with their "
        "shares in training. By custom, under 0.1 is stable and over 0.25 a large shift."
    )
    psi = "unknown" if drift.psi is None else f"{drift.psi:.4f}"
    return _words(note) + _figures({"PSI": psi}) + drift.columns.to_html()


def _importance(model: Model, table: Table | None, target: object) -> str:
    ranked = importances(model, table, target)
    used = tuple(row for row, uses in zip(ranked.rows, ranked["splits"], strict=True) if uses)
    note = "Each tested column's share of the impurity that training removed."
    if table is not None:
        error = "Brier score" if model.classes else "mean squared error"
        note += f" Shuffled is the rise in the {error} when the column's values are shuffled."
    return _words(note) + evolve(ranked, rows=used).to_html() if used else ""


def _code(model: Model) -> str:
    if model.n_leaves > MOST_LEAVES_AS_CODE:
        return _words(f"Over {MOST_LEAVES_AS_CODE:,} leaves: write it with rulecraft export.")
    writers: dict[str, Callable[[], str]] = {"Python": partial(to_python, model)}
    writers |= {f"SQL: {name}": partial(to_sql, model, name) for name in DIALECTS}
    options = "".join(f"<option>{name}</option>" for name in writers)
    return (
        _words("Standalone Python, or a SQL expression for the prediction.")
        + f'<div class="tools"><select aria-label="Language">{options}</select>'
        + "<button>Copy</button></div>\n"
        + "\n".join(_code_block(write, hidden=i > 0) for i, write in enumerate(writers.values()))
    )


def _code_block(write: Callable[[], str], hidden: bool) -> str:
    try:
        text, look = write(), ""
    except RulecraftError as refusal:
        text, look = str(refusal), ' class="refusal"'
    # A browser would read a bare carriage return as a line feed, and so change the code.
    source = escape(text, quote=False).replace("\r", "&#13;")
    return f"<pre{look}{' hidden' * hidden}>{source}</pre>"


def _figures(figures: Mapping[str, str]) -> str:
    tiles = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())
    return f'<dl class="figures">{"".join(tiles)}</dl>'


def _words(text: str) -> str:
    return f"<p>{escape(text)}</p>"
