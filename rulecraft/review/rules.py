"""A row for each rule: its conditions, its answer and the rows behind it."""

from collections.abc import Sequence
from math import fsum

from attrs import evolve, frozen
from toolz import concat

from rulecraft.errors import RulecraftError
from rulecraft.learn.summaries import group_stats
from rulecraft.model.forest import Forest, Model, event_of, pick_tree, refuse_tree, require_model
from rulecraft.model.paths import Rule, paths
from rulecraft.model.points import (
    describe_label,
    describe_score,
    points_columns,
    points_format,
    points_names,
)
from rulecraft.model.schema import Schema
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import Moments, Stats, merged
from rulecraft.model.text import describe_cutoff, show_name, show_value
from rulecraft.model.tree import Tree
from rulecraft.review import wording
from rulecraft.review.counting import Partitions, card_stats, counts_on, training_counts
from rulecraft.review.drift import Drift, drift_of, psi_terms
from rulecraft.review.figures import FORMATS, Columns, Figures
from rulecraft.review.rows import Sample, read_rows, read_sample, refuse_without_data
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.listings import Listing
from rulecraft.support.options import as_typed

_NO_COUNTS = "The model has no training counts. Pass data to count its rules on."


@frozen(repr=False)
class RuleTable(Listing):
    """The rules, and their `drift` if they were counted on data."""

    drift: Drift | None = None


def rules(
    model: Model,
    data: object = None,
    target: object = None,
    *,
    tree: int | None = None,
    weights: object = None,
    reference: object = None,
    ranked: bool = False,
) -> RuleTable:
    """A row for each rule, with counts from training or, if given, from `data`.

    `low` and `high` bound a 95% interval of the figure before them. Data without the target gives
    coverage and drift alone. Drift is from training, or from a `reference` table. `ranked` puts the
    highest rate of the event, or mean, first. A forest gets a `tree` column, unless `tree` picks
    one.
    """
    require_model(model)
    if isinstance(model, Scorecard):
        refuse_tree(tree)
    listed = model if tree is None else pick_tree(model, tree, "rules")
    if data is None:
        refuse_without_data(target=target, weights=weights, reference=reference)
    sample = None if data is None else read_sample(data, model.schema, target, weights)
    before = None if reference is None else read_rows(reference)
    old = training_counts(listed) if before is None else counts_on(listed, before)
    new = () if sample is None else counts_on(listed, sample.table)
    drift = None if sample is None else drift_of(listed, sample.table, before, (old, new))
    weighted = (model.schema.weights if sample is None else sample.weights) is not None
    figures = Figures(event_of(model), weighted)
    if isinstance(model, Scorecard):
        parts = [_of_card(model, old, new, sample, figures)]
    else:
        parts = [
            _of_tree(model, each, _coverage(old[i], new[i] if new else None), sample, figures)
            for i, each in enumerate(listed.trees)
        ]
    if isinstance(listed, Forest):
        parts = [{"tree": [i] * len(part["rule"]), **part} for i, part in enumerate(parts)]
    names, rows = tuple(parts[0]), tuple(concat(zip(*p.values(), strict=True) for p in parts))
    notes = [
        *_notes(model, listed, names, figures),
        _NO_COUNTS if rows and rows[0][names.index("rows")] is None and sample is None else "",
        *(drift.summary if drift else ()),
    ]
    table = RuleTable(names, rows, _formats(model, listed), tuple(filter(None, notes)), drift)
    return _ranked(table) if ranked else table


def _of_tree(
    model: Model,
    tree: Tree,
    coverage: tuple[Columns, Columns],
    sample: Sample | None,
    figures: Figures,
) -> Columns:
    answers = [tree.prediction(leaf) for leaf in tree.leaves]
    # A boosted tree corrects the trees before it, so it has no precision of its own.
    adds, quality = model.combination.adds, {}
    if not adds and (sample is None or sample.truth):
        stats = [leaf.stats for leaf in tree.leaves]
        if sample and sample.truth:
            reached = leaf_index(tree, sample.table)
            stats = group_stats(reached, tree.n_leaves, sample.truth, sample.weights)
        codes = list(map(tree.classes.index, answers)) if tree.classes else None
        quality = figures.of(stats, merged(stats), codes)
    if not adds and figures.event is not None:
        quality |= {"probability": [leaf.value[figures.event] for leaf in tree.leaves]}
    answered: Columns = {"rule": tree.rule_ids, "adds" if adds else "prediction": answers}
    return answered | coverage[0] | quality | coverage[1] | _words(paths(tree), tree.schema)


def _of_card(
    card: Scorecard, old: Partitions, new: Partitions, sample: Sample | None, figures: Figures
) -> Columns:
    """Each rule parts the rows that meet it from the others. Its PSI is over both parts."""
    covered = [_coverage(each, new[i] if new else None) for i, each in enumerate(old)]
    columns: Columns = {"rule": [rule.id for rule in card.rules]}
    columns |= points_columns(card, [rule.points for rule in card.rules])
    columns |= {name: [rows[name][0] for rows, _ in covered] for name in ("rows", "share")}
    if sample is None:
        columns |= figures.of([rule.stats for rule in card.rules], card.stats, None)
    else:
        columns |= figures.of(*card_stats(card, sample), None) if sample.truth else {}
        columns |= {
            name: [each[name][0] for _, each in covered] for name in ("train_share", "change")
        }
        pairs = zip(old, new, strict=True)
        columns["psi"] = [fsum(psi_terms(was, now)) if any(was) else None for was, now in pairs]
    return columns | _words(card.rules, card.schema)


def _coverage(before: Sequence[int], after: Sequence[int] | None) -> tuple[Columns, Columns]:
    """The rows in each part and, if there are new counts, how they have shifted."""
    blank, counts = [None] * len(before), before if after is None else after
    shares = [count / total for count in counts] if (total := sum(counts)) else []
    rows: Columns = {"rows": counts if total else blank, "share": shares or blank}
    if after is None:
        return rows, {}
    if not (old_total := sum(before)):
        return rows, dict.fromkeys(("train_share", "change", "psi"), blank)
    old = [count / old_total for count in before]
    changes = [now - was for now, was in zip(shares, old, strict=True)]
    return rows, {"train_share": old, "change": changes, "psi": psi_terms(before, after)}


def _words(found: Sequence[Rule | CardRule], schema: Schema) -> Columns:
    return {
        "conditions": [wording.describe_rule(rule, schema) for rule in found],
        "also_takes": [wording.describe_extras(rule, schema) for rule in found],
    }


def _notes(model: Model, listed: Model, names: Sequence[str], figures: Figures) -> list[str]:
    notes, schema = [], model.schema
    if figures.event is not None and {"event_rate", "probability"} & set(names):
        target, event = show_name(schema.target or "target"), model.classes[figures.event]
        notes.append(f"The event is {target} = {show_value(event)}.")
    if "weight" in names:
        notes.append("Rates and means are weighted. Rows and their shares are raw.")
    if isinstance(model, Scorecard):
        start = ", ".join(format(x, points_format(model)) for x in model.combination.base)
        return [*notes, f"{describe_score(model)}, from a start of {start}.", describe_label(model)]
    set_labels = wording.describe_set_labels(listed) if isinstance(listed, Tree) else ""
    return [*notes, describe_cutoff(schema), set_labels]


def _ranked(table: RuleTable) -> RuleTable:
    keys = ("event_rate", "mean", "probability", "adds", "points")
    known = (k for k in keys if k in table.names and any(x is not None for x in table[k]))
    if (key := next(known, None)) is None:
        raise RulecraftError(
            f"{as_typed('ranked')} needs a rate or a mean. Pass data with the target or, "
            f"for many classes, fit with {as_typed('positive')}."
        )
    values = table[key]
    order = sorted(range(len(values)), key=lambda i: (values[i] is None, -(values[i] or 0)))
    return evolve(table, rows=tuple(table.rows[i] for i in order))


def _formats(model: Model, listed: Model) -> dict[str, str]:
    formats = dict(FORMATS)
    if isinstance(model, Scorecard):
        formats |= dict.fromkeys(points_names(model), points_format(model))
        whole: Stats = model.stats
        answers = [
            each.estimate[0] for each in (whole, *(r.stats for r in model.rules)) if each.weight
        ]
    else:
        whole = listed.trees[0].root.stats
        answers = [leaf.value[0] for tree in listed.trees for leaf in tree.leaves]
    if not isinstance(whole, Moments):
        return formats
    spread = whole.variance**0.5 or max(answers or [0]) / 2 - min(answers or [0]) / 2
    spec = wording.number_format(max(map(abs, answers), default=0.0), spread)
    return formats | dict.fromkeys(("prediction", "adds", "mean", "low", "high", "sd"), spec)
