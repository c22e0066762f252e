"""What a model is, and how and from what it was made."""

from collections.abc import Iterator
from hashlib import sha256

from rulecraft.model.forest import Forest, Model, event_of
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import Counts, Stats
from rulecraft.model.storage import to_json
from rulecraft.model.text import describe_cutoff, plural, show_estimate, show_name, show_value
from rulecraft.review.report.markup import safe

_MOST_NAMED = 60


def headline(model: Model) -> str:
    if isinstance(model, Forest):
        kind = "boosted tree" if model.combination.adds else "tree"
        size = [plural(len(model.trees), kind), plural(model.n_leaves, "leaf", "leaves")]
    elif isinstance(model, Scorecard):
        size = [f"A scorecard of {plural(model.n_rules, 'rule')}"]
    else:
        size = [f"A tree of {plural(model.n_leaves, 'rule')}", f"depth {model.depth}"]
    tested = (
        f"{len(model.tested_columns):,} of {plural(len(model.schema.columns), 'column')} tested"
    )
    return " · ".join([*size, tested, f"fingerprint {model.fingerprint}"])


def origin_section(model: Model) -> str:
    facts = (f"<dt>{name}</dt><dd>{safe(text)}</dd>" for name, text in _facts(model) if text)
    return f'<dl class="facts">{"".join(facts)}</dl>'


def _facts(model: Model) -> Iterator[tuple[str, str]]:
    schema, event = model.schema, event_of(model)
    steps = ", then ".join(map(str, schema.history))
    yield "Made by", steps or "Not recorded: it was built by hand, imported, or saved in format 1."
    if not isinstance(model, Forest):
        yield (
            "Training rows",
            _rows((model if isinstance(model, Scorecard) else model.root).stats, model),
        )
    yield "Weights", show_name(schema.weights) if schema.weights else ""
    yield "Event", "" if event is None else show_value(model.classes[event])
    yield "Labels", describe_cutoff(schema) or _costs(model)
    tested = {column.name for column in model.tested_columns}
    for title, wanted in (("Columns tested", True), ("Offered, not tested", False)):
        yield title, _listed([show_name(n) for n in schema.by_name if (n in tested) == wanted])
    answer = (
        f"The probability of {show_value(model.classes[-1])}" if model.classes else "The answer"
    )
    ways = [
        f"{'never falls' if column.monotone > 0 else 'never rises'} with {show_name(column.name)}"
        for column in schema.columns
        if column.monotone
    ]
    yield "Constraints", f"{answer} {', '.join(ways)}." if ways else ""
    yield "Fingerprint", f"{model.fingerprint}. Code exported from this model has it in a comment."
    yield "Saved file", f"SHA-256 {sha256(to_json(model).encode()).hexdigest()[:16]}"


def _rows(stats: Stats, model: Model) -> str:
    if not stats.rows:
        return ""
    if not isinstance(stats, Counts):
        return f"{stats.rows:,}, with a mean of {show_estimate(stats.weighted_mean)}"
    counts = zip(model.classes, stats.raw, strict=True)
    each = [f"{show_value(label)}: {n:,} ({n / stats.rows:.1%})" for label, n in counts]
    return f"{stats.rows:,}, of which {_listed(each)}"


def _costs(model: Model) -> str:
    names = list(map(show_value, model.classes))
    mistakes = [
        f"{names[j]} for {names[i]}: {show_value(cost)}"
        for i, row in enumerate(model.schema.costs)
        for j, cost in enumerate(row)
        if cost
    ]
    if mistakes:
        return f"The one of least expected cost. The cost of answering {_listed(mistakes)}."
    return "The likeliest class." if names else ""


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more
