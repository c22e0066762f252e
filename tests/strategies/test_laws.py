import math
import subprocess
import sys
from functools import partial
from itertools import groupby

import pytest

import rulecraft as rc
from rulecraft.strategies import BrokenLaw, check_laws, laws


def by_runs(labels):
    """Forgets to sort before grouping."""
    return [run for run, (_, same) in enumerate(groupby(labels)) for _ in same]


def without_rare_classes(labels):
    return rc.entropy([x for x in labels if labels.count(x) > len(labels) / 20])


def unweighted_gain(values, labels):
    parts = [[y for x, y in zip(values, labels, strict=True) if x == v] for v in set(values)]
    return rc.entropy(labels) - sum(map(rc.entropy, parts)) / len(parts)


WRONG_FOR_LABELS = {
    "zero only when pure": without_rare_classes,
    "relabelling": lambda labels: rc.entropy([min(x, 2) for x in labels]),
    "permutation": lambda labels: rc.entropy(by_runs(labels)),
    "concavity": lambda labels: rc.entropy(labels) ** 4,
}
WRONG = {
    "entropy: bounds": lambda labels: rc.entropy(labels) * 1.01,
    "entropy: maximum at uniform": partial(rc.entropy, base=math.e),
    "entropy: chain rule": lambda labels: math.log2(len(set(labels))),
    **{f"{role}: {k}": v for role in ("entropy", "impurity") for k, v in WRONG_FOR_LABELS.items()},
    "gain: between 0 and H": unweighted_gain,
    "gain: a perfect split gains H": lambda values, labels: 0,
    "gain: refinement never loses": rc.gain_ratio,
    "gain: chain rule": unweighted_gain,
    "gain: relabelling": lambda values, labels: rc.information_gain(
        [x > 0 for x in values], labels
    ),
    "gain: permutation": lambda values, labels: rc.information_gain(by_runs(values), labels),
}


def law_named(name, function):
    return next(law for law in laws(**{name.partition(":")[0]: function}) if law.name == name)


@pytest.mark.parametrize("name", WRONG)
def test_each_law_catches_its_mistake_and_nan(name):
    for function in WRONG[name], lambda *_: math.nan:
        with pytest.raises(BrokenLaw, match=rf"^{name}\n  with .*\n  got .*, but it must be"):
            law_named(name, function).check()


def test_a_crash_is_reported_with_the_smallest_case():
    law = law_named("entropy: bounds", lambda labels: [0, 0, 0][max(labels)])
    with pytest.raises(BrokenLaw, match=r"with labels = \[3\]\n  it raised IndexError"):
        law.check()


def test_the_base_and_tolerance_are_heeded():
    def rounded_nats(labels):
        return round(rc.entropy(labels, math.e), 6)

    check_laws(entropy=rounded_nats, base=math.e, tolerance=1e-5, examples=20)
    with pytest.raises(BrokenLaw, match="maximum at uniform"):
        check_laws(entropy=rounded_nats, base=math.e, examples=20)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, "Pass a function"),
        ({"entropy": len, "base": 1}, "base"),
        ({"entropy": len, "tolerance": math.inf}, "tolerance"),
        ({"entropy": len, "takes": "count"}, "Did you mean 'counts'"),
        ({"entropy": len, "max_classes": 1}, "max_classes"),
        ({"entropy": len, "examples": 0}, "examples"),
    ],
)
def test_a_check_that_could_not_fail_is_refused(options, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        check_laws(**options)


def test_without_hypothesis_the_error_names_the_extra():
    code = "import sys; sys.modules['hypothesis'] = None; import rulecraft.strategies"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'rulecraft[strategies]'" in result.stderr.splitlines()[-1]
