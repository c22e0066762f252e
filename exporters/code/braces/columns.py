"""How a column's values are held in a language with fixed types."""

from collections.abc import Sequence
from typing import Literal

from rulecraft.errors import RulecraftError
from rulecraft.model.cells import reader_arguments, reader_for
from rulecraft.model.schema import CATEGORY_KINDS, TEMPORAL_KINDS, Column, Label, Value

# An "integer" is a category that is a whole number.
type CellType = Literal["number", "integer", "boolean", "text", "time"]

# The least 64-bit integer stands for a missing one.
INT64 = range(1 - 2**63, 2**63)


def cell_type(column: Column) -> CellType:
    if column.kind in TEMPORAL_KINDS:
        return "time"
    if column.kind not in CATEGORY_KINDS:
        return "number" if column.kind == "number" else "boolean"
    first = column.categories[0] if column.categories else ""
    return "text" if isinstance(first, str) else "number" if isinstance(first, float) else "integer"


def reader_name(column: Column) -> str:
    """The counterpart of the column's reader in Python. Only pandas has intervals to read."""
    name = reader_for(column).__name__
    if name == "_code" and cell_type(column) == "number":
        name = "_number"
    return "read" + ("_text" if name.endswith("_bin") else name)


def gap_texts(column: Column) -> list[str]:
    """The texts that the column's reader is told to take as missing."""
    return [gap for gaps in reader_arguments(column) for gap in gaps if isinstance(gap, str)]


def unspellable(value: Value, language: str, reason: str) -> RulecraftError:
    return RulecraftError(
        f"{language} cannot hold {value!r:.80}, which {reason}. "
        "Recode it in the data and fit again, or export to Python or JavaScript."
    )


def check_int64(number: int, language: str) -> None:
    if number not in INT64:
        raise unspellable(number, language, "needs more than 64 bits")


def are_narrow(labels: Sequence[Label]) -> bool:
    """Whether these whole numbers fit in 32 bits."""
    return all(abs(int(label)) < 2**31 for label in labels)
