"""The steps by which a query works out a model's outputs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from attrs import evolve
from toolz import groupby

from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.layout import BREAK, indented
from rulecraft.exporters.sql.names import Namer, OutputNames
from rulecraft.exporters.sql.spelling import quote
from rulecraft.exporters.sql.sums import arithmetic
from rulecraft.model.forest import Ensemble, Forest, Model, scores_of
from rulecraft.model.outputs import Prediction, Probability, RuleId, outputs_of
from rulecraft.model.reasons import Reasons
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.simplify import simplify
from rulecraft.model.tree import Tree

# A query is a chain of stages. Each has a title, and adds some named expressions to the one before.
Stage = tuple[str, Mapping[str, str]]


def cleaned(cases: Cases, namer: Namer) -> tuple[Cases, list[Stage]]:
    """Convert each number once, with NULL for NaN, where the query can drop such columns again."""
    dialect, subjects, stage = cases.dialect, dict(cases.subjects), {}
    ignores_case = dialect.same_name("a") == dialect.same_name("A")
    for name, subject in cases.subjects.items() if dialect.all_except else ():
        if subject.is_double:
            alias, nan = namer.fresh("", name), subject.nan
            present = nan and nan.absent.format(subject.sql)
            stage[alias] = f"CASE WHEN {present} THEN {subject.sql} END" if nan else subject.sql
            # With its leading underscore the name is no keyword.
            bare = ignores_case and re.fullmatch(r"_\w+", alias, re.ASCII)
            subjects[name] = evolve(
                subject, sql=alias if bare else quote(alias, dialect), nan=None, null_with=""
            )
    return evolve(cases, subjects=subjects), [("numbers", stage)] if stage else []


def scoring_stages(
    model: Model, cases: Cases, names: OutputNames, namer: Namer, reasons: Sequence[Reasons]
) -> list[Stage]:
    """Only the first stage reads the table's columns."""
    if isinstance(model, Tree):
        return list(_tree_stages(model, cases, names, reasons))
    if isinstance(model, Forest):
        return _forest_stages(model, cases, names, namer)
    stages = _sum_stages(model, lambda i, _: cases.points(model, i), cases, names, namer)
    if not reasons:
        return stages
    (first, scores), *others = stages
    flags, *ranks, texts = _reason_columns(model, cases, names, namer, reasons[0])
    *others, (last, answers) = others or [("answers", {})]
    ranking = [(f"ranked_{place}", rank) for place, rank in enumerate(ranks, 1)]
    return [(first, {**scores, **flags}), *others, *ranking, (last, {**answers, **texts})]


def _tree_stages(
    tree: Tree, cases: Cases, names: OutputNames, reasons: Sequence[Reasons]
) -> Iterator[Stage]:
    *others, (rule, rule_id) = zip(names.all, outputs_of(tree), strict=False)
    routed, texts = {rule: cases.route(tree, rule_id)}, zip(names.reasons, reasons, strict=True)
    if cases.dialect.fence:
        # A fence would keep a filter on the view from using the table's indexes.
        small = {name: simplify(tree, name) for name in {output.name for _, output in others}}
        answers = {n: cases.route(small[output.name], output) for n, output in others} | routed
        answers |= {n: _or_null(cases.route(tree, output), cases) for n, output in texts}
    else:
        yield "routed", routed
        answers = {n: cases.look_up(tree, output, rule) for n, output in others}
        answers |= {n: _or_null(cases.look_up(tree, output, rule), cases) for n, output in texts}
    yield "answers", answers


def _or_null(text: str, cases: Cases) -> str:
    """A bare NULL would have no type, if no row had this reason."""
    return f"NULLIF({text}, {cases.spelt('')})"


def _forest_stages(forest: Forest, cases: Cases, names: OutputNames, namer: Namer) -> list[Stage]:
    trees, rules = forest.trees, names.rule_ids
    routed = {rule: cases.route(tree, RuleId()) for rule, tree in zip(rules, trees, strict=True)}

    def leaf(i: int, k: int) -> str:
        return cases.look_up(trees[i], Probability(k), rules[i])

    return [("routed", routed), *_sum_stages(forest, leaf, cases, names, namer)]


def _sum_stages(
    model: Ensemble, leaf: Callable[[int, int], str], cases: Cases, names: OutputNames, namer: Namer
) -> list[Stage]:
    dialect, stages = cases.dialect, list[Stage]()

    def add(title: str, aliases: Sequence[str], terms: Sequence[str]) -> list[str]:
        stages.append((title, dict(zip(aliases, terms, strict=True))))
        return [quote(alias, dialect) for alias in aliases]

    @cache  # the label and the probabilities may need the same terms
    def share(what: str, terms: tuple[str, ...]) -> list[str]:
        by_class = len(terms) > 1 and model.combination.link != "calibrated"
        about = model.classes if by_class else [None] * len(terms)
        return add(f"{what}s", [namer.fresh(what, each) for each in about], terms)

    using, answers = arithmetic(dialect, lambda what, terms: share(what, tuple(terms))), {}
    sums = scores_of(model, leaf, using)
    value_names = names.probabilities or (names.prediction,)
    if model.combination.link == "identity":
        scores = add("scores", value_names, sums)
    else:
        scores = share("score", tuple(sums))
        answers = dict(zip(value_names, model.combination.values(scores, using), strict=True))
    if model.classes:
        answers = {names.prediction: Prediction().of_scores(model, scores, using)[0]} | answers
    return [*stages, ("answers", answers)] if answers else stages


def _reason_columns(
    card: Scorecard, cases: Cases, names: OutputNames, namer: Namer, reasons: Reasons
) -> Iterator[dict[str, str]]:
    """The strongest reason on each topic; for each place, the strongest left; and their texts.

    A reason's strength is its rank from the end, and 0 is no reason.
    """
    dialect, ranked = cases.dialect, reasons.ranked
    strengths = list(zip(range(len(ranked), 0, -1), ranked, strict=True))
    topics = {
        namer.fresh("against", "_".join(topic)): _case(
            "CASE",
            (f"WHEN {cases.all_of(r.conditions, card.schema)} THEN {i}" for i, r in own),
            "ELSE 0",
        )
        for topic, own in groupby(lambda pair: pair[1].topic, strengths).items()
    }
    yield topics
    texts = dict.fromkeys(names.reasons, _or_null(cases.spelt(""), cases))
    left = columns = [quote(name, dialect) for name in topics]
    words = [f"WHEN {i} THEN {cases.spelt(reason.text)}" for i, reason in strengths]
    for place, name in enumerate(names.reasons[: len(topics)], 1):
        alias = namer.fresh("strength", place)
        yield {alias: arithmetic(dialect).maximum(left)}
        told = quote(alias, dialect)
        texts[name] = _case(f"CASE {told}", words)
        left = [f"CASE WHEN {each} < {told} THEN {each} ELSE 0 END" for each in columns]
    yield texts


def _case(opening: str, whens: Iterable[str], *otherwise: str) -> str:
    return f"{opening}{indented(BREAK.join([*whens, *otherwise]))}{BREAK}END"
