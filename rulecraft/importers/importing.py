"""From an estimator or a model file to the reader for it."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from rulecraft.data.table import distinct_names
from rulecraft.errors import RulecraftError
from rulecraft.importers import lightgbm, scikit, ubjson, xgboost
from rulecraft.importers.building import build
from rulecraft.importers.features import Inputs, Measured
from rulecraft.importers.foreign import ForeignModel, kind_of, require_fitted
from rulecraft.importers.pipelines import follow, raw_names, steps_of
from rulecraft.model.forest import Model
from rulecraft.model.storage import read_model_file
from rulecraft.support.atomic import FilePath

_READERS = scikit.READERS | lightgbm.READERS | xgboost.READERS
# What reading raises where a file's fields are not as its library writes them.
_DAMAGE = ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError


def from_model(
    model: object, *, features: Sequence[str] | None = None, target: str | None = None
) -> Model:
    """A fitted model of scikit-learn, LightGBM or XGBoost, as a Tree or Forest that matches it.

    `model` is an estimator, a pipeline that ends in one, a booster, or the path of a file that
    LightGBM's or XGBoost's `save_model` wrote. `features` names its input columns, in order, in
    place of the names that it kept. `target` names what it predicts.

    Each rule's id is the number that the source library gives the leaf.
    """
    path = model if isinstance(model, str | os.PathLike) else None
    try:
        if path is None:
            return _from_estimator(model, features, target)
        return _from_file(path, features, target)
    except RulecraftError as error:
        what = f"the {type(model).__name__}" if path is None else repr(str(path))
        raise RulecraftError(f"Cannot import {what}. {error}") from error


def _from_estimator(model: object, features: Sequence[str] | None, target: str | None) -> Model:
    *transformers, last = steps_of(model) or [model]
    if kind_of(last) not in _READERS:
        raise RulecraftError(
            f"{kind_of(last)} is not one of scikit-learn's trees, forests or gradient boosting "
            "models, or a LightGBM or XGBoost model. Of a search, pass its best_estimator_."
        )
    if type(last).__name__ != "Booster":
        require_fitted(last)
    return _convert(_READERS[kind_of(last)](last), transformers, features, target)


def _from_file(path: FilePath, features: Sequence[str] | None, target: str | None) -> Model:
    try:
        return _convert(_read_file(read_model_file(path)), [], features, target)
    except RulecraftError:
        raise
    except KeyError as error:
        raise RulecraftError(f"It is damaged: the field {error!s:.80} is absent.") from error
    except _DAMAGE as error:
        raise RulecraftError(f"It is cut off or damaged: {error!s:.200}.") from error


def _read_file(content: bytes) -> ForeignModel:
    if re.match(rb"tree\r?\n", content):
        return lightgbm.read_text(content.decode())
    if re.match(rb"\{[iUIlL]", content):
        return xgboost.read_document(ubjson.loads(content))
    if re.match(rb"\s*[{\[]", content):
        return xgboost.read_document(json.loads(content))
    raise RulecraftError(
        "It is not a LightGBM text model or an XGBoost JSON or UBJSON model. Pickles are never "
        "opened, as they can run code: load one that you trust and pass the object to from_model."
    )


def _convert(
    source: ForeignModel,
    transformers: Sequence[Any],
    features: Sequence[str] | None,
    target: str | None,
) -> Model:
    own = raw_names(transformers[0]) if transformers else source.names
    if features is not None and (isinstance(features, str) or len(features) != len(own)):
        raise RulecraftError(
            f"features must list a name for each of its {len(own):,} input columns, in order."
        )
    names = distinct_names(own if features is None else features)
    inputs = follow(transformers, Inputs([Measured(name) for name in names]))
    return build(source, inputs, names, target)
