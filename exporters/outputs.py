"""Which of a model's answers an export is asked for."""

from typing import get_args

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.checks import require_model
from rulecraft.model.forest import Model
from rulecraft.model.schema import Label
from rulecraft.model.simplify import Output


def class_position(model: Model, output: Output, label: Label | None) -> int:
    """Where the label's probability is in a leaf's value; 0 for outputs that take no label."""
    require_model(model)
    check_choice("output", output, get_args(Output))
    if output != "probability":
        if label is not None:
            raise RulecraftError("A label goes only with output='probability'.")
        return 0
    if not model.classes:
        raise RulecraftError("This model predicts numbers, so it has no probabilities.")
    if label is None:
        raise RulecraftError(f"Name the probability's class, as in label={model.classes[-1]!r}.")
    check_choice("label", label, model.classes)
    return model.classes.index(label)
