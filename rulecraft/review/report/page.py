"""One HTML page for a reviewer. It loads nothing, and runs no script but its own."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from html import escape
from importlib.resources import files
from math import isclose

import numpy as np
from attrs import evolve

from rulecraft.data.conform import conform
from rulecraft.data.table import Table
from rulecraft.data.targets import column_name
from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.python.module import to_python
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sql.expression import to_sql
from rulecraft.model.forest import Forest, Model, pick_tree, refuse_tree, require_model
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import show_name
from rulecraft.model.tree import Tree
from rulecraft.review.counting import counts_on, training_counts
from rulecraft.review.drift import drift_of
from rulecraft.review.importance import importances
from rulecraft.review.report.markup import safe, table, tiles, words
from rulecraft.review.report.origin import headline, origin_section
from rulecraft.review.report.picture import pictured
from rulecraft.review.report.scores import scores_section
from rulecraft.review.rows import Sample, read_rows, read_sample, refuse_without_data
from rulecraft.review.rules import rules
from rulecraft.support.display import isolated
from rulecraft.support.listings import Listing

MOST_LEAVES_PICTURED = 512
MOST_RULES_LISTED = 2_000
MOST_LEAVES_AS_CODE = 2_000
_LEAST_SHUFFLED, _MOST_TREE_VISITS = 10_000, 20_000_000

_SHRUNK = (
    "The answers are not the plain rates of the training rows. A rule with few rows is drawn "
    "toward the larger group that it was split from (shrinkage), and a constraint can move it too. "
    "So a rule may answer what most of its own rows were not."
)
_SIGNING = "".join(f"<div>{what}</div>" for what in ("Name", "Role", "Date", "Signature"))


def report(
    model: Model,
    data: object = None,
    target: object = None,
    *,
    tree: int | None = None,
    weights: object = None,
    reference: object = None,
) -> str:
    """An HTML page with the model's origin, scores, picture, rules, importances and code.

    Held-out `data` adds drift and, if it holds the target, scores. A `reference` table, such as the
    training rows, gets its scores beside those, and drift is measured from it. Of a forest, the
    page draws and lists the first tree, or the one at position `tree`; all else is about the whole
    forest.
    """
    require_model(model)
    if isinstance(model, Scorecard):
        refuse_tree(tree)
    if data is None:
        refuse_without_data(target=target, weights=weights, reference=reference)
    sample = None if data is None else read_sample(data, model.schema, target, weights)
    before = None if reference is None else _reference(model, reference, target, weights)
    tree = 0 if tree is None and isinstance(model, Forest) else tree
    sections = {
        "Model": origin_section(model),
        "Scores": scores_section(model, sample, before),
        "Scorecard" if isinstance(model, Scorecard) else "Tree": _picture(model, tree),
        "Rules": _rules(model, sample, before, tree),
        "Drift": _drift(model, sample, before) if sample else "",
        "Importance": _importance(model, sample if sample and sample.truth else None),
        "Code": _code(model),
    }
    return _page(model, {name: body for name, body in sections.items() if body})


def _reference(model: Model, data: object, target: object, weights: object) -> Sample:
    """A target or weights apply to the reference only if they name one of its columns."""
    rows = read_rows(data)
    names = (column_name(each) for each in (target, weights))
    own = [name if name and rows.own_name(name) in rows.positions else None for name in names]
    return read_sample(rows, model.schema, *own)


def _page(model: Model, sections: Mapping[str, str]) -> str:
    title = f"Rules for {show_name(model.schema.target or 'the target')}"
    footer = f'@page {{ @bottom-left {{ content: "rulecraft model {model.fingerprint}" }} }}\n'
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
        f"<title>{safe(title)}</title>\n<style>\n{style}{footer}</style>\n</head>\n<body>",
        f"<header><h1>{safe(title)}</h1>{words(headline(model))}<nav>{links}</nav>",
        f'<div class="signing">{_SIGNING}</div></header>',
        *(
            f'<section id="{name.lower()}"><h2>{name}</h2>\n{body}\n</section>'
            for name, body in sections.items()
        ),
        f"<script>{script}</script>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _size(model: Model) -> int:
    return model.n_rules if isinstance(model, Scorecard) else model.n_leaves


def _one_of(model: Model, tree: int | None) -> str:
    if not isinstance(model, Forest):
        return ""
    return (
        f"This is tree {tree} alone, of the forest's {len(model.trees):,}, and so are its figures. "
        "The other sections are about the whole forest."
    )


def _picture(model: Model, tree: int | None) -> str:
    drawn = model if tree is None else pick_tree(model, tree, "report")
    if _size(drawn) > MOST_LEAVES_PICTURED:
        return words(f"Over {MOST_LEAVES_PICTURED:,} rules: draw it with rulecraft export.")
    note = "Counts and rates are of the training rows. Each rule links to its row in the table."
    return words(_one_of(model, tree), note) + pictured(model, tree)


def _rules(model: Model, sample: Sample | None, before: Sample | None, tree: int | None) -> str:
    listed = rules(model, sample, tree=tree, reference=before and before.table)
    n_own = len(listed.notes) - len(listed.drift.summary if listed.drift else ())
    notes = [
        _one_of(model, tree),
        f"Counted on {'the data given to this report' if sample else 'the training rows'}.",
        *listed.notes[:n_own],
        _SHRUNK if isinstance(model, Tree) and _is_shrunk(model) else "",
        f"The first {MOST_RULES_LISTED:,} of {len(listed):,}; rulecraft rules lists all."
        if len(listed) > MOST_RULES_LISTED
        else "",
        "Click a heading to sort.",
    ]
    first = ["rule", "conditions", "also_takes"]
    names = [*first, *(name for name in listed.names if name not in first)]
    shown = Listing.of({name: listed[name][:MOST_RULES_LISTED] for name in names}, listed.formats)
    return words(*notes) + table(shown, "rules", keys=len(first))


def _is_shrunk(tree: Tree) -> bool:
    return any(
        not isclose(leaf.value[0], leaf.stats.estimate[0])
        for leaf in tree.leaves
        if leaf.stats.weight
    )


def _drift(model: Model, sample: Sample, before: Sample | None) -> str:
    old = counts_on(model, before.table) if before else training_counts(model)
    counts = old, counts_on(model, sample.table)
    drift = drift_of(model, sample.table, before.table if before else None, counts)
    notes = [
        "The population stability index (PSI) compares how this data is spread with",
        "the reference." if before else "training.",
        "By custom, under 0.1 is stable and over 0.25 a large shift.",
        "Over the rules, it is the mean of the trees'." if isinstance(model, Forest) else "",
        "Over the rules, it is the largest of any rule." if isinstance(model, Scorecard) else "",
        "" if before else "A reference table adds the PSI of the scores and of each column.",
    ]
    figures = {"PSI of the rules": "unknown" if drift.psi is None else f"{drift.psi:.4f}"}
    figures |= {} if drift.score_psi is None else {"PSI of the scores": f"{drift.score_psi:.4f}"}
    return words(*notes) + tiles(figures) + table(drift.columns, "drift")


def _importance(model: Model, sample: Sample | None) -> str:
    some = sample and _thinned(sample, model)
    ranked, tested = importances(model, some), {each.name for each in model.tested_columns}
    fewer = f"Shuffled on {some.table.n_rows:,} of the rows." if some and some is not sample else ""
    used = tuple(row for row in ranked.rows if row[0] in tested)
    return (
        words(*ranked.notes, fewer) + table(evolve(ranked, rows=used), "importance") if used else ""
    )


def _thinned(sample: Sample, model: Model) -> Sample:
    """A seeded choice of the rows, where scoring them all again for each column would be slow."""
    columns, n_rows, truth = model.tested_columns, sample.table.n_rows, sample.truth
    most = max(_LEAST_SHUFFLED, _MOST_TREE_VISITS // (len(model.trees) * len(columns) or 1))
    if n_rows <= most or truth is None:
        return sample
    rows = np.random.default_rng(0).choice(n_rows, most, replace=False)
    weights = None if sample.weights is None else sample.weights[rows]
    if weights is not None and not weights.any():
        return sample
    table = Table.of((each.take(rows) for each in conform(sample.table, columns)), most)
    return Sample(table, evolve(truth, values=truth.values[rows]), weights)


def _code(model: Model) -> str:
    if _size(model) > MOST_LEAVES_AS_CODE:
        return words(f"Over {MOST_LEAVES_AS_CODE:,} rules: write it with rulecraft export.")
    writers: dict[str, Callable[[], str]] = {"Python": partial(to_python, model)}
    writers |= {f"SQL: {name}": partial(to_sql, model, name) for name in DIALECTS}
    options = "".join(f"<option>{name}</option>" for name in writers)
    return (
        words("Standalone Python, or a SQL expression for the prediction.")
        + f'<div class="tools"><select aria-label="Language" autocomplete="off">{options}</select>'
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
    return f"<pre{look}{' hidden' * hidden}>{isolated(source)}</pre>"
