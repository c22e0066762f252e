"""The options of `fit`. Its signature and help, the estimators and the command all read these."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, cast, get_args

from attrs import frozen

from rulecraft.errors import check_choice
from rulecraft.learn.history import recording
from rulecraft.model.limits import MAX_CARD_RULES, MAX_DEPTH, MAX_TREES
from rulecraft.model.schema import Label, Task
from rulecraft.support.options import by_name, number, option

Criterion = Literal["entropy", "gini", "gain_ratio", "error", "variance", "poisson"]
# A node's impurity, from a numpy array of the weight of each class.
Impurity = Callable[[Any], float]
SearchName = Literal["auto", "greedy", "lookahead"]
Pruning = Literal["cv", "pessimistic"]
Names = Sequence[str | int] | str
Costs = Mapping[Any, float] | Mapping[Any, Mapping[Any, float]] | Sequence[Sequence[float]]


def _check_criterion(name: str, criterion: object) -> None:
    if not callable(criterion):
        check_choice(name, criterion, get_args(Criterion))


@frozen(eq=False, kw_only=True)
class Settings:
    task: Task | None = option(
        None, "Columns", "Classes or numbers. By default the target decides."
    )
    features: Names | None = option(None, "Columns", "Use only these columns.")
    exclude: Names | None = option(None, "Columns", "Leave these columns out.")
    categorical: Names | None = option(None, "Columns", "Read these numbers as categories.")
    weights: Any = option(None, "Columns", "A column of row weights, such as exposure.")
    positive: Label | None = option(None, "Columns", "The class of interest.")

    criterion: Criterion | Impurity | None = option(
        None, "Splits", "How splits are scored: by default entropy, or variance.", _check_criterion
    )
    multiway: bool = option(False, "Splits", "A branch for each category, not two groups.")

    search: SearchName = option(
        "auto", "Learning", "How to find splits. auto looks ahead as far as is quick."
    )
    prune: Pruning | None = option("cv", "Learning", "cv lets cross-validation choose the size.")
    groups: Any = option(None, "Learning", "A column, such as a customer's id, to hold out by.")
    time: Any = option(None, "Learning", "A column of dates or numbers, to hold out later rows.")
    shrinkage: float | None = option(
        None, "Learning", "How far rates are drawn toward their ancestors'. 0 for none.", number(0)
    )
    costs: Costs | None = option(
        None, "Learning", "The cost of missing each class. It moves labels only."
    )
    monotone: Mapping[Any, int] | None = option(
        None, "Learning", "1 or -1 for a column with which the answer may only rise or fall."
    )
    seed: int = option(0, "Learning", "For folds and bootstrap samples.", number(0, whole=True))
    threads: int | None = option(None, "Learning", "By default, one for each core.")

    max_leaves: int | None = option(None, "Size", "The most rules.", number(1, whole=True))
    max_depth: int | None = option(
        None, "Size", "The most tests in a rule.", number(0, MAX_DEPTH, whole=True)
    )
    min_samples_leaf: float | None = option(
        None, "Size", "The fewest rows in a rule; below 1, a share of all.", number(0)
    )
    min_samples_split: float | None = option(
        None, "Size", "The fewest rows that are split; below 1, a share of all.", number(0)
    )
    min_gain: float | None = option(
        None, "Size", "The least gain of a split; in bits, for entropy.", number(0)
    )

    progress: Callable[[int, int], None] | None = option(
        None, "", "A function of the steps done and the steps in all."
    )

    def report(self, done: int, steps: int) -> None:
        if self.progress:
            self.progress(done, steps)


@frozen(eq=False)
class ForestSettings(Settings):
    n_trees: int = option(100, "", "The number of trees.", number(1, MAX_TREES, whole=True))
    max_features: int | float | Literal["auto", "sqrt", "log2", "all"] | None = option(
        "auto", "Forest", "The columns that a split sees: a count, a share, sqrt, log2 or all."
    )


@frozen(eq=False)
class CardSettings(Settings):
    max_rules: int | None = option(
        None,
        "Size",
        "The most rules in a scorecard.",
        number(0, MAX_CARD_RULES, whole=True),
        kw_only=True,
    )


# The options of `fit` that mean nothing for a scorecard.
FOR_TREES = ("multiway", "search", "max_leaves", "min_samples_split", "min_gain")


class Learner[**P, T](Protocol):
    def __call__(self, data: object, target: object, *args: P.args, **kwargs: P.kwargs) -> T: ...


def taking[**P, S: Settings, T](
    declared: Callable[P, S], without: Sequence[str] = (), **defaults: Any
) -> Callable[[Callable[[object, object, S], T]], Learner[P, T]]:
    """Turn a function of data, a target and settings into one that takes each option by name."""
    return lambda function: cast(
        Any, by_name(recording(function, defaults), declared, without, **defaults)
    )
