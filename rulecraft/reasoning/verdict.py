"""The result of a claim about every row."""

from attrs import frozen

from rulecraft.model.schema import Value
from rulecraft.model.text import show_name, show_value

type Row = dict[str, Value]


@frozen(repr=False)
class Verdict[T]:
    """True if the claim is proved. Otherwise false, with a `counterexample`."""

    finding: str
    counterexample: T | None = None

    def __bool__(self) -> bool:
        return self.counterexample is None

    def __repr__(self) -> str:
        return self.finding


def show_row(row: Row) -> str:
    """A line for each of a row's values."""
    return "".join(f"\n  {show_name(name)} = {show_value(value)}" for name, value in row.items())
