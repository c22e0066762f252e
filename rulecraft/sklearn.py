"""scikit-learn estimators: thin, mutable wrappers that hold the frozen model as `model_`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import define, evolve

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "rulecraft.sklearn needs scikit-learn: install the `sklearn` extra."
    ) from error

import rulecraft as rc
from rulecraft.data.inputs import as_table
from rulecraft.data.table import Array, Table
from rulecraft.learn.bagging import MaxFeatures
from rulecraft.learn.impurity import Criterion
from rulecraft.learn.settings import Costs, Names, Pruning, SearchName
from rulecraft.model.forest import Model

__all__ = ["ForestClassifier", "ForestRegressor", "TreeClassifier", "TreeRegressor"]

# scikit-learn reads parameters from the signature of __init__, which attrs writes.


@define(slots=False, eq=False, repr=False, kw_only=True)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `fit`; `random_state` is its seed, `n_jobs` its threads."""

    criterion: Criterion | None = None
    multiway: bool = False
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_split: float | None = None
    min_samples_leaf: float | None = None
    min_gain: float | None = None
    shrinkage: float | None = None
    features: Names | None = None
    exclude: Names | None = None
    categorical: Names | None = None
    costs: Costs | None = None
    monotone: Mapping[Any, int] | None = None
    random_state: int | None = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table = self._table(X, reset=True)
        options = self.get_params(deep=False)
        seed = options.pop("random_state")
        options["seed"] = (
            seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed or 0
        )
        del options["n_jobs"]
        weights = None if sample_weight is None else np.asarray(sample_weight)
        target, task = self._target(column_or_1d(y, warn=True))
        target = y if getattr(y, "name", None) else target
        learn = rc.bag if "n_trees" in options else rc.fit
        self.model_: Model = learn(
            table, target, task=task, weights=weights, threads=self._threads, **options
        )
        self._names = table.names
        return self

    def predict(self, X: Any) -> Array:
        table = self._table(X)
        return rc.predict(self.model_, table, threads=self._threads)

    def apply(self, X: Any) -> Array:
        """The id of the rule that decides each row; for a forest, in each tree."""
        table = self._table(X)
        return rc.rule_id(self.model_, table, threads=self._threads)

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        listing = rc.importances(self.model_)
        shares = dict(zip(listing["column"], listing["importance"], strict=True))
        return np.array([shares.get(name) or 0.0 for name in self._names])

    @property
    def _threads(self) -> int | None:
        return None if self.n_jobs is None or self.n_jobs < 0 else self.n_jobs

    def _table(self, X: Any, reset: bool = False) -> Table:
        """Frames go as they are, text and all; arrays are checked as scikit-learn does."""
        if not reset:
            check_is_fitted(self)
        if not hasattr(X, "columns"):
            has_text = np.asarray(X).dtype.kind in "OU" and any(
                isinstance(v, str) for v in np.asarray(X).flat
            )
            X = X if has_text else check_array(X, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        table = as_table(X)
        if reset or table.names == self._names:
            return table
        # Fitted on a frame and given an array, or the reverse: the columns match by position.
        given = dict(zip(self._names, table.names, strict=True))
        return evolve(
            table, names=self._names, read=lambda name, like: table.read(given[name], like)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def _target(self, y: Array) -> tuple[Array, str]:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return y, "classification"

    def predict(self, X: Any) -> Array:
        return super().predict(X).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`, even one whose rows all had no weight."""
        table = self._table(X)
        shares = np.zeros((table.n_rows, len(self.classes_)))
        known = np.isin(self.classes_, np.array(self.model_.classes, dtype=self.classes_.dtype))
        shares[:, known] = rc.predict_proba(self.model_, table, threads=self._threads)
        return shares


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def _target(self, y: Array) -> tuple[Array, str]:
        return check_array(y, ensure_2d=False, input_name="y"), "regression"


@define(slots=False, eq=False, repr=False, kw_only=True)
class _Tree(_Estimator):
    search: SearchName = "auto"
    prune: Pruning | None = "cv"


@define(slots=False, eq=False, repr=False, kw_only=True)
class _Forest(_Estimator):
    n_trees: int = 100
    max_features: MaxFeatures = "auto"


class TreeClassifier(_Classifier, _Tree):
    """`rulecraft.fit` for classes."""


class TreeRegressor(_Regressor, _Tree):
    """`rulecraft.fit` for numbers."""


class ForestClassifier(_Classifier, _Forest):
    """`rulecraft.bag` for classes."""


class ForestRegressor(_Regressor, _Forest):
    """`rulecraft.bag` for numbers."""
