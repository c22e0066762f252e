import re
from functools import cache

import numpy as np
import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.model.text import describe_all
from rulecraft.review.edit.written import written_conditions
from tests.random_models import plain_records, random_rows, random_scorecard
from tests.review.naive import credit, credit_tree, labelled_rows

pytestmark = pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")


@cache
def credit_card():
    return rc.scorecard(credit(), "Status", max_rules=5, prune=None)


def meets(rule, row):
    return all(rc.holds(each, row[each.column]) for each in rule.conditions)


@pytest.mark.parametrize("seed", range(16))
def test_rules_and_explanations_agree_with_the_conditions(seed):
    card = random_scorecard(seed)
    data = labelled_rows(card, 40, seed)
    rows = plain_records(data)
    assert rc.rules(card, data)["rows"] == [sum(meets(r, row) for row in rows) for r in card.rules]
    assert rc.rules(card)["rule"] == [rule.id for rule in card.rules]
    for i in range(3):
        found, met = rc.explain(card, data, i), [r for r in card.rules if meets(r, rows[i])]
        assert found.rules == tuple(rule.id for rule in met)
        assert found.prediction == rc.predict(card, data)[i]
        total = np.sum([card.combination.base, *(rule.points for rule in met)], axis=0)
        assert found.parts.rows[-1][2:-1] == pytest.approx(tuple(total))


def test_the_printed_points_add_up_to_the_probability():
    card, row = credit_card(), plain_records(credit())[3]
    start, *points = map(float, re.findall(r" ([+-]\d\.\d+) ", str(card)))
    total = start + sum(p for p, rule in zip(points, card.rules, strict=True) if meets(rule, row))
    assert "Status is bad: log odds" in str(card)
    assert rc.predict_proba(card, [row])[0, 0] == pytest.approx(1 / (1 + np.exp(-total)))


@pytest.mark.parametrize("seed", range(24))
def test_a_rule_reads_back_as_it_is_printed(seed):
    card = random_scorecard(seed)
    rows = plain_records(random_rows(card, 50, seed))
    for rule in card.rules:
        plain = [
            evolve(c, seen=frozenset()) if isinstance(c, rc.NotAmong) else c
            for c in rule.conditions
        ]
        words = describe_all(plain, card.schema, missing=True)
        read = evolve(rule, conditions=written_conditions(words, card.schema))
        assert [meets(read, row) for row in rows] == [meets(rule, row) for row in rows], words


def test_an_edit_with_data_fits_every_point_again():
    card = credit_card()
    assert rc.refit(card, credit()) == card
    new = rc.edit(card, credit(), rc.DropRule(1), rc.AddRule("Age > 20 and Age <= 25"))
    assert [rule.id for rule in new.rules] == [2, 3, 4, 5, 6]
    assert new.rules[-1].conditions == (rc.Interval("Age", 20.0, 25.0, False),)
    assert new.rules[-1].stats.rows == sum(20 < age <= 25 for age in credit()["Age"])
    rate = credit()["Status"].count("bad") / len(credit()["Status"])
    assert rc.predict_proba(new, credit())[:, 0].mean() == pytest.approx(rate, abs=0.002)
    assert {"removed", "added", "points"} <= set(rc.diff(card, new).rules["change"])
    moved = rc.edit(new, credit(), rc.MoveThreshold(6, "Age", 30, old=25))
    assert (moved.rules[-1].id, moved.rules[-1].conditions[0].at_most) == (7, 30)


def test_an_edit_without_data_leaves_the_other_points():
    card = credit_card()
    new = rc.edit(
        card, None, rc.DropRule(2), rc.AddRule([rc.Interval("Age", None, 21, False)], 0.5)
    )
    assert new.rules[:-1] == (card.rules[0], *card.rules[2:])
    assert rc.diff(card, new).rules["change"] == ["removed", "added"]
    assert not rc.diff(card, card)
    idle = rc.edit(card, None, rc.AddRule("Debt is missing", 0))
    assert rc.simplify(idle) == card


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (rc.DropRule(9), "no rule 9"),
        (rc.Collapse(1, 2), "DropRule, AddRule or MoveThreshold"),
        (rc.AddRule("Age <= 20"), "either points or data"),
        (rc.AddRule("Age <= 20", [1, 2]), "1 number"),
        (rc.AddRule("Agee <= 20", 1), "Did you mean 'Age'"),
        (rc.AddRule("Age < 20", 1), "with <= or >"),
        (rc.AddRule("Age <= 20 or Debt > 0", 1), "takes a number"),
        (rc.AddRule("Home = rnt", 1), "Did you mean 'rent'"),
        (rc.AddRule("Age <= 20 and Age > 30", 1), "contradict"),
    ],
)
def test_a_bad_change_is_named(change, words):
    with pytest.raises(rc.RulecraftError, match=words):
        rc.edit(credit_card(), None, change)


def test_importance_is_shared_among_the_tested_columns():
    card = credit_card()
    ranked = rc.importances(card, credit())
    assert sum(ranked["importance"]) == pytest.approx(1)
    assert {row["column"] for row in ranked if row["importance"]} == {
        c.name for c in card.tested_columns
    }
    assert sum(ranked["rules"]) == sum(len(rule.conditions) for rule in card.rules)


def test_what_needs_a_tree_names_the_way_out():
    card = credit_card()
    for ask in (
        lambda: rc.rule_id(card, credit()),
        lambda: rc.to_sql(card, "sqlite", "rule_id"),
        lambda: rc.verify(card, output="rule_id"),
    ):
        with pytest.raises(rc.RulecraftError, match=r"no rule id\. Use reasons"):
            ask()
    with pytest.raises(rc.RulecraftError, match="Pass data"):
        rc.diff(card, credit_tree())
