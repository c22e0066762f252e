"""The options of `fit`, checked."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, get_args

from attrs import evolve, fields_dict, frozen

from rulecraft.data.targets import Task
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.impurity import Criterion
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.schema import Schema

SearchName = Literal["auto", "greedy", "lookahead"]
Pruning = Literal["cv", "pessimistic"]
Names = Sequence[str | int] | str
Costs = Mapping[Any, float] | Mapping[Any, Mapping[Any, float]] | Sequence[Sequence[float]]
# Called with the steps done and the steps in all.
Progress = Callable[[int, int], None]


class Options(TypedDict, total=False):
    """The keywords of `fit`, for type checkers. `Settings` has their defaults."""

    task: Task | None
    criterion: Criterion | None
    multiway: bool
    search: SearchName
    prune: Pruning | None
    shrinkage: float | None
    max_depth: int | None
    max_leaves: int | None
    min_samples_split: float | None
    min_samples_leaf: float | None
    min_gain: float | None
    features: Names | None
    exclude: Names | None
    categorical: Names | None
    weights: Any
    costs: Costs | None
    monotone: Mapping[Any, int] | None
    seed: int
    threads: int | None
    progress: Progress | None


@frozen(eq=False)
class Settings:
    task: Task | None = None
    criterion: Criterion | None = None
    multiway: bool = False
    search: SearchName = "auto"
    prune: Pruning | None = "cv"
    shrinkage: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_split: float | None = None
    min_samples_leaf: float | None = None
    min_gain: float | None = None
    features: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    weights: Any = None
    costs: Costs | None = None
    monotone: Mapping[Any, int] | None = None
    seed: int = 0
    threads: int | None = None
    progress: Progress | None = None

    @property
    def scoring(self) -> Criterion:
        """The criterion, once `for_schema` has settled it."""
        assert self.criterion is not None
        return self.criterion

    @property
    def depth_limit(self) -> int:
        return MAX_DEPTH if self.max_depth is None else self.max_depth

    def for_schema(self, schema: Schema, for_classes: Criterion = "entropy") -> "Settings":
        """These settings with the default criterion for the schema's task."""
        return evolve(
            self, criterion=self.criterion or (for_classes if schema.classes else "variance")
        )

    def report(self, done: int, steps: int) -> None:
        if self.progress:
            self.progress(done, steps)


def read_settings(options: Mapping[str, Any]) -> Settings:
    """Settings from keywords, with the task that they imply. Bad ones are refused by name."""
    for name in options:
        check_choice("option", name, fields_dict(Settings))
    settings = Settings(**options)
    check_choice("task", settings.task, (*get_args(Task), None))
    check_choice("criterion", settings.criterion, (*get_args(Criterion), None))
    check_choice("multiway", settings.multiway, (False, True))
    check_choice("search", settings.search, get_args(SearchName))
    check_choice("prune", settings.prune, (*get_args(Pruning), None))
    check_number("seed", settings.seed, 0, whole=True)
    for name, least, most, whole in (
        ("max_depth", 0, MAX_DEPTH, True),
        ("max_leaves", 1, inf, True),
        ("min_samples_split", 0, inf, False),
        ("min_samples_leaf", 0, inf, False),
        ("min_gain", 0, inf, False),
        ("shrinkage", 0, inf, False),
    ):
        if (value := getattr(settings, name)) is not None:
            check_number(name, value, least, most, whole=whole)
    if settings.search == "lookahead" and settings.criterion == "gain_ratio":
        raise RulecraftError(
            "search='lookahead' conflicts with criterion='gain_ratio', which scores one split and "
            "not a whole tree. Use search='greedy' or criterion='entropy'."
        )
    return evolve(settings, task=_implied_task(settings))


def check_number(
    name: str, value: Any, least: float, most: float = inf, *, whole: bool = False
) -> None:
    """Refuse an option that is not a finite number in its range."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value < inf):
        span = f"{least:,} or more" if most == inf else f"from {least:,} to {most:,}"
        raise RulecraftError(f"{name} must be a {'whole ' * whole}number, {span}, not {value!r}.")


def _implied_task(settings: Settings) -> Task | None:
    claims: dict[Task, str] = {}
    if settings.costs is not None:
        claims["classification"] = "costs"
    if settings.prune == "pessimistic":
        claims["classification"] = "prune='pessimistic'"
    if settings.criterion is not None:
        task: Task = "regression" if settings.criterion == "variance" else "classification"
        claims[task] = f"criterion={settings.criterion!r}"
    if settings.task is not None:
        claims[settings.task] = f"task={settings.task!r}"
    if len(claims) > 1:
        raise RulecraftError(
            f"{claims['classification']} is for classes, which conflicts with "
            f"{claims['regression']}. Drop one of them."
        )
    return next(iter(claims), None)
