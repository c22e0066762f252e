"""The first look at a table: its weights, its target and its features, checked as in memory."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve
from toolz import concat, partition_all

from rulecraft.data.inputs import as_table
from rulecraft.data.targets import column_name, note_unlabelled, read_target
from rulecraft.database.learn.bins import BinnedColumn, check_instants, ordered_features
from rulecraft.database.learn.categories import category_features
from rulecraft.database.learn.levels import MOST_LEAVES
from rulecraft.database.learn.relations import Field, Relation, field_of, row_hash, table_changed
from rulecraft.database.learn.response import Response, Scales
from rulecraft.database.learn.scans import Scanner
from rulecraft.database.learn.screening import frequency_table, screened
from rulecraft.database.learn.source import DatabaseSource
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.cases import one_value
from rulecraft.learn.features import check_counts, feature_names, listed, make_schema
from rulecraft.learn.screening import MOST_CODES, is_text_id, note_doubtful_task
from rulecraft.learn.settings import Settings
from rulecraft.learn.summaries import grid_spacing
from rulecraft.learn.training import Source
from rulecraft.model.limits import MAX_CLASSES, MAX_MAGNITUDE
from rulecraft.model.schema import TEMPORAL_KINDS, Label, Task
from rulecraft.support.arrays import NO_FLOATS, Array

MOST_ROWS_UNCAPPED = 1_000_000
# PostgreSQL selects 1,664 values at most.
_FIELDS_PER_QUERY = 500


class Extent(NamedTuple):
    """How many rows have a value and, where they were asked for, the least and the greatest."""

    present: int
    least: float
    most: float


def database_source(
    rows: Relation, types: Mapping[str, str], target: object, settings: Settings, bins: int
) -> Source:
    """The rows and columns of a table that a tree can learn from."""
    if settings.search == "lookahead":
        raise RulecraftError(
            "search='lookahead' needs the rows in memory, not in a database_table. "
            "Use search='greedy'."
        )
    answer = _role(rows, types, target, "target")
    weights = None if settings.weights is None else _role(rows, types, settings.weights, "weights")
    names = feature_names(list(types), [answer.name, column_name(settings.weights)], settings)
    fields = [field_of(name, types[name], rows.engine) for name in names]
    heaviest = 1.0 if weights is None else _heaviest(rows, weights)
    rows = rows if weights is None else rows.where(f"{weights.number} > 0")
    n_rows, extents = _extents(rows, [answer, *fields], answer)
    if 0 < (n_labelled := extents[answer.name].present) < n_rows:
        note_unlabelled(answer.name, n_rows - n_labelled, n_rows)
        rows = rows.where(f"({answer.value}) IS NOT NULL")
        n_rows, extents = _extents(rows, [answer, *fields], answer)
    _check_complete(answer, "target", extents[answer.name], n_rows)
    _check_capped(settings, n_rows, heaviest)
    rows = evolve(rows, size=n_rows)
    answer, *fields = (
        evolve(each, has_missing=extents[each.name].present < n_rows) for each in (answer, *fields)
    )
    classes, distinct = _classes(rows, answer, settings.task)
    bounds = None if classes else _bounds(answer, extents[answer.name], heaviest)
    check_counts(answer.name, extents[answer.name].least, settings)
    note_doubtful_task(answer.name, classes, distinct, n_rows, settings)
    fields = screened(rows, fields, answer, classes, settings)
    features = _features(rows, fields, extents, n_rows, settings, bins)
    schema = make_schema([each.column for each in features], answer.name, classes, settings)
    response = Response(answer, classes, weights, grid_spacing(heaviest, n_rows))
    scanner = Scanner(rows, features, response)
    groups, time = (_held_out_by(rows, types, settings, role) for role in ("groups", "time"))
    if groups or time or settings.prune != "cv":
        return DatabaseSource(schema, scanner, bounds, heaviest, groups, time)
    return frequency_table(schema, scanner) or DatabaseSource(schema, scanner, bounds, heaviest)


def _held_out_by(
    rows: Relation, types: Mapping[str, str], settings: Settings, role: str
) -> Field | None:
    if (reference := getattr(settings, role)) is None:
        return None
    field = _named(rows, types, reference, role)
    if role == "time" and field.family == "text":
        raise RulecraftError(
            f"The time column {field.name!r} holds text. Convert it to dates in a view."
        )
    hashed = row_hash([field])
    present, differs = rows.select([f"count({field.value})", f"min({hashed}) < max({hashed})"])
    _check_complete(field, role, Extent(present, 0, 0), rows.size)
    if not differs:
        raise one_value(role, field.name)
    return field


def _named(rows: Relation, types: Mapping[str, str], reference: object, role: str) -> Field:
    if (name := column_name(reference)) is None:
        raise RulecraftError(
            f"With a database_table, {role} must be a column's name: its rows have no order to "
            "match a list by. Add the column in a view."
        )
    check_choice("column", name, types)
    return field_of(name, types[name], rows.engine)


def _role(rows: Relation, types: Mapping[str, str], reference: object, role: str) -> Field:
    if (field := _named(rows, types, reference, role)).family in TEMPORAL_KINDS:
        raise RulecraftError(f"The {role} column {field.name!r} holds dates. Convert it in a view.")
    return field


def _extents(rows: Relation, fields: Sequence[Field], role: Field) -> tuple[int, dict[str, Extent]]:
    """The number of rows, and each field's extent: with bounds for the role and for instants."""

    def aggregates(field: Field) -> list[str]:
        bounded = field.family in TEMPORAL_KINDS or (field is role and field.family != "text")
        ends = [f"{end}({field.number})" if bounded else "0" for end in ("min", "max")]
        return [f"count({field.value})", *ends]

    extents: dict[str, Extent] = {}
    for part in partition_all(_FIELDS_PER_QUERY, fields):
        n_rows, *found = rows.select(["count(*)", *concat(map(aggregates, part))])
        extents |= {field.name: Extent(*found[3 * i : 3 * i + 3]) for i, field in enumerate(part)}
    if not n_rows:
        raise RulecraftError("The table has no rows to learn from.")
    return n_rows, extents


def _check_complete(field: Field, role: str, extent: Extent, n_rows: int) -> None:
    if extent.present < n_rows:
        raise RulecraftError(
            f"The {role} column {field.name!r} has no value in {n_rows - extent.present:,} of "
            f"{n_rows:,} rows. Fill or drop those rows in a view."
        )


def _check_numbers(field: Field, extent: Extent) -> None:
    if field.family == "text":
        raise RulecraftError(f"{field.name!r} must hold numbers, but holds text.")
    if abs(wildest := max(extent.least, extent.most, key=abs)) > MAX_MAGNITUDE:
        raise RulecraftError(
            f"{field.name!r} holds {wildest:g}, but must be finite and no larger than "
            f"{MAX_MAGNITUDE:g}. Correct or drop the row in a view."
        )


def _check_capped(settings: Settings, n_rows: int, heaviest: float) -> None:
    """Refuse at once a tree that would most likely pass the limit on leaves after many scans."""
    sizes = settings.min_samples_leaf or 0, settings.min_samples_split or 0
    least = max(size * n_rows * heaviest if size < 1 else size for size in sizes)
    capped = settings.max_leaves or settings.max_depth is not None or settings.min_gain
    if capped or settings.prune == "cv" or least * MOST_LEAVES >= n_rows * heaviest:
        return
    if n_rows > MOST_ROWS_UNCAPPED:
        raise RulecraftError(
            f"In a database, a tree grown without a cap is limited to {MOST_ROWS_UNCAPPED:,} rows, "
            f"and this table has {n_rows:,}. Set max_leaves or max_depth, or use prune='cv'."
        )


def _heaviest(rows: Relation, weights: Field) -> float:
    n_rows, extents = _extents(rows, [weights], weights)
    extent, name = extents[weights.name], weights.name
    _check_complete(weights, "weights", extent, n_rows)
    _check_numbers(weights, extent)
    if extent.least < 0:
        raise RulecraftError(f"Weights cannot be negative, but {name!r} holds {extent.least:g}.")
    if not extent.most:
        raise RulecraftError(f"Every weight in {name!r} is zero. At least one must be positive.")
    return extent.most


def _bounds(target: Field, extent: Extent, heaviest: float) -> Scales:
    _check_numbers(target, extent)
    n_rows, least, most = extent
    return Scales(*np.array([[least], [least], [most], [n_rows], [n_rows * heaviest]], float))


def _classes(rows: Relation, target: Field, task: Task | None) -> tuple[tuple[Label, ...], Array]:
    """The target's classes, or none, and some of its values. A glance often spares a scan."""
    if task == "regression":
        return (), NO_FLOATS
    most = MOST_CODES if target.is_numeric and task is None else MAX_CLASSES
    for relation in rows.glance, rows.sql:
        distinct = f"SELECT DISTINCT {target.text} FROM {relation} LIMIT {2 * most + 2}"
        texts = [text for (text,) in rows.ask(distinct)]
        if not texts or None in texts:
            raise table_changed()
        values = sorted(set(map(target.parse, texts)))
        if len(values) > most:
            break
    if most < len(values) and most == MOST_CODES:
        return (), np.array(values, dtype=np.float64)
    read = read_target(as_table({target.name: values}), target.name, task)
    return read.classes, read.values


def _features(
    rows: Relation,
    fields: Sequence[Field],
    extents: Mapping[str, Extent],
    n_rows: int,
    settings: Settings,
    bins: int,
) -> tuple[BinnedColumn, ...]:
    as_categories = set(listed(settings.categorical))
    for field in fields:
        if field.family in TEMPORAL_KINDS:
            check_instants(field.name, *extents[field.name][1:])
            if field.name in as_categories:
                raise RulecraftError(
                    f"categorical names {field.name!r}, which holds dates. Convert them to text."
                )
    coded = [each for each in fields if each.is_numeric and each.name in as_categories]
    unordered = [each for each in fields if each.family == "text" or each in coded]
    ordered = [each for each in fields if each not in unordered]
    found = category_features(
        rows, _without_ids(rows, unordered, extents, n_rows, settings), settings
    )
    found += ordered_features(rows, ordered, n_rows, bins)
    return tuple(sorted(found, key=lambda each: fields.index(each.field)))


def _without_ids(
    rows: Relation,
    fields: Sequence[Field],
    extents: Mapping[str, Extent],
    n_rows: int,
    settings: Settings,
) -> list[Field]:
    counts = rows.count_distinct([each.text for each in fields], n_rows) if fields else []
    kept = []
    for field, count in zip(fields, counts, strict=True):
        present = extents[field.name].present
        if not is_text_id(field.name, min(count, present), present, n_rows, settings):
            kept.append(field)
    return kept
