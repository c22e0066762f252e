"""Which outputs an export holds, and the heading that says so."""

import re
from collections.abc import Sequence

from toolz import unique

from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Forest, Model, require_model
from rulecraft.model.outputs import OUTPUTS, Output, Probability, output_named, outputs_of
from rulecraft.model.reasons import Reasons
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import plural
from rulecraft.support.options import as_typed

# The function that gives each output.
FUNCTIONS = {
    "prediction": "predict",
    "probability": "predict_proba",
    "rule_id": "rule_id",
    "reason": "reasons",
}

_STATED = re.compile(
    r"^[/* ]*Fingerprint \w+\. Outputs: ([a-z_, ]+?)(?:, (\d\d?) reasons?)?\.\s*$", re.M
)


def chosen_outputs(model: Model, names: Sequence[str] | None, reasons: int) -> tuple[Output, ...]:
    """The outputs with these names, or all that the model has, and then any reasons."""
    require_model(model)
    return _named(model, names) + ((Reasons.of(model, reasons),) if reasons else ())


def _named(model: Model, names: Sequence[str] | None) -> tuple[Output, ...]:
    if names is None:
        return tuple(OUTPUTS[name] for name in unique(each.name for each in outputs_of(model)))
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise RulecraftError(f"Name an output, as in {as_typed('outputs', ['prediction'])}.")
    for name in names:
        has_label = name == Probability.name and model.classes
        output_named(model, name, model.classes[0] if has_label else None)
    return tuple(output for name, output in OUTPUTS.items() if name in names)


def heading(model: Model, outputs: Sequence[Output]) -> list[str]:
    """The first lines of an export. They hold no text that could end a comment."""
    target = model.schema.target or ""
    named = f" for {target}" if re.fullmatch(r"\w[\w .\-]{0,39}", target, re.ASCII) else ""
    names = (plural(x.top, "reason") if isinstance(x, Reasons) else x.name for x in outputs)
    return [
        f"A {_described(model)}{named}, exported by rulecraft.",
        "",
        f"Fingerprint {model.fingerprint}. Outputs: {', '.join(names)}.",
    ]


def stated_outputs(source: str) -> tuple[list[str], int]:
    """The outputs and the number of reasons that an export's heading lists; none without one."""
    stated = _STATED.search(source)
    return (stated[1].split(", "), int(stated[2] or 0)) if stated else ([], 0)


def _described(model: Model) -> str:
    if isinstance(model, Scorecard):
        return f"scorecard of {plural(model.n_rules, 'rule')}"
    if isinstance(model, Forest):
        return f"decision forest of {plural(len(model.trees), 'tree')}"
    return "decision tree"
