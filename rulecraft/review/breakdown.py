"""One row's sum in parts: a scorecard's rules, or what each column adds in a forest."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np
from attrs import frozen

from rulecraft.data.table import Series, Table
from rulecraft.model.arithmetic import FLOATS
from rulecraft.model.forest import Ensemble, Forest, event_of, scores_of
from rulecraft.model.points import describe_score, points_format, points_names
from rulecraft.model.schema import Label, Value
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import describe_all, show_estimate, show_name, show_value
from rulecraft.review.wording import describe_chance, number_format
from rulecraft.scoring.predict import for_each_row, predict, predict_proba
from rulecraft.scoring.reasons import path_contributions, rules_met
from rulecraft.support.listings import Cell, Listing


@frozen(repr=False)
class Breakdown:
    """`parts` has the start, each part that adds to it, and their total.

    `rules` has the ids of the scorecard's rules that the row meets.
    """

    prediction: Label
    probabilities: tuple[float, ...]
    rules: tuple[int, ...]
    parts: Listing
    verdict: str

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self.parts}"


def breakdown(model: Ensemble, row: Sequence[Series]) -> Breakdown:
    """`row` has one value for each tested column."""
    table, schema = Table.of(row, 1), model.schema
    values = {each.column.name: each.to_list()[0] for each in row}
    (prediction,) = predict(model, table).tolist()
    shares = tuple(predict_proba(model, table)[0].tolist()) if model.classes else ()
    answer = show_value(prediction) if shares else show_estimate(prediction)
    verdict = f"{show_name(schema.target or 'The prediction')} is {answer}"
    if shares:
        about = prediction if (event := event_of(model)) is None else model.classes[event]
        verdict += f" ({describe_chance(schema, shares, about)})"
    if isinstance(model, Forest):
        return Breakdown(prediction, shares, (), _of_columns(model, table, values), verdict)
    parts = _of_rules(model, table, values)
    return Breakdown(prediction, shares, tuple(parts["rule"][1:-1]), parts, verdict)


def _of_rules(card: Scorecard, table: Table, values: dict[str, Value]) -> Listing:
    met, base = rules_met(card, table)[0].tolist(), card.combination.base

    def term(i: int, _: int) -> float:
        place, k = divmod(i, len(base))
        return card.rules[place].points[k] if met and met[place] else 0.0

    rows: list[tuple[Cell, ...]] = [(None, "start", *base, "")]
    for rule in compress(card.rules, met):
        names = (condition.column for condition in rule.conditions)
        facts = ", ".join(f"{show_name(name)} is {show_value(values[name])}" for name in names)
        rows.append((rule.id, describe_all(rule.conditions, card.schema), *rule.points, facts))
    rows.append((None, "total", *scores_of(card, term, FLOATS), ""))
    points = points_names(card)
    formats = dict.fromkeys(points, points_format(card))
    return Listing(("rule", describe_score(card), *points, "values"), tuple(rows), formats)


def _of_columns(forest: Forest, table: Table, values: dict[str, Value]) -> Listing:
    leaves = for_each_row(forest, table, np.transpose, 1)
    classes, sums = path_contributions(forest)(np.ascontiguousarray(leaves.T))
    k, adds = int(classes[0]), sums[0].tolist()
    start = _start(forest, k)
    ranked = sorted(zip(values, adds, strict=True), key=lambda pair: -pair[1])
    rows: list[tuple[Cell, ...]] = [("start", "", start)]
    rows += [(name, show_value(values[name]), part) for name, part in ranked if part]
    rows.append(("total", "", start + sum(adds)))
    spec = "+.4f" if forest.classes else "+" + number_format(max(map(abs, [start, *adds])), 0)
    note = f"What each column adds, along the row's paths, to {_measure(forest, k)}."
    return Listing(("column", "value", "adds"), tuple(rows), {"adds": spec}, (note,))


def _start(forest: Forest, k: int) -> float:
    """What the roots answer, in the terms of `_measure`."""
    scores = scores_of(forest, lambda i, part: forest.trees[i].root.value[part], FLOATS)
    if forest.boosting and forest.boosting.link == "logistic":
        return float(scores[0] if k == forest.boosting.odds_of else -scores[0])
    if forest.combination.link == "calibrated":
        return fmean(scores) if k else -fmean(scores)
    others = scores[:k] + scores[k + 1 :] if forest.boosting else []
    return float(scores[k] - (fmean(others) if others else 0))


def _measure(forest: Forest, k: int) -> str:
    label = show_value(forest.classes[k]) if forest.classes else ""
    return {
        "identity": f"the probability of {label}" if label else "the prediction",
        "exp": "the log of the prediction",
        "expm1": "the log of 1 plus the prediction",
        "calibrated": f"the score of {label} before calibration",
        "logistic": f"the log odds of {label}",
        "softmax": f"the score of {label} over the mean of the other classes'",
    }[forest.combination.link]
