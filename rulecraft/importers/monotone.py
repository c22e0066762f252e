"""scikit-learn's steps that are monotone in each column, run by their own `transform`."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from rulecraft.errors import RulecraftError
from rulecraft.importers.encoders import one_hot
from rulecraft.importers.features import (
    FLOAT32,
    FLOAT64,
    DType,
    Feature,
    Inputs,
    binned,
    common_type,
    float_type,
    gapless,
    stepped,
    typed,
)
from rulecraft.support.arrays import Array

# What these steps learn for each column, along the last axis.
_LEARNED = ("mean_", "center_", "scale_", "min_", "lambdas_", "quantiles_", "bin_edges_")


def rescaled(step: Any, inputs: Inputs) -> Inputs:
    """After a scaler, or a power or quantile transform."""
    if inputs.sparse and hasattr(step, "quantiles_"):
        raise RulecraftError(
            "QuantileTransformer skips the zeros of a sparse matrix. Hand it a dense one."
        )
    return Inputs(_transformed(step, inputs), inputs.sparse)


def binarized(step: Any, inputs: Inputs) -> Inputs:
    return Inputs([binned(feature, 2) for feature in _binning(step, inputs)], inputs.sparse)


def discretized(step: Any, inputs: Inputs) -> Inputs:
    numbering = copy(step)
    numbering.encode = "ordinal"
    bins = Inputs(
        list(map(binned, _binning(numbering, inputs), step.n_bins_.tolist(), strict=True))
    )
    if step.encode == "ordinal":
        return bins
    indicators = one_hot(step._encoder, bins)
    return Inputs(typed(indicators.features, common_type(bins.features)), indicators.sparse)


def _binning(step: Any, inputs: Inputs) -> list[Feature]:
    features = [stepped(feature, gapless) for feature in inputs.features]
    return _transformed(step, Inputs(features, inputs.sparse))


def _transformed(step: Any, inputs: Inputs) -> list[Feature]:
    # Without a sample, some steps still show that they were fitted on float32.
    narrow = any(getattr(getattr(step, name, None), "dtype", None) == FLOAT32 for name in _LEARNED)
    dtype = float_type(common_type(inputs.features, FLOAT32 if narrow else FLOAT64))
    alone = [_for_column(step, i) for i in range(len(inputs.features))]
    features = [
        stepped(feature, partial(_run, own, dtype, inputs.sparse))
        for feature, own in zip(inputs.features, alone, strict=True)
    ]
    return typed(features, _transform(alone[0], np.ones(1, dtype), inputs.sparse).dtype)


def _for_column(step: Any, i: int) -> Any:
    """A copy of the step that knows of one column alone, and takes and gives arrays."""
    own = copy(step)
    for name in _LEARNED:
        if getattr(step, name, None) is not None:
            setattr(own, name, getattr(step, name)[..., i : i + 1])
    if hasattr(step, "_scaler"):
        own._scaler = _for_column(step._scaler, i)
    vars(own).pop("feature_names_in_", None)
    own.n_features_in_, own._sklearn_output_config = 1, {"transform": "default"}
    return own


def _run(step: Any, dtype: DType, sparse: bool, numbers: Array) -> Array:
    given, gaps = numbers.astype(dtype), np.isnan(numbers)
    if getattr(step, "method", None) == "box-cox":  # which raises an error unless all are positive
        given = np.fmax(given, np.finfo(dtype).smallest_subnormal)
    return np.where(gaps, np.nan, _transform(step, given, sparse).astype(np.float64))


def _transform(step: Any, numbers: Array, sparse: bool) -> Array:
    from scipy.sparse import csr_matrix
    from sklearn import config_context

    column = numbers.reshape(-1, 1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        result = step.transform(csr_matrix(column) if sparse else column)
    return np.ravel(result.toarray() if sparse else result)
