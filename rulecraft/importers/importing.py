"""From an estimator or a model file to the reader for it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from numbers import Real
from typing import Any

from rulecraft.data.table import distinct_names
from rulecraft.errors import RulecraftError
from rulecraft.importers import estimators, lightgbm, ubjson, xgboost
from rulecraft.importers.building import build
from rulecraft.importers.features import Inputs, Measured
from rulecraft.importers.foreign import ForeignModel, kind_of
from rulecraft.model.forest import Model
from rulecraft.model.storage import read_model_file
from rulecraft.support.options import as_typed

# What reading raises where a file's fields are not as its library writes them.
_DAMAGE = ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError
_SAVE_XGBOOST = "save_model('model.json')"
# How the files that are not read begin, and what to do with each.
_OTHER_FORMATS = {
    rb"binf|bs64": "It is in XGBoost's old binary format. Load it "
    f"with an XGBoost before 3.1, as Booster(model_file=...), and call {_SAVE_XGBOOST}.",
    rb'booster\[0\]|\[\s*\{\s*"nodeid"': "It is XGBoost's dump, which lacks the objective and the "
    f"base score. Call the model's {_SAVE_XGBOOST} in place of dump_model.",
    rb'\{\s*"name":\s*"tree"': "It is LightGBM's JSON dump, which LightGBM cannot load either. "
    "Call the booster's save_model('model.txt') in place of dump_model.",
    rb'\{\s*"format":\s*"rulecraft"': "It is a rulecraft model, which needs no importing.",
}


def from_model(
    model: object,
    *,
    data: object = None,
    missing: float | None = None,
    features: Sequence[str] | None = None,
    target: str | None = None,
) -> Model:
    """A fitted model of scikit-learn, LightGBM or XGBoost, as a Tree or Forest that matches it.

    `model` is an estimator, a pipeline that ends in one, a booster, or the path of a file that
    LightGBM's or XGBoost's `save_model` wrote. `data` is a sample of its input. It gives the
    columns' types, and the import is refused if its answers there are not the source's. `missing`
    is the number that XGBoost takes for a gap, which boosters and files do not keep. `features`
    names the input columns, in order, in place of the names kept. `target` names what it predicts.

    Each rule's id is the number that the source library gives the leaf.
    """
    path = model if isinstance(model, str | os.PathLike) else None
    if missing is not None and (isinstance(missing, bool) or not isinstance(missing, Real)):
        raise RulecraftError(f"{as_typed('missing')} must be a number, not {missing!r:.80}.")
    try:
        with nullcontext() if path is None else _damage_refused():
            if path is None:
                estimator, source = _read_estimator(model, missing)
            else:
                estimator, source = None, _read_file(read_model_file(path), missing)
            return _convert(source, estimator, data, _checked(features, source), target)
    except RulecraftError as error:
        what = f"the {type(model).__name__}" if path is None else repr(str(path))
        raise RulecraftError(f"Cannot import {what}. {error}") from error


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except RulecraftError:
        raise
    except KeyError as error:
        raise RulecraftError(f"It is damaged: the field {error!s:.80} is absent.") from error
    except _DAMAGE as error:
        raise RulecraftError(f"It is cut off or damaged: {error!s:.200}.") from error


def _read_estimator(estimator: Any, missing: float | None) -> tuple[Any, ForeignModel]:
    """The estimator as it is to answer, and its trees."""
    if missing is not None:
        if kind_of(estimator) not in xgboost.READERS:
            raise _missing_misplaced()
        if kind_of(estimator) == "xgboost.Booster":
            return estimator, xgboost.read_booster(estimator, missing)
        estimator = copy(estimator)
        estimator.missing = missing
    return estimator, estimators.read(estimator)


def _read_file(content: bytes, missing: float | None) -> ForeignModel:
    if re.match(rb"tree\r?\n", content):
        if missing is not None:
            raise _missing_misplaced()
        return lightgbm.read_text(content.decode())
    if re.match(rb"\{[iUIlL]", content):
        return xgboost.read_saved(content, ubjson.loads(content), missing)
    if re.match(rb"\s*[{\[]", content) and "learner" in (document := json.loads(content)):
        return xgboost.read_saved(content, document, missing)
    advice = (say for start, say in _OTHER_FORMATS.items() if re.match(start, content, re.S))
    raise RulecraftError(
        next(advice, None)
        or "It is not a LightGBM text model or an XGBoost JSON or UBJSON model. Pickles are never "
        "opened, as they can run code: load one that you trust and pass the object to from_model."
    )


def _missing_misplaced() -> RulecraftError:
    return RulecraftError(
        f"{as_typed('missing')} is for an XGBoost model by itself, or its file. Leave it out."
    )


def _checked(features: Sequence[str] | None, source: ForeignModel) -> Sequence[str] | None:
    count = len(source.names)
    if features is not None and (isinstance(features, str) or len(features) != count):
        raise RulecraftError(
            f"features must list a name for each of its {count:,} input columns, in order."
        )
    return None if features is None else distinct_names(features)


def _convert(
    source: ForeignModel,
    estimator: object,
    data: object,
    features: Sequence[str] | None,
    target: str | None,
) -> Model:
    if data is None:
        names = features or distinct_names(source.names)
        return build(source, Inputs([Measured(name) for name in names]), names, target)
    from rulecraft.importers.sample import check, sample_of

    sample = sample_of(data, distinct_names(source.names), features)
    model = build(source, sample.inputs, sample.names, target)
    check(model, source, estimator, sample)
    return model
