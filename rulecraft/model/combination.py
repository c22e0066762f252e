"""How the leaves that a row reaches combine into one answer: as a mean, or as a sum.

Either way the leaves give *scores*, and the scores give the *values* (a probability for each class,
or one number) and the *merits* (a number for each class, of which the largest names the label).
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypeVar, get_args

from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.model.arithmetic import Arithmetic, total
from rulecraft.model.schema import Schema, are_floats

T = TypeVar("T")

Link = Literal["identity", "exp", "logistic", "softmax"]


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

    def score(self, k: int, n_trees: int, leaf: Callable[[int, int], T], using: Arithmetic[T]) -> T:
        """Score k, where `leaf(i, k)` is `value[k]` of the leaf reached in tree i."""
        whole = total([leaf(i, k) for i in range(n_trees)], using)
        return using.divide(whole, using.number(n_trees))

    def values(self, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        return scores

    def merits(self, schema: Schema, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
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


@frozen
class Sum:
    """Scores start at `base`, and regression tree i adds to score `i % len(base)`.

    There is a score for each class under the softmax link, and otherwise just one.
    """

    link: Link
    base: tuple[float, ...]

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
        if not (fits and sized and are_floats(self.base)) or schema.costs:
            raise RulecraftError(f"The {link} link does not fit the classes, costs or base scores.")
        return Schema(schema.columns, schema.target)

    def score(self, k: int, n_trees: int, leaf: Callable[[int, int], T], using: Arithmetic[T]) -> T:
        own = (leaf(i, 0) for i in range(k, n_trees, len(self.base)))
        return total([using.number(self.base[k]), *own], using)

    def values(self, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        zero, one = using.number(0.0), using.number(1.0)
        match self.link:
            case "identity":
                return scores
            case "exp":
                return [using.exp(scores[0])]
            case "logistic":
                powers = scores[0], using.subtract(zero, scores[0])
                return [using.divide(one, using.add([one, using.exp(power)])) for power in powers]
            case "softmax":
                # Subtracting the top score changes no ratio, and keeps exp from overflowing.
                (top,) = using.share("top", [using.maximum(scores)])
                odds = [using.exp(using.subtract(score, top)) for score in scores]
                (whole,) = using.share("total", [total(odds, using)])
                return [using.divide(each, whole) for each in odds]

    def merits(self, schema: Schema, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        """The scores themselves, since `exp` rounds differently on each platform."""
        return [using.number(0.0), scores[0]] if self.link == "logistic" else scores


Combination = Mean | Sum
MEAN = Mean()
