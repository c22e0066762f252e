import copy
import json
import math
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from random import Random

import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.model import storage
from rulecraft.model.combination import Calibrated, Sum
from rulecraft.model.curves import Isotonic, Sigmoid
from rulecraft.model.history import Operation
from rulecraft.model.limits import MAX_MODEL_BYTES
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Notation, Schema
from rulecraft.model.stats import Counts, Moments
from rulecraft.model.storage import from_json, to_json
from tests.random_models import random_model, random_rows, random_scorecard, random_tree

SAVED = Path(__file__).with_name("saved")

COLUMNS = (
    Column("income", "number", has_missing=True, monotone=-1),
    Column("home", "category", ("it's", "own", "été")),
    Column("size", "ordered", (3, 1, 2)),
    Column("member", "boolean"),
    Column("born", "date"),
    Column("seen", "timestamp"),
    Column("paid", "zoned"),
)


def version_1_tree():
    """A tree that uses every field of the format."""

    def split(question, *children):
        return rc.Split(question, children, Counts((5, 3), (5.0, 6.0)), (0.5, 0.5))

    no = rc.Leaf(Counts((3, 0), (3.0, 0.0)), (1.0, 0.0))
    yes = rc.Leaf(Counts((1, 2), (1.0, 4.0)), (0.2, 0.8))
    pinned = rc.Leaf(Counts((0, 0), (0.0, 0.0)), (0.9, 0.1), "yes")
    root = split(
        Groups("home", (("own",), ("it's", "été"), ()), missing=2, unseen=1),
        split(Threshold("income", 0.1 + 0.2, 1), no, split(IsMissing("income"), yes, pinned)),
        split(Flag("member", 0), split(Groups("size", ((3, 1), (2,)), 0, 0), no, yes), yes),
        split(
            Threshold("born", date(1969, 7, 20), 0),
            split(Threshold("seen", datetime(2024, 2, 29, 12, 0, 0, 1), 1), no, yes),
            split(Threshold("paid", datetime(2024, 1, 1, tzinfo=UTC), 0), yes, no),
        ),
    )
    schema = Schema(COLUMNS, "repaid", ("no", "yes"), ((0.0, 5.0), (1.0, 0.0)))
    return rc.Tree(root, schema, (1, 2, 12, 11, 5, 6, 7, 8, 9, 10))


def version_1_forest():
    def stump(bound, low, high):
        stats = Moments(4, 1.5, 0.25, 6.0, 1.25, 0.5)
        leaves = rc.Leaf(stats, (low,)), rc.Leaf(Moments(1, 2.0, 0.0, 1.0, 2.0, 0.0), (high,))
        root = rc.Split(Threshold("income", bound, 0), leaves, stats, (0.0,))
        return rc.Tree(root, Schema(COLUMNS[:1], "repaid"))

    schema = Schema(COLUMNS[:1], "repaid", (False, True))
    trees = stump(2.5, -1.0, 0.5), stump(1e22, 0.25, 1e-9)
    return rc.Forest(trees, schema, Sum("logistic", (0.125,)), oob_score=0.75)


def version_2_tree():
    """A tree that uses every field that version 2 added."""
    tree = version_1_tree()
    added = {
        "home": {"spellings": [(" own", "own")], "missing": ["", "NA"], "open_ended": True},
        "income": {"missing": ["-999"], "notation": Notation(",", percent=True, currency=True)},
        "born": {"notation": Notation(day_first=True, date_format="%d/%m/%y")},
    }
    columns = [evolve(column, **added.get(column.name, {})) for column in COLUMNS]
    return evolve(tree, schema=evolve(tree.schema, columns=columns))


def version_2_scorecard():
    """A scorecard with every kind of condition."""
    conditions = [
        [rc.Interval("income", 2.5, 30.0, True), rc.Among("member", frozenset([True]), False)],
        [rc.NotAmong("home", frozenset(["own"]), False, seen=frozenset(["été"]))],
        [rc.Among("size", frozenset([3, 1]), True), rc.Missing("seen"), rc.Present("paid")],
        [rc.Interval("born", None, date(1969, 7, 20), False)],
    ]
    rules = [
        rc.CardRule(i, each, (points,), Counts((i, 2), (float(i), 4.0)))
        for i, each, points in zip((1, 2, 4, 5), conditions, (0.64, -0.75, 1.0, 0.1), strict=True)
    ]
    schema = Schema(COLUMNS, "repaid", ("no", "yes"), positive="no", cutoff=0.25, weights="years")
    return rc.Scorecard(rules, schema, Sum("logistic", (0.07,), 0), Counts((9, 5), (9.0, 10.0)))


def version_2_forest():
    """A mean of trees, with the fields that say how it was made."""
    steps = [Operation("bag", (("n_trees", "2"),), 8), Operation("set_cutoff")]
    schema = evolve(version_2_tree().schema, target_missing=("?",), history=steps)
    trees = [rc.Tree(root, schema) for root in version_1_tree().root.children[:2]]
    return rc.Forest(trees, schema, oob_score=0.625)


def version_2_booster():
    schema = Schema(COLUMNS[:1], "repaid", weights="years", poisson=True)
    return boosted(schema, Sum("expm1", (-0.5,)))


def version_2_calibrated():
    curves = Sigmoid(2.0, -0.5, 36.0), Isotonic(0.1, ((0.2, 0.4, 0.5), (0.6, 0.7, 0.9)))
    return boosted(version_1_forest().schema, Calibrated((0.125, 0.0), curves, of_probability=True))


def boosted(schema, combination):
    members = combination.member_schema(schema)
    trees = [rc.Tree(tree.root, members) for tree in version_1_forest().trees]
    return rc.Forest(trees, schema, combination)


@pytest.mark.parametrize(
    ("name", "build", "fingerprint"),
    [
        ("tree-1.json", version_1_tree, "082369123b6f"),
        ("forest-1.json", version_1_forest, "22f15d098342"),
        ("tree-2.json", version_2_tree, "02833db6cbc0"),
        ("scorecard-2.json", version_2_scorecard, "12d6be3a3010"),
        ("forest-2.json", version_2_forest, "12f397a8b2c9"),
        ("booster-2.json", version_2_booster, "e1b00b308be7"),
        ("calibrated-2.json", version_2_calibrated, "690c036cc225"),
    ],
)
def test_files_of_each_version_load_whole(name, build, fingerprint):
    """Users have such files, and signed pages with their fingerprints: never write these again."""
    loaded, built = rc.load(SAVED / name), build()
    assert loaded == built
    assert loaded.schema.history == built.schema.history
    assert loaded.fingerprint == fingerprint


@pytest.mark.parametrize("seed", range(80))
def test_round_trip_keeps_values_and_types(seed, tmp_path):
    model = random_model(seed) if seed < 60 else random_scorecard(seed)
    rc.save(model, tmp_path / "m.json")
    loaded = rc.load(tmp_path / "m.json")
    assert loaded == model
    assert loaded.fingerprint == model.fingerprint
    assert repr(loaded.schema) == repr(model.schema)
    assert to_json(loaded) == (tmp_path / "m.json").read_bytes().decode()


def test_a_file_may_be_reformatted_by_other_tools():
    def drop_point(text):
        return int(float(text)) if text.endswith(".0") else float(text)

    for model in (version_1_tree(), version_1_forest(), version_2_scorecard()):
        document = json.loads(to_json(model), parse_float=drop_point)
        assert from_json(json.dumps(document, indent=4, sort_keys=True)) == model


def test_a_file_cut_off_anywhere_is_refused():
    content = to_json(version_1_tree()).encode().rstrip()
    for length in range(len(content)):
        with pytest.raises(rc.RulecraftError, match="cut off"):
            from_json(content[:length])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "cut off"),
        (b"\x80\x04\x95pickle", "not a rulecraft model"),
        (b"[" * 100_000, "not a rulecraft model"),
        (b"[1, 2]", "not a model that rulecraft saved"),
        (b'{"learner": {}}', "not a model that rulecraft saved"),
        (b'{"format": "rulecraft", "version": 3}', "Upgrade rulecraft"),
        (b'{"format": "rulecraft", "version": 1}', "'columns' is absent"),
    ],
    ids=range(7),
)
def test_foreign_and_newer_files_are_named_and_refused(content, words, tmp_path):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(rc.RulecraftError, match=f"m.json.*{words}"):
        rc.load(tmp_path / "m.json")


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(rc.RulecraftError, match="Cannot load"):
            rc.load(path)


def test_an_oversize_file_is_refused(tmp_path):
    with (tmp_path / "m.json").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(rc.RulecraftError, match="too large"):
        rc.load(tmp_path / "m.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    rc.save(version_1_tree(), tmp_path / "m.json")
    with monkeypatch.context() as patch:
        patch.setattr(storage, "MAX_MODEL_BYTES", 100)
        with pytest.raises(rc.RulecraftError, match="Cannot save"):
            rc.save(random_tree(0), tmp_path / "m.json")
    assert [rc.load(path) for path in tmp_path.iterdir()] == [version_1_tree()]


JUNK = [None, True, False, 0, 1, -1, 2, 0.5, 2**63, 10**400, 1e308, -1e308, math.nan, math.inf]
JUNK += ["", "x", "\ud800", "\0", "2024-01-01", "2024-01-01T00:00+01:00", "9999-12-31T23:59:59"]
JUNK += ["date", "number", "category", "boolean", "flag", "groups", "forest", "tree", "softmax"]
JUNK += [[], [[]], [0], [0.0, 0.0], [1.0, 1.0], [None], ["a", 1], {}, {"rule": 1}]


def places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def damage(document, random):
    spots = list(places(document))
    (holder, key), (other, other_key) = random.choice(spots), random.choice(spots)
    match random.randrange(5):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(holder, list):
            holder.insert(key, copy.deepcopy(holder[key]))
        case _:
            holder[key] = copy.deepcopy(random.choice(JUNK))


def use(model):
    """Do all that a user may do with a model. SQL may refuse only what it cannot spell."""
    assert str(model)
    assert from_json(to_json(model).encode()) == model
    assert len(rc.predict(model, {c.name: [None] for c in model.schema.columns} | {0: [0]})) == 1
    assert len(rc.predict(model, random_rows(model, 3, 0) | {0: [0] * 3})) == 3
    assert compile(rc.to_python(model), "rules.py", "exec")
    assert rc.to_sympy(model) is not None
    names = {column.name for column in model.tested_columns}
    values = [*model.classes, *(each for c in model.tested_columns for each in c.categories)]
    if names & {"", "\0"} or any(type(each) is int and abs(each) >= 2**63 for each in values):
        with suppress(rc.RulecraftError):
            rc.to_sql(model, "duckdb")
    else:
        assert rc.to_sql(model, "duckdb")


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_file_is_refused_or_gives_a_sound_model(seed):
    random, loaded = Random(seed), 0
    models = [version_1_tree(), version_1_forest(), random_model(seed, n_leaves=2)]
    for text in [to_json(model) for model in [*models, version_2_scorecard()]] * 75:
        document = json.loads(text)
        for _ in range(random.choice([1, 1, 2])):
            damage(document, random)
        try:
            model = from_json(json.dumps(document))
        except rc.RulecraftError:
            continue
        use(model)
        loaded += 1
    assert 0 < loaded < 150


def test_the_fingerprint_follows_the_answers():
    tree, card = version_1_tree(), version_2_scorecard()
    first, *others = card.rules
    different = [
        tree,
        rc.edit(tree, None, rc.SetLabel(1, "yes")),
        rc.set_cutoff(tree, probability=0.3),
        rc.set_cutoff(tree, probability=0.31),
        version_2_tree(),
        card,
        evolve(card, rules=[evolve(first, points=(0.65,)), *others]),
        evolve(card, rules=[evolve(first, conditions=first.conditions[:1]), *others]),
    ]
    assert len({model.fingerprint for model in different}) == len(different)
    assert evolve(card, shrinkage=1.0).fingerprint == card.fingerprint


def test_the_history_has_options_but_no_data_and_no_part_in_equality(tmp_path):
    (path := tmp_path / "secret.csv").write_text("x,y\n" + "1,a\n2,b\n" * 6)
    options = {"weights": [31337] * 12, "max_leaves": 3, "prune": None}
    fitted = rc.fit(path, "y", threads=2, **options)
    assert to_json(fitted) == to_json(rc.fit(rc.read_table(path).to_dict(), "y", **options))
    loaded = from_json(to_json(rc.set_cutoff(fitted, probability=0.2)))
    assert list(map(str, loaded.schema.history)) == [
        "fit(weights=..., prune=None, max_leaves=3) on 12 rows",
        "set_cutoff(probability=0.2)",
    ]
    assert fitted == evolve(fitted, schema=evolve(fitted.schema, history=()))
    assert str(*rc.bag(path, "y", n_trees=2).schema.history) == "bag(n_trees=2) on 12 rows"
