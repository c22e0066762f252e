"""How the leaves that a row reaches combine into one answer: as a mean, or as a sum.

Either way the leaves give *scores*, and the scores give the *values* (a probability for each class,
or one number) and the *merits* (a number for each class, of which the largest names the label).
"""

from collections.abc import Callable, Sequence
from math import copysign, log
from typing import ClassVar, Literal, cast, get_args

from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.model.arithmetic import EXP_LIMIT, Arithmetic, total
from rulecraft.model.curves import Curve, falling_logistic
from rulecraft.model.schema import Label, Schema, are_floats

Link = Literal["identity", "exp", "expm1", "logistic", "softmax"]


@frozen
class Mean:
    """Each tree predicts the target, and a score is the mean of one part of their values."""

    adds: ClassVar[bool] = False
    link: ClassVar[Link] = "identity"

    def n_scores(self, schema: Schema) -> int:
        return len(schema.classes) or 1

    def member_schema(self, schema: Schema) -> Schema:
        """The schema that each tree of a forest has."""
        return schema

    def score[T](
        self, k: int, n_trees: int, leaf: Callable[[int, int], T], using: Arithmetic[T]
    ) -> T:
        """Score k, where `leaf(i, k)` is `value[k]` of the leaf reached in tree i."""
        whole = total([leaf(i, k) for i in range(n_trees)], using)
        return using.divide(whole, using.number(n_trees))

    def values[T](self, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        return scores

    def merits[T](self, schema: Schema, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        """The probabilities or, under costs, what each label saves against the worst mistake."""
        if not schema.costs:
            return scores
        savings = [[max(row) - cost for cost in row] for row in schema.costs]
        if not any(map(any, savings)):
            return [scores[0]] * len(scores)

        def merit(answer: int) -> T:
            terms = [
                using.multiply(using.number(row[answer]), probability)
                for row, probability in zip(savings, scores, strict=True)
                if row[answer]
            ]
            return total(terms or [using.number(0.0)], using)

        return [merit(answer) for answer in range(len(savings))]

    def against[T](
        self, k: int, cutoff: float, scores: Sequence[T], using: Arithmetic[T]
    ) -> list[T]:
        """Two merits, of which the second is larger where class k is likelier than the cutoff."""
        return [using.number(cutoff), scores[k]]


@frozen
class Sum:
    """Scores start at `base`, and regression tree i adds to score `i % len(base)`.

    There is a score for each class under the softmax link, and otherwise just one. Under the
    logistic link, that is the log odds of the class at position `odds_of`.
    """

    link: Link
    base: tuple[float, ...]
    odds_of: int = 1

    adds: ClassVar[bool] = True

    def n_scores(self, schema: Schema) -> int:
        return len(self.base)

    def member_schema(self, schema: Schema) -> Schema:
        n_classes, link = len(schema.classes), self.link
        if link not in get_args(Link):
            raise RulecraftError("The link is of an unknown kind.")
        fits = {"softmax": n_classes > 1, "logistic": n_classes == 2}.get(link, n_classes == 0)
        sized = type(self.base) is tuple and len(self.base) == (
            n_classes if link == "softmax" else 1
        )
        has_side = type(self.odds_of) is int and self.odds_of in (0, 1)
        if not (fits and sized and has_side and are_floats(self.base)):
            raise RulecraftError(f"The {link} link does not fit the classes or base scores.")
        return Schema(schema.columns, schema.target)

    def score[T](
        self, k: int, n_trees: int, leaf: Callable[[int, int], T], using: Arithmetic[T]
    ) -> T:
        own = (leaf(i, 0) for i in range(k, n_trees, len(self.base)))
        return total([using.number(self.base[k]), *own], using)

    def values[T](self, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        zero, one = using.number(0.0), using.number(1.0)
        match self.link:
            case "identity":
                return scores
            case "exp":
                return [using.exp(scores[0])]
            case "expm1":
                return [using.subtract(using.exp(scores[0]), one)]
            case "logistic":
                powers = [scores[0], using.subtract(zero, scores[0])][:: 2 * self.odds_of - 1]
                return [falling_logistic(power, using) for power in powers]
            case "softmax":
                # Subtracting the top score changes no ratio, and keeps exp from overflowing.
                (top,) = using.share("top", [using.maximum(scores)])
                odds = [using.exp(using.subtract(score, top)) for score in scores]
                (whole,) = using.share("total", [total(odds, using)])
                return [using.divide(each, whole) for each in odds]

    def merits[T](self, schema: Schema, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        """The scores themselves wherever they can serve, since `exp` differs between platforms."""
        if schema.costs and not (self.link == "logistic" and _are_penalties(schema)):
            return MEAN.merits(schema, using.share("share", self.values(scores, using)), using)
        if self.link != "logistic":
            return scores
        # A label pays where its odds pass the ratio of what the two mistakes cost.
        own, costs = self.odds_of, schema.costs or ((0.0, 1.0), (1.0, 0.0))
        even = log(costs[1 - own][own]) - log(costs[own][1 - own])
        return [using.number(even), scores[0]][:: 2 * own - 1]

    def against[T](
        self, k: int, cutoff: float, scores: Sequence[T], using: Arithmetic[T]
    ) -> list[T]:
        if self.link == "softmax":
            return [using.number(log_odds(cutoff)), using.subtract(scores[k], scores[1 - k])]
        if k == self.odds_of:
            return [using.number(log_odds(cutoff)), scores[0]]
        return [scores[0], using.number(0.0 - log_odds(cutoff))]


@frozen
class Calibrated:
    """Trees add to scores as in a Sum. The second class has the mean of each score's curve.

    With `of_probability`, a curve is given the logistic function of its score.
    """

    base: tuple[float, ...]
    curves: tuple[Curve, ...]
    of_probability: bool = False

    adds: ClassVar[bool] = True
    link: ClassVar[Literal["calibrated"]] = "calibrated"

    def n_scores(self, schema: Schema) -> int:
        return len(self.base)

    def member_schema(self, schema: Schema) -> Schema:
        base, curves = self.base, self.curves
        sized = type(base) is tuple and type(curves) is tuple and 0 < len(base) == len(curves)
        valid = sized and all(isinstance(each, Curve) and each.is_valid for each in curves)
        if not (valid and are_floats(base) and len(schema.classes) == 2):
            raise RulecraftError("A calibration needs two classes, and a curve for each score.")
        return Schema(schema.columns, schema.target)

    def score[T](
        self, k: int, n_trees: int, leaf: Callable[[int, int], T], using: Arithmetic[T]
    ) -> T:
        return Sum("identity", self.base).score(k, n_trees, leaf, using)

    def values[T](self, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        zero, one = using.number(0.0), using.number(1.0)
        if self.of_probability:
            raw = [falling_logistic(using.subtract(zero, score), using) for score in scores]
            scores = using.share("raw_estimate", raw)
        each = [curve.at(score, using) for curve, score in zip(self.curves, scores, strict=True)]
        mean = using.divide(total(each, using), using.number(len(each)))
        (second,) = using.share("estimate", [mean])
        return [using.subtract(one, second), second]

    def merits[T](self, schema: Schema, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        if schema.costs:
            return MEAN.merits(schema, self.values(scores, using), using)
        return self.against(1, 0.5, scores, using)

    def against[T](
        self, k: int, cutoff: float, scores: Sequence[T], using: Arithmetic[T]
    ) -> list[T]:
        return MEAN.against(k, cutoff, self.values(scores, using), using)


Combination = Mean | Sum | Calibrated
MEAN = Mean()


def label_of[T](
    combination: Combination, schema: Schema, scores: Sequence[T], using: Arithmetic[T]
) -> T:
    """The class with the largest merit or, under a cutoff, the positive one above it."""
    if schema.cutoff is None:
        return using.vote(schema.classes, combination.merits(schema, scores, using))
    k = schema.classes.index(cast(Label, schema.positive))
    labels = schema.classes[1 - k], schema.classes[k]
    return using.vote(labels, combination.against(k, schema.cutoff, scores, using))


def log_odds(probability: float) -> float:
    """The logit, finite at both ends so that every target can write it."""
    if not 0 < probability < 1:
        return copysign(EXP_LIMIT, probability - 0.5)
    return log(probability / (1 - probability))


def _are_penalties(schema: Schema) -> bool:
    """Whether, of two classes, each mistake costs something and a right answer nothing."""
    (right, wrong), (also_wrong, also_right) = schema.costs
    return right == also_right == 0 < min(wrong, also_wrong)
