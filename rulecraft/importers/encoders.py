"""scikit-learn's ordinal, one-hot and target encoders."""

import warnings
from collections.abc import Iterator, Sequence
from math import nan
from typing import Any

import numpy as np
from attrs import evolve
from toolz import groupby

from rulecraft.data.encode import is_missing
from rulecraft.errors import RulecraftError
from rulecraft.importers.features import Coded, Feature, Inputs, Measured, encoded, typed

_NO_SLOT = -1


def ordinal(encoder: Any, inputs: Inputs) -> Inputs:
    # Where the encoder would raise an error, an unseen category goes the way of NaN.
    unknown = encoder.unknown_value if encoder.handle_unknown == "use_encoded_value" else nan

    def encode(feature: Feature, categories: Sequence[Any], rare: set[Any]) -> Coded:
        # Only NaN is special to this encoder: None is numbered like any other category.
        gaps = [each for each in categories if is_missing(each) and each is not None]
        others = [each for each in categories if each is None or not is_missing(each)]
        slots = _slots(others, rare) | dict.fromkeys(gaps, encoder.encoded_missing_value)
        return _encoded(feature, slots, unknown)

    features = [encode(*column) for column in _columns(encoder, inputs)]
    return Inputs(typed(features, encoder.dtype))


def one_hot(encoder: Any, inputs: Inputs) -> Inputs:
    features: list[Feature] = []
    for i, (feature, categories, rare) in enumerate(_columns(encoder, inputs)):
        slots = _slots(categories, rare)
        n_slots = len(set(slots.values()))
        as_rare = rare and _takes_unseen_as_rare(encoder)
        coded = _encoded(feature, slots, n_slots - 1 if as_rare else _NO_SLOT)
        drop = None if encoder.drop_idx_ is None else encoder.drop_idx_[i]
        dropped = None if drop is None else slots[categories[drop]]
        features += _indicators(coded, [slot for slot in range(n_slots) if slot != dropped])
    return Inputs(typed(features, encoder.dtype), sparse=encoder.sparse_output)


def by_target(encoder: Any, inputs: Inputs) -> Inputs:
    """Each category's mean of the target. Many classes give each column a feature for each."""
    overall, encodings = np.ravel(encoder.target_mean_).tolist(), iter(encoder.encodings_)
    features = [
        _encoded(feature, dict(zip(categories, next(encodings).tolist(), strict=True)), mean)
        for feature, categories, _ in _columns(encoder, inputs)
        for mean in overall
    ]
    return Inputs(typed(features, np.float64))


def _takes_unseen_as_rare(encoder: Any) -> bool:
    """Asked of a small encoder like this one, since releases differ on handle_unknown="warn"."""
    if encoder.handle_unknown == "error":
        return False
    trial = type(encoder)(handle_unknown=encoder.handle_unknown, max_categories=2)
    with warnings.catch_warnings(action="ignore"):
        trial.set_output(transform="default").fit([[0], [1], [2]])
        return bool(trial.transform([[3]]).sum())


def _columns(encoder: Any, inputs: Inputs) -> Iterator[tuple[Feature, list[Any], set[Any]]]:
    """Each input with its categories, and those of them that are pooled as infrequent."""
    pools = getattr(encoder, "infrequent_categories_", [None] * len(encoder.categories_))
    for feature, known, pool in zip(inputs.features, encoder.categories_, pools, strict=True):
        yield feature, _with_one_nan(known), set(_with_one_nan(() if pool is None else pool))


def _with_one_nan(categories: Any) -> list[Any]:
    # NaN is unequal to itself, so sets and dicts find it only as the very same object.
    return [nan if each is not None and is_missing(each) else each for each in categories]


def _slots(categories: Sequence[Any], rare: set[Any]) -> dict[Any, float]:
    """The position of each category. The infrequent ones share the last."""
    frequent = {each: i for i, each in enumerate(c for c in categories if c not in rare)}
    return {each: frequent.get(each, len(frequent)) for each in categories}


def _encoded(feature: Feature, slots: dict[Any, float], unknown: float) -> Coded:
    gaps = [slot for each, slot in slots.items() if is_missing(each)]
    imputed = isinstance(feature, Measured) and not is_missing(feature.missing)
    if len(gaps) + imputed > 1:
        raise RulecraftError(
            f"The pipeline tells None from NaN in column {feature.name!r}, but to a rule both "
            "are just missing. Make them all NaN and fit again."
        )
    present = {each: slot for each, slot in slots.items() if not is_missing(each)}
    return encoded(feature, present, unknown, gaps[0] if gaps else unknown)


def _indicators(coded: Coded, slots: Sequence[int]) -> Iterator[Coded]:
    members = groupby(coded.table.__getitem__, coded.table)
    for slot in slots:
        # Listing only what differs from `other` keeps a wide block linear in its categories.
        if slot == coded.other:
            table = {each: 0.0 for each, code in coded.table.items() if code != slot}
        else:
            table = dict.fromkeys(members.get(slot, ()), 1.0)
        other, missing = float(coded.other == slot), float(coded.missing == slot)
        yield evolve(coded, table=table, other=other, missing=missing)
