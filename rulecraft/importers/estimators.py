"""What all objects with scikit-learn's interface share. They are known by name, never imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulecraft.errors import RulecraftError
from rulecraft.importers.source import array_names
from rulecraft.model.schema import Label


def kind_of(estimator: object) -> str:
    """A name such as "sklearn.Pipeline". A subclass has its own, as it may answer otherwise."""
    return f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}"


def require_fitted(estimator: object) -> None:
    if not hasattr(estimator, "n_features_in_"):
        raise RulecraftError(f"The {type(estimator).__name__} is not fitted. Call its fit first.")


def input_names(estimator: Any) -> Sequence[str]:
    require_fitted(estimator)
    if hasattr(estimator, "feature_names_in_"):
        return [str(name) for name in estimator.feature_names_in_]
    return array_names(estimator.n_features_in_)


def classes_of(estimator: object) -> tuple[Label, ...]:
    """A classifier's labels as plain values; none for a regressor."""
    labels = getattr(estimator, "classes_", ())
    return tuple(label.item() if isinstance(label, np.generic) else label for label in labels)
