"""Seeded models and rows that lean on everything an export can get wrong.

Names, categories and dates are awkward, but every SQL engine can store them.
"""

import math
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import get_args

from rulecraft.model.combination import MEAN, Link, Sum
from rulecraft.model.conditions import Interval, Missing, holds
from rulecraft.model.forest import Forest
from rulecraft.model.nodes import Leaf, Split, walk
from rulecraft.model.paths import narrow
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold, conditions
from rulecraft.model.schema import (
    CATEGORY_KINDS,
    Column,
    Kind,
    Schema,
    instant_at,
    microseconds,
    position,
)
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import Counts, Moments, merged, no_rows
from rulecraft.model.tree import Tree, explicit_ids

KINDS = get_args(Kind)
# Only imports make "expm1", and their tests export it.
LINKS = tuple(link for link in get_args(Link) if link != "expm1")
FOREST_STYLES = ("mean", "costs", "numbers", *LINKS)

NAMES = (
    *("age", "income", "home", "x", "Score", "a_b", "a b", "2nd pay", "class", "float", "row"),
    *("order", "select", "user", "E", 'x"y', "it's", "back`tick", "a.b", "[x]", "a\\b", "50%"),
    *("R&D <2y", "été", "日本", "line\nbreak", "a-b", "--", "{x}", "why?", ":name"),
)
TEXTS = (
    *("rent", "own", "other", "Red", "red", "red ", " red", "red, dark", "", "it's", 'say "hi"'),
    *("a\\b", "end\\", "50%", "%s", "_", "${x}", "{{ x }}", "été", "ete", "e\u0301te\u0301"),
    *("ß", "ss", "😀", "😁", "two\nlines", "cr\r\nlf", "tab\t", "NULL", "nan", "1", "01", "?"),
    *("Yes", "True", "'; --", "/* x */"),
)
INTEGERS = (-7, -1, 0, 1, 2, 3, 10, 30, 404, 2**31, 2**53, 2**53 + 1)
FRACTIONS = (-2.5, 0.0, 0.1, 0.30000000000000004, 1.0, 1.5, 37.298292, 1e-9, 1e22)
THRESHOLDS = (
    *(0.0, 0.1, 0.3, 0.1 + 0.2, -1.0, 2.5, 30.0, 37.298292, 0.9907267290325479, 2.45e-9, 1e9 + 1.5),
    *(2.0**53, 1e22, 1e23, -1e300, 1.7976931348623157e308, 1e-300, 2.2250738585072014e-308, 5e-324),
)

_DAY = 86_400_000_000
# A zoned MySQL column holds 1970 to 2038 only.
_YEARS = {"date": (1950, 2100), "timestamp": (1950, 2100), "zoned": (1971, 2037)}


def random_tree(seed, *, n_leaves=None, task=None, kinds=KINDS, awkward=True, lopsided=None):
    """A valid tree of about `n_leaves` leaves, over columns of the given kinds.

    `task` is "classification" or "regression". `lopsided` makes it a chain, as deep as it has
    leaves. Without `awkward`, names, categories and thresholds are everyday ones. The seed
    decides whatever is None.
    """
    random = Random(f"tree {seed}")
    task = task or random.choice(["classification", "classification", "regression"])
    classes = _classes(random, awkward) if task == "classification" else ()
    costs = _costs(random, classes) if random.random() < 0.25 else ()
    schema = Schema(_columns(random, kinds, awkward), "target", classes, costs)
    n_leaves = n_leaves or random.choice([1, 2, 3, 5, 8, 8, 13, 13, 20, 20, 40, 60])
    lopsided = random.random() < 0.2 if lopsided is None else lopsided
    root = _Grower(random, schema, awkward, lopsided, pins=True).grow(n_leaves, {})
    count = Tree(root, schema).n_leaves
    ids = random.sample(range(1, 3 * count + 1), count) if random.random() < 0.2 else ()
    return Tree(root, schema, explicit_ids(ids))


def random_forest(seed, *, style=None, n_trees=None, n_leaves=None, kinds=KINDS, awkward=True):
    """A valid forest. Consecutive seeds go through FOREST_STYLES, unless `style` names one.

    "mean" and "costs" average probabilities, "numbers" averages numbers, and the rest are boosted.
    """
    random = Random(f"forest {seed}")
    style = style or FOREST_STYLES[seed % len(FOREST_STYLES)]
    count = 2 if style == "logistic" else None
    classes = () if style in ("numbers", "identity", "exp") else _classes(random, awkward, count)
    costs = _costs(random, classes) if style == "costs" else ()
    schema = Schema(_columns(random, kinds, awkward), "target", classes, costs)
    combination = MEAN
    if style in LINKS:
        width = len(classes) if style == "softmax" else 1
        combination = Sum(style, tuple(_score(random) for _ in range(width)))
    members = combination.member_schema(schema)
    grower = _Grower(random, members, awkward, scores=combination.adds)
    trees = tuple(
        Tree(grower.grow(n_leaves or random.choice([1, 2, 4, 7, 12]), {}), members)
        for _ in range(n_trees or random.choice([1, 2, 3, 3, 6, 9]))
    )
    return Forest(trees, schema, combination)


def random_scorecard(seed, *, link=None, n_rules=None, kinds=KINDS, awkward=True):
    """A valid scorecard. Consecutive seeds go through the links, unless `link` names one."""
    random = Random(f"scorecard {seed}")
    link = link or LINKS[seed % len(LINKS)]
    count = 2 if link == "logistic" else None
    classes = () if link in ("identity", "exp") else _classes(random, awkward, count)
    costs = _costs(random, classes) if random.random() < 0.2 else ()
    positive = random.choice(classes) if classes and random.random() < 0.5 else None
    has_cutoff = positive is not None and len(classes) == 2 and random.random() < 0.5
    cutoff = random.choice([0.5, random.random()]) if has_cutoff else None
    schema = Schema(_columns(random, kinds, awkward), "target", classes, costs, positive, cutoff)
    grower = _Grower(random, schema, awkward)
    draw_stats = grower.counts if classes else grower.moments

    def points():
        return tuple(_score(random) for _ in range(len(classes) if link == "softmax" else 1))

    n_rules = random.choice([0, 1, 2, 4, 4, 7, 7, 12, 20, 70]) if n_rules is None else n_rules
    ids = sorted(random.sample(range(1, n_rules + 2), n_rules))
    rules = [CardRule(i, grower.conjunction(), points(), draw_stats()) for i in ids]
    stats = merged([draw_stats(), *(rule.stats for rule in rules)])
    odds_of = random.randrange(2) if link == "logistic" else 1
    return Scorecard(rules, schema, Sum(link, points(), odds_of), stats)


def random_model(seed, **options):
    """A forest for every third seed, otherwise a tree."""
    return random_forest(seed // 3, **options) if seed % 3 == 2 else random_tree(seed, **options)


def random_rows(model, n, seed, *, finite=False):
    """A list of n plain values for each column of the schema, mostly on the edges of the rules.

    Missing is None, and in number columns NaN too. With `finite` there is no NaN or infinity.
    """
    random, bounds = Random(f"rows {seed}"), defaultdict(list)
    for tree in model.trees:
        for node in walk(tree.root):
            if isinstance(node, Split) and isinstance(node.question, Threshold):
                bounds[node.question.column].append(node.question.at_most)
    columns = {}
    for column in model.schema.columns:
        values = _values(random, column, bounds[column.name])
        gaps = [None]
        if column.kind == "number" and finite:
            values = list(filter(math.isfinite, values))
        elif column.kind == "number":
            gaps.append(math.nan)
        columns[column.name] = [
            random.choice(gaps if random.random() < 0.12 else values) for _ in range(n)
        ]
    return columns


def records(columns):
    """A dict of columns as a list of rows."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def plain_records(columns):
    """Rows as the model layer takes them: with None for NaN."""
    return [{k: v if v == v else None for k, v in row.items()} for row in records(columns)]


def _values(random, column, bounds):
    if column.kind == "boolean":
        return [False, True]
    if column.kind in CATEGORY_KINDS:
        return [*column.categories * 6, *(x for c in column.categories for x in _look_alikes(c))]
    others = [_bound(random, column.kind, awkward=False) for _ in range(len(bounds) + 4)]
    if column.kind == "number":
        edges = [math.nextafter(x, toward) for x in bounds for toward in (-math.inf, x, math.inf)]
        return [*edges, *others, math.inf, -math.inf, -0.0]
    step = _DAY if column.kind == "date" else 1
    ticks = [microseconds(bound) + shift for bound in bounds for shift in (-step, 0, step)]
    return [*(instant_at(tick, column.kind) for tick in ticks), *others]


def _look_alikes(category):
    if isinstance(category, str):
        return [category.swapcase(), category + " ", category.replace("e", "é") + "\u0301"]
    return [category + 1 if isinstance(category, int) else math.nextafter(category, math.inf)]


def _columns(random, kinds, awkward):
    count = random.randint(2, 7)
    names = random.sample(NAMES, count) if awkward else [f"c{i}" for i in range(count)]
    likely = [*kinds, *(kind for kind in kinds if kind in ("number", "category")), kinds[0]]
    return tuple(_column(random, name, random.choice(likely), awkward) for name in names)


def _column(random, name, kind, awkward):
    categories = []
    if kind in CATEGORY_KINDS:
        source = random.choice([TEXTS] * 4 + [INTEGERS, FRACTIONS]) if awkward else "abcdefgh"
        # Neighbours in the lists look alike.
        start = random.randrange(len(source) - 1)
        picked = {*source[start : start + 3], *random.sample(source, random.randint(0, 6))}
        categories = sorted(picked)
    if kind == "ordered":
        random.shuffle(categories)
    return Column(name, kind, tuple(categories), has_missing=random.random() < 0.5)


def _classes(random, awkward, count=None):
    sources = [TEXTS, TEXTS, INTEGERS, FRACTIONS, (False, True)] if awkward else ["pqrs"]
    source = random.choice(sources)
    return tuple(sorted(random.sample(source, count or min(len(source), random.randint(2, 4)))))


def _costs(random, classes):
    price = partial(random.choice, [1.0, 1.0, 2.0, 5.0, 0.1])
    return tuple(tuple(0.0 if i == j else price() for j in classes) for i in classes)


def _score(random):
    """A term of a boosted sum. The round ones make ties."""
    return random.choice([random.uniform(-2, 2), random.choice([-0.5, 0.0, 0.5])])


def _bound(random, kind, awkward):
    if kind == "number":
        everyday = [round(random.uniform(-10, 10), random.randint(0, 3)) + 0.0]
        odd = [random.uniform(-10, 10), random.choice(THRESHOLDS)] if awkward else []
        return random.choice(everyday + odd)
    first, last = (microseconds(datetime(year, 1, 1, tzinfo=UTC)) for year in _YEARS[kind])
    unit = _DAY if kind == "date" else random.choice([1, 1_000, 1_000_000, _DAY])
    return instant_at(random.randrange(first, last, unit), kind)


def _inside(interval, kind):
    """A bound between the ends of an interval, if it has two."""
    if interval.above is None or interval.at_most is None:
        return None
    middle = position(interval.above) / 2 + position(interval.at_most) / 2
    return middle if kind == "number" else instant_at(int(middle), kind)


def _has_room(region):
    """Whether a region holds more than missing values."""
    return region is not None and not any(isinstance(c, Missing) for c in region.values())


class _Grower:
    """Mostly asks questions that rows can answer either way, but leaves some dead branches."""

    def __init__(self, random, schema, awkward, lopsided=False, pins=False, scores=False):
        self.random, self.schema, self.awkward = random, schema, awkward
        self.lopsided, self.pins, self.scores = lopsided, pins, scores
        self.bounds = defaultdict(list)

    def grow(self, n_leaves, region):
        if n_leaves == 1:
            return self.leaf()
        for _ in range(1 if self.random.random() < 0.1 or region is None else 20):
            question = self.question(2 if self.lopsided else n_leaves, region or {})
            inside = [narrow(region, condition) for condition in conditions(question)]
            if None not in inside:
                break
        if self.lopsided:
            sizes = self.random.sample([1, n_leaves - 1], 2)
            if not _has_room(inside[sizes.index(n_leaves - 1)]):
                sizes.reverse()
        else:
            cuts = sorted(self.random.sample(range(1, n_leaves), len(inside) - 1))
            sizes = [b - a for a, b in zip([0, *cuts], [*cuts, n_leaves], strict=True)]
        children = tuple([self.grow(*each) for each in zip(sizes, inside, strict=True)])
        stats = merged([child.stats for child in children])
        value = stats.estimate if stats.weight else children[0].value
        return Split(question, children, stats, value)

    def conjunction(self):
        """Conditions that some row meets, each on a column of its own."""
        region = {}
        for _ in range(self.random.choice([1, 1, 2, 2, 3, 4])):
            condition = self.random.choice(conditions(self.question(3, region)))
            region = narrow(region, condition) or region
        return tuple(region.values())

    def question(self, most_branches, region):
        random = self.random
        column, missing = random.choice(self.schema.columns), random.randrange(2)
        if random.random() < 0.08:
            return IsMissing(column.name)
        if column.kind == "boolean":
            return Flag(column.name, missing)
        if column.kind in CATEGORY_KINDS:
            return self.groups(column, most_branches)
        used = self.bounds[column.name]
        again = used and random.random() < 0.15
        bound = random.choice(used) if again else _bound(random, column.kind, self.awkward)
        known = region.get(column.name)
        if isinstance(known, Interval) and not holds(known, bound) and random.random() < 0.3:
            bound = _inside(known, column.kind) or bound
        used.append(bound)
        return Threshold(column.name, bound, missing)

    def groups(self, column, most_branches):
        random, known = self.random, column.categories
        seen = random.sample(known, random.choice([len(known), random.randint(2, len(known))]))
        if column.kind == "ordered":
            seen = column.in_order(seen)
        count = min(random.choice([2, 2, 3, len(seen)]), len(seen), most_branches)
        cuts = sorted(random.sample(range(1, len(seen)), count - 1))
        spans = zip([0, *cuts], [*cuts, len(seen)], strict=True)
        groups = [column.in_order(seen[start:stop]) for start, stop in spans]
        missing, unseen = random.randrange(count), random.randrange(count)
        if count < most_branches and random.random() < 0.2:
            groups.append(())
            missing, unseen = random.choice([(count, unseen), (missing, count), (count, count)])
        return Groups(column.name, tuple(groups), missing, unseen)

    def leaf(self):
        random, classes = self.random, self.schema.classes
        stats = self.counts() if classes else self.moments()
        label = random.choice(classes) if classes and self.pins and random.random() < 0.08 else None
        unvisited = random.random() < 0.04
        return Leaf(no_rows(len(classes)) if unvisited else stats, stats.estimate, label)

    def counts(self):
        random = self.random
        raw = [random.choice([0, 1, 2, 2, random.randrange(90)]) for _ in self.schema.classes]
        raw[0] += not any(raw)
        weights = [1.0] if random.random() < 0.8 else [0.1, 1.0, 3.0]
        return Counts(tuple(raw), tuple(count * random.choice(weights) for count in raw))

    def moments(self):
        random = self.random
        means = [random.uniform(-100, 100), float(random.randint(-2, 4))]
        if self.awkward:
            means.append(random.choice([*FRACTIONS, 1e-300, -1e100]))
        mean = _score(random) if self.scores else random.choice(means)
        rows = random.randint(1, 50)
        variance = random.uniform(0, 9) if rows > 1 else 0.0
        return Moments(rows, mean, variance, float(rows), mean, variance)
