import shutil
import subprocess

import pytest

import rulecraft as rc
from rulecraft.exporters.latex import MAX_LINES
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.tree import Tree
from tests.exporters.models import chain, leaf, multiway, number, split, stump
from tests.random_models import random_forest, random_scorecard, random_tree

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def typeset(blocks, folder):
    """The log of a document that shows the blocks."""
    body = "\n".join(f"\\[\n{block}\n\\]" for block in blocks)
    start = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}"
    (folder / "rules.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-no-shell-escape", "rules"]
    run = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "rules.log").read_text(errors="replace")
    assert run.returncode == 0, log[-1_500:]
    return log


def test_one_flat_block_with_joined_intervals():
    columns = Column("age", "number", has_missing=True), Column("home", "category", ("own", "rent"))
    home = split(Groups("home", (("own",), ("rent",)), 0, 0), leaf(0, 5), leaf(3, 0))
    older = split(Threshold("age", 60.0, 0), home, leaf(0, 4))
    root = split(Threshold("age", 2.5e-9, 1), leaf(4, 1), older)
    tree = Tree(root, Schema(columns, "risk", ("bad", "good")))
    lines = rc.to_latex(tree).splitlines()
    middle = r"\text{if } (2.5 \cdot 10^{-9} < \text{age} \le 60 \text{ or missing}) \text{ and } "
    assert lines == [
        r"\text{risk} = \begin{cases}  % rulecraft model " + tree.fingerprint,
        r"  \text{bad} & \text{if } \text{age} \le 2.5 \cdot 10^{-9} \\",
        r"  \text{good} & " + middle + r"\text{home} \ne \text{rent} \\",
        r"  \text{bad} & " + middle + r"\text{home} = \text{rent} \\",
        r"  \text{good} & \text{if } \text{age} > 60",
        r"\end{cases}",
    ]


def test_probabilities_rule_ids_and_a_root_alone():
    tree = stump(Column("x", "number"), Threshold("x", 1.0, 0))
    assert rc.to_latex(tree, "probability", "b").startswith(
        f"P(\\text{{y}} = \\text{{b}}) = \\begin{{cases}}  % rulecraft model {tree.fingerprint}\n"
        "  0.25"
    )
    assert r"  2 & \text{if } \text{x} > 1" in rc.to_latex(tree, "rule_id")
    assert r"3.5 & \text{always}" in rc.to_latex(Tree(number(3.5), Schema(())))


@needs_tex
def test_random_and_big_trees_compile(tmp_path):
    trees = [*map(random_tree, range(40)), chain(200), multiway(MAX_LINES // 2)]
    blocks = [rc.to_latex(tree, output) for tree in trees for output in ("prediction", "rule_id")]
    assert "Missing character" not in typeset(blocks, tmp_path)


@needs_tex
def test_every_character_compiles_and_none_is_a_command(tmp_path):
    codes = [*range(0x500), *range(0x2000, 0x2300), 0x65E5, 0x1F600]
    texts = ["".join(map(chr, codes[i : i + 20])) for i in range(0, len(codes), 20)]
    texts += [r"\input{absent}", r"}\undefined", "^^5cundefined", r"\end{cases}", "[1pt]", "%"]
    blocks = [
        rc.to_latex(stump(Column(t, "category", (t,)), Groups(t, ((t,), ()), 0, 1), ("", t)))
        for t in texts
    ]
    assert "Missing character" not in typeset(blocks, tmp_path)


def test_what_cannot_be_one_formula_is_refused():
    with pytest.raises(rc.RulecraftError, match="single tree"):
        rc.to_latex(random_forest(0))
    with pytest.raises(rc.RulecraftError, match="too many for one LaTeX formula"):
        rc.to_latex(multiway(MAX_LINES + 1))


@needs_tex
def test_scorecards_compile_as_sums(tmp_path):
    cards = [random_scorecard(seed, n_rules=seed) for seed in range(12)]
    blocks = [rc.to_latex(card) for card in cards]
    blocks += [rc.to_latex(c, "probability", c.classes[0]) for c in cards if c.classes]
    assert "Missing character" not in typeset(blocks, tmp_path)
    assert [block.count(r"\cdot [") for block in blocks[:12]] == list(range(12))
