"""The laws of entropy, impurity and the gain of a split."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
from attrs import evolve
from hypothesis import strategies as st
from toolz import groupby

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn import measures
from rulecraft.strategies import robustness
from rulecraft.strategies.checking import EXAMPLES, BrokenLaw, Case, Law
from rulecraft.strategies.labels import label_vectors, partitions, runs
from rulecraft.strategies.subject import Candidate, Codes, Takes, fault, picked
from rulecraft.support.options import check_number

type Measure = Callable[..., float]
# By name, each law's cases and the function that finds its fault.
type _Statements = dict[str, tuple[st.SearchStrategy[Case], Callable[..., str | None]]]

# Every code that the laws draw is below this, but for those of evenly spread labels.
_CODES = 10
_SHARE_OF_LARGE_CASES = 0.05


def laws(
    *,
    entropy: Measure | None = None,
    gini: Measure | None = None,
    impurity: Measure | None = None,
    gain: Measure | None = None,
    gini_gain: Measure | None = None,
    gain_ratio: Measure | None = None,
    takes: Takes = "labels",
    max_classes: int | None = None,
    text: bool | None = None,
    missing: bool | None = None,
    base: float = 2,
    tolerance: float | None = None,
) -> list[Law]:
    """The laws for your `entropy`, `gini` or any other `impurity` of labels, and for your `gain`,
    `gini_gain` or `gain_ratio` of values and labels.

    A function that `takes` "counts" or "probabilities" gets one array: by class, or by value and
    class. It may refuse `text` and `missing` labels unless those are True; False leaves them out.
    """
    measures.bits_per_unit(base)  # refuses a bad base
    check_choice("takes", takes, get_args(Takes))
    if max_classes is not None:
        check_number("max_classes", max_classes, 2, whole=True)
    if tolerance is not None and not 0 <= tolerance < 1:
        raise RulecraftError(f"tolerance must be at least 0 and below 1, not {tolerance!r}.")
    bits, draw = partial(measures.entropy, base=base), _Cases(max_classes)
    roles: list[tuple[str, Measure | None, Measure | None, Measure, _Statements]] = [
        ("entropy", entropy, bits, bits, _entropy_laws(draw)),
        ("gini", gini, measures.gini, measures.gini, _extremes(draw) | _impurity_laws(draw)),
        ("impurity", impurity, None, bits, _impurity_laws(draw)),
        ("gain", gain, partial(measures.information_gain, base=base), bits, _gain_laws(draw)),
        ("gini_gain", gini_gain, _gini_gain, measures.gini, _gini_gain_laws(draw)),
        ("gain_ratio", gain_ratio, measures.gain_ratio, bits, _ratio_laws(draw)),
    ]
    found = []
    for role, function, definition, of_labels, own in roles:
        if function is None:
            continue
        subject = Candidate(function, definition, of_labels, takes, max_classes, tolerance or 0.0)
        if tolerance is None:
            subject = evolve(subject, tolerance=subject.suited_tolerance(1 + ("gain" in role)))
        cases = draw.splits if "gain" in role else draw.labels
        for name, (some, check) in (own | _common_laws(subject, cases, text, missing)).items():
            share = _SHARE_OF_LARGE_CASES if check is robustness.large_counts else 1.0
            found.append(Law(f"{role}: {name}", some, partial(check, subject), share))
    if not found:
        names = ", ".join(f"{role}=" for role, *_ in roles)
        raise RulecraftError(f"Pass a function to test, as one of {names}.")
    return found


def check_laws(*, examples: int = EXAMPLES, seed: int = 0, **options: Any) -> None:
    """Check all of `laws(**options)`, and raise one BrokenLaw that lists each that fails."""
    __tracebackhide__ = True
    every, faults = laws(**options), []
    for law in every:
        try:
            law.check(examples=examples, seed=seed)
        except BrokenLaw as error:
            faults.append(str(error))
    if faults:
        raise BrokenLaw("\n\n".join([f"Laws broken: {len(faults)} of {len(every)}.", *faults]))


def _gini_gain(values: Codes, labels: Codes, weights: Sequence[int] | None = None) -> float:
    sizes = np.ones(len(labels)) if weights is None else np.array(weights, float)
    groups = groupby(values.__getitem__, range(len(values))).values()
    left = sum(sizes[g].sum() * measures.gini(picked(labels, g), sizes[g]) for g in groups)
    return float(measures.gini(labels, sizes) - left / sizes.sum())


def _paired(first: Codes, second: Codes) -> Codes:
    return [a * _CODES + b for a, b in zip(first, second, strict=True)]


def _definition(f: Candidate, **columns: Codes) -> str | None:
    assert f.definition is not None
    return f.equal(f(*columns.values()), f.definition(*columns.values()), "by its formula")


def _bounds(h: Candidate, labels: Codes) -> str | None:
    got, most = h(labels), h.impurity(list(set(labels)))
    return h.at_least(got, 0, "certainty") or h.at_most(got, most, "these classes, evenly spread")


def _chain_rule(h: Candidate, values: Codes, labels: Codes) -> str | None:
    in_turn = h(values) + h.within_groups(values, labels)
    return h.equal(h(_paired(values, labels)), in_turn, "H(pairs) = H(values) + H(labels | values)")


def _purity(h: Candidate, labels: Codes) -> str | None:
    got = h(labels)
    if len(set(labels)) == 1:
        return h.equal(got, 0, "there is one class")
    return None if got > h.tolerance else fault(got, "above ", 0, "the classes are mixed")


def _concavity(h: Candidate, values: Codes, labels: Codes) -> str | None:
    return h.at_least(h(labels), h.within_groups(values, labels), "the mean over the groups")


def _relabelling(h: Candidate, renamed: dict[int, int], **columns: Codes) -> str | None:
    changed = ([renamed.get(code, code) for code in column] for column in columns.values())
    return h.equal(h(*changed), h(*columns.values()), "as before the renaming")


def _permutation(h: Candidate, order: Codes, **columns: Codes) -> str | None:
    changed = (picked(column, order) for column in columns.values())
    return h.equal(h(*changed), h(*columns.values()), "as before the reordering")


def _gain_bounds(gain: Candidate, values: Codes, labels: Codes) -> str | None:
    got, most = gain(values, labels), gain.impurity(labels)
    return gain.at_least(got, 0, "no gain") or gain.at_most(got, most, "the labels' impurity")


def _perfect_split(gain: Candidate, labels: Codes) -> str | None:
    return gain.equal(gain(labels, labels), gain.impurity(labels), "the labels' impurity")


def _ratio_bounds(ratio: Candidate, values: Codes, labels: Codes) -> str | None:
    got = ratio(values, labels)
    return ratio.at_least(got, 0, "no gain") or ratio.at_most(got, 1, "a perfect split")


def _no_split(gain: Candidate, labels: Codes) -> str | None:
    return gain.equal(gain([0] * len(labels), labels), 0, "the values are all the same")


def _refinement(gain: Candidate, values: Codes, finer: Codes, labels: Codes) -> str | None:
    by_both = gain(_paired(values, finer), labels)
    return gain.at_least(by_both, gain(values, labels), "the gain before splitting by finer too")


def _gain_chain_rule(gain: Candidate, values: Codes, finer: Codes, labels: Codes) -> str | None:
    in_turn = gain(values, labels) + gain.within_groups(values, finer, labels)
    return gain.equal(gain(_paired(values, finer), labels), in_turn, "the two splits in turn")


@st.composite
def _with_renaming(draw: st.DrawFn, cases: st.SearchStrategy[Case], limit: int) -> Case:
    """Codes below the limit get other such codes. Only a value, and no label, can be above it."""
    case = draw(cases)
    used = sorted(code for code in set().union(*case.values()) if code < limit)
    names = st.lists(st.integers(0, limit - 1), min_size=len(used), max_size=len(used), unique=True)
    return {**case, "renamed": dict(zip(used, draw(names), strict=True))}


@st.composite
def _with_order(draw: st.DrawFn, cases: st.SearchStrategy[Case]) -> Case:
    case = draw(cases)
    return {**case, "order": draw(st.permutations(range(len(case["labels"]))))}


def _cases(columns: st.SearchStrategy[Any], names: str) -> st.SearchStrategy[Case]:
    return columns.map(lambda drawn: dict(zip(names.split(), map(list, drawn), strict=True)))


def _transposed(rows: Sequence[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    return zip(*rows, strict=True)


class _Cases:
    """The kinds of case, with no more classes than a function takes."""

    def __init__(self, max_classes: int | None) -> None:
        self.max_classes, most = max_classes, max_classes or 40
        self.labels = _cases(st.tuples(label_vectors(max_classes=min(most, 5))), "labels")
        self.even_labels = st.builds(
            lambda classes, times: {"labels": list(range(classes)) * times},
            st.integers(1, most),
            st.integers(1, 20),
        )
        # With many groups and classes, a group is seldom pure or lopsided.
        few, many = partitions(max_groups=2, max_classes=2), partitions(max_classes=min(most, 5))
        self.splits = _cases(few | many, "values labels")
        rows = st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, min(most, 3) - 1))
        self.two_splits = _cases(runs(rows, 1, 200).map(_transposed), "values finer labels")


def _extremes(draw: _Cases) -> _Statements:
    return {"bounds": (draw.labels, _bounds), "maximum at uniform": (draw.even_labels, _definition)}


def _impurity_laws(draw: _Cases) -> _Statements:
    return {"zero only when pure": (draw.labels, _purity), "concavity": (draw.splits, _concavity)}


def _entropy_laws(draw: _Cases) -> _Statements:
    # Pairs of a value and a label make more classes than there were.
    chain: _Statements = {} if draw.max_classes else {"chain rule": (draw.splits, _chain_rule)}
    return _extremes(draw) | chain | _impurity_laws(draw)


def _gain_laws(draw: _Cases) -> _Statements:
    return {
        "between 0 and H": (draw.splits, _gain_bounds),
        "a perfect split gains H": (draw.labels, _perfect_split),
        "refinement never loses": (draw.two_splits, _refinement),
        "chain rule": (draw.two_splits, _gain_chain_rule),
    }


def _gini_gain_laws(draw: _Cases) -> _Statements:
    """Those of information gain, with Gini's impurity G in the place of entropy."""
    return {name.replace(" H", " G"): law for name, law in _gain_laws(draw).items()}


def _ratio_laws(draw: _Cases) -> _Statements:
    return {
        "between 0 and 1": (draw.splits, _ratio_bounds),
        "zero without a split": (draw.labels, _no_split),
    }


def _common_laws(
    f: Candidate, cases: st.SearchStrategy[Case], text: bool | None, missing: bool | None
) -> _Statements:
    of_labels = f.takes == "labels"
    every: _Statements = {
        "definition": (cases, _definition),
        "relabelling": (_with_renaming(cases, min(f.max_classes or _CODES, _CODES)), _relabelling),
        "permutation": (_with_order(cases), _permutation),
        "inputs stay as they were": (cases, robustness.unchanged_inputs),
        "large counts": (cases, robustness.large_counts),
        "empty classes": (cases, robustness.empty_classes),
        "text labels": (cases, partial(robustness.text_labels, bool(text))),
        "missing values": (cases, partial(robustness.missing_values, bool(missing))),
    }
    applies = {
        "definition": f.definition is not None,
        "permutation": of_labels,
        "empty classes": not (of_labels or f.max_classes),
        "text labels": of_labels and text is not False,
        "missing values": of_labels and missing is not False,
    }
    return {name: law for name, law in every.items() if applies.get(name, True)}
