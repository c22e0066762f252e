"""The outputs of a model, and what it means for an export to give the same one."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from attrs import frozen

from rulecraft.exporters.outputs import class_position
from rulecraft.model.forest import Forest, Model, trees_of
from rulecraft.model.schema import Label
from rulecraft.model.simplify import Output as OutputKind
from rulecraft.model.text import show_value

# For sums over trees, whose `exp` rounds differently on each platform.
_FOREST_TOLERANCE = 1e-12


@frozen
class Output:
    """One value for each row. `place` is a probability's class, or a rule id's tree."""

    kind: OutputKind
    place: int = 0

    def options(self, model: Model) -> dict[str, Any]:
        """The arguments that ask an exporter for this output."""
        if self.kind == "probability":
            return {"output": self.kind, "label": model.classes[self.place]}
        of_forest = self.kind == "rule_id" and isinstance(model, Forest)
        return {"output": self.kind} | ({"tree": self.place} if of_forest else {})

    def title(self, model: Model) -> str:
        if self.kind == "probability":
            return f"the probability of {show_value(model.classes[self.place])}"
        if self.kind == "prediction":
            return "the prediction"
        return f"the rule id in tree {self.place}" if isinstance(model, Forest) else "the rule id"


def outputs_of(
    model: Model, kind: OutputKind | None = None, label: Label | None = None
) -> tuple[Output, ...]:
    """Every output in the order of a query's columns, or those of one kind, or of one class."""
    everything = (
        Output("prediction"),
        *(Output("probability", k) for k in range(len(model.classes))),
        *(Output("rule_id", i) for i in range(len(trees_of(model)))),
    )
    if kind is None and label is None:
        return everything
    if kind == "probability" and label is None and model.classes:
        return tuple(each for each in everything if each.kind == kind)
    place = class_position(model, kind or "prediction", label)
    return tuple(o for o in everything if o.kind == kind and (label is None or o.place == place))


def wrong_rows(
    model: Model, output: Output, expected: list[Any], found: Sequence[object]
) -> list[int]:
    """The positions at which an export's values are not the model's."""
    if set(map(type, found)) <= {str, int, float, bool} and list(found) == expected:
        return []
    is_sum = output.kind == "probability" or (output.kind == "prediction" and not model.classes)
    tolerance = _FOREST_TOLERANCE if is_sum and isinstance(model, Forest) else 0.0
    pairs = enumerate(zip(expected, found, strict=True))
    return [i for i, pair in pairs if not _same(*pair, tolerance)]


def _same(expected: Label, found: object, tolerance: float) -> bool:
    """Drivers give 1 for true and may give a Decimal, but never text for a number."""
    if isinstance(expected, str):
        return isinstance(found, str) and found == expected
    if not isinstance(found, Real | Decimal):
        return False
    if isinstance(expected, float):
        return math.isclose(float(found), expected, rel_tol=tolerance)
    return found == expected
