import math
import pickle
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy import Dummy, Symbol, lambdify

import rulecraft as rc
from rulecraft.exporters.sympy.source import sympy_source
from rulecraft.model.forest import Forest
from rulecraft.model.questions import Flag, Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.tree import Tree
from tests.exporters.models import chain, leaf, multiway, number, split, stump
from tests.random_models import random_forest, random_model, random_rows, random_scorecard, records

NUMBER = stump(Column("age", "number"), Threshold("age", 0.1, 1))


def plain(answer):
    if isinstance(answer, sympy.Tuple | tuple):
        return [plain(each) for each in answer]
    if isinstance(answer, sympy.Number):
        return int(answer) if answer.is_Integer else float(answer)
    return bool(answer) if answer is sympy.true or answer is sympy.false else answer


def compiled(model, expression, module):
    """The way for any column names that the docs give."""
    stand_ins = {Symbol(column.name): Dummy() for column in model.schema.columns}
    return lambdify(list(stand_ins.values()), expression.xreplace(stand_ins), module)


def assert_agrees(model, columns, substituted=12):
    rows = records(columns)
    cases = [("prediction", None, rc.predict(model, columns))]
    if not isinstance(model, rc.Scorecard):
        cases += [("rule_id", None, rc.rule_id(model, columns))]
    if model.classes:
        cases += [("probability", model.classes[-1], rc.predict_proba(model, columns)[:, -1])]
    for output, label, answers in cases:
        expression, expected = rc.to_sympy(model, output, label), answers.tolist()
        rounds = model.combination.adds and answers.dtype.kind == "f"
        function, arrays = (compiled(model, expression, module) for module in ("math", "numpy"))
        whole = arrays(*(np.array(values, dtype=object) for values in columns.values()))
        if isinstance(whole, tuple):
            whole = np.column_stack([np.broadcast_to(each, len(rows)) for each in whole])
        some = rows[:substituted]
        for found in (
            [plain(expression.subs(rc.sympy_row(model, row))) for row in some],
            [plain(expression.subs(row)) for row in some if expression.free_symbols],
            [plain(function(*(math.nan if v is None else v for v in r.values()))) for r in rows],
            np.broadcast_to(whole, answers.shape).tolist(),
        ):
            wanted = expected[: len(found)]
            assert found == (pytest.approx(wanted, rel=1e-12) if rounds else wanted), output


@pytest.mark.parametrize("seed", range(48))
def test_random_models_agree(seed):
    model = random_model(seed)
    assert_agrees(model, random_rows(model, 100, seed), substituted=6)


@pytest.mark.parametrize("seed", range(8))
def test_random_scorecards_agree(seed):
    card = random_scorecard(seed, n_rules=seed)
    assert_agrees(card, random_rows(card, 60, seed), substituted=6)


def test_a_scorecard_has_a_term_for_each_rule():
    card = random_scorecard(0, link="identity", n_rules=4, awkward=False)
    start, *terms = rc.to_sympy(card).args
    assert (start, [term.args[0].expr for term in terms]) == (
        card.combination.base[0],
        [rule.points[0] for rule in card.rules if any(rule.points)],
    )


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize(
    "work",
    [
        sympy.simplify,
        lambda rule: sympy.simplify(1 + Symbol("x") * rule),
        lambda rule: sympy.integrate(Symbol("x") * rule, (Symbol("x"), 0, 5)),
        lambda rule: sympy.solveset(rule > 0.5, Symbol("x"), sympy.Reals),
        lambda rule: rule.args[0].cond.as_set(),
        sympy.jscode,
        sympy.julia_code,
    ],
)
def test_what_sympy_cannot_do_names_the_plain_form(work, missing):
    codes = Column("x", "category", (1, 2)), Groups("x", ((1,), (2,)), missing, 0)
    for column, question in (Column("x", "number"), Threshold("x", 3.0, missing)), codes:
        with pytest.raises(rc.RulecraftError, match="plain=True"):
            work(rc.to_sympy(stump(column, question), "probability", "a"))


@pytest.mark.parametrize(
    "model",
    [chain(200), multiway(2_500), random_forest(0, style="mean", n_trees=150, n_leaves=2)],
    ids=repr,
)
def test_big_models_agree(model):
    assert_agrees(model, random_rows(model, 30, 0), substituted=1)


def test_a_tree_is_a_piecewise_over_plain_symbols():
    expression = rc.to_sympy(NUMBER)
    assert isinstance(expression, sympy.Piecewise)
    assert expression.free_symbols == {Symbol("age")}
    assert str(expression) == "Piecewise(('a', (age <= 0.1) & ~isnan(age)), ('b', True))"
    assert "0.75" in sympy.ccode(rc.to_sympy(NUMBER, "probability", "a"))


def test_a_vote_follows_the_mean():
    schema = Schema(tuple(Column(name, "number") for name in "uvw"), "y", ("a", "b"))
    cuts = (Threshold(name, float(i), 0) for i, name in enumerate("uvw", 1))
    forest = Forest(tuple(Tree(split(cut, leaf(1, 0), leaf(0, 1)), schema) for cut in cuts), schema)
    columns = dict(zip("uvw", map(list, zip(*product([0, 5], repeat=3), strict=True)), strict=True))
    assert rc.predict(forest, columns).tolist() == list("aaababbb")
    assert_agrees(forest, columns)


def test_a_root_alone_keeps_every_bit():
    tree = Tree(number(0.1 + 0.2), Schema(()))
    assert lambdify([], rc.to_sympy(tree), "math")() == 0.1 + 0.2
    assert rc.to_sympy(Tree(leaf(5), Schema((), "y", ("keep",)))) == "keep"


@pytest.mark.parametrize(
    "value",
    [
        *(0, 0.1, math.nextafter(0.1, 1), np.float32(0.1), Decimal("0.1"), True),
        *(math.inf, -math.inf, None, math.nan, pd.NA),
    ],
)
def test_plain_numbers_substitute(value):
    expected, expression = rc.predict(NUMBER, [{"age": value}])[0], rc.to_sympy(NUMBER)
    assert expression.subs({"age": value}) == expected
    assert expression.subs(Symbol("age"), value) == expected
    assert expression.subs([("age", value)], simultaneous=True) == expected


def test_narrow_and_wide_numbers_are_compared_as_float64():
    for module, value in [("numpy", np.float32([0.1])), ("math", np.float32(0.1))]:
        assert lambdify(Symbol("age"), rc.to_sympy(NUMBER), module)(value) == "b"
    tree = stump(Column("n", "number"), Threshold("n", 2.0**53, 0))
    assert rc.to_sympy(tree).subs("n", 2**53 + 1) == "a"


@pytest.mark.parametrize("text", ["red", "red ", "nan", "E", "1", "a-b", "x", "print(1)", ""])
def test_plain_text_is_never_parsed(text):
    column = Column("x", "category", ("other", text))
    expression = rc.to_sympy(stump(column, Groups("x", ((text,), ("other",)), 1, 1)))
    answers = [expression.subs("x", each) for each in (text, text + " ", None)]
    assert answers == ["a", "b", "b"]


def test_booleans_and_dates_substitute():
    flag = rc.to_sympy(stump(Column("x", "boolean"), Flag("x", 1)))
    values = (False, 0, np.False_, sympy.false, True, 1, None)
    assert [flag.subs("x", value) for value in values] == list("aaaabbb")
    day = rc.to_sympy(stump(Column("x", "date"), Threshold("x", date(2024, 1, 2), 1)))
    assert "Time(x) <= '2024-01-02'" in str(day)
    moments = pd.Series(pd.to_datetime(["2024-01-02 00:00", "2024-01-02 00:01", None]))
    assert [day.subs("x", moment) for moment in moments] == list("abb")
    for column in (moments, moments.to_numpy("datetime64[ns]")):
        assert lambdify(Symbol("x"), day)(column).tolist() == list("abb")


@pytest.mark.parametrize(
    ("column", "question", "value"),
    [
        (Column("x", "number"), Threshold("x", 1.0, 0), "30%"),
        (Column("x", "number"), Threshold("x", 1.0, 1), date(2024, 1, 2)),
        (Column("x", "category", ("1", "2")), Groups("x", (("1",), ("2",)), 0, 0), 1),
        (Column("x", "category", (1, 2)), Groups("x", ((1,), (2,)), 0, 0), "one"),
        (Column("x", "boolean"), Flag("x", 0), 2),
        (Column("x", "date"), Threshold("x", date(2024, 1, 2), 0), 2024),
        (Column("x", "date"), Threshold("x", date(2024, 1, 2), 0), datetime.now(UTC)),
    ],
)
def test_a_wrong_type_is_loud(column, question, value):
    tree = stump(column, question)
    with pytest.raises((TypeError, rc.RulecraftError)):
        rc.to_sympy(tree).subs("x", value)
    with pytest.raises(rc.RulecraftError, match="Column 'x' must be"):
        rc.sympy_row(tree, {"x": value})


def test_a_row_may_have_an_integer_key_but_no_gap():
    tree = stump(Column("7", "number"), Threshold("7", 1.0, 0))
    assert rc.sympy_row(tree, {7: 2}) == {Symbol("7"): 2.0}
    assert rc.to_sympy(tree).subs({7: 2}) == "b"
    with pytest.raises(rc.RulecraftError, match="column '7', which the row lacks"):
        rc.sympy_row(tree, {"x": 2})


@pytest.mark.parametrize("module", ["math", "numpy"])
def test_awkward_names_survive_lambdify(module):
    ordinary = ("class", "2nd pay", "a b", "a_b", 'x"y', "line\nbreak", "E", "pi", "nan", "float")
    for names in (ordinary, ("select", "isnan", "asarray", "ﬁ", "fi")):
        tree = chain(2 * len(names), names)
        expression, columns = rc.to_sympy(tree, "rule_id"), random_rows(tree, 60, 0)
        direct = names is ordinary
        function = (
            lambdify(list(map(Symbol, names)), expression, module)
            if direct
            else compiled(tree, expression, module)
        )
        rows = np.array(list(columns.values()), dtype=float).T
        assert [function(*row) for row in rows] == rc.rule_id(tree, columns).tolist()


def test_expressions_survive_source_pickle_and_printing():
    for seed in range(45):
        model = random_model(seed)
        output = "rule_id" if seed % 4 == 0 else "prediction"
        expression, module = rc.to_sympy(model, output), {}
        exec(sympy_source(model, output), module)
        for copy in (module["expression"], pickle.loads(pickle.dumps(expression))):
            assert copy == expression
            assert str(copy) == str(expression)
        assert sympy.latex(expression)
        assert sympy.pretty(expression)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "probability"}, "label='b'"),
        ({"output": "probability", "label": "c"}, "Unknown label 'c'"),
        ({"label": "a"}, "only with output='probability'"),
        ({"output": "rule"}, "Did you mean 'rule_id'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.to_sympy(NUMBER, **options)
