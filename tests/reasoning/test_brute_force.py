"""Each question's answer, against `predict` on every row that a small model can tell apart."""

import math
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given

import rulecraft as rc
from rulecraft.model.conditions import holds
from rulecraft.model.schema import position
from rulecraft.reasoning.additive import scores_on_own_grid
from rulecraft.reasoning.counterfactual import scale
from tests.reasoning.brute import (
    an_answer,
    every_row,
    is_real,
    quick,
    seeds,
    small_model,
    values_of,
    with_schema,
)

pytestmark = pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")


def answered(seed, **options):
    model, random = small_model(seed, **options), Random(seed)
    values = values_of(model)
    rows = every_row(values)
    answers = rc.predict(model, rows).tolist()
    answer, is_it = an_answer(model, answers, random)
    chosen = [row for row, each in zip(rows, answers, strict=True) if is_it(each)]
    return model, random, values, rows, answer, is_it, chosen


@quick(90)
@given(seeds)
def test_find(seed):
    model, random, values, _, answer, is_it, chosen = answered(seed)
    where = {}
    for column in random.sample(model.tested_columns, random.randint(0, len(values))):
        known = [each for each in values[column.name] if each is None or is_real(each, column)]
        where[column.name] = random.sample(known, random.randint(1, 2))

    def fits(row):
        return all(row[name] in allowed for name, allowed in where.items())

    found = rc.find(model, answer, where=where)
    assert (found is not None) == any(map(fits, chosen))
    if found is not None:
        assert fits(found)
        assert is_it(rc.predict(model, [found])[0])


@quick(90)
@given(seeds)
def test_region(seed):
    model, _, _, rows, answer, _, chosen = answered(seed)
    rules = rc.region(model, answer).rules

    def covered(rules):
        return [r for r in rows if any(all(holds(c, r[c.column]) for c in x) for x in rules)]

    assert covered(rules) == chosen
    for i, rule in enumerate(rules[:3]):
        assert len(covered(rules[:i] + rules[i + 1 :])) < len(chosen)
        for j in range(len(rule)):
            assert len(covered([*rules, rule[:j] + rule[j + 1 :]])) > len(chosen)


@quick(120)
@given(seeds)
def test_a_counterfactual_changes_the_fewest_columns(seed):
    model, random, values, rows, answer, is_it, chosen = answered(seed)
    row, columns = random.choice(rows), model.schema.by_name
    fixed = [name for name in values if random.random() < 0.2]
    changed = ([name for name in row if other[name] != row[name]] for other in chosen)
    counts = [
        len(names)
        for names, other in zip(changed, chosen, strict=True)
        if all(name not in fixed and is_real(other[name], columns[name]) for name in names)
    ]
    changes = rc.counterfactual(model, row, answer, fixed=fixed)
    assert (changes is None) == (not counts)
    if counts:
        assert is_it(rc.predict(model, [row | changes])[0])
        assert all(name not in fixed and is_real(x, columns[name]) for name, x in changes.items())
        assert len(changes) == min(counts)


@pytest.mark.parametrize("seed", range(3))
def test_a_counterfactual_is_the_nearest_on_a_grid_of_whole_numbers(seed):
    random = np.random.default_rng(seed)
    cells = np.indices((7, 7, 7, 7)).reshape(4, -1).T
    noisy = cells @ random.normal(size=4) + 2 * random.normal(size=len(cells))
    data = dict(zip("abcd", cells.T, strict=True)) | {"y": noisy > np.quantile(noisy, 0.7)}
    model = rc.bag(data, "y", n_trees=7, max_leaves=12, seed=seed, threads=1)
    gets_it = rc.predict(model, data)
    scales = {axis.column.name: scale(axis) for axis in scores_on_own_grid(model).grid.axes}

    def cost(moves):
        distances = abs(moves) / [scales.get(name, 1) for name in "abcd"]
        return 100 * (moves != 0).sum(axis=-1) + distances.sum(axis=-1)

    for cell in random.choice(cells[~gets_it], 8):
        row = dict(zip("abcd", cell.tolist(), strict=True))
        moved = row | rc.counterfactual(model, row, True)
        found = cost(np.array(list(moved.values())) - cell)
        assert found == pytest.approx(cost(cells[gets_it] - cell).min())


def a_near_twin(model, random):
    """The model, changed a little or not at all."""
    ways = [rc.simplify, lambda same: same]
    if len(model.classes) == 2:
        ways += [lambda m: with_schema(m, positive=m.classes[1], cutoff=random.random())]
    if isinstance(model, rc.Tree):
        ways += [lambda m: rc.Forest([m], m.schema)]
        ways += [
            lambda m: rc.map_leaves(m, lambda leaf: random.choice([leaf, leaf, *m.leaves[:1]]))
        ]
    else:
        name = "rules" if isinstance(model, rc.Scorecard) else "trees"
        parts = getattr(model, name)
        lists = [parts[::-1], parts[:-1] or parts, parts[1:] or parts]
        ways += [lambda m, each=each: evolve(m, **{name: each}) for each in lists]
    if isinstance(model, rc.Scorecard):
        ways += [lambda m: rc.Forest(m.trees, m.schema, m.combination)]
    return random.choice(ways)(model)


@quick(150)
@given(seeds)
def test_equivalent(seed):
    model, random = small_model(seed), Random(seed)
    pair = random.sample([model, a_near_twin(model, random)], 2)
    output = "probability" if model.classes and seed % 4 == 0 else "prediction"
    score = rc.predict_proba if output == "probability" else rc.predict

    def agree(rows):
        return score(pair[0], rows).tolist() == score(pair[1], rows).tolist()

    verdict = rc.equivalent(*pair, output)
    assert bool(verdict) == agree(every_row(values_of(*pair)))
    assert verdict or not agree([verdict.counterexample])


@quick(150)
@given(seeds)
def test_is_monotone(seed):
    model, random = small_model(seed), Random(seed)
    columns = [column for column in model.tested_columns if column.kind != "category"]
    assume(columns)
    column, direction = random.choice(columns), random.choice([1, -1])
    label, values = random.choice(model.classes or [None]), values_of(model)
    climb = [each for each in values.pop(column.name) if is_real(each, column)]

    def heights(rows):
        if label is None:
            return direction * rc.predict(model, rows)
        return direction * rc.predict_proba(model, rows)[:, model.classes.index(label)]

    levels = [heights(every_row(values | {column.name: [each]})) for each in climb]
    verdict = rc.is_monotone(model, column.name, direction, label=label)
    if verdict:
        assert all((b >= a - 1e-9 * abs(a) - 1e-14).all() for a, b in pairwise(levels))
    else:
        low, high = verdict.counterexample
        assert [name for name in low if low[name] != high[name]] == [column.name]
        rank = column.codes.get if column.categories else position
        assert rank(low[column.name]) < rank(high[column.name])
        assert math.copysign(1, np.diff(heights([low, high]))[0]) == -1
