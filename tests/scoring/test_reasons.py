from collections import Counter
from functools import cache, partial

import numpy as np
import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.model.forest import event_of
from rulecraft.model.paths import descend
from rulecraft.model.reasons import Reasons
from rulecraft.review.edit.written import written_conditions
from tests.random_models import (
    LINKS,
    plain_records,
    random_forest,
    random_rows,
    random_scorecard,
    random_tree,
)
from tests.tables import CREDIT

pytestmark = pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")


@cache
def card():
    """Rules are given by hand, with their training shares from the credit table."""
    start = rc.scorecard(CREDIT, "Status", max_rules=0)
    rules = {
        "Records = yes": 1.5,
        "Seniority <= 0.5": 0.9,
        "Seniority <= 2.5": 0.6,
        "Income > 100 and Home in {owner, parents}": -2.0,  # 34% of rows meet it
        "Assets > 100000": -3.0,  # hardly any do
    }
    counted = rc.edit(start, CREDIT, *map(rc.AddRule, rules))
    pairs = zip(counted.rules, rules.values(), strict=True)
    return evolve(counted, rules=[evolve(rule, points=(points,)) for rule, points in pairs])


GOOD = {"Records": "no", "Seniority": 9, "Income": 200, "Home": "owner", "Assets": 200_000}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"Seniority": 0, "Records": "yes"}, ["Records = yes", "Seniority <= 0.5"]),
        ({"Seniority": 1, "Assets": 5}, ["Seniority <= 2.5", "Assets <= 100000"]),
        ({"Income": 50, "Home": "rent", "Seniority": 1}, ["Income <= 100", "Seniority <= 2.5"]),
        ({"Home": "rent"}, ["Home not in {owner, parents}"]),
        ({"Income": None}, ["Income is missing"]),
    ],
)
def test_a_scorecard_names_what_cost_most_once_for_each_column(changes, expected):
    assert rc.reasons(card(), [GOOD | changes]) == [expected]


def test_reasons_follow_the_positive_class():
    for_good = rc.set_cutoff(card(), probability=0.5, positive="good")
    assert rc.reasons(for_good, [GOOD], top=1) == [["Assets > 100000"]]


@pytest.mark.parametrize("seed", range(16))
def test_each_reason_is_true_of_its_row(seed):
    make = random_tree if seed % 2 else partial(random_scorecard, link=LINKS[seed % 3])
    model = make(seed, awkward=False)
    data = random_rows(model, 60, seed)
    for row, texts in zip(plain_records(data), rc.reasons(model, data, top=5), strict=True):
        told = [each for text in texts for each in written_conditions(text, model.schema)]
        assert all(rc.holds(each, row[each.column]) for each in told)


def steps(tree, row, k):
    """What each column adds along a row's path."""
    way, _ = descend(tree.root, row)
    sums = Counter()
    for split, branch in way:
        sums[split.question.column] += split.children[branch].value[k] - split.value[k]
    return sums


def test_a_tree_ranks_its_conditions_by_how_much_they_raised_the_rate():
    tree, data = (
        rc.fit(CREDIT, "Status", max_leaves=20, prune=None),
        rc.read_table(CREDIT).to_dict(),
    )
    for row, texts in list(zip(plain_records(data), rc.reasons(tree, data), strict=True))[:300]:
        raised = [name for name, rise in steps(tree, row, 0).most_common(3) if rise > 0]
        assert [next(written_conditions(t, tree.schema)).column for t in texts] == raised


@pytest.mark.parametrize("style", ["numbers", "logistic", "identity"])
@pytest.mark.parametrize("seed", range(3))
def test_a_forest_ranks_columns_by_their_path_contributions(style, seed):
    forest = random_forest(seed, style=style, n_trees=5, n_leaves=6, awkward=False)
    data, sign = random_rows(forest, 30, seed), -1 if event_of(forest) == 0 else 1
    for row, names in zip(plain_records(data), rc.reasons(forest, data, top=9), strict=True):
        sums = Counter()
        for tree in forest.trees:
            sums.update({name: sign * rise for name, rise in steps(tree, row, 0).items()})
        assert [sums[name] for name in names] == pytest.approx(
            sorted((rise for rise in sums.values() if rise > 1e-9), reverse=True)
        )


@pytest.mark.parametrize("style", ["mean", *LINKS])
def test_a_forests_parts_add_up_to_its_answer(style):
    forest = random_forest(4, style=style, n_trees=6, awkward=False)
    found = rc.explain(forest, random_rows(forest, 1, 0))
    *parts, total = found.parts["adds"]
    shares = np.array(found.probabilities or [found.prediction])
    k = shares.argmax() if event_of(forest) is None else event_of(forest)
    if style in ("logistic", "softmax"):
        shares = np.log(shares) - np.log(np.delete(shares, k)).mean()
    assert sum(parts) == pytest.approx(total)
    assert total == pytest.approx(np.log(shares[k]) if style == "exp" else shares[k])


def test_what_has_no_exported_reasons_says_why():
    with pytest.raises(rc.RulecraftError, match="forest's reasons cannot be exported"):
        rc.to_sql_query(random_forest(0), "sqlite", "t", reasons=3)
    many = rc.scorecard(CREDIT, "Marital", max_rules=1, prune=None)
    with pytest.raises(rc.RulecraftError, match="positive="):
        Reasons.of(many, 3)
    with pytest.raises(rc.RulecraftError, match="number of reasons"):
        rc.reasons(card(), [GOOD], top=0)


@pytest.mark.parametrize("ending", ["py", "sql"])
def test_verify_finds_a_files_reasons_and_checks_them(ending, tmp_path):
    is_sql, path = ending == "sql", tmp_path / f"rules.{ending}"
    export = partial(rc.to_sql_query, dialect="sqlite", table="t") if is_sql else rc.to_python
    code, options = export(card(), reasons=2), {"dialect": "sqlite"} if is_sql else {}
    path.write_text(code)
    assert rc.verify(card(), file=path, **options)
    path.write_text(code.replace("Income is missing", "Income is low"))
    assert rc.verify(card(), file=path, **options).differences[0].output.startswith("reason")


def test_witnesses_show_a_moved_threshold_in_the_label_alone(tmp_path):
    fitted = rc.scorecard(CREDIT, "Status", max_rules=6, prune=None)
    moved = 0
    for i, rule in enumerate(fitted.rules):
        for j, test in enumerate(rule.conditions):
            if isinstance(test, rc.Interval):
                end = "above" if test.at_most is None else "at_most"
                tests, rules = list(rule.conditions), list(fitted.rules)
                tests[j] = evolve(test, **{end: getattr(test, end) + 1e-6})
                rules[i] = evolve(rule, conditions=tests)
                (tmp_path / "r.sql").write_text(rc.to_sql(evolve(fitted, rules=rules), "sqlite"))
                assert rc.verify(fitted, file=tmp_path / "r.sql", dialect="sqlite").differences
                moved += 1
    assert moved > 3
