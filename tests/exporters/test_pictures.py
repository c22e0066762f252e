import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

import rulecraft as rc
from rulecraft.model.nodes import walk
from tests.random_models import random_forest, random_model, random_scorecard, random_tree

TEXTBOOK = {"search": "greedy", "prune": None}
SVG = "{http://www.w3.org/2000/svg}"

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def through_graphviz(source):
    done = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    return done.stdout


def cards(svg):
    """The left, top, right and bottom of each node."""
    boxes = (each for each in ElementTree.fromstring(svg).iter(f"{SVG}rect") if each.get("stroke"))
    sizes = ([float(box.get(key)) for key in ("x", "y", "width", "height")] for box in boxes)
    return [(x, y, x + width, y + height) for x, y, width, height in sizes]


@pytest.fixture(scope="module")
def marked_up():
    data = {"R&D <2y": [1, 1, 2, 2], 7: ["&lt;", r"\N", "&lt;", "&lt;"]}
    return rc.fit(data, ['say "hi"', "</svg>", "\x00]]>", "\x00]]>"], **TEXTBOOK)


@pytest.mark.parametrize("seed", range(40))
def test_each_node_has_a_card_that_overlaps_no_other(seed):
    model = random_model(seed)
    svg, tree = rc.to_svg(model, tree=0), model.trees[0]
    boxes = cards(svg)
    assert len(boxes) == len(list(walk(tree.root)))
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    assert [t for t in texts(svg) if t.startswith("rule ")] == [f"rule {i}" for i in tree.rule_ids]


def test_nodes_show_their_mix_and_support():
    tree = rc.fit({"x": [1] * 4 + [2] * 4, "y": list("aaab" + "bbbb")}, "y", **TEXTBOOK)
    svg = rc.to_svg(tree)
    assert {"8 rows", "x <= 1.5", "3 of 4 rows", "4 of 4 rows"} <= set(texts(svg))
    bars = (r for r in ElementTree.fromstring(svg).iter(f"{SVG}rect") if r.get("height") == "6")
    track, first, second, *_ = (float(bar.get("width")) for bar in bars)
    assert (first / track, second / track) == pytest.approx((3 / 8, 5 / 8), abs=0.01)


@pytest.mark.parametrize(
    "draw",
    [rc.to_svg, pytest.param(lambda t: through_graphviz(rc.to_dot(t)), marks=needs_graphviz)],
)
def test_markup_stays_text(marked_up, draw):
    shown = "\n".join(texts(draw(marked_up)))
    for text in (
        "R&D <2y <= 1.5",
        "7 = '&lt;'",
        r"'\\N'",
        "'say \"hi\"'",
        "'</svg>'",
        r"'\x00]]>'",
    ):
        assert text in shown


@needs_graphviz
@pytest.mark.parametrize("seed", range(8))
def test_graphviz_draws_every_node_and_branch(seed):
    tree = random_tree(seed)
    groups = ElementTree.fromstring(through_graphviz(rc.to_dot(tree))).iter(f"{SVG}g")
    kinds, count = [group.get("class") for group in groups], len(list(walk(tree.root)))
    assert (kinds.count("node"), kinds.count("edge")) == (count, count - 1)


def test_long_text_is_cut_on_the_card_and_whole_under_the_pointer():
    name = "a long name " * 30 + "end"
    svg = rc.to_svg(rc.fit({name: [1, 2]}, ["a", "b"], **TEXTBOOK))
    assert max(map(len, texts(svg))) <= 32
    assert f"<title>{name} &lt;= 1.5" in svg


def test_the_deepest_tree_and_many_classes():
    deep = random_tree(1, n_leaves=201, lopsided=True)
    assert deep.depth == 200
    assert len(cards(rc.to_svg(deep))) == rc.to_dot(deep).count("fillcolor") == 401
    many = rc.fit({"x": list(range(60))}, [f"c{i}" for i in range(60)], **TEXTBOOK)
    dots = ElementTree.fromstring(rc.to_svg(many)).iter(f"{SVG}circle")
    assert len({dot.get("fill") for dot in dots}) == 60


def test_notebooks_show_the_picture(marked_up):
    assert marked_up._repr_svg_() == rc.to_svg(marked_up)._repr_svg_() == rc.to_svg(marked_up)


@pytest.mark.parametrize("draw", [rc.to_svg, rc.to_dot])
def test_a_forest_needs_a_tree_picked(draw):
    forest = random_forest(0, n_trees=3)
    with pytest.raises(rc.RulecraftError, match=r"tree=.*from 0 to 2"):
        draw(forest)
    assert "tree 2 of the forest" in draw(forest, tree=2)


@pytest.mark.parametrize("seed", range(12))
def test_a_scorecard_shows_each_rule_and_its_own_points(seed):
    card = random_scorecard(seed)
    svg = ElementTree.fromstring(card._repr_svg_())
    rules = [t.text for t in svg.iter(f"{SVG}text") if t.text.startswith("rule ")]
    assert rules[: card.n_rules] == [f"rule {rule.id}" for rule in card.rules]
    points = [float(t.text) for t in svg.iter(f"{SVG}text") if t.get("text-anchor") == "end"]
    assert points == [*card.combination.base, *(x for rule in card.rules for x in rule.points)]
    with pytest.raises(rc.RulecraftError, match="SVG"):
        rc.to_dot(card)
