from random import Random

import pytest

import rulecraft as rc
from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.paths import paths
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold, branch_count
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Counts, Moments, merged
from rulecraft.model.tree import Tree
from tests.checking import rebuilt
from tests.random_models import random_model, random_rows

OUTPUTS = ("prediction", "probability", "rule_id")
SCHEMA = Schema(
    (
        Column("x", "number"),
        Column("y", "number"),
        Column("c", "category", tuple("pqrs")),
        Column("f", "boolean"),
    ),
    "t",
    ("a", "b"),
)


def leaf(a, b):
    stats = Counts((a, b), (float(a), float(b)))
    return Leaf(stats, stats.estimate)


def split(question, *children):
    return Split(question, children, merged([each.stats for each in children]), children[0].value)


def cut(column, at_most, low, high, missing=0):
    return split(Threshold(column, float(at_most), missing), low, high)


def outline(tree):
    return rc.fold(tree, tree.prediction, lambda node, children: (node.question, *children))


def simplified(root, output="prediction"):
    return rc.simplify(Tree(root, SCHEMA), output)


A, B = leaf(3, 1), leaf(0, 2)


def crowded_tree(seed):
    """So few questions and answers that branches often are dead, implied or alike."""
    random = Random(seed)
    names = random.choice(["x", "c", "xc", "xf", "cf", "xycf"])

    def question():
        name = random.choice(names)
        if random.random() < 0.12:
            return IsMissing(name)
        if name == "f":
            return Flag(name, random.randrange(2))
        if name != "c":
            return Threshold(name, float(random.randrange(8)), random.randrange(2))
        first, second, *rest = random.sample("pqrs", random.randint(2, 4))
        groups = random.choice(
            [[(first,), (second, *rest)], [(v,) for v in (first, second, *rest)]]
        )
        missing, unseen = random.randrange(len(groups) + 1), random.randrange(len(groups))
        return Groups(name, (*groups, *[()] * (missing == len(groups))), missing, unseen)

    def grow(depth):
        if not depth or random.random() < 0.15:
            return random.choice([A, B, leaf(5, 0)])
        asked = question()
        return split(asked, *(grow(depth - 1) for _ in range(branch_count(asked))))

    return Tree(grow(random.randint(2, 5)), SCHEMA)


def answers(model, rows, output):
    if output == "probability" and model.classes:
        return rc.predict_proba(model, rows).tobytes()
    return repr((rc.rule_id if output == "rule_id" else rc.predict)(model, rows).tolist())


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(("make", "count"), [(random_model, 120), (crowded_tree, 500)])
def test_answers_stay_and_nothing_is_left_to_do(make, count, output):
    shrunk = 0
    for seed in range(count):
        model = make(seed)
        small, rows = rebuilt(rc.simplify(model, output)), random_rows(model, 300, seed)
        assert answers(small, rows, output) == answers(model, rows, output), seed
        assert rc.simplify(small, output) == small, seed
        for before, after in zip(model.trees, small.trees, strict=True):
            assert after.n_leaves <= before.n_leaves, seed
            assert after.depth <= before.depth, seed
            assert all(rule.conditions is not None for rule in paths(after)), seed
            reachable = [rule.leaf for rule in paths(before) if rule.conditions is not None]
            assert sum(each.stats.rows for each in after.leaves) == sum(
                each.stats.rows for each in reachable
            )
            old = dict(zip(before.rule_ids, before.leaves, strict=True))
            kept = zip(after.rule_ids, after.leaves, strict=True)
            assert all(old.get(rule, each) is each for rule, each in kept), seed
        shrunk += small.n_leaves < model.n_leaves
    assert shrunk > count / 5


def test_a_redundant_split_goes_for_labels_and_stays_for_probabilities():
    tree = Tree(cut("x", 1.5, leaf(4, 0), leaf(3, 1)), SCHEMA)
    assert rc.simplify(tree).root == leaf(7, 1)
    assert rc.simplify(tree, "probability") is tree
    assert rc.simplify(tree, "rule_id") is tree


def test_untouched_rules_keep_their_ids_and_nodes():
    untouched = cut("y", 1, A, B)
    small = simplified(cut("x", 1, cut("y", 2, A, leaf(5, 0)), untouched))
    assert tuple(small.rule_ids) == (5, 3, 4)
    assert small.root.children[1] is untouched


def test_an_implied_test_is_dropped():
    small = simplified(cut("x", 1, cut("x", 5, A, B), B), "rule_id")
    assert outline(small) == (Threshold("x", 1.0, 0), "a", "b")
    assert tuple(small.rule_ids) == (1, 3)


def test_a_threshold_that_only_parts_missing_values_says_so():
    small = simplified(cut("x", 1, cut("x", 5, A, B, missing=1), B), "rule_id")
    assert outline(small) == (Threshold("x", 1.0, 0), (IsMissing("x"), "a", "b"), "b")


def test_adjacent_intervals_join_and_take_missing_values_along():
    root = cut("x", 2, cut("x", 1, A, B), cut("x", 3, B, A), missing=1)
    expected = Threshold("x", 3.0, 0), (Threshold("x", 1.0, 1), "a", "b"), "a"
    assert outline(simplified(root)) == expected


def test_a_branch_for_missing_values_joins_an_interval():
    root = split(IsMissing("x"), cut("x", 1, A, B), B)
    assert outline(simplified(root)) == (Threshold("x", 1.0, 1), "a", "b")


def test_sets_on_one_column_join():
    inner = split(Groups("c", (("q",), ("r", "s")), 1, 1), A, B)
    root = split(Groups("c", (("p",), ("q", "r", "s")), 1, 1), A, inner)
    assert outline(simplified(root)) == (Groups("c", (("p", "q"), ("r", "s")), 1, 1), "a", "b")


def test_equal_subtrees_merge_whatever_the_order_of_their_groups():
    one = split(Groups("c", (("p",), ("q",)), 1, 1), A, B)
    other = split(Groups("c", (("r",), ("p",)), 0, 0), B, leaf(5, 0))
    small = simplified(cut("x", 1, one, other))
    assert outline(small) == (Groups("c", (("p",), ("q", "r")), 1, 1), "a", "b")
    assert small.leaves == (leaf(8, 1), leaf(0, 4))


def test_a_merged_leaf_keeps_an_overruled_label():
    small = simplified(cut("x", 1, Leaf(A.stats, A.value, "b"), leaf(1, 2)))
    assert (small.root.value, small.root.label) == ((4 / 7, 3 / 7), "b")


def test_shrunk_values_merge_into_their_weighted_mean():
    small = simplified(
        cut("x", 1, Leaf(A.stats, (0.75, 0.25)), Leaf(leaf(12, 0).stats, (0.5, 0.5)))
    )
    assert small.root.value == (0.5625, 0.4375)


def test_zero_and_minus_zero_stay_apart():
    stats = Moments(1, 0.0, 0.0, 1.0, 0.0, 0.0)
    tree = Tree(cut("x", 1, Leaf(stats, (0.0,)), Leaf(stats, (-0.0,))), Schema(SCHEMA.columns))
    assert rc.simplify(tree) is tree


@pytest.mark.parametrize("names", ["x", "xy"])
def test_the_depth_limit(names):
    chain = A
    for i in range(199):
        chain = cut(names[i % len(names)], -i, B if i % 4 < 2 else A, chain, missing=1)
    tree = Tree(split(Flag("f", 0), chain, chain), SCHEMA)
    small, rows = rc.simplify(tree), random_rows(tree, 500, 0)
    assert small.n_leaves <= 200
    assert answers(small, rows, "prediction") == answers(tree, rows, "prediction")


def test_thousands_of_categories_under_a_set_of_thousands():
    names = tuple(f"v{i:04}" for i in range(5_000))
    wide = split(Groups("c", tuple((name,) for name in names), 0, 0), *[A, B] * 2_500)
    root = split(Groups("c", (names[:4_000], names[4_000:]), 0, 1), wide, B)
    small = rc.simplify(Tree(root, Schema((Column("c", "category", names),), "t", ("a", "b"))))
    assert rebuilt(small).n_leaves == 2
    assert small.root.question.groups[0] == names[:4_000:2]


def test_bad_arguments_are_named():
    with pytest.raises(rc.RulecraftError, match="Did you mean 'probability'"):
        simplified(A, "probabilities")
    with pytest.raises(rc.RulecraftError, match="Expected a model"):
        rc.simplify({"x": [1]})
