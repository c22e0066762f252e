"""Which columns a tree may test, and the costs and constraints that go into its schema."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from rulecraft.data.targets import column_name
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.settings import Costs, Names, Settings
from rulecraft.model.limits import MAX_CATEGORIES, MAX_MAGNITUDE
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.spellings import with_spellings
from rulecraft.model.text import show_value
from rulecraft.support.options import as_typed, check_number


def listed(names: Names | None) -> list[str]:
    """An option's column names; one name may stand alone."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(each) for each in names] if several else [str(names)]


def feature_names(
    names: Sequence[str], roles: Sequence[str | None], settings: Settings
) -> list[str]:
    """The columns that may be features, in order. `roles` name the target and weights.

    The columns of groups and of time are features only if `features` names them.
    """
    wanted, unwanted = set(listed(settings.features)), set(listed(settings.exclude))
    for name in sorted({*wanted, *unwanted, *listed(settings.categorical)} - set(names)):
        check_choice("column", name, names)
    for name in sorted(wanted & {*unwanted, *roles}):
        other = "in exclude" if name in unwanted else "the target or the weights"
        raise RulecraftError(f"{name!r} is in features, but is also {other}. Choose one.")
    if settings.features is not None:
        return [name for name in names if name in wanted]
    others = {*unwanted, *roles, column_name(settings.groups), column_name(settings.time)}
    return [name for name in names if name not in others]


def check_category_count(name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise RulecraftError(
            f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the limit. "
            "Group the rare ones, or exclude the column."
        )


def make_schema(
    columns: Sequence[Column], target: str | None, classes: tuple[Label, ...], settings: Settings
) -> Schema:
    """The schema of the tree to be learned."""
    if not columns:
        raise RulecraftError("No column is left to learn from. Check features and exclude.")
    for column in columns:
        check_category_count(column.name, len(column.categories))
    costs = () if settings.costs is None else _cost_matrix(settings.costs, classes)
    positive = settings.positive
    schema = Schema(
        [with_spellings(column) for column in columns],
        target,
        classes,
        costs,
        positive=None if positive is None else class_named(positive, classes, "positive class"),
        weights=column_name(settings.weights),
        poisson=settings.criterion == "poisson",
    )
    return schema if settings.monotone is None else _constrained(schema, settings.monotone)


def check_counts(name: str | None, least: float, settings: Settings) -> None:
    if settings.criterion == "poisson" and least < 0:
        raise RulecraftError(
            f"{as_typed('criterion', 'poisson')} is for counts and rates, but "
            f"{repr(name) if name else 'the target'} holds {least:g}. Correct or drop the row."
        )


def _constrained(schema: Schema, monotone: Mapping[Any, int]) -> Schema:
    if not isinstance(monotone, Mapping):
        raise RulecraftError("monotone maps a column's name to 1 (rising) or -1 (falling).")
    directions = {schema.column(str(name)).name: sign for name, sign in monotone.items()}
    for name, sign in directions.items():
        check_choice(f"monotone direction for {name!r}:", sign, (1, -1, 0))
        if sign and schema.column(name).kind == "category":
            raise RulecraftError(
                f"monotone needs an order, and the categories of {name!r} have none. "
                "Make it an ordered category or a number."
            )
        if sign and len(schema.classes) > 2:
            raise RulecraftError(
                f"monotone needs a numeric target or two classes, not {len(schema.classes)}."
            )
    # A column keeps the direction of the second class, whichever is positive.
    side = -1 if schema.classes[1:] and schema.positive == schema.classes[0] else 1
    columns = (evolve(c, monotone=side * int(directions.get(c.name, 0))) for c in schema.columns)
    return evolve(schema, columns=tuple(columns))


def _cost_matrix(costs: Costs, classes: tuple[Label, ...]) -> tuple[tuple[float, ...], ...]:
    """From `{truth: cost}`, `{truth: {answer: cost}}` or rows. A mistake left out costs 1."""
    rows: list[Any]
    if isinstance(costs, Mapping):
        given = _by_class(costs, classes)
        rows = [_cost_row(given.get(truth, 1), truth, classes) for truth in classes]
    else:
        rows = list(costs) if hasattr(costs, "__len__") else []
    if len(rows) != len(classes) or any(
        not hasattr(row, "__len__") or len(row) != len(classes) for row in rows
    ):
        raise RulecraftError(
            "costs must map each class to the cost of missing it, or be a square with a row for "
            f"each true class and a column for each answer, in the order {list(classes)!r:.200}."
        )
    for row in rows:
        for cost in row:
            check_number("each of the costs", cost, 0, MAX_MAGNITUDE)
    return tuple(tuple(map(float, row)) for row in rows)


def _cost_row(given: Any, truth: Label, classes: tuple[Label, ...]) -> list[Any]:
    if isinstance(given, Mapping):
        by_answer = _by_class(given, classes)
        return [by_answer.get(answer, int(answer != truth)) for answer in classes]
    return [0 if answer == truth else given for answer in classes]


def _by_class(costs: Mapping[Any, Any], classes: tuple[Label, ...]) -> dict[Label, Any]:
    return {class_named(key, classes, "class in costs:"): cost for key, cost in costs.items()}


def class_named(name: Any, classes: tuple[Label, ...], what: str) -> Label:
    """One of the classes. A number or a boolean may be spelled out, as in a shell."""
    spelled = {show_value(each).lower(): each for each in classes if not isinstance(each, str)}
    label = spelled.get(str(name).lower(), name)
    check_choice(what, label, classes)
    return classes[classes.index(label)]
