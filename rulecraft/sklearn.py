"""scikit-learn estimators: thin, mutable wrappers that hold the frozen model as `model_`."""

from typing import Any, Self

import numpy as np
from attrs import evolve, field, fields, make_class
from toolz import valfilter

from rulecraft.learn.settings import FOR_TREES, CardSettings, ForestSettings, Settings

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "rulecraft.sklearn needs scikit-learn: install the `sklearn` extra."
    ) from error

import rulecraft as rc
from rulecraft.data.inputs import as_table
from rulecraft.data.table import Table
from rulecraft.model.forest import Model
from rulecraft.support.arrays import Array

__all__ = [
    "ForestClassifier",
    "ForestRegressor",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "TreeClassifier",
    "TreeRegressor",
]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `fit`; `random_state` is its seed, `n_jobs` its threads."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """`groups` and `time` have a value for each row. As parameters, they name columns of X."""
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
        if (by_class := options.pop("class_weight", None)) is not None:
            weights = compute_sample_weight(by_class, target) * (1 if weights is None else weights)
        options |= valfilter(lambda given: given is not None, {"groups": groups, "time": time})
        target = y if getattr(y, "name", None) else target
        learn: Any = rc.scorecard if "max_rules" in options else rc.fit
        learn = rc.bag if "n_trees" in options else learn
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


def _with_parameters(role: type[_Estimator], declared: type[Settings], *left_out: str) -> Any:
    """A base class with these options in its `__init__`, where scikit-learn looks for them."""
    # The estimator and the arguments of its `fit` settle these.
    settled = ("task", "weights", "seed", "threads", "progress", *left_out)
    defaults = {each.name: each.default for each in fields(declared) if each.name not in settled}
    defaults |= dict.fromkeys(["random_state", "n_jobs", *["class_weight"] * (role is _Classifier)])
    own = {name: field(default=value) for name, value in defaults.items()}
    return make_class("_Parameters", own, (role,), eq=False, repr=False, kw_only=True)


_FOREST = ForestSettings, "search", "prune", "time"


class TreeClassifier(_with_parameters(_Classifier, Settings)):  # type: ignore[misc]
    """`rulecraft.fit` for classes."""


class TreeRegressor(_with_parameters(_Regressor, Settings)):  # type: ignore[misc]
    """`rulecraft.fit` for numbers."""


class ForestClassifier(_with_parameters(_Classifier, *_FOREST)):  # type: ignore[misc]
    """`rulecraft.bag` for classes."""


class ForestRegressor(_with_parameters(_Regressor, *_FOREST)):  # type: ignore[misc]
    """`rulecraft.bag` for numbers."""


class ScorecardClassifier(_with_parameters(_Classifier, CardSettings, *FOR_TREES)):  # type: ignore[misc]
    """`rulecraft.scorecard` for classes."""


class ScorecardRegressor(_with_parameters(_Regressor, CardSettings, *FOR_TREES)):  # type: ignore[misc]
    """`rulecraft.scorecard` for numbers."""
