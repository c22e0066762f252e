"""scikit-learn's preprocessing, followed from the raw columns to the trees."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.data.encode import is_missing
from rulecraft.errors import RulecraftError
from rulecraft.importers.encoders import one_hot, ordinal
from rulecraft.importers.features import Inputs, absence, filled, stepped
from rulecraft.importers.foreign import input_names, kind_of, require_fitted

# A numpy function, and its second argument: one for all columns, or one for each.
Operation = tuple[Callable[[Any, Any], Any], Any]


def steps_of(estimator: Any) -> list[Any]:
    """The steps of a pipeline and of those within it, in order. Anything else is one step."""
    if kind_of(estimator) != "sklearn.Pipeline":
        return [estimator]
    steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in steps_of(step)]


def follow(steps: Sequence[Any], inputs: Inputs) -> Inputs:
    """What comes out of these transformers."""
    return reduce(_transformed, steps, inputs)


def raw_names(first: Any) -> Sequence[str]:
    """The columns that a pipeline's first step reads."""
    _transformer_for(first)  # a step of the user's own may keep no names, even when fitted
    return input_names(first)


def _transformed(inputs: Inputs, step: Any) -> Inputs:
    return _transformer_for(step)(step, inputs)


def _transformer_for(step: Any) -> Callable[[Any, Inputs], Inputs]:
    kind = kind_of(step)
    if step == "passthrough" or (kind == "sklearn.FunctionTransformer" and step.func is None):
        return lambda _, inputs: inputs
    if kind not in _TRANSFORMERS:
        known = ", ".join(name.partition(".")[2] for name in _TRANSFORMERS)
        raise RulecraftError(
            f"The step {type(step).__name__} cannot be folded into rules. Import the last step "
            f"alone and give it transformed columns, or use only {known}."
        )
    require_fitted(step)
    return _TRANSFORMERS[kind]


def _side_by_side(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer.transformer_weights:
        raise RulecraftError("transformer_weights cannot be folded into rules. Leave them out.")
    blocks = [
        follow(steps_of(step), evolve(inputs, features=[inputs.features[i] for i in places]))
        for name, step, _ in transformer.transformers_
        if step != "drop" and len(places := transformer._transformer_to_input_indices[name])
    ]
    features = [feature for block in blocks for feature in block.features]
    return Inputs(features, transformer.sparse_output_, any(block.narrow for block in blocks))


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    if not is_missing(imputer.missing_values):
        raise RulecraftError(
            f"SimpleImputer(missing_values={imputer.missing_values!r}) cannot be folded into "
            "rules. Turn that value into NaN in the data and fit again."
        )
    features = [
        filled(feature, fill)
        for feature, fill in zip(inputs.features, imputer.statistics_.tolist(), strict=True)
        if imputer.keep_empty_features or not is_missing(fill)
    ]
    flagged = imputer.indicator_.features_ if imputer.add_indicator else []
    return evolve(inputs, features=features + [absence(inputs.features[i]) for i in flagged])


def _scaled(scaler: Any, inputs: Inputs) -> Inputs:
    if inputs.narrow:
        raise RulecraftError(
            f"{type(scaler).__name__} follows an encoder whose dtype is a short float. "
            "Leave the encoder's dtype at float64."
        )
    features = inputs.features
    for operation, operands in _operations(scaler, inputs.sparse):
        each = np.broadcast_to(operands, len(features)).tolist()
        features = [
            stepped(feature, partial(_operate, operation, operand))
            for feature, operand in zip(features, each, strict=True)
        ]
    return evolve(inputs, features=features)


def _operate(operation: Callable[[Any, Any], Any], operand: float, numbers: Any) -> Any:
    return operation(numbers, operand)


def _operations(scaler: Any, sparse: bool) -> list[Operation]:
    """The scaler's own arithmetic, step for step, since each step rounds."""
    centre, limits = None, (-1.0, 1.0)
    match type(scaler).__name__:
        case "StandardScaler" if scaler.with_mean:
            centre = scaler.mean_
        case "RobustScaler":
            centre = scaler.center_
    operations: list[Operation] = [] if centre is None else [(np.subtract, centre)]
    if hasattr(scaler, "feature_range"):
        operations += [(np.multiply, scaler.scale_), (np.add, scaler.min_)]
        limits = scaler.feature_range
    elif scaler.scale_ is not None:
        operations += [(np.multiply, 1 / scaler.scale_) if sparse else (np.divide, scaler.scale_)]
    if getattr(scaler, "clip", False):
        operations += [(np.maximum, limits[0]), (np.minimum, limits[1])]
    return operations


_TRANSFORMERS: dict[str, Callable[[Any, Inputs], Inputs]] = {
    "sklearn.ColumnTransformer": _side_by_side,
    "sklearn.OneHotEncoder": one_hot,
    "sklearn.OrdinalEncoder": ordinal,
    "sklearn.SimpleImputer": _imputed,
    "sklearn.StandardScaler": _scaled,
    "sklearn.MinMaxScaler": _scaled,
    "sklearn.MaxAbsScaler": _scaled,
    "sklearn.RobustScaler": _scaled,
}
