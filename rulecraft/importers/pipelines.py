"""scikit-learn's preprocessing, followed from the raw columns to the trees."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.data.encode import is_missing
from rulecraft.errors import RulecraftError
from rulecraft.importers import encoders, functions, monotone
from rulecraft.importers.features import (
    FLOAT64,
    Inputs,
    absence,
    common_type,
    filled,
    float_type,
    rounded,
    typed,
)
from rulecraft.importers.foreign import input_names, kind_of, require_fitted, unwrapped

type Transformer = Callable[[Any, Inputs], Inputs]


def steps_of(estimator: Any) -> list[Any]:
    """The steps of a pipeline and of those within it, in order. Anything else is one step."""
    estimator = unwrapped(estimator)
    if kind_of(estimator) != "sklearn.Pipeline":
        return [estimator]
    steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in steps_of(step)]


def follow(steps: Sequence[Any], inputs: Inputs) -> Inputs:
    """What comes out of these transformers."""
    return reduce(lambda given, step: _transformer_for(step)(step, given), steps, inputs)


def raw_names(first: Any) -> Sequence[str]:
    """The columns that a pipeline's first step reads."""
    _transformer_for(first)  # a step of the user's own may keep no names, even when fitted
    return input_names(first)


def selected(selector: Any, inputs: Inputs) -> Inputs:
    kept = compress(_as_handed_on(selector, inputs).features, selector.get_support())
    return evolve(inputs, features=list(kept))


def _transformer_for(step: Any) -> Transformer:
    kind = kind_of(step)
    if step == "passthrough" or (kind == "sklearn.FunctionTransformer" and step.func is None):
        return lambda _, inputs: inputs
    if kind not in _TRANSFORMERS:
        raise RulecraftError(_why_not(step))
    require_fitted(step)
    return _TRANSFORMERS[kind]


def _why_not(step: Any) -> str:
    is_stock = kind_of(step).startswith("sklearn.")
    reason = (
        "It is not an encoder, a selector, or monotone in each column by itself"
        if is_stock
        else "Only scikit-learn's own steps are read"
    )
    return (
        f"The step {type(step).__name__} cannot be folded into rules. {reason}. Work its columns "
        "out ahead of the pipeline, and import the steps after it, as in pipeline[1:]."
    )


def _as_handed_on(step: Any, inputs: Inputs) -> Inputs:
    """A frame keeps each column's type, but an array has one for all."""
    from sklearn import get_config

    chosen = getattr(step, "_sklearn_output_config", {})
    gives_array = chosen.get("transform", get_config()["transform_output"]) == "default"
    if not gives_array or all(feature.dtype is None for feature in inputs.features):
        return inputs
    return Inputs(typed(inputs.features, common_type(inputs.features)), inputs.sparse, True)


def _by_columns(transformer: Any, inputs: Inputs) -> Inputs:
    blocks = {
        name: follow(steps_of(step), evolve(inputs, features=[inputs.features[i] for i in places]))
        for name, step, _ in transformer.transformers_
        if step != "drop" and len(places := transformer._transformer_to_input_indices[name])
    }
    return _side_by_side(transformer, blocks, transformer.sparse_output_)


def _united(union: Any, inputs: Inputs) -> Inputs:
    parts = union.transformer_list
    blocks = {name: follow(steps_of(step), inputs) for name, step in parts if step != "drop"}
    return _side_by_side(union, blocks, any(block.sparse for block in blocks.values()))


def _side_by_side(transformer: Any, blocks: Mapping[str, Inputs], sparse: bool) -> Inputs:
    if transformer.transformer_weights:
        raise RulecraftError("transformer_weights cannot be folded into rules. Leave them out.")
    features = [feature for block in blocks.values() for feature in block.features]
    return _as_handed_on(transformer, Inputs(features, sparse))


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    if not is_missing(imputer.missing_values):
        raise RulecraftError(
            f"SimpleImputer(missing_values={imputer.missing_values!r}) cannot be folded into "
            "rules. Turn that value into NaN in the data and fit again."
        )
    dtype, fills = common_type(inputs.features, imputer._fit_dtype), imputer.statistics_
    if imputer.strategy in ("mean", "median"):
        dtype = float_type(dtype)
    if dtype.kind == "f" and dtype != FLOAT64:
        fills = rounded(dtype, fills)
    features = [
        filled(feature, fill)
        for feature, fill in zip(inputs.features, fills.tolist(), strict=True)
        if imputer.keep_empty_features or not is_missing(fill)
    ]
    flagged = imputer.indicator_.features_ if imputer.add_indicator else []
    flags = typed([absence(inputs.features[i]) for i in flagged], np.bool_)
    return _as_handed_on(imputer, evolve(inputs, features=typed(features, dtype) + flags))


def _by_function(transformer: Any, inputs: Inputs) -> Inputs:
    operations = functions.operations_of(transformer.func, transformer.kw_args)
    if operations is None:
        raise functions.unreadable(transformer.func)
    given = typed(inputs.features, common_type(inputs.features))
    features = given if transformer.validate else inputs.features
    return evolve(inputs, features=[functions.applied(operations, each) for each in features])


_NAMES: dict[Transformer, str] = {
    _by_columns: "ColumnTransformer",
    _united: "FeatureUnion",
    _imputed: "SimpleImputer",
    _by_function: "FunctionTransformer",
    encoders.one_hot: "OneHotEncoder",
    encoders.ordinal: "OrdinalEncoder",
    encoders.by_target: "TargetEncoder",
    monotone.binarized: "Binarizer",
    monotone.discretized: "KBinsDiscretizer",
    monotone.rescaled: "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler PowerTransformer "
    "QuantileTransformer",
    selected: "VarianceThreshold SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe "
    "GenericUnivariateSelect SelectFromModel SequentialFeatureSelector RFE RFECV",
}
_TRANSFORMERS = {
    f"sklearn.{name}": transformer
    for transformer, names in _NAMES.items()
    for name in names.split()
}
