"""A model as a Python module that needs only the standard library."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from toolz import concat

from rulecraft.exporters.python_forest import Steps, Term, source
from rulecraft.exporters.python_helpers import HELPERS, IMPORTS, reader_for
from rulecraft.exporters.python_rules import Answers, Writer
from rulecraft.exporters.python_text import INDENT, bracketed, literal, statement, tuple_statement
from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.checks import require_model
from rulecraft.model.forest import Forest, Model, class_merits, scores, values
from rulecraft.model.nodes import Leaf
from rulecraft.model.simplify import Output, simplify
from rulecraft.model.text import describe_support, plural
from rulecraft.model.tree import Tree

Block = list[str]

_PROBABILITIES = "tuple[float, ...]"
_PREDICT_PROBA = "The probability of each class, in the order of CLASSES."


def to_python(model: Model) -> str:
    """The source of a module with `predict(row)`, `rule_id(row)` and `predict_proba(row)`.

    A row is a mapping by column name. Only classifiers get `predict_proba`, and `CLASSES`.
    """
    require_model(model)
    writer = Writer(model)
    functions = list(_forest(model, writer) if isinstance(model, Forest) else _tree(model, writer))
    needs = _with_their_needs(writer.needs) | {"Any", "Mapping"}
    constants = ["Row = Mapping[Any, Any]"]
    if model.classes:
        constants += ["", *tuple_statement("", "CLASSES = ", list(map(literal, model.classes)))]
    if "EXP_LIMIT" in needs:
        constants += ["", f"EXP_LIMIT = {EXP_LIMIT}"]
    top = [[_docstring(model)], list(_imports(needs)), constants, *writer.constants]
    helpers = [[text] for name, (text, _) in _helpers().items() if name in needs]
    blocks = [["\n\n".join(map("\n".join, top))], *functions, *helpers]
    return "\n\n\n".join(map("\n".join, blocks)) + "\n"


def _tree(tree: Tree, writer: Writer) -> Iterator[Block]:
    def function(name: str, summary: str, output: Output, answers: Answers) -> Block:
        small = simplify(tree, output)
        body = [*writer.read(small.tested_columns), *writer.rules(small, answers)]
        return _function(name, answers.annotation, summary, body)

    def support(leaf: Leaf) -> str:
        return describe_support(leaf, tree.schema, tree.prediction(leaf))

    predictions = Answers(_prediction_type(tree), lambda leaf, _: tree.prediction(leaf), support)
    yield function("predict", _predict_summary(tree), "prediction", predictions)
    if tree.classes:
        probabilities = Answers(_PROBABILITIES, lambda leaf, _: leaf.value, _rows)
        yield function("predict_proba", _PREDICT_PROBA, "probability", probabilities)
    ids = Answers("int", lambda _, rule: rule, _rows)
    yield function("rule_id", "The id of the rule that decides the row.", "rule_id", ids)


def _forest(forest: Forest, writer: Writer) -> Iterator[Block]:
    count = len(forest.boosting.base) if forest.boosting else len(forest.classes) or 1
    scored = [Term(f"scores[{k}]") for k in range(count)]
    start = [f"{INDENT}scores = _scores(row)"]

    steps = Steps(writer.needs)
    if forest.classes:
        merits = list(map(source, class_merits(forest, scored, steps.arithmetic)))
        ending = bracketed(INDENT, "merits = [", merits, "]")
        ending += [f"{INDENT}return CLASSES[merits.index(max(merits))]"]
    else:
        ending = [f"{INDENT}return {source(values(forest, scored, steps.arithmetic)[0])}"]
    body = [*start, *steps.lines, *ending]
    yield _function("predict", _prediction_type(forest), _predict_summary(forest), body)

    if forest.classes:
        steps = Steps(writer.needs)
        shares = list(map(source, values(forest, scored, steps.arithmetic)))
        body = [*start, *steps.lines, *tuple_statement(INDENT, "return ", shares)]
        yield _function("predict_proba", _PROBABILITIES, _PREDICT_PROBA, body)

    body = [f"{INDENT}return tuple(int(leaf[0]) for leaf in _leaves(row))"]
    yield _function("rule_id", "tuple[int, ...]", "The id of the rule in each tree.", body)

    steps = Steps(writer.needs)
    sums = scores(forest, lambda i, k: Term(f"values[{k}]", tree=i), steps.arithmetic)
    body = [f"{INDENT}_, *values = zip(*_leaves(row))", *steps.lines]
    body += bracketed(INDENT, "return [", list(map(source, sums)), "]")
    summary = "The sums of the trees' values." if forest.boosting else "The means over the trees."
    yield _function("_scores", "list[float]", summary, body)
    yield from _trees_of_forest(simplify(forest, "rule_id"), writer)


def _trees_of_forest(forest: Forest, writer: Writer) -> Iterator[Block]:
    answers = Answers(_PROBABILITIES, lambda leaf, rule: (rule, *leaf.value), _rows)
    body = [*writer.read(forest.tested_columns), f"{INDENT}return ["]
    functions = []
    for number, tree in enumerate(forest.trees, 1):
        variables = [writer.variables[column.name] for column in tree.tested_columns]
        types = (inspect.get_annotations(reader_for(c))["return"] for c in tree.tested_columns)
        parameters = [f"{v}: {_type_name(t)}" for v, t in zip(variables, types, strict=True)]
        body += bracketed(INDENT * 2, f"_tree_{number}(", variables, "),")
        signature = bracketed("", f"def _tree_{number}(", parameters, f") -> {_PROBABILITIES}:")
        functions.append([*signature, *writer.rules(tree, answers)])
    summary = "For each tree, the rule id and the values of the leaf that the row reaches."
    yield _function("_leaves", f"list[{_PROBABILITIES}]", summary, [*body, f"{INDENT}]"])
    yield from functions


def _function(name: str, returns: str, summary: str, body: Sequence[str]) -> Block:
    return [f"def {name}(row: Row) -> {returns}:", statement(INDENT, f'"""{summary}"""'), *body]


def _type_name(annotation: object) -> str:
    return inspect.formatannotation(annotation).replace("datetime.", "")


def _prediction_type(model: Model) -> str:
    return type(model.classes[0]).__name__ if model.classes else "float"


def _predict_summary(model: Model) -> str:
    return f"The {'label' if model.classes else 'number'} that the model gives the row."


def _rows(leaf: Leaf) -> str:
    return plural(leaf.stats.rows, "row") if leaf.stats.rows else ""


def _docstring(model: Model) -> str:
    target = model.schema.target or ""
    named = f" for {target}" if re.fullmatch(r"\w[\w .\-]{0,39}", target) else ""
    what = f"forest of {plural(len(model.trees), 'tree')}" if isinstance(model, Forest) else "tree"
    return (
        f'"""A decision {what}{named}, exported by rulecraft.\n\n'
        "A row is a mapping from column names to values, with None or NaN for a missing value.\n"
        '"""'
    )


def _imports(needs: set[str]) -> Iterator[str]:
    for module, names in IMPORTS.items():
        if used := [name for name in names if name in needs]:
            yield f"from {module} import {', '.join(used)}"


@cache
def _helpers() -> dict[str, tuple[str, set[str]]]:
    """The source of each helper, and the names in it."""
    sources = {helper.__name__: inspect.getsource(helper).rstrip() for helper in HELPERS}
    return {
        name: (text, {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)})
        for name, text in sources.items()
    }


def _with_their_needs(names: Iterable[str]) -> set[str]:
    needs = set(names)
    more = needs.union(concat(_helpers()[name][1] for name in needs if name in _helpers()))
    return needs if more == needs else _with_their_needs(more)
