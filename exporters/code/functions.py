"""A model as functions, in any language that has a `Writer`.

A tree is written once: simplified for its only output, or giving all that were asked for. A forest
gets a function for each tree, and a scorecard an `if` for each rule. Both work out their scores in
one function, and each output from those.
"""

from collections.abc import Callable, Sequence
from typing import cast

from attrs import frozen
from toolz import concat, frequencies, partition_all

from rulecraft.exporters.code.branches import spelt, statements
from rulecraft.exporters.code.contents import FUNCTIONS
from rulecraft.exporters.code.steps import Steps, Term
from rulecraft.exporters.code.writer import (
    INDENT,
    LEAVES,
    VALUE,
    Array,
    Code,
    Function,
    Kind,
    Lines,
    Record,
    Writer,
)
from rulecraft.exporters.lowering import lower, lower_rule
from rulecraft.model.arithmetic import SUM_GROUP, Arithmetic, total
from rulecraft.model.forest import Forest, Model, scores_of
from rulecraft.model.nodes import Leaf
from rulecraft.model.outputs import Answer, Computed, Output, Prediction, Probability, RuleId
from rulecraft.model.reasons import CardReason, Reasons
from rulecraft.model.schema import Column, Schema
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.simplify import simplified
from rulecraft.model.stats import Stats
from rulecraft.model.text import describe_support
from rulecraft.model.tree import Tree


def write(writer: Writer, outputs: Sequence[Output]) -> None:
    """Define a function for each output, and those that they call."""
    model = writer.model
    if isinstance(model, Tree):
        bodies = _tree(writer, model, outputs)
    elif isinstance(model, Forest):
        bodies = _forest(writer, model, outputs)
    else:
        bodies = _scorecard(writer, model, outputs)
    for output, body in zip(outputs, bodies, strict=True):
        name, summary = FUNCTIONS[output.name], _summary(model, output)
        writer.define(Function(name, summary, _kind(model, output), body))


def _kind(model: Model, output: Output) -> Kind:
    if isinstance(output, Probability):
        return Array("probabilities", "number", len(model.classes))
    if isinstance(output, Reasons):
        return Array("reasons", "text", output.top)
    if isinstance(output, RuleId):
        return "id" if isinstance(model, Tree) else Array("rule_ids", "id", len(model.trees))
    return "label" if model.classes else "number"


def _summary(model: Model, output: Output) -> str:
    if isinstance(output, Probability):
        return "The probability of each class, in the order of CLASSES."
    if isinstance(output, Reasons):
        return f"The row's main reasons, the strongest first: at most {output.top}."
    if isinstance(output, RuleId):
        where = "that decides the row" if isinstance(model, Tree) else "in each tree"
        return f"The id of the rule {where}."
    return f"The {'label' if model.classes else 'number'} that the model gives the row."


def _reads(writer: Writer, columns: Sequence[Column] | None = None) -> Lines:
    return list(concat(map(writer.read, writer.columns if columns is None else columns)))


@frozen(kw_only=True)
class _Together(Output):
    """Several outputs of one leaf."""

    parts: Sequence[Output]

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        return cast(Answer, tuple([part.answer(tree, leaf, rule) for part in self.parts]))

    def title(self, model: Model) -> str:
        return " and ".join(part.title(model) for part in self.parts)

    def support(self, stats: Stats, schema: Schema, answer: Answer) -> str:
        return self.parts[0].support(stats, schema, cast(Sequence[Answer], answer)[0])


def _as_one(name: str, parts: dict[str, tuple[Output, Kind]]) -> tuple[Output, Kind]:
    """What a tree must give for these outputs: the only one, or a record of them all."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    together = _Together(parts=[output for output, _ in parts.values()])
    return together, Record(name, {field: kind for field, (_, kind) in parts.items()})


def _tree(writer: Writer, tree: Tree, outputs: Sequence[Output]) -> list[Lines]:
    output, kind = _as_one("rule", {each.name: (each, _kind(tree, each)) for each in outputs})
    # Reasons go by rule id, and no two leaves that keep their ids can be merged.
    by_id = any(isinstance(each, RuleId | Reasons) for each in outputs)
    small = simplified(tree, RuleId() if by_id else output)
    writer.columns = small.tested_columns
    body = [*_reads(writer), *statements(writer, lower(small, output), kind)]
    if not isinstance(kind, Record):
        return [body]
    writer.define(Function("_rule_of", "The answers of the rule that decides the row.", kind, body))
    return [
        writer.give(INDENT, part, writer.field(writer.call("_rule_of"), kind, name))
        for name, part in kind.fields.items()
    ]


def _forest(writer: Writer, forest: Forest, outputs: Sequence[Output]) -> list[Lines]:
    parts: dict[str, tuple[Output, Kind]] = {}
    if computed := [each for each in outputs if isinstance(each, Computed)]:
        value = "number" if forest.combination.adds else _scores_kind(forest)
        parts[VALUE] = Probability(0 if value == "number" else None), value
    if has_ids := RuleId() in outputs:
        parts[RuleId.name] = RuleId(), "id"
    output, kind = _as_one("leaf", parts)
    small = simplified(forest, RuleId() if has_ids else Prediction())
    writer.columns = small.tested_columns
    trees = []
    for number, tree in enumerate(small.trees, 1):
        body = statements(writer, lower(tree, output), kind)
        trees.append(Function(f"_tree_{number}", "", kind, body, tree.tested_columns))
        writer.define(trees[-1])
    if not computed:
        ids = cast(Array, _kind(forest, RuleId()))
        return [[*_reads(writer), *writer.give_leaves(ids, trees)]]
    leaves = _define_leaves(writer, trees, "The leaf that the row reaches in each tree.")
    _define_sums(writer, leaves, lambda using: scores_of(forest, _leaf_value, using))
    bodies = [_from_scores(writer, each) for each in computed]
    if has_ids:
        bodies.append(writer.give_rule_ids(cast(Array, _kind(forest, RuleId())), leaves))
    return bodies


def _scorecard(writer: Writer, card: Scorecard, outputs: Sequence[Output]) -> list[Lines]:
    writer.columns = card.tested_columns
    # Rules add up in the groups that `total` makes, in which the start takes the first place.
    (_, *first), *others = partition_all(SUM_GROUP, [None, *card.rules])
    base, kind = card.combination.base, _scores_kind(card)
    if not others:
        _define_scores(writer, [*_reads(writer), *_points(writer, base, first)])
    else:
        groups = []
        for number, rules in enumerate([first, *others], 1):
            body = _points(writer, base if number == 1 else (0.0,) * len(base), rules)
            groups.append(Function(f"_points_{number}", "", kind, body, _tested_by(writer, rules)))
            writer.define(groups[-1])
        leaves = _define_leaves(writer, groups, "The points from each group of rules.")
        sums = [[_leaf_value(i, k) for i in range(len(groups))] for k in range(len(base))]
        _define_sums(writer, leaves, lambda using: [total(terms, using) for terms in sums])
    return [
        _reasons(writer, each) if isinstance(each, Reasons) else _from_scores(writer, each)
        for each in outputs
    ]


def _reasons(writer: Writer, reasons: Reasons) -> Lines:
    schema, kind = writer.model.schema, cast(Array, _kind(writer.model, reasons))
    if not reasons.ranked:
        return writer.give(INDENT, kind, [])
    start, note, result = writer.collect(kind)
    lines = [*_reads(writer, _tested_by(writer, reasons.ranked)), *start]
    # A topic with several reasons has a flag, which the first that applies sets.
    repeated = [t for t, count in frequencies(r.topic for r in reasons.ranked).items() if count > 1]
    flags = {topic: f"_told_{i}" for i, topic in enumerate(repeated, 1)}
    last = {reason.topic: reason for reason in reasons.ranked}
    for flag in flags.values():
        lines += writer.start_sum(flag, "number", "0")
    for reason in reasons.ranked:
        tests = [writer.test(each, INDENT * 2) for each in lower_rule(reason.conditions, schema)]
        code = note.format(writer.literal(reason.text))
        body = writer.statement(INDENT * 2, code, f"rule {reason.rule}")
        if told := flags.get(reason.topic):
            tests.insert(0, f"{told} < 1")
            if reason is not last[reason.topic]:
                body = [*body, *writer.statement(INDENT * 2, f"{told} = 1")]
        lines += writer.if_then(INDENT, tests, body)
    return lines + writer.give(INDENT, kind, result)


def _tested_by(writer: Writer, rules: Sequence[CardRule | CardReason]) -> list[Column]:
    names = {condition.column for rule in rules for condition in rule.conditions}
    return [column for column in writer.columns if column.name in names]


def _points(writer: Writer, start: Sequence[float], rules: Sequence[CardRule]) -> Lines:
    """Statements that return the start plus the points of the rules that the row meets."""
    schema, kind, inner = writer.model.schema, _scores_kind(writer.model), INDENT * 2
    variable, scores = _score_variables(writer)
    lines = writer.start_sum(variable, kind, spelt(writer, kind, start if start[1:] else start[0]))
    for rule in rules:
        note = ", ".join(filter(None, [f"rule {rule.id}", describe_support(rule.stats, schema)]))
        body = [
            writer.statement(inner, _increase(writer, score, points), "" if k else note)
            for k, (score, points) in enumerate(zip(scores, rule.points, strict=True))
        ]
        tests = [writer.test(test, inner) for test in lower_rule(rule.conditions, schema)]
        lines += writer.if_then(INDENT, tests, list(concat(body)))
    return lines + writer.give(INDENT, kind, variable)


def _increase(writer: Writer, score: str, points: float) -> str:
    return f"{score} {'-=' if points < 0 else '+='} {writer.literal(abs(points))}"


def _leaf_value(tree: int, k: int) -> Term:
    return Term(tree=tree, k=k)


def _define_leaves(writer: Writer, trees: Sequence[Function], summary: str) -> Array:
    leaves = Array("leaves", trees[0].gives, len(trees))
    body = [*_reads(writer), *writer.give_leaves(leaves, trees)]
    writer.define(Function(LEAVES, summary, leaves, body))
    return leaves


def _define_sums(
    writer: Writer, leaves: Array, sums: Callable[[Arithmetic[Term]], Sequence[Term]]
) -> None:
    steps, kind = Steps(writer, leaves.item), _scores_kind(writer.model)
    ending = writer.give(INDENT, kind, _code(kind, sums(steps.arithmetic)))
    _define_scores(writer, [*writer.fetch_leaves(leaves), *steps.lines, *ending])


def _define_scores(writer: Writer, body: Lines) -> None:
    model, (variable, scores) = writer.model, _score_variables(writer)
    if isinstance(model, Scorecard):
        summary = "The starting score plus the points of each rule that the row meets"
    else:
        summary = f"The {'sum' if model.combination.adds else 'mean'} of the trees' values"
    summary += ", by class." if scores[1:] else "."
    writer.define(Function(f"_{variable}_of", summary, _scores_kind(model), body))


def _from_scores(writer: Writer, output: Output) -> Lines:
    assert isinstance(output, Computed)
    model, steps, (variable, scores) = writer.model, Steps(writer), _score_variables(writer)
    kind, call = _kind(model, output), writer.call(f"_{variable}_of")
    result = _code(kind, output.of_scores(model, list(map(Term, scores)), steps.arithmetic))
    if result == variable:
        return writer.give(INDENT, kind, call)
    named = writer.name(variable, _scores_kind(model), call)
    return [*named, *steps.lines, *writer.give(INDENT, kind, result)]


def _scores_kind(model: Model) -> Kind:
    count = model.combination.n_scores(model.schema)
    return Array("scores", "number", count) if count > 1 else "number"


def _score_variables(writer: Writer) -> tuple[str, list[str]]:
    """The name of the score or scores, and an expression for each."""
    if not isinstance(kind := _scores_kind(writer.model), Array):
        return "score", ["score"]
    return "scores", [writer.item("scores", k) for k in range(kind.length)]


def _code(kind: Kind, terms: Sequence[Term]) -> Code:
    return [term.code for term in terms] if isinstance(kind, Array) else terms[0].code
