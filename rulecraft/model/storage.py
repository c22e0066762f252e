"""Models as versioned JSON, a line for each node or rule. docs/model-format.md describes it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from attrs import asdict, astuple
from toolz import valfilter

from rulecraft.errors import RulecraftError
from rulecraft.model.combination import MEAN, Calibrated, Sum
from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present
from rulecraft.model.curves import Isotonic, Sigmoid
from rulecraft.model.forest import Forest, Model, require_model
from rulecraft.model.history import Operation
from rulecraft.model.limits import MAX_MODEL_BYTES
from rulecraft.model.nodes import Leaf, Part, assemble, walk
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Bound, Column, Notation, Schema
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import Counts, Moments, Stats
from rulecraft.model.tree import Tree, explicit_ids
from rulecraft.support.atomic import FilePath, write_text

FORMAT = "rulecraft"
VERSION = 2

type Fields = dict[str, Any]

_FIRST_COLUMN_FIELDS = ("name", "kind", "categories", "has_missing", "monotone")
_ADDED = ("positive", "cutoff", "weights", "poisson", "target_missing")
_ENDS = ("above", "at_most")
_ASKS = {Threshold: "threshold", Groups: "groups", Flag: "flag", IsMissing: "is_missing"}
_QUESTIONS: dict[str, Any] = {ask: kind for kind, ask in _ASKS.items()}
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode
_SIZE_LIMIT = f"a model file is at most {MAX_MODEL_BYTES // 2**20} MiB"


def save(model: Model, path: FilePath) -> None:
    """Write a model as JSON, atomically."""
    require_model(model)
    text = to_json(model)
    if len(text.encode()) > MAX_MODEL_BYTES:
        raise RulecraftError(f"Cannot save: {_SIZE_LIMIT}. Use fewer trees or set max_leaves.")
    write_text(path, text)


def load(path: FilePath) -> Model:
    """Read and check a model that `save` wrote. Nothing in the file is run."""
    try:
        return from_json(read_model_file(path))
    except RulecraftError as error:
        raise RulecraftError(f"Cannot load {str(path)!r}. {error}") from error


def read_model_file(path: FilePath) -> bytes:
    """The bytes of a file that is small enough to be a model."""
    try:
        with Path(path).open("rb") as file:
            # A device or a pipe reports no size, so the read is capped too.
            too_large = Path(path).stat().st_size > MAX_MODEL_BYTES
            content = b"" if too_large else file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise RulecraftError(f"{error.strerror}.") from error
    if too_large or len(content) > MAX_MODEL_BYTES:
        raise RulecraftError(f"It is too large: {_SIZE_LIMIT}.")
    return content


def to_json(model: Model) -> str:
    schema = model.schema
    head: Fields = {"format": FORMAT, "version": VERSION, "model": type(model).__name__.lower()}
    head |= {"target": schema.target, "classes": schema.classes, "costs": schema.costs}
    head |= asdict(schema, filter=lambda f, value: f.name in _ADDED and value is not f.default)
    if schema.history:
        head["history"] = [
            asdict(each) | {"options": dict(each.options)} for each in schema.history
        ]
    if isinstance(model, Forest):
        head["boosting"] = model.boosting and asdict(model.boosting)
        head["oob_score"] = model.oob_score
    if isinstance(model, Scorecard):
        head |= asdict(model.combination) | _stats_record(model.stats)
        head["shrinkage"] = model.shrinkage
        key, lines = "rules", [_encode(_rule_record(rule, schema)) for rule in model.rules]
    else:
        key, lines = "trees", [_block(map(_encode, _node_records(t)), "  ") for t in model.trees]
    fields = [
        *(f'"{key}": {_encode(value)}' for key, value in head.items()),
        f'"columns": {_block((_encode(_column_record(column)) for column in schema.columns), " ")}',
        f'"{key}": {_block(lines, " ")}',
    ]
    return _block(fields, "", "{}") + "\n"


def from_json(text: str | bytes) -> Model:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RulecraftError(f"It is cut off, or is not a rulecraft model ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RulecraftError("It is JSON, but not a model that rulecraft saved.")
    if document.get("version") not in range(1, VERSION + 1):
        raise RulecraftError(
            f"This release reads model formats up to {VERSION}. Upgrade rulecraft to read the file."
        )
    try:
        return _read_model(document)
    except RulecraftError:
        raise
    except KeyError as error:
        raise RulecraftError(f"It is damaged: the field {error} is absent.") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise RulecraftError(f"It is damaged: {error}.") from error


def _block(lines: Iterable[str], indent: str, brackets: str = "[]") -> str:
    body = f",\n{indent} ".join(lines)
    return f"{brackets[0]}\n{indent} {body}\n{indent}{brackets[1]}"


def _column_record(column: Column) -> Fields:
    """The fields that format 2 added are left out where they say nothing."""
    notation = asdict(column.notation, filter=lambda field, value: value is not field.default)
    added = {"spellings": dict(column.spellings), "missing": column.missing, "notation": notation}
    first = {name: getattr(column, name) for name in _FIRST_COLUMN_FIELDS}
    said: Fields = valfilter(bool, {"open_ended": column.open_ended} | added)
    return first | said


def _node_records(tree: Tree) -> Iterator[Fields]:
    ids = iter(tree.rule_ids)
    for node in walk(tree.root):
        if isinstance(node, Leaf):
            record = {"rule": next(ids)} | ({} if node.label is None else {"label": node.label})
        else:
            record = _question_record(node.question)
        yield record | {"value": node.value} | _stats_record(node.stats)


def _question_record(question: Question) -> Fields:
    return {"ask": _ASKS[type(question)]} | {
        name: getattr(question, name) for name in question.__match_args__
    }


def _rule_record(rule: CardRule, schema: Schema) -> Fields:
    tests = [_condition_record(each, schema.column(each.column)) for each in rule.conditions]
    return {"rule": rule.id, "if": tests, "points": rule.points} | _stats_record(rule.stats)


def _condition_record(condition: Condition, column: Column) -> Fields:
    own: Fields = {}
    match condition:
        case Interval(_, above, at_most):
            own = valfilter(lambda end: end is not None, {"above": above, "at_most": at_most})
        case Among(_, values):
            own = {"in": column.in_order(values)}
        case NotAmong(_, values, seen=seen):
            own = {"not_in": column.in_order(values)}
            own |= {"seen": column.in_order(seen)} if seen else {}
    return {"column": column.name} | own | {"missing": condition.missing}


def _stats_record(stats: Stats) -> Fields:
    if isinstance(stats, Counts):
        key, raw, weighted = "counts", stats.raw, stats.weighted
    else:
        moments = astuple(stats, recurse=False)
        key, raw, weighted = "moments", moments[:3], moments[3:]
    return {key: raw} | ({} if weighted == raw else {"weighted": weighted})


def _read_model(document: Fields) -> Model:
    columns = list(map(_read_column, document["columns"]))
    costs = tuple(map(_floats, document["costs"]))
    added = {name: document[name] for name in _ADDED if name in document}
    if added.get("cutoff") is not None:
        added["cutoff"] *= 1.0
    added["history"] = [
        Operation(each["function"], tuple({**each["options"]}.items()), each["rows"])
        for each in document.get("history", ())
    ]
    schema = Schema(columns, document["target"], _list(document["classes"]), costs, **added)
    if document["model"] == "tree":
        (records,) = document["trees"]
        return _read_tree(records, schema)
    if document["model"] == "scorecard":
        rules = [_read_rule(record, schema) for record in document["rules"]]
        scores = Sum(document["link"], _floats(document["base"]), document["odds_of"])
        return Scorecard(rules, schema, scores, _read_stats(document), document["shrinkage"] * 1.0)
    if document["model"] != "forest":
        raise ValueError("the model is not a tree, a forest or a scorecard")
    combination = MEAN if document["boosting"] is None else _read_boosting(document["boosting"])
    members = combination.member_schema(schema)
    trees = tuple(_read_tree(records, members) for records in document["trees"])
    return Forest(trees, schema, combination, document["oob_score"])


def _read_boosting(fields: Fields) -> Sum | Calibrated:
    own: Fields = fields | {"base": _floats(fields["base"])}
    if "curves" not in fields:
        return Sum(**own)
    curves = (
        Isotonic(curve["floor"] * 1.0, tuple(map(_floats, curve["ramps"])))
        if "ramps" in curve
        else Sigmoid(**{name: each * 1.0 for name, each in {**curve}.items() if each is not None})
        for curve in fields["curves"]
    )
    return Calibrated(own["base"], tuple(curves), own["of_probability"])


def _read_column(record: Fields) -> Column:
    name, kind, categories, has_missing, monotone = (record[each] for each in _FIRST_COLUMN_FIELDS)
    return Column(
        name,
        kind,
        _list(categories),
        has_missing,
        monotone,
        open_ended=record.get("open_ended", False),
        spellings={**record.get("spellings", {})}.items(),
        missing=_list(record.get("missing", ())),
        notation=Notation(**record.get("notation", {})),
    )


def _read_tree(records: Sequence[Fields], schema: Schema) -> Tree:
    root = assemble([_read_part(record, schema) for record in records])
    ids = [record["rule"] for record in records if "rule" in record]
    return Tree(root, schema, explicit_ids(ids))


def _read_part(record: Fields, schema: Schema) -> Part:
    stats, value = _read_stats(record), _floats(record["value"])
    if "rule" in record:
        return Leaf(stats, value, record.get("label"))
    return _read_question(record, schema.column(record["column"])), stats, value


def _read_stats(record: Fields) -> Stats:
    raw = _list(record["counts" if "counts" in record else "moments"])
    weighted = _floats(record.get("weighted", raw))
    if "counts" in record:
        return Counts(raw, weighted)
    rows, mean, variance = raw
    return Moments(rows, *_floats((mean, variance)), *weighted)


def _read_question(record: Fields, column: Column) -> Question:
    if (kind := _QUESTIONS.get(record["ask"])) is None:
        raise ValueError(f"a split on {column.name!r} is of an unknown kind")
    own = {name: record[name] for name in kind.__match_args__}
    if kind is Groups:
        own["groups"] = tuple(map(_list, own["groups"]))
    elif kind is Threshold:
        own["at_most"] = _read_bound(own["at_most"], column)
    question: Question = kind(**own)
    return question


def _read_rule(record: Fields, schema: Schema) -> CardRule:
    conditions = [_read_condition(each, schema.column(each["column"])) for each in record["if"]]
    return CardRule(record["rule"], conditions, _floats(record["points"]), _read_stats(record))


def _read_condition(record: Fields, column: Column) -> Condition:
    name, missing = column.name, record["missing"]
    if "in" in record:
        return Among(name, frozenset(_list(record["in"])), missing)
    if "not_in" in record:
        seen = frozenset(_list(record.get("seen", ())))
        return NotAmong(name, frozenset(_list(record["not_in"])), missing, seen=seen)
    if ends := {end: _read_bound(record[end], column) for end in _ENDS if end in record}:
        return Interval(name, ends.get("above"), ends.get("at_most"), missing)
    if record.keys() != {"column", "missing"}:
        raise ValueError(f"a condition on {name!r} is of an unknown kind")
    return Missing(name) if missing else Present(name)


def _read_bound(written: Any, column: Column) -> Bound:
    if column.kind == "number":
        return _floats([written])[0]
    return (date if column.kind == "date" else datetime).fromisoformat(written)


def _list(items: object) -> tuple[Any, ...]:
    if not isinstance(items, list | tuple):
        raise TypeError(f"a list is expected where there is a {type(items).__name__}")
    return tuple(items)


def _floats(numbers: object) -> tuple[float, ...]:
    # Other tools that rewrite JSON turn 1.0 into 1. Multiplying refuses text, as float() would not.
    return tuple([number * 1.0 for number in _list(numbers)])
