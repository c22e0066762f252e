"""Models and options that every language is tried on."""

from datetime import UTC, datetime
from random import Random

from attrs import evolve

from rulecraft.exporters.code.contents import chosen_outputs
from rulecraft.model.forest import Forest
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.schema import Column
from rulecraft.model.scorecard import Scorecard
from tests.exporters.models import chain, stump

NOON = datetime(2024, 1, 2, 12)
STUMPS = {
    "number": stump(Column("x", "number"), Threshold("x", 0.1, 1)),
    "big": stump(Column("x", "number"), Threshold("x", 2.0**53, 0)),
    "text": stump(Column("x", "category", ("p", "q")), Groups("x", (("p",), ("q",)), 0, 1)),
    "code": stump(Column("x", "category", (1, 2**53)), Groups("x", ((1, 2**53), ()), 0, 1)),
    "boolean": stump(Column("x", "boolean"), Flag("x", 1)),
    "date": stump(Column("x", "date"), Threshold("x", NOON.date(), 0)),
    "timestamp": stump(Column("x", "timestamp"), Threshold("x", NOON, 1)),
    "zoned": stump(Column("x", "zoned"), Threshold("x", NOON.replace(tzinfo=UTC), 0)),
    "missing": stump(Column("x", "category", ("p",)), IsMissing("x")),
}


def hostile_tree():
    names = (
        *("class", "2nd pay", "a b", "a_b", "float", "row", "isnan", "datetime", "l", "", "_"),
        *("ﬁ", "fi", "µ", "μ", "__debug__", "None", "x\rimport os", '"""', "\u202e", "²", "007"),
        *("-3", "a very long name " * 8, "a very long name " * 9, "日本語" * 20, "😀", "İ"),
        *("*/", "@type", "\\u000a", "??/", "__proto__", "Tree 1", "readNumber", "errno", "int"),
    )
    tree = chain(2 * len(names), names)
    return evolve(tree, schema=evolve(tree.schema, target='"""\nimport os\\'))


def some_outputs(model, seed):
    names = [each.name for each in chosen_outputs(model, None, 0)]
    random = Random(seed)
    return random.sample(names, random.randint(1, len(names)))


def some_options(model, seed):
    """Every output for an even seed and some for an odd one; for one in three, reasons too."""
    lacks_event = isinstance(model, Scorecard) and len(model.classes) > 2
    has_reasons = seed % 3 == 0 and not (isinstance(model, Forest) or lacks_event)
    return {"outputs": some_outputs(model, seed) if seed % 2 else None, "reasons": 2 * has_reasons}
