"""The target and the row weights: a column's name, or a value for each row."""

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.conform import conform_series, without_gaps
from rulecraft.data.inputs import as_series
from rulecraft.data.table import Series, Table, recode
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.limits import MAX_CLASSES, MAX_MAGNITUDE
from rulecraft.model.schema import TEMPORAL_KINDS, Column, Kind, Label, Schema, Task
from rulecraft.model.spellings import with_spellings
from rulecraft.model.text import plural
from rulecraft.support.arrays import Array

MOST_NUMBERS_AS_CLASSES = 10
_GLANCE = 1_000
_WEIGHTS = Column("weights", "number")


@frozen(eq=False)
class Target:
    """Each row's position in `classes` or, where there are no classes, its number as a float."""

    name: str | None
    classes: tuple[Label, ...]
    values: Array
    missing: tuple[str, ...] = ()

    @property
    def series(self) -> Series:
        return Series(
            Column("", "category" if self.classes else "number", self.classes), self.values
        )


@frozen(eq=False)
class _NamedValues:
    """Values that a user passed, already encoded, and the name that they came with."""

    series: Series
    name: object


def column_name(reference: object) -> str | None:
    """The column that a target or weights argument names; None if it holds the values."""
    return str(reference) if isinstance(reference, str | int | np.integer) else None


def like_for(task: Task | None) -> Column | None:
    """The column to hope for in a target to learn."""
    return Column("", "category") if task == "classification" else None


def like_in(schema: Schema, name: str | None) -> Column:
    """The column to hope for in the true answers of a model."""
    kind: Kind = "category" if schema.classes else "number"
    column = Column(name or "target", kind, schema.classes, missing=schema.target_missing)
    return with_spellings(column)


def labelled(
    table: Table, target: object, weights: object, like: Column | None
) -> tuple[Table, object, object]:
    """The table, target and weights without the rows that lack a target. The user is told."""
    series, name = _values(table, target, "target", like), column_name(target)
    known = series.values == series.values

    def read(wanted: str, hoped: Column | None) -> Series:
        return series if (wanted, hoped) == (name, like) else table.read(wanted, hoped)

    if known.all() or not known.any():
        encoded = (
            target if name is not None else _NamedValues(series, getattr(target, "name", None))
        )
        return evolve(table, read=read), encoded, weights
    note_unlabelled(name, int((~known).sum()), table.n_rows)

    def kept(reference: object, role: str, hoped: Column | None) -> object:
        if reference is None or column_name(reference) is not None:
            return reference
        own = getattr(reference, "name", None)
        return _NamedValues(_values(table, reference, role, hoped).only(known), own)

    rows = Table(
        table.names,
        int(known.sum()),
        lambda *column: read(*column).only(known),
        typed_names=table.typed_names,
    )
    return rows, kept(target, "target", like), kept(weights, "weights", _WEIGHTS)


def with_known_answers(
    table: Table, schema: Schema, target: object, weights: object
) -> tuple[Table, object, object]:
    """`labelled`, for a model's true answers: by default, the column that it was fitted on."""
    reference = schema.target if target is None else target
    if (name := column_name(reference)) is not None:
        reference = name = table.own_name(name)
    if reference is None or (name is not None and name not in table.positions):
        return table, target, weights
    table, labels, weights = labelled(table, reference, weights, like_in(schema, name))
    return table, target if name else labels, weights


def note_unlabelled(name: str | None, count: int, n_rows: int) -> None:
    target = "the target" if name is None else f"the target {name!r}"
    warn(f"Left out {plural(count, 'row')} of {n_rows:,}, where {target} has no value.")


def read_target(table: Table, target: object, task: Task | None = None) -> Target:
    """The target to learn, as classes or numbers. Without a task, its values decide."""
    series = per_row(table, target, "target", like_for(task))
    column, values = series.column, series.values
    own_name = getattr(target, "name", None)
    name = column_name(target) or (own_name if isinstance(own_name, str) and own_name else None)
    if column.kind in TEMPORAL_KINDS:
        raise RulecraftError(
            f"The target {column.name!r} holds dates. Convert it to numbers or text."
        )
    if task == "regression" or (column.kind == "number" and not _looks_like_classes(values)):
        return Target(name, (), _finite_numbers(series), column.missing)
    if column.kind == "number":
        series = as_series(column.name, values, Column("", "category"))
    levels = (False, True) if column.kind == "boolean" else series.column.categories
    codes = series.values.astype(np.intp)
    classes = sorted(levels[code] for code in np.flatnonzero(np.bincount(codes)))
    check_classes(column.name, classes)
    new_code = {label: code for code, label in enumerate(classes)}
    new_codes = np.array([new_code.get(level, 0) for level in levels], dtype=np.int16)
    return Target(name, tuple(classes), new_codes[codes], column.missing)


def check_classes(name: str, classes: list[Label]) -> None:
    """Refuse more classes than the limit, and labels that no export can write."""
    if len(classes) > MAX_CLASSES:
        raise RulecraftError(
            f"The target {name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Group them or, if they are numbers, use task='regression'."
        )
    if any(label in (np.inf, -np.inf) for label in classes):
        raise RulecraftError(f"The target {name!r} has an infinite value. Correct or drop the row.")


def known_target(table: Table, schema: Schema, target: object = None) -> Target:
    """The true answers for a model with this schema; by default, from the column it was fitted on.

    Labels that the model does not know follow its own in `classes`.
    """
    if target is None and schema.target is None:
        raise RulecraftError("The model does not know its target's name. Pass target=.")
    reference = schema.target if target is None else target
    if (name := column_name(reference)) is not None:
        reference = table.own_name(name)
    like = like_in(schema, name)
    series = per_row(table, reference, "target", like)
    if not schema.classes:
        return Target(name, (), _finite_numbers(series))
    series = conform_series(series, like)
    return Target(name, series.column.categories, series.values.astype(np.intp))


def read_weights(table: Table, weights: object) -> Array | None:
    """A float weight for each row, or None for none."""
    if weights is None:
        return None
    series = per_row(table, weights, "weights", _WEIGHTS)
    values, name = _finite_numbers(series), series.column.name
    if (values < 0).any():
        row = int(np.argmax(values < 0))
        raise RulecraftError(
            f"Weights cannot be negative, but {name!r} is {values[row]:g} in row {row + 1}."
        )
    if not values.any():
        raise RulecraftError(f"Every weight in {name!r} is zero. At least one must be positive.")
    return values


def _values(table: Table, reference: object, role: str, like: Column | None) -> Series:
    if isinstance(reference, _NamedValues):
        return reference.series
    name = column_name(reference)
    series = as_series(role, reference, like) if name is None else table.series(name, like)
    if len(series.values) != table.n_rows:
        raise RulecraftError(
            f"The data has {table.n_rows:,} rows, "
            f"but there are {len(series.values):,} values of {role}."
        )
    if like and like.missing:
        return without_gaps(Series(evolve(series.column, missing=like.missing), series.values))
    return series


def per_row(table: Table, reference: object, role: str, like: Column | None) -> Series:
    series, name = _values(table, reference, role, like), column_name(reference)
    if (gaps := np.isnan(series.values)).any():
        raise RulecraftError(
            f"The {role}{'' if name is None else f' column {name!r}'} has no value in "
            f"{gaps.sum():,} of {table.n_rows:,} rows, first in row {gaps.argmax() + 1}. "
            "Fill or drop those rows."
        )
    return series


def _looks_like_classes(numbers: Array) -> bool:
    if (
        numbers.dtype.kind in "iu"
        and int(numbers.max()) - int(numbers.min()) < MOST_NUMBERS_AS_CLASSES
    ):
        return True
    for part in (numbers[:_GLANCE], numbers):
        if len(distinct := np.unique(part)) > MOST_NUMBERS_AS_CLASSES:
            return False
    return bool(np.all(np.isfinite(distinct) & (distinct == np.round(distinct))))


def _finite_numbers(series: Series) -> Array:
    column, values = series.column, series.values
    if column.categories and not isinstance(column.categories[0], str):
        values = recode(values, np.array(column.categories))
    elif column.kind not in ("number", "boolean"):
        example = Series(column, values[:1]).to_list()
        raise RulecraftError(
            f"{column.name!r} must hold numbers, but row 1 has {example[0]!r:.80}."
        )
    numbers = np.asarray(values, dtype=np.float64)
    if (wild := np.abs(numbers) > MAX_MAGNITUDE).any():
        row = int(wild.argmax())
        raise RulecraftError(
            f"{column.name!r} is {numbers[row]:g} in row {row + 1}, but must be finite and "
            f"no larger than {MAX_MAGNITUDE:g}. Correct or drop the row."
        )
    return numbers
