import json
import pickle
import random
import re
import subprocess
import sys
from contextlib import suppress

import lightgbm
import pytest
import xgboost

import rulecraft as rc
from tests.importers.comparison import XGBOOST_KEEPS_CATEGORIES, assert_same_answers, credit

ODD_NUMBERS = ["-1", "0", "1", "2", "7", "-9", "0.5", "1e999", "-1e999", "NaN", "9" * 12, "9" * 400]
ODD_VALUES = [None, True, "", "x", "-1", "9" * 12, [], [[]], {}, {"a": 1}, -1, 0.5, 2**70, "\ud800"]


@pytest.fixture(scope="module")
def saved():
    table, target = credit("regression", text="category")
    table, labels = table[["Age", "Home", "Income"]], target > target.median()
    light = lightgbm.LGBMClassifier(n_estimators=2, num_leaves=4, verbose=-1).fit(table, labels)
    table = table if XGBOOST_KEEPS_CATEGORIES else table.assign(Home=table.Home.cat.codes)
    extreme = (
        xgboost.XGBClassifier(n_estimators=2, max_depth=2, enable_categorical=True)
        .fit(table, labels)
        .get_booster()
    )
    return {
        "text": light.booster_.model_to_string().encode(),
        "json": bytes(extreme.save_raw("json")),
        "ubj": bytes(extreme.save_raw("ubj")),
    }


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        (tmp_path / "model").write_bytes(content)
        return rc.from_model(tmp_path / "model")

    return read_content


def damaged(content, rng):
    start = rng.randrange(len(content.partition(b"[boosting")[0]))
    number = rng.choice(list(re.finditer(rb"-?\d[\d.]*", content.partition(b"[boosting")[0])))
    return rng.choice(
        [
            content[:start],
            content[:start] + content[start + rng.randrange(1, 30) :],
            content[:start] + rng.randbytes(1) + content[start + 1 :],
            content[: number.start()] + rng.choice(ODD_NUMBERS).encode() + content[number.end() :],
        ]
    )


def with_an_odd_value(document, rng):
    if not document or not isinstance(document, dict | list) or rng.random() < 0.08:
        return rng.choice(ODD_VALUES)
    keys = list(document) if isinstance(document, dict) else range(len(document))
    (key,) = rng.choices(keys, [len(str(document[key])) ** 0.5 + 1 for key in keys])
    copy = document.copy()
    copy[key] = with_an_odd_value(document[key], rng)
    return copy


@pytest.mark.parametrize("form", ["text", "json", "ubj", "structure"])
def test_a_damaged_file_gives_a_valid_model_or_our_error(saved, read, tmp_path, form):
    rng, survivors = random.Random(0), 0
    for _ in range(600):
        if form == "structure":
            content = json.dumps(with_an_odd_value(json.loads(saved["json"]), rng)).encode()
        else:
            content = damaged(saved[form], rng)
        with suppress(rc.RulecraftError):
            rc.save(read(content), tmp_path / "m.json")
            survivors += 1
    assert 0 < survivors < 500


def chain(saved, left_children):
    document, size = json.loads(saved["json"]), len(left_children)
    document["learner"]["gradient_booster"]["model"]["trees"][0] = {
        "tree_param": {"size_leaf_vector": "1"},
        "left_children": left_children,
        "right_children": [child + 1 for child in left_children],
        **{
            key: [0] * size
            for key in ("split_conditions", "split_indices", "default_left", "sum_hessian")
        },
    }
    return json.dumps(document).encode()


def test_cycles_and_great_depth_are_refused(saved, read):
    with pytest.raises(rc.RulecraftError, match="cycle"):
        read(chain(saved, [1, 0, -1]))
    with pytest.raises(rc.RulecraftError, match="cycle"):
        read(re.sub(rb"left_child=\S+", b"left_child=0", saved["text"]))
    with pytest.raises(rc.RulecraftError, match="more than 200 deep"):
        read(chain(saved, [-1 if i % 2 or i == 20_000 else i + 1 for i in range(20_001)]))


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (pickle.dumps({"a": 1}), "Pickles are never opened"),
        (b"", "not a LightGBM text model"),
        (b'{"format": "rulecraft"}', "needs no importing"),
        (b"binf\0\0\0?\3", "old binary format"),
        (b"[" * 100_000, "damaged"),
    ],
    ids=["pickle", "empty", "json", "binary", "nested"],
)
def test_other_files_are_refused(read, content, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        read(content)


def test_a_dump_is_refused_with_the_call_that_saves_a_model(saved, read):
    light = lightgbm.Booster(model_str=saved["text"].decode())
    with pytest.raises(rc.RulecraftError, match=r"LightGBM's JSON dump.*model\.txt"):
        read(json.dumps(light.dump_model(), indent=1).encode())
    extreme = xgboost.Booster(model_file=bytearray(saved["json"]))
    as_json = f"[\n{','.join(extreme.get_dump(dump_format='json'))}]"
    for dump in as_json, f"booster[0]:\n{extreme.get_dump()[0]}":
        with pytest.raises(rc.RulecraftError, match=r"XGBoost's dump.*model\.json"):
            read(dump.encode())


def test_a_file_cut_before_its_categories_is_refused(saved, read):
    with pytest.raises(rc.RulecraftError, match="cut off"):
        read(saved["text"].partition(b"[learning_rate")[0])


def test_windows_line_ends_are_read(saved, read):
    assert read(saved["text"].replace(b"\n", b"\r\n")) == read(saved["text"])


def run(folder, *words):
    command = [sys.executable, "-m", "rulecraft", "convert", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_command_converts_a_file(saved, read, tmp_path):
    expected = read(saved["ubj"])
    assert run(tmp_path, "model", "-o", "m.json").returncode == 0
    assert rc.load(tmp_path / "m.json") == expected
    renamed = run(tmp_path, "model", "--target=y", *(f"--feature={name}" for name in "abc"))
    printed = json.loads(renamed.stdout)
    assert [printed["target"], *(each["name"] for each in printed["columns"])] == list("yabc")


def test_the_command_takes_a_sample_and_a_missing_value(tmp_path):
    table, target = credit("regression")
    table = table.fillna(-999)
    estimator = xgboost.XGBRegressor(n_estimators=3, missing=-999).fit(table, target)
    estimator.save_model(tmp_path / "x.json")
    table.assign(y=target).to_csv(tmp_path / "rows.csv", index=False)
    result = run(tmp_path, "x.json", "--missing", "-999", "--data", "rows.csv", "-o", "m.json")
    assert result.returncode == 0, result.stderr
    assert_same_answers(rc.load(tmp_path / "m.json"), estimator, table, 1e-6)


@pytest.mark.parametrize(
    ("words", "fault"), [(["absent"], "No such file"), (["model", "-o", "model"], "also an input")]
)
def test_the_command_fails_in_one_line(saved, read, tmp_path, words, fault):
    read(saved["text"])
    result = run(tmp_path, *words)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert fault in result.stderr
