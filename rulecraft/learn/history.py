"""Recording in a model how it was fitted."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, cast

from attrs import fields

from rulecraft.data.targets import column_name
from rulecraft.model.forest import Forest, Model, with_schema
from rulecraft.model.history import Operation
from rulecraft.model.tree import Tree

# These change no result, and those may be values for each row, which a model must never hold.
_UNRECORDED = ("threads", "progress")
_PER_ROW = ("weights", "groups", "time")


def recording[T](
    learner: Callable[[object, object, Any], T], presets: Mapping[str, object]
) -> Callable[[object, object, Any], T]:
    """The learner, whose model has in its history the options that were not left as they come."""

    @wraps(learner)
    def recorded(data: object, target: object, settings: Any) -> T:
        if not isinstance(model := learner(data, target, settings), Model):
            return model
        options = {
            each.name: (column_name(value) or ...) if each.name in _PER_ROW else value
            for each in fields(type(settings))
            if each.name not in _UNRECORDED
            and not _is_same(
                value := getattr(settings, each.name), presets.get(each.name, each.default)
            )
        }
        operation = Operation.of(learner.__name__, _rows(model), **options)
        return cast(T, with_schema(model, history=[operation]))

    return recorded


def _is_same(value: object, usual: object) -> bool:
    return type(value) is type(usual) and value == usual


def _rows(model: Model) -> int | None:
    """A forest's trees each know only their own sample, so `bag` has left the count."""
    if isinstance(model, Forest):
        return model.schema.history[0].rows
    return (model.root if isinstance(model, Tree) else model).stats.rows
