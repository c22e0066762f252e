"""JavaScript, Java and C: compiled with warnings as errors, and then run."""

import math
import os
import shutil
import subprocess
from datetime import UTC, date, timedelta, timezone
from functools import cache

import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.exporters.code.contents import chosen_outputs
from rulecraft.model.outputs import outputs_of
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.reasons import reason_outputs
from rulecraft.model.schema import Column, Notation, Schema
from rulecraft.model.spellings import with_spellings
from rulecraft.proof.comparison import RowBatch, compare
from rulecraft.proof.runners.programs import languages, running
from rulecraft.proof.runners.python import Raised, attempt, run_module
from rulecraft.proof.witnesses import chosen_witnesses
from tests.exporters.code.cases import NOON, STUMPS, hostile_tree, some_options
from tests.exporters.models import balanced, leaf, multiway, number, split, stump
from tests.proof.loans import TREE, written
from tests.random_models import random_forest, random_rows, random_scorecard, random_tree

STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
PROGRAMS = {"javascript": "node", "java": "javac", "c": "cc"}


def need(program):
    if not (shutil.which(program) or os.environ.get("CI")):
        pytest.skip(f"needs {program}")


def run(command, folder):
    need(command[0])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[:4_000]


def text_question(name, *categories):
    column = with_spellings(Column(name, "category", categories, has_missing=True))
    return column, Groups(name, (categories[:1], categories[1:]), 1, 1)


def every_reader():
    """A forest with a tree for each way to read a cell, so that its rule ids show every reading."""
    coded = {"missing": ("NA", "-999")}
    pairs = [
        *(
            (evolve(tree.schema.columns[0], name=name), evolve(tree.root.question, column=name))
            for name, tree in STUMPS.items()
        ),
        (Column("low gaps", "number", **coded), Threshold("low gaps", 0.5, 1)),
        (Column("coded", "category", (1, 2), **coded), Groups("coded", ((1,), (2,)), 0, 1)),
        (Column("flag", "boolean", **coded), Flag("flag", 0)),
        (Column("no flag", "boolean"), IsMissing("no flag")),
        (Column("no time", "date", missing=("NA",)), IsMissing("no time")),
        (Column("comma", "number", notation=Notation(",")), Threshold("comma", 0.5, 0)),
        text_question("yes or no", "yes", "no"),
        text_question("digits", "001", "02.5", "7"),
    ]
    schema = Schema([column for column, _ in pairs])
    trees = [rc.Tree(split(question, number(0.0), number(1.0)), schema) for _, question in pairs]
    return rc.Forest(trees, schema)


def long_sets():
    texts = tuple(f"é{i:04}" for i in range(2_100))
    columns = [
        Column("text", "category", texts),
        Column("integer", "category", tuple(range(9))),
        Column("float", "category", tuple(i / 2 for i in range(9))),
    ]
    node = leaf(0, 1)
    for column in columns:
        groups = column.categories[:-1], column.categories[-1:]
        node = split(Groups(column.name, groups, 0, 1), node, leaf(3, len(groups[0]) % 7))
    return rc.Tree(node, Schema(columns, "y", (-(2**60), 1)))


READERS = every_reader()
MODELS = [
    READERS,
    *(random_tree(seed, n_leaves=40) for seed in range(3)),
    random_forest(1, style="costs", n_trees=70),
    random_forest(2, style="softmax"),
    random_scorecard(2, link="logistic", n_rules=12),
    random_scorecard(3, link="softmax", n_rules=70),
    hostile_tree(),
    balanced(9, ("a", "b")),
    random_forest(3, style="exp", n_trees=520, n_leaves=2),
    multiway(400),
    long_sets(),
    rc.Tree(leaf(5), Schema((), None, (True,))),
]


def sources(language, folder):
    export, (ending, *_) = (
        languages.LANGUAGES[language].export,
        languages.LANGUAGES[language].endings,
    )
    named = [{"name": f"R{i}"} if language != "javascript" else {} for i in range(len(MODELS))]
    return [
        written(folder / f"R{i}{ending}", export(model, **some_options(model, i), **named[i]))
        for i, model in enumerate(MODELS)
    ]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The file of each model in a language. Java's are compiled together, which saves seconds."""

    @cache
    def files(language):
        need(PROGRAMS[language])
        folder = tmp_path_factory.mktemp(language)
        paths = sources(language, folder)
        if language == "java":
            driver = written(folder / "RulecraftDriver.java", languages.driver("driver.java"))
            quick = [f"-J{option}" for option in languages.QUICK_JVM]
            run(["javac", *quick, "-Xlint:all", "-Werror", driver, *paths], folder)
        return paths

    return files


def command_for(language, path, model, functions):
    if language == "java":
        return languages.java_command(path.stem, functions)
    build = languages.LANGUAGES[language].build
    return build(model, path.read_text("utf-8"), functions, path.parent)


@pytest.mark.parametrize("i", range(len(MODELS)))
@pytest.mark.parametrize("language", PROGRAMS)
def test_every_output_agrees(exported, language, i, monkeypatch):
    monkeypatch.setenv("CC", " ".join(["cc", *STRICT_C]))
    model, path, options = MODELS[i], exported(language)[i], some_options(MODELS[i], i)
    names = [each.name for each in chosen_outputs(model, options["outputs"], 0)]
    outputs = [each for each in outputs_of(model) if each.name in names]
    outputs += reason_outputs(model, options["reasons"])
    drawn = random_rows(model, 50, i)
    rows = chosen_witnesses(model, 300)[0]
    rows += zip(*(drawn[column.name] for column in model.tested_columns), strict=True)
    command = command_for(language, path, model, running.functions_for(outputs))
    answers = running.in_driver(
        *(languages.LANGUAGES[language], model, command, path.parent, outputs),
        lambda: [RowBatch("witness", range(len(rows)), rows)],
    )
    check = compare(model, language, answers)
    assert check, check
    assert check.rows == len(rows)


CELLS = [
    *(None, math.nan, math.inf, True, False, 0, 1, 2, 7, -999, 2**53, 2**53 + 1),
    *(0.1, 1.0, 2.5, 2.0**53, -999.0, 1e-5),
    *(
        "",
        " ",
        "NA",
        " NA ",
        "NaN",
        "p",
        "P",
        " p",
        "yes",
        " No",
        "1",
        "1.0",
        " 0.05 ",
        "1e3",
        "-999",
    ),
    *("1d", "0x1", "0,7", "1.200", "12%", "001", str(2**53), str(2**53 + 1), "9" * 30),
    *("2024-01-02", " 2024-01-03", "2024-02-30", "02/01/2024", "2024-01-02T00:00:00.000001"),
    *("2024-01-02 12:00", "2024-01-02T12:00:00.0000009", "2024-01-02 12:00:00.000001"),
    *("2024-01-02T12:00:00Z", "2024-01-02 17:00:01+05", "2024-01-02T06:30:00.5-05:30"),
    *(NOON, NOON.date(), date(2024, 1, 3), NOON.replace(tzinfo=UTC)),
    NOON.replace(tzinfo=timezone(timedelta(hours=-1))),
]


@pytest.mark.parametrize("language", ["javascript", "java"])
def test_a_cell_gets_python_s_answer_or_an_error_that_names_its_column(exported, language):
    path, names = exported(language)[0], [column.name for column in READERS.tested_columns]
    # JavaScript's driver hands times over as text, which is no mistake in a column of text.
    cells = [each for each in CELLS if language == "java" or not isinstance(each, date)]
    cases = [(name, cell) for name in names for cell in cells]
    rows = [dict.fromkeys(names) | {name: cell} for name, cell in cases]
    command = command_for(language, path, READERS, ["rule_id"])
    _, *results = running.answers(command, path.parent, names, [tuple(r.values()) for r in rows])
    in_python, only_python = run_module(rc.to_python(READERS), "rules")["rule_id"], set()
    for (name, cell), row, (found,) in zip(cases, rows, results, strict=True):
        expected = attempt(in_python, row)
        if not isinstance(found, Raised):
            assert tuple(found) == expected, (name, cell)
            continue
        assert f'Column "{name}" must be' in found.reason
        if not isinstance(expected, Raised):
            only_python.add(name)
    # These two cannot tell every number from another, so they refuse what Python calls unseen.
    assert only_python <= {"code", "coded", "digits"}


@pytest.mark.parametrize("language", ["javascript", "java"])
def test_an_absent_column_is_named(exported, language):
    path = exported(language)[0]
    command = command_for(language, path, READERS, ["predict"])
    _, (found,) = running.answers(command, path.parent, ["Number"], [(1.0,)])
    assert 'The row lacks column "number"' in found.reason


def test_typescript_finds_nothing_and_knows_the_types(exported):
    paths = exported("javascript")
    folder = paths[0].parent
    written(folder / "loans.mjs", rc.to_javascript(TREE))
    user = """import { predict, predictProba, type Row } from "./loans.mjs";
        const row: Row = { income: 3, home: null, debt: "2.5" };
        export const label: string = predict(row), shares: number[] = predictProba(row);
        // @ts-expect-error
        predict({ income: 3, home: 7, debt: 2 });
    """
    options = "--strict --checkJs --allowJs --noEmit --noUnusedLocals --skipLibCheck --lib es2020"
    options += " --target es2020 --module node16"
    run(["tsc", *options.split(), written(folder / "user.mts", user), *paths], folder)


def test_clang_finds_nothing(exported):
    paths = exported("c")
    run(["clang", *STRICT_C, "-fsyntax-only", *paths], paths[0].parent)


def test_c_refuses_fast_math_and_keeps_its_products_apart(tmp_path, monkeypatch):
    need("cc")
    forest = random_forest(1, style="costs")
    monkeypatch.setenv("CC", "cc -Ofast")
    assert "without -ffast-math" in str(rc.verify(forest, targets=["c"]))
    need("clang")
    path = written(tmp_path / "rules.c", rc.to_c(forest))
    fusing = ["clang", "-O2", "-mfma", "-ffp-contract=fast", "-S", "-o", "-"]
    if not subprocess.run([*fusing, "-xc", os.devnull], capture_output=True).returncode:
        assert b"fmadd" not in subprocess.check_output([*fusing, path])
        written(path, rc.to_c(forest).replace("volatile ", ""))
        assert b"fmadd" in subprocess.check_output([*fusing, path])


@pytest.mark.parametrize(
    ("export", "category", "words"),
    [
        (rc.to_c, "a\0b", "NUL"),
        (rc.to_c, "a" * 5_000, "bytes long"),
        (rc.to_c, 2**63, "64 bits"),
        (rc.to_java, 2**63, "64 bits"),
        (rc.to_java, "é" * 40_000, "too long"),
    ],
    ids=range(5),
)
def test_a_category_that_the_language_cannot_hold_is_refused(export, category, words):
    tree = stump(Column("x", "category", (category,)), Groups("x", ((category,), ()), 1, 1))
    with pytest.raises(rc.RulecraftError, match=words):
        export(tree)


@pytest.mark.parametrize("language", PROGRAMS)
def test_verify_passes_a_file_and_catches_it_spoiled(language, tmp_path):
    need(PROGRAMS[language])
    own = languages.LANGUAGES[language]
    named = {} if language == "javascript" else {"name": {"java": "a.b.C", "c": "loans"}[language]}
    source = own.export(TREE, outputs=["prediction"], reasons=1, **named)
    path = tmp_path / f"file{own.endings[0]}"
    assert rc.verify(TREE, file=written(path, source))
    spoiled = source.replace("<= 2.5", "< 2.5").replace('"debt > 80"', '"debt > 8"')
    found = rc.verify(TREE, file=written(path, spoiled)).differences
    assert {each.output for each in found} == {"the prediction", "reason 1"}


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("r.mjs", "export function predict(", "SyntaxError"),
        ("r.js", "export const predict = () => 'bad';", "lacks the function predictProba(row)"),
        ("r.mjs", rc.to_javascript(TREE) + "process.exit(0);", "ended before"),
        ("r.mjs", rc.to_javascript(TREE).replace('["bad", "good"]', '["good", "bad"]'), "CLASSES"),
        ("r.java", "", "declares no class"),
        ("r.c", rc.to_c(TREE).replace("return", "retrun"), "error"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_no_pass(name, source, words, tmp_path):
    need("cc" if name == "r.c" else "node")
    result = rc.verify(TREE, file=written(tmp_path / name, source))
    assert not result
    assert words in str(result)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_absent_compiler_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs javac" in str(rc.verify(TREE, targets=["java"]))
