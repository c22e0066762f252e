"""The names that a query makes up. None is ever that of a feature, the target or a kept column."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from attrs import frozen
from toolz import groupby

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.model.forest import Model
from rulecraft.model.outputs import outputs_of
from rulecraft.model.reasons import Reasons

# With a prefix and a word such as "probability", a name stays within PostgreSQL's 63 bytes.
_LONGEST_PART = 28
_PREFIX = re.compile(r"\w{0,16}", re.ASCII)


class Namer:
    """Hands out names that are new, even to an engine that ignores case."""

    def __init__(self, model: Model, taken: Iterable[str] = (), prefix: str = "") -> None:
        if not isinstance(prefix, str) or not _PREFIX.fullmatch(prefix):
            raise RulecraftError(f"A prefix is up to 16 letters, digits or _, not {prefix!r}.")
        names = [*model.schema.by_name, model.schema.target or "", *taken]
        self.taken, self.prefix = {name.casefold() for name in names}, prefix

    def fresh(self, word: str, about: object = None) -> str:
        """`word`, or `word_about`, with a number after it if that is taken."""
        wish = self.prefix + (word if about is None else f"{word}_{slug(about)}")
        names = (wish if i == 1 else f"{wish}_{i}" for i in count(1))
        name = next(name for name in names if name.casefold() not in self.taken)
        self.taken.add(name.casefold())
        return name


def slug(value: object) -> str:
    """A label or name as part of an identifier that every engine accepts."""
    text = re.sub(r"[\W\U00010000-\U0010ffff]+", "_", re.sub(r"^-(?=\d)", "minus_", str(value)))
    return text.encode()[:_LONGEST_PART].decode(errors="ignore")


@frozen
class OutputNames:
    """The columns that a query adds: a probability for each class and a rule id for each tree."""

    prediction: str
    probabilities: tuple[str, ...]
    rule_ids: tuple[str, ...]
    reasons: tuple[str, ...] = ()

    @property
    def all(self) -> tuple[str, ...]:
        return self.prediction, *self.probabilities, *self.rule_ids, *self.reasons

    @staticmethod
    def of(model: Model, namer: Namer, reasons: int = 0) -> OutputNames:
        first, *others = (namer.fresh(each.name, each.subject(model)) for each in outputs_of(model))
        n_classes = len(model.classes)
        texts = tuple(namer.fresh(Reasons.name, place + 1) for place in range(reasons))
        return OutputNames(first, tuple(others[:n_classes]), tuple(others[n_classes:]), texts)


def output_names(
    model: Model, keep: Sequence[str] | None = None, prefix: str = "", reasons: int = 0
) -> OutputNames:
    """The names of the outputs of `to_sql_query` with these options."""
    return OutputNames.of(model, Namer(model, keep or (), prefix), reasons)


def check_distinct(model: Model, dialect: Dialect) -> None:
    """Refuse a tested column that the engine would confuse with another."""
    alike = groupby(dialect.same_name, model.schema.by_name)
    for column in model.tested_columns:
        first, *others = alike[dialect.same_name(column.name)]
        if others:
            raise RulecraftError(
                f"{dialect.title} cannot tell the columns {first!r} and {others[0]!r} apart. "
                "Rename one and fit again."
            )
