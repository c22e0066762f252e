"""One output of a model as a bare expression."""

from collections.abc import Callable, Sequence

from attrs import evolve

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.dialects import Binding, dialect_named
from rulecraft.exporters.sql.layout import BREAK, check_terms, finish, listed, signature
from rulecraft.exporters.sql.names import Namer, check_distinct
from rulecraft.exporters.sql.reading import guarded
from rulecraft.exporters.sql.sums import Share, arithmetic
from rulecraft.model import outputs
from rulecraft.model.combination import Calibrated
from rulecraft.model.curves import Isotonic
from rulecraft.model.forest import Ensemble, Model, pick_tree, scores_of
from rulecraft.model.outputs import Computed, OutputName, Prediction, Probability, RuleId
from rulecraft.model.schema import Label
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.simplify import simplified
from rulecraft.model.tree import Tree

# Where an expression cannot name a value, costs and softmax repeat each tree for each class.
_MOST_CLASSES_REPEATED = 8


def to_sql(
    model: Model,
    dialect: str,
    output: OutputName = "prediction",
    *,
    label: Label | None = None,
    tree: int | None = None,
    check_size: bool = True,
) -> str:
    """A SQL expression over the model's columns that gives the model's answer on every row.

    A probability needs the `label` of its class, and a forest's rule id the index of a `tree`.
    Text longer than the engine takes by default is refused, unless `check_size` is false.
    """
    wanted, spoken = outputs.output_named(model, output, label), dialect_named(dialect)
    comment = signature(model)
    if isinstance(wanted, RuleId):
        model = pick_tree(model, tree, "A rule id")
    elif tree is not None:
        raise RulecraftError("A tree's index goes only with output='rule_id'.")
    model = simplified(model, wanted)
    check_distinct(model, spoken)
    cases = Cases.of(model, spoken)
    if isinstance(model, Tree):
        sql = cases.route(model, wanted, cases.refusals)
    else:
        assert isinstance(wanted, Computed)
        sql = _sum_sql(model, cases, wanted)
    if check_size:
        check_terms(sql, spoken)
    return finish(f"{sql}  {comment}", spoken, check_size)


def _sum_sql(model: Ensemble, cases: Cases, output: Computed) -> str:
    dialect, adds = cases.dialect, model.combination.adds

    def leaf_value(i: int, k: int) -> str:
        # In a mean, one class's probability needs no other's.
        needed = adds or output.place in (None, k)
        # Spark cannot compile a long sum inside a CASE, so the first tree carries the refusals.
        refusals = () if i else cases.refusals
        return guarded(cases.route(model.trees[i], Probability(k)), refusals) if needed else ""

    def answer(scores: Sequence[str], share: Share) -> str:
        return output.of_scores(model, scores, arithmetic(dialect, share))[0]

    if isinstance(model, Scorecard):
        # The starting score carries the refusals, which leaves each rule a line of its own.
        plain = arithmetic(dialect)
        using = evolve(plain, number=lambda start: guarded(plain.number(start), cases.refusals))
        scores = scores_of(model, lambda i, _: cases.points(model, i), using)
    else:
        scores = scores_of(model, leaf_value, arithmetic(dialect))
    voting = isinstance(output, Prediction) and bool(model.classes)
    repeats = bool(model.schema.costs) if voting else adds and len(scores) > 1
    curves = model.combination.curves if isinstance(model.combination, Calibrated) else ()
    n_ramps = max((len(each.ramps) for each in curves if isinstance(each, Isotonic)), default=0)
    if (repeats or n_ramps > 1) and dialect.binding:
        return _bound(dialect.binding, Namer(model), scores, answer)
    if n_ramps > _MOST_CLASSES_REPEATED:
        raise RulecraftError(
            f"In {dialect.title} one expression would repeat every tree for each step of the "
            "isotonic calibration. Use to_sql_query."
        )
    if repeats and len(scores) > _MOST_CLASSES_REPEATED:
        raise RulecraftError(
            f"In {dialect.title} one expression would repeat every rule for each of "
            f"{len(scores):,} classes; the limit is {_MOST_CLASSES_REPEATED}. Use to_sql_query."
        )
    return answer(scores, lambda _, terms: terms)


def _bound(
    binding: Binding,
    namer: Namer,
    scored: Sequence[str],
    answer: Callable[[Sequence[str], Share], str],
) -> str:
    """The answer, inside a binding for the scores and one for each term that it shares."""
    scopes: list[tuple[str, str]] = []

    def share(what: str, terms: Sequence[str]) -> list[str]:
        name = namer.fresh(f"forest_{what}")
        slots = [{"name": name, "place": i + 1, "offset": i} for i in range(len(terms))]
        spelt = (binding.value.format(sql=t, **slot) for t, slot in zip(terms, slots, strict=True))
        scopes.append((name, listed(spelt) + BREAK))
        return [binding.reference.format(**slot) for slot in slots]

    body = answer(share("score", scored), share)
    for name, values in reversed(scopes):
        body = binding.form.format(name=name, values=values, body=body)
    return body
