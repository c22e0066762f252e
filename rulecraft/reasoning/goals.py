"""What a model's scores must be for it to give an answer, as inequalities."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import exp, inf, log
from typing import Any, NoReturn

import numpy as np
from attrs import evolve, frozen

from rulecraft.model.arithmetic import EXP_LIMIT, FLOATS, Arithmetic
from rulecraft.model.combination import MEAN, Sum, label_of
from rulecraft.model.forest import Model
from rulecraft.model.schema import Label
from rulecraft.model.tree import Tree
from rulecraft.reasoning.additive import Additive
from rulecraft.reasoning.kernel import Inequalities
from rulecraft.support.arrays import Floats

# Sums in another order differ by less than this share of their terms' sizes. The longest has
# MAX_TREES terms, each of which adds an error of at most 2**-53 of the whole.
ROUNDING = 1e-10


@frozen
class Span:
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float


# An answer that a user asks about.
type Wanted = Label | Span


def is_wanted(answer: Any, wanted: Wanted) -> bool:
    return bool(
        wanted.low <= answer <= wanted.high if isinstance(wanted, Span) else answer == wanted
    )


@frozen(eq=False)
class Goal:
    """Each of `forms @ scores` must be at least `least`, and each of `curves` is as in the kernel.

    Rows that miss by no more than rounding pass too, so that no row which `predict` would take is
    lost. `rounding` may be 0 where the sums are exact.
    """

    scores: Additive
    forms: Floats  # [form, score]
    least: Floats
    curves: Floats | None = None
    rounding: float = ROUNDING
    # An allowance for each form that does not shrink with its terms.
    slack: float = 0.0

    @cached_property
    def inequalities(self) -> Inequalities:
        margins = self.rounding * (abs(self.forms) @ self.scores.sizes) + self.slack
        curves = np.empty((0, len(margins))) if self.curves is None else self.curves
        enough = np.where(curves.any(axis=0), inf, self.least + margins)
        weights = self.scores.values @ self.forms.T
        return Inequalities(weights, self.least - margins, enough, np.ascontiguousarray(curves))


def anything(scores: Additive) -> Goal:
    """The goal that every row meets. Its forms only lead the search to what matters most."""
    return Goal(scores, np.eye(scores.width), np.full(scores.width, -inf))


def giving(model: Model, scores: Additive, wanted: Wanted) -> Goal:
    if isinstance(wanted, Span):
        return _within(model, scores, wanted)
    if isinstance(model, Tree):
        return Goal(scores, _label_score(model, wanted), np.array([0.5]))
    return outranking(model, scores, wanted, (each for each in model.classes if each != wanted))


def withholding(tree: Tree, scores: Additive, label: Label) -> Goal:
    """That a single tree gives any other label."""
    return Goal(scores, -_label_score(tree, label), np.array([-0.5]))


def _label_score(tree: Tree, label: Label) -> Floats:
    count = len(tree.classes)
    return np.eye(1, 2 * count, count + tree.classes.index(label))


def _within(model: Model, scores: Additive, span: Span) -> Goal:
    low, high, slack = span.low, span.high, 0.0
    if model.combination.link == "expm1":
        low, high = low + 1 - ROUNDING, high + 1 + ROUNDING
    if model.combination.link in ("exp", "expm1"):
        least, most = exp(-EXP_LIMIT), exp(EXP_LIMIT)  # what the link gives beyond its limit
        low, high = (inf if x > most else log(x) if x >= least else -inf for x in (low, high))
        slack = ROUNDING
    unit = 1 if model.combination.adds else 1 / len(model.trees)
    return Goal(scores, np.array([[unit], [-unit]], float), np.array([low, -high]), slack=slack)


def outranking(model: Model, scores: Additive, label: Label, rivals: Iterable[Label]) -> Goal:
    """That an ensemble finds as much merit in a label as in each of its rivals."""
    schema, adds = model.schema, model.combination.adds
    # Under costs, a sum's merits are linear in its probabilities and not in its scores.
    curved = adds and bool(schema.costs) and schema.cutoff is None
    count = len(schema.classes) if curved else scores.width
    units = np.eye(count, count + 1) / (1 if adds else len(model.trees))
    combination = MEAN if curved else model.combination
    merits = label_of(combination, schema, list(units), _linear(count))
    leads = np.array([merits[label] - merits[each] for each in rivals]).reshape(-1, count + 1)
    largest = float(np.abs(list(merits.values()))[:, :-1].max())
    if not curved:
        # Merits are rounded before they are compared, which their difference does not show.
        slack = ROUNDING * largest * float(scores.sizes.sum())
        return Goal(scores, leads[:, :-1], -leads[:, -1], slack=slack)
    allowance = ROUNDING * largest * (1 + scores.sizes.sum())
    return exponentials(scores, log_odds_against(model, label), leads[:, :-1] + allowance)


def log_odds_against(model: Model, label: Label) -> Floats:
    """For each class of a sum, the form that is the log of its probability over this label's."""
    assert isinstance(model.combination, Sum)
    logits = np.eye(len(model.classes))
    if model.combination.link == "logistic":
        logits = logits[:, [model.combination.odds_of]]
    return np.asarray(logits - logits[model.classes.index(label)])


def exponentials(scores: Additive, powers: Floats, coefficients: Floats) -> Goal:
    """That each row of `coefficients @ exp(powers @ scores)` is zero or more."""
    curves = np.hstack([np.maximum(coefficients, 0), np.minimum(coefficients, 0)])
    used = curves.any(axis=0)
    forms = np.vstack([powers, -powers])[used]
    return Goal(scores, forms, np.full(len(forms), -inf), curves[:, used])


def jointly(scores: Additive, goals: Sequence[Goal]) -> Goal:
    """All these goals, on the sum that has their scores side by side."""
    curves = [np.empty((0, len(g.least))) if g.curves is None else g.curves for g in goals]
    return Goal(
        scores,
        _diagonal([goal.forms for goal in goals]),
        np.concatenate([goal.least for goal in goals]),
        _diagonal(curves),
        slack=sum(goal.slack for goal in goals),
    )


def with_form(goal: Goal, form: Floats, least: float) -> Goal:
    curves = None if goal.curves is None else np.pad(goal.curves, [(0, 0), (0, 1)])
    forms = np.vstack([goal.forms, form])
    return evolve(goal, forms=forms, least=np.append(goal.least, least), curves=curves)


def _diagonal(blocks: Sequence[Floats]) -> Floats:
    ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
    margins = [(ends[i], ends[-1] - ends[i + 1]) for i in range(len(blocks))]
    return np.vstack([np.pad(b, [(0, 0), m]) for b, m in zip(blocks, margins, strict=True)])


def _linear(count: int) -> Arithmetic[Any]:
    """Arithmetic on linear forms, as their coefficients and then their constant.

    A vote gives the merit of each label.
    """

    def not_linear(*_: object) -> NoReturn:
        raise AssertionError("The merits are not linear in the scores.")

    return evolve(
        FLOATS,
        number=lambda number: number * np.eye(count + 1)[count],
        multiply=lambda constant, form: constant[count] * form,
        divide=not_linear,
        exp=not_linear,
        maximum=not_linear,
        vote=lambda labels, merits: dict(zip(labels, merits, strict=True)),
    )
