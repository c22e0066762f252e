import json
import math
import shutil
import subprocess
from datetime import date
from itertools import permutations

import pytest
import sympy

import rulecraft as rc
from rulecraft.exporters.sympy.source import sympy_source
from tests.random_models import plain_records, random_model, random_rows, random_scorecard
from tests.reasoning.models import card

POLICY = rc.build(
    rc.when(
        "job",
        among={"fixed", "own"},
        then=rc.when("income", at_most=0.1 + 0.2, then=0.5, otherwise=0.125),
        otherwise=rc.when("income", at_most=88.5, then=0.75, otherwise=0.25),
    )
)
INCOME = rc.sympy_symbols(POLICY)["income"]
MODELS = [*map(random_model, range(18)), *(random_scorecard(i, n_rules=i) for i in range(8))]


def covered_rows(model, seed, count):
    rows = plain_records(random_rows(model, 20 * count, seed, finite=True))
    return [row for row in rows if None not in row.values()][:count]


def outputs(model, rows):
    """Each output's options, and its values as the plain form numbers them."""
    answers = rc.predict(model, rows).tolist()
    yield (
        ("prediction",),
        [model.classes.index(x) if isinstance(x, str) else x + 0 for x in answers],
    )
    if model.classes:
        yield ("probability", model.classes[0]), rc.predict_proba(model, rows)[:, 0].tolist()


def close_to(model, expected):
    return expected if isinstance(model, rc.Tree) else pytest.approx(expected, rel=1e-12, abs=1e-15)


@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_the_module_needs_only_sympy_and_agrees(seed):
    model = MODELS[seed]
    rows = covered_rows(model, seed, 4)
    for options, expected in outputs(model, rows):
        source, module = sympy_source(model, *options, plain=True), {}
        exec(source, module)
        expression = module["expression"]
        assert "from rulecraft" not in source
        assert f"# rulecraft model {model.fingerprint}" in source
        found = [expression.subs(rc.sympy_row(model, row, plain=True)) for row in rows]
        assert [int(x) if x.is_Integer else float(x) for x in found] == close_to(model, expected)


@pytest.mark.parametrize(
    "points", [*permutations([0.4, 0.2, -0.6]), *permutations([0.1, 0.3, -0.4])]
)
def test_a_scorecards_tie_falls_as_in_predict(points):
    model = card(*zip("xyz", [0.0] * 3, points, strict=True))
    rule, row = rc.to_sympy(model, plain=True), dict.fromkeys("zyx", 1)
    values = rc.sympy_row(model, row, plain=True)
    found = rule.subs(values), rule.xreplace(values), sympy.lambdify(list(values), rule)(1, 1, 1)
    assert set(map(int, found)) == {model.classes.index(rc.predict(model, [row])[0])}


def test_sympys_algebra_works():
    rule = rc.to_sympy(POLICY, plain=True)
    other = rule.subs(rc.sympy_row(POLICY, {"job": "none"}, plain=True))
    assert sympy.integrate(other * INCOME, (INCOME, 0, 100)) == 0.25 * 88.5**2 + 1250
    assert sympy.solveset(other > 0.5, INCOME, sympy.Reals) == sympy.Interval(-sympy.oo, 88.5)
    assert other.args[0].cond.as_set().boundary == sympy.FiniteSet(88.5)
    own = sympy.simplify(2 * rule).subs(rc.sympy_row(POLICY, {"job": "own"}, plain=True))
    edge = 0.1 + 0.2
    assert [float(own.subs(INCOME, x)) for x in (edge, math.nextafter(edge, 1))] == [1, 0.25]
    assert "real=True" in sympy.srepr(rule)
    for printer in sympy.latex, sympy.ccode, sympy.jscode, sympy.julia_code:
        assert "0.30000000000000004" in printer(rule)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
def test_printed_javascript_agrees():
    models = [random_model(seed, awkward=False) for seed in range(12)]
    models += [random_scorecard(seed, n_rules=6, awkward=False) for seed in range(4)]
    calls, wanted = [], []
    for seed, model in enumerate(models):
        rows = covered_rows(model, seed, 15)
        values = [rc.sympy_row(model, row, plain=True) for row in rows]
        table = json.dumps([[float(x) for x in row.values()] for row in values])
        for options, expected in outputs(model, rows):
            expression = rc.to_sympy(model, *options, plain=True)
            assert sympy.ccode(expression)
            assert sympy.julia_code(expression)
            names = ", ".join(map(str, values[0]))
            calls.append(f"{table}.map(([{names}]) => {sympy.jscode(expression)})")
            wanted.append(close_to(model, expected))
    program = f"console.log(JSON.stringify([{', '.join(calls)}]))"
    assert json.loads(subprocess.check_output(["node"], input=program, text=True)) == wanted


def test_a_row_becomes_numbers_and_may_be_partial():
    job = rc.when("job", among={"own", "fixed"}, then="a", otherwise="b")
    model = rc.build(rc.when("day", at_most=date(1970, 1, 11), then=job, otherwise="c"))
    day, job = (rc.sympy_symbols(model)[name] for name in ("day", "job"))
    assert rc.sympy_row(model, {"day": "1970-01-03", "job": "own"}, plain=True) == {day: 2, job: 1}
    assert rc.sympy_row(model, {"job": "new"}, plain=True) == {job: -1}
    for gap in None, math.nan, "":
        with pytest.raises(rc.RulecraftError, match="'job' is missing"):
            rc.sympy_row(model, {"job": gap}, plain=True)
    source = sympy_source(model, plain=True)
    assert '# 0 = "fixed", 1 = "own"\njob = Symbol("job", real=True)' in source
    assert "# In days since 1970\nday = " in source


def test_verify_checks_a_plain_module_on_the_rows_that_it_covers(tmp_path):
    model, file = rc.build(rc.when("x", at_most=2.5, then="a", otherwise="b")), tmp_path / "rule.py"
    file.write_text(sympy_source(model, plain=True))
    assert "skipped" in str(result := rc.verify(model, file=file))
    assert result
    file.write_text(file.read_text().replace("2.5", "2.6"))
    assert not rc.verify(model, file=file)
