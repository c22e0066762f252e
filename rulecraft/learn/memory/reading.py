"""From a user's table and options to the rows and columns that a tree learns from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import evolve
from toolz import keymap

from rulecraft.data.inputs import as_table
from rulecraft.data.table import Series, Table
from rulecraft.data.targets import (
    Target,
    column_name,
    labelled,
    like_for,
    per_row,
    read_target,
    read_weights,
)
from rulecraft.errors import RulecraftError
from rulecraft.learn.cases import are_counts, group_numbers, time_line
from rulecraft.learn.features import check_counts, feature_names, listed, make_schema
from rulecraft.learn.memory.screening import pooling_rare, screened, without_roles
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.screening import note_doubtful_task
from rulecraft.learn.settings import Names, Settings
from rulecraft.model.limits import MAX_ROWS_IN_MEMORY
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Mask

_ADDED = ("(groups)", "(time)")
_NUMBERS = Column("", "number")


def memory_source(data: object, target: object, settings: Settings) -> MemorySource:
    """The rows and columns of the data that a tree can learn from."""
    table = as_table(data)
    if not table.n_rows:
        raise RulecraftError("The data has no rows to learn from.")
    if table.n_rows > MAX_ROWS_IN_MEMORY:
        raise RulecraftError(
            f"The limit in memory is {MAX_ROWS_IN_MEMORY:,} rows. Learn from a database_table."
        )
    target, settings = _as_spelled_in(table, target, settings)
    table, holding_out = _as_columns(table, {"groups": settings.groups, "time": settings.time})
    table, labels, sizes = labelled(table, target, settings.weights, like_for(settings.task))
    answers, weights = read_target(table, labels, settings.task), read_weights(table, sizes)
    check_counts(answers.name, float(answers.values.min()), settings)
    note_doubtful_task(answers.name, answers.classes, answers.values, table.n_rows, settings)
    taken = [column_name(target), column_name(settings.weights)]
    names = feature_names([name for name in table.names if name not in _ADDED], taken, settings)
    as_categories = set(listed(settings.categorical))
    features = table.each(
        lambda name: read_feature(table, name, name in as_categories), names, settings.threads
    )
    roles = {role: per_row(table, name, role, None) for role, name in holding_out.items()}
    if weights is not None and not weights.all():
        kept = weights > 0
        (features, answers), weights = _only(kept, features, answers), weights[kept]
        roles = {role: series.take(kept) for role, series in roles.items()}
    if table.matrix is None:  # an array's columns are all meant as features
        passed = roles if weights is None else roles | {"weights": Series(_NUMBERS, weights)}
        features, settings = without_roles(features, passed, settings)
        features = screened(features, answers, taken[0] is None, table.typed_names, settings)
    if table.matrix is None or np.isnan(table.matrix.min(initial=0)):
        features = list(map(_noting_gaps, features))
    columns = [each.column for each in features]
    schema = make_schema(columns, answers.name, answers.classes, settings)
    if answers.missing:
        schema = evolve(schema, target_missing=answers.missing)
    counted = are_counts(weights, [each.values for each in features], answers)
    named = tuple(map(Series, schema.columns, (each.values for each in features), strict=True))
    return MemorySource(
        schema,
        named,
        tuple(pooling_rare(each, weights if counted else None, settings) for each in named),
        answers,
        weights,
        weights_are_counts=counted,
        groups=group_numbers(roles["groups"]) if "groups" in roles else None,
        times=time_line(roles["time"]) if "time" in roles else None,
    )


def _as_columns(table: Table, roles: Mapping[str, object]) -> tuple[Table, dict[str, str]]:
    """The column of each role given. Values join the table, to lose the rows that it loses."""
    names = {}
    for role, given in roles.items():
        if given is not None:
            names[role] = column_name(given) or f"({role})"
        if given is not None and column_name(given) is None:
            table = table.with_column(names[role], per_row(table, given, role, None))
    return table, names


def _as_spelled_in(table: Table, target: object, settings: Settings) -> tuple[object, Settings]:
    """The target and the options with the table's own names, which may be in another case."""
    if not table.typed_names:
        return target, settings

    def own(reference: Any) -> Any:
        if isinstance(reference, Mapping):
            return keymap(own, reference)
        return table.own_name(reference) if isinstance(reference, str) else reference

    def all_own(names: Names | None) -> Names | None:
        return None if names is None else list(map(own, listed(names)))

    return own(target), evolve(
        settings,
        features=all_own(settings.features),
        exclude=all_own(settings.exclude),
        categorical=all_own(settings.categorical),
        weights=own(settings.weights),
        groups=own(settings.groups),
        time=own(settings.time),
        monotone=own(settings.monotone),
    )


def read_feature(table: Table, name: str, as_category: bool) -> Series:
    """One column to learn from, as categories if asked."""
    series = table.series(name, Column(name, "category") if as_category else None)
    column = series.column
    if as_category and column.kind not in ("category", "ordered", "boolean"):
        raise RulecraftError(
            f"categorical names {name!r}, which holds dates. Convert them to text."
        )
    floats = [each for each in column.categories if isinstance(each, float)]
    if not np.isfinite(floats).all():
        raise RulecraftError(f"Column {name!r} has an infinite category. Convert it to text.")
    if floats and all(each.is_integer() and abs(each) < 2**63 for each in floats):
        # Whole numbers that only became floats to make room for NaN.
        return Series(evolve(column, categories=tuple(map(int, floats))), series.values)
    return series


def _noting_gaps(series: Series) -> Series:
    has_gaps = series.values.dtype.kind == "f" and np.isnan(series.values.min())
    return Series(evolve(series.column, has_missing=True), series.values) if has_gaps else series


def _only(kept: Mask, features: list[Series], target: Target) -> tuple[list[Series], Target]:
    """The data as if the other rows, and any category or class only they have, were not there."""
    answers = target.series.only(kept)
    values = answers.values.astype(target.values.dtype)
    target = evolve(target, classes=answers.column.categories, values=values)
    return [f.only(kept) for f in features], target
