"""Which columns a tree may test, and the costs and constraints that go into its schema."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from rulecraft.errors import RulecraftError, check_choice, warn
from rulecraft.learn.settings import Costs, Names, Settings
from rulecraft.model.limits import MAX_CATEGORIES, MAX_MAGNITUDE
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.spellings import with_spellings
from rulecraft.model.text import show_value
from rulecraft.support.options import as_typed, check_number

ID_LEAST_ROWS = 100
_ID_DISTINCT_SHARE = 0.9


def listed(names: Names | None) -> list[str]:
    """An option's column names; one name may stand alone."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(each) for each in names] if several else [str(names)]


def feature_names(
    names: Sequence[str], roles: Sequence[str | None], settings: Settings
) -> list[str]:
    """The columns that may be features, in order. `roles` name the target and weights."""
    wanted, unwanted = set(listed(settings.features)), set(listed(settings.exclude))
    for name in sorted({*wanted, *unwanted, *listed(settings.categorical)} - set(names)):
        check_choice("column", name, names)
    for name in sorted(wanted & {*unwanted, *roles}):
        other = "in exclude" if name in unwanted else "the target or the weights"
        raise RulecraftError(f"{name!r} is in features, but is also {other}. Choose one.")
    chosen = [name for name in names if name not in unwanted and name not in roles]
    return chosen if settings.features is None else [name for name in chosen if name in wanted]


def is_id(name: str, distinct: int, present: int, n_rows: int, settings: Settings) -> bool:
    """Whether to leave out a text column that is nearly unique per row. If so, the user is told."""
    if n_rows < ID_LEAST_ROWS or distinct < _ID_DISTINCT_SHARE * max(present, n_rows / 2):
        return False
    if name in (*listed(settings.features), *listed(settings.categorical)):
        return False
    warn(
        f"Left out column {name!r}: with {distinct:,} distinct values in {n_rows:,} rows, it looks "
        f"like an id. Name it in {as_typed('features')} to keep it."
    )
    return True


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
    schema = Schema([with_spellings(column) for column in columns], target, classes, costs)
    return schema if settings.monotone is None else _constrained(schema, settings.monotone)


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
    columns = (evolve(c, monotone=int(directions.get(c.name, 0))) for c in schema.columns)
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
    """The mapping keyed by class. A number or a boolean may be spelled out, as in a shell."""
    spelled = {show_value(each).lower(): each for each in classes if not isinstance(each, str)}
    keyed = {spelled.get(str(key).lower(), key): value for key, value in costs.items()}
    for label in keyed:
        check_choice("class in costs:", label, classes)
    return keyed
