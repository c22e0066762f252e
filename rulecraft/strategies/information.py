"""The laws of entropy, impurity and information gain."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import log
from typing import Any

from attrs import frozen
from hypothesis import strategies as st
from toolz import groupby

from rulecraft.errors import RulecraftError
from rulecraft.learn import measures
from rulecraft.strategies.checking import EXAMPLES, BrokenLaw, Case, Law
from rulecraft.strategies.labels import label_vectors, partitions, runs

Codes = list[int]
OfLabels = Callable[[Codes], float]
OfSplit = Callable[[Codes, Codes], float]

# Every code that the laws draw is below this.
_CODES = 10


def laws(
    *,
    entropy: OfLabels | None = None,
    gain: OfSplit | None = None,
    impurity: OfLabels | None = None,
    base: float = 2,
    tolerance: float = 1e-9,
) -> list[Law]:
    """The laws for your `entropy(labels)`, `gain(values, labels)` or `impurity(labels)`.

    An impurity, such as Gini's, need keep only the laws that do not involve logarithms.
    """
    measures.entropy([], base)  # refuses a bad base
    if not 0 <= tolerance < 1:
        raise RulecraftError(f"tolerance must be at least 0 and below 1, not {tolerance!r}.")
    found = [
        Law(f"{role}: {name}", cases, partial(fault, _Subject(function, base, tolerance)))
        for role, function, statements in [
            ("entropy", entropy, _ENTROPY_LAWS | _IMPURITY_LAWS),
            ("impurity", impurity, _IMPURITY_LAWS),
            ("gain", gain, _GAIN_LAWS),
        ]
        if function is not None
        for name, (cases, fault) in statements.items()
    ]
    if not found:
        raise RulecraftError("Pass a function to test, as entropy=, gain= or impurity=.")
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


@frozen
class _Subject:
    """The function under test. Its comparisons are written so that NaN fails them."""

    function: Callable[..., float]
    base: float
    tolerance: float

    def __call__(self, *columns: Sequence[int]) -> float:
        # Copies, in case it sorts them in place.
        return float(self.function(*map(list, columns)))

    def at_least(self, got: float, least: float, what: str) -> str | None:
        return None if got >= least - self.tolerance else _fault(got, "at least ", least, what)

    def at_most(self, got: float, most: float, what: str) -> str | None:
        return None if got <= most + self.tolerance else _fault(got, "at most ", most, what)

    def equal(self, got: float, wanted: float, what: str) -> str | None:
        return None if abs(got - wanted) <= self.tolerance else _fault(got, "", wanted, what)

    def within_groups(self, groups: Codes, *columns: Codes) -> float:
        """The mean, over the rows, of the function on each group's rows alone."""
        parts = groupby(groups.__getitem__, range(len(groups))).values()
        terms = (len(rows) * self(*(_picked(each, rows) for each in columns)) for rows in parts)
        return sum(terms) / len(groups)


def _fault(got: float, relation: str, wanted: float, what: str) -> str:
    return f"got {got!r}, but it must be {relation}{wanted!r} ({what})"


def _picked(column: Sequence[int], places: Sequence[int]) -> Codes:
    return [column[place] for place in places]


def _paired(first: Codes, second: Codes) -> Codes:
    return [a * _CODES + b for a, b in zip(first, second, strict=True)]


def _bounds(h: _Subject, labels: Codes) -> str | None:
    got, most = h(labels), log(len(set(labels)), h.base)
    return h.at_least(got, 0, "certainty") or h.at_most(got, most, "the log of the class count")


def _uniform(h: _Subject, labels: Codes) -> str | None:
    return h.equal(h(labels), log(len(set(labels)), h.base), "the log of the class count")


def _chain_rule(h: _Subject, values: Codes, labels: Codes) -> str | None:
    in_turn = h(values) + h.within_groups(values, labels)
    return h.equal(h(_paired(values, labels)), in_turn, "H(pairs) = H(values) + H(labels | values)")


def _purity(h: _Subject, labels: Codes) -> str | None:
    got = h(labels)
    if len(set(labels)) == 1:
        return h.equal(got, 0, "there is one class")
    return None if got > h.tolerance else _fault(got, "above ", 0, "the classes are mixed")


def _concavity(h: _Subject, values: Codes, labels: Codes) -> str | None:
    return h.at_least(h(labels), h.within_groups(values, labels), "the mean over the groups")


def _relabelling(h: _Subject, renamed: dict[int, int], **columns: Codes) -> str | None:
    changed = ([renamed[code] for code in column] for column in columns.values())
    return h.equal(h(*changed), h(*columns.values()), "as before the renaming")


def _permutation(h: _Subject, order: Codes, **columns: Codes) -> str | None:
    changed = (_picked(column, order) for column in columns.values())
    return h.equal(h(*changed), h(*columns.values()), "as before the reordering")


def _gain_bounds(gain: _Subject, values: Codes, labels: Codes) -> str | None:
    got, most = gain(values, labels), measures.entropy(labels, gain.base)
    return gain.at_least(got, 0, "no gain") or gain.at_most(got, most, "the labels' entropy")


def _perfect_split(gain: _Subject, labels: Codes) -> str | None:
    whole = measures.entropy(labels, gain.base)
    return gain.equal(gain(labels, labels), whole, "the labels' entropy")


def _refinement(gain: _Subject, values: Codes, finer: Codes, labels: Codes) -> str | None:
    by_both = gain(_paired(values, finer), labels)
    return gain.at_least(by_both, gain(values, labels), "the gain before splitting by finer too")


def _gain_chain_rule(gain: _Subject, values: Codes, finer: Codes, labels: Codes) -> str | None:
    in_turn = gain(values, labels) + gain.within_groups(values, finer, labels)
    return gain.equal(gain(_paired(values, finer), labels), in_turn, "the two splits in turn")


@st.composite
def _with_renaming(draw: st.DrawFn, cases: st.SearchStrategy[Case]) -> Case:
    case = draw(cases)
    used = sorted(set().union(*case.values()))
    names = st.lists(
        st.integers(0, _CODES - 1), min_size=len(used), max_size=len(used), unique=True
    )
    return {**case, "renamed": dict(zip(used, draw(names), strict=True))}


@st.composite
def _with_order(draw: st.DrawFn, cases: st.SearchStrategy[Case]) -> Case:
    case = draw(cases)
    return {**case, "order": draw(st.permutations(range(len(case["labels"]))))}


def _cases(columns: st.SearchStrategy[Any], names: str) -> st.SearchStrategy[Case]:
    return columns.map(lambda drawn: dict(zip(names.split(), map(list, drawn), strict=True)))


def _transposed(rows: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    return zip(*rows, strict=True)


_LABELS = _cases(st.tuples(label_vectors()), "labels")
_EVEN_LABELS = st.builds(
    lambda classes, times: {"labels": list(range(classes)) * times},
    st.integers(1, 40),
    st.integers(1, 20),
)
# With many groups and classes, a group is seldom pure or lopsided.
_SPLITS = _cases(partitions(max_groups=2, max_classes=2) | partitions(), "values labels")
_TWO_SPLITS = _cases(
    runs(st.tuples(*[st.integers(0, 2)] * 3), 1, 200).map(_transposed), "values finer labels"
)

_Statements = dict[str, tuple[st.SearchStrategy[Case], Callable[..., str | None]]]
_ENTROPY_LAWS: _Statements = {
    "bounds": (_LABELS, _bounds),
    "maximum at uniform": (_EVEN_LABELS, _uniform),
    "chain rule": (_SPLITS, _chain_rule),
}
_IMPURITY_LAWS: _Statements = {
    "zero only when pure": (_LABELS, _purity),
    "relabelling": (_with_renaming(_LABELS), _relabelling),
    "permutation": (_with_order(_LABELS), _permutation),
    "concavity": (_SPLITS, _concavity),
}
_GAIN_LAWS: _Statements = {
    "between 0 and H": (_SPLITS, _gain_bounds),
    "a perfect split gains H": (_LABELS, _perfect_split),
    "refinement never loses": (_TWO_SPLITS, _refinement),
    "chain rule": (_TWO_SPLITS, _gain_chain_rule),
    "relabelling": (_with_renaming(_SPLITS), _relabelling),
    "permutation": (_with_order(_SPLITS), _permutation),
}
