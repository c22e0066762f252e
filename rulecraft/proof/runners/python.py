"""Running exported Python."""

import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.contents import FUNCTIONS
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output, Probability
from rulecraft.model.reasons import Reasons
from rulecraft.model.schema import Value
from rulecraft.proof.comparison import Answers, RowBatches, Run

type Namespace = Mapping[str, Any]
type NamedRow = dict[str, Value]


@frozen(repr=False)
class Raised:
    """Stands for the answer of an export that raised an error instead."""

    reason: str

    def __repr__(self) -> str:
        return f"an error ({self.reason})"


def attempt(function: Callable[..., object], *arguments: object) -> Any:
    """The function's result, or what it raised. A file that exits must not end the check."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        return Raised(f"{type(error).__name__}: {error!s:.200}")


def run_module(source: str, name: str) -> Namespace:
    """What a module's source defines. No bytecode is cached, and nothing stays imported."""
    module = sys.modules["rulecraft_rules"] = ModuleType("rulecraft_rules")
    module.__file__ = name
    try:
        outcome = attempt(lambda: exec(compile(source, name, "exec"), vars(module)))
    finally:
        sys.modules.pop(module.__name__, None)
    if isinstance(outcome, Raised):
        raise RulecraftError(f"The module does not run: {outcome.reason}.")
    return vars(module)


def records(model: Model, rows: Sequence[Sequence[Value]]) -> list[NamedRow]:
    names = [column.name for column in model.tested_columns]
    return [dict(zip(names, row, strict=True)) for row in rows]


def in_python(
    model: Model, module: Namespace, outputs: Sequence[Output], batches: RowBatches
) -> Run:
    """Call the module's functions on each row."""
    kinds = {output.name: FUNCTIONS[output.name] for output in outputs}
    for name in kinds.values():
        if not callable(module.get(name)):
            raise RulecraftError(f"The module lacks the function {name}(row).")
    if Probability.name in kinds and module.get("CLASSES", model.classes) != model.classes:
        raise RulecraftError(f"The module's CLASSES are not {model.classes!r:.200}.")
    for batch in batches():
        results = {
            kind: [attempt(module[name], row) for row in records(model, batch.rows)]
            for kind, name in kinds.items()
        }
        yield Answers(batch, {o: values_of(model, o, results[o.name]) for o in outputs})


def values_of(model: Model, output: Output, results: list[Any]) -> list[object]:
    """One output from each result, which may hold one for each class or for each tree."""
    if output.place is None:
        return results
    if isinstance(output, Reasons):
        return [
            [*r, *[None] * output.top][output.place]
            if isinstance(r, tuple | list) and len(r) <= output.top
            else _misshapen(r)
            for r in results
        ]
    width = len(model.classes if isinstance(output, Probability) else model.trees)
    return [
        r[output.place] if isinstance(r, tuple | list) and len(r) == width else _misshapen(r)
        for r in results
    ]


def _misshapen(result: object) -> Raised:
    return result if isinstance(result, Raised) else Raised(f"{result!r:.80} has the wrong length")
