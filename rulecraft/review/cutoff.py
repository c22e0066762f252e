"""Choosing the probability above which a model's label is the event."""

from collections.abc import Iterator

import numpy as np

from rulecraft.errors import RulecraftError, check_choice, warn
from rulecraft.model.forest import Model, after, event_of, require_model
from rulecraft.model.history import Operation
from rulecraft.model.schema import Label
from rulecraft.model.text import describe_cutoff, plural, show_value
from rulecraft.model.tree import Tree
from rulecraft.review.ranking import Ranking
from rulecraft.review.rows import Sample, read_sample, refuse_without_data, weights_for
from rulecraft.scoring.predict import leaf_index, predict_proba
from rulecraft.support.arrays import Array
from rulecraft.support.options import as_typed, check_number

# Probabilities closer than this differ by rounding, and no cutoff may fall between them.
_ROUNDING = 1e-9
# A neighbouring choice is worth naming if it moves more than this share of the rows.
_COARSE = 0.001


def set_cutoff[M: Model](
    model: M,
    data: object = None,
    target: object = None,
    *,
    probability: float | None = None,
    share: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    positive: Label | None = None,
    weights: object = None,
) -> M:
    """The model whose label is the positive class above a cutoff. Its probabilities stay.

    Give the `probability`, or a goal on `data`: to flag at most a `share` of the rows, as many as
    keep a `precision`, or as few as reach a `recall`. A RulecraftWarning says what was reached.
    `positive` is by default the model's own, or else the rarer class.
    """
    goals = {"probability": probability, "share": share, "precision": precision, "recall": recall}
    new, outcome = with_cutoff(model, data, target, weights, positive, goals)
    if data is not None:
        warn(outcome)
    return new


def with_cutoff[M: Model](
    model: M,
    data: object,
    target: object,
    weights: object,
    positive: Label | None,
    goals: dict[str, float | None],
) -> tuple[M, str]:
    """The new model, and in words what its cutoff reaches."""
    require_model(model)
    (goal, wanted), k = _one_goal(goals), _event(model, positive)
    cutoff, n_rows, outcome = wanted, None, []
    if data is not None:
        sample = _sample(model, data, target, weights, goal)
        ranking, n_rows = _ranking(model, sample, k), sample.table.n_rows
        if goal != "probability":
            cutoff = _between(ranking, _step_for(ranking, goal, wanted))
        outcome = list(_outcome(ranking, cutoff, goal, wanted))
    elif goal == "probability":
        refuse_without_data(target=target, weights=weights)
    else:
        raise RulecraftError(f"{as_typed(goal)} is measured on data. Pass some rows to score.")
    operation = Operation.of("set_cutoff", n_rows, **{goal: wanted})
    new = after(operation, model, positive=model.classes[k], cutoff=cutoff)
    return new, "\n".join([describe_cutoff(new.schema), *outcome])


def _one_goal(goals: dict[str, float | None]) -> tuple[str, float]:
    given = [(name, value) for name, value in goals.items() if value is not None]
    if len(given) != 1:
        names = ", ".join(map(as_typed, goals))
        raise RulecraftError(f"Give one of {names}, as in {as_typed('share', 0.05)}.")
    ((name, value),) = given
    check_number(as_typed(name), value, 0, 1)
    return name, float(value)


def _event(model: Model, positive: Label | None) -> int:
    if len(model.classes) != 2:
        has = plural(len(model.classes), "class", "classes") if model.classes else "numbers"
        raise RulecraftError(
            f"A cutoff needs two classes, and this model predicts {has}. "
            "Fit one on a column that says whether the event happened."
        )
    if positive is None:
        return event_of(model) or 0
    check_choice("class", positive, model.classes)
    return model.classes.index(positive)


def _sample(model: Model, data: object, target: object, weights: object, goal: str) -> Sample:
    sample = read_sample(data, model.schema, target, weights)
    if sample.truth is not None:
        return sample
    if goal in ("precision", "recall"):
        raise RulecraftError(
            f"{as_typed(goal)} needs the true answers, and the data lacks them. "
            f"Name their column with {as_typed('target')}."
        )
    return Sample(sample.table, None, weights_for(sample.table, model.schema, weights))


def _ranking(model: Model, sample: Sample, k: int) -> Ranking:
    """A label that was set by hand is above every cutoff, or below."""
    scores, n_rows = predict_proba(model, sample.table)[:, k], sample.table.n_rows
    if isinstance(model, Tree):
        pins = {None: np.nan, model.classes[k]: 2.0, model.classes[1 - k]: -1.0}
        pinned = np.array([pins[leaf.label] for leaf in model.leaves])[
            leaf_index(model, sample.table)
        ]
        scores = np.where(np.isnan(pinned), scores, pinned)
    is_event = np.zeros(n_rows, dtype=bool) if sample.truth is None else sample.truth.values == k
    return Ranking.of(
        scores, is_event, np.ones(n_rows) if sample.weights is None else sample.weights
    )


def _gaps(ranking: Ranking) -> tuple[Array, Array]:
    """The cutoffs that flag each step and no later one lie between these two."""
    scores = ranking.scores.clip(0, 1)
    return np.append(scores[1:], 0.0), scores


def _choices(ranking: Ranking) -> Array:
    """The steps after which a cutoff can fall."""
    low, high = _gaps(ranking)
    return np.flatnonzero(high - low > _ROUNDING * high)


def _step_for(ranking: Ranking, goal: str, wanted: float) -> int:
    steps = _choices(ranking)
    if not steps.size:
        raise RulecraftError(
            "The model gives these rows no chance of the event, so none can be flagged."
        )
    if goal == "share":
        # To flag nothing would help nobody, so the smallest choice stands in.
        within = steps[ranking.shares[steps] <= wanted * (1 + _ROUNDING)]
        return int(within[-1] if within.size else steps[0])
    if not ranking.events[-1]:
        raise RulecraftError(f"No row of the data has the event, so it has no {goal}.")
    reached = (ranking.precisions if goal == "precision" else ranking.recalls)[steps]
    enough = steps[reached >= wanted * (1 - _ROUNDING)]
    if not enough.size:
        best = int(steps[reached.argmax()])
        raise RulecraftError(
            f"No cutoff reaches a {goal} of {wanted:.1%}. The best {_flagged(ranking, best)}. "
            "Ask for less, or fit a model with more rules."
        )
    return int(enough[-1] if goal == "precision" else enough[0])


def _between(ranking: Ranking, step: int) -> float:
    """The shortest decimal in the middle half of a gap, where no rounding can move a row across."""
    low, high = (float(each[step]) for each in _gaps(ranking))
    decimals = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next(each for each in decimals if abs(each - (low + high) / 2) <= (high - low) / 4)


def _outcome(ranking: Ranking, cutoff: float, goal: str, wanted: float) -> Iterator[str]:
    step, steps = int((ranking.scores > cutoff).sum()) - 1, _choices(ranking)
    yield f"That {_flagged(ranking, step)}."
    if goal == "share" and ranking.shares[step] > wanted * (1 + _ROUNDING):
        yield f"No cutoff flags some rows but at most {wanted:.1%}."
    for side, others in (("higher", steps[steps < step][-1:]), ("lower", steps[steps > step][:1])):
        for other in others.tolist():
            if abs(ranking.shares[other] - ranking.shares[step] * (step >= 0)) > _COARSE:
                cut = show_value(_between(ranking, other))
                yield f"The next {side}, {cut}, {_flagged(ranking, other)}."


def _flagged(ranking: Ranking, step: int) -> str:
    if step < 0:
        return "flags no row"
    rows = f"{ranking.rows[step]:,.0f} of {plural(int(ranking.rows[-1]), 'row')}"
    by_weight = "" if np.array_equal(ranking.rows, ranking.weights) else " by weight"
    words = f"flags {rows} ({ranking.shares[step]:.1%}{by_weight})"
    if not ranking.events[-1]:
        return words
    return f"{words}: precision {ranking.precisions[step]:.1%}, recall {ranking.recalls[step]:.1%}"
