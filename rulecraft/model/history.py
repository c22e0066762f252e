"""How a model came to be: its fit, and what was done to it since."""

from collections.abc import Mapping
from numbers import Integral, Real

from attrs import frozen

_LONGEST_VALUE = 200


@frozen
class Operation:
    """A function that made or changed a model, its options in words, and the rows that it read."""

    function: str
    options: tuple[tuple[str, str], ...] = ()
    rows: int | None = None

    @staticmethod
    def of(function: str, rows: int | None, **options: object) -> Operation:
        """Only plain values are spelled out. Any other object stands as three dots."""
        given = tuple((name, _cut(_spelled(value))) for name, value in options.items())
        return Operation(function, given, rows)

    @property
    def is_sound(self) -> bool:
        texts = [self.function, *(text for pair in self.options for text in pair)]
        return (
            all(len(pair) == 2 for pair in self.options)
            and all(type(text) is str and text.isprintable() for text in texts)
            and (self.rows is None or type(self.rows) is int)
        )

    def __str__(self) -> str:
        options = ", ".join(map("=".join, self.options))
        return f"{self.function}({options})" + (f" on {self.rows:,} rows" if self.rows else "")


def _spelled(value: object) -> str:
    match value:
        case None | bool():
            return repr(value)
        case str():
            return repr(str(value))
        case Integral() | Real():
            return str(value)
        case Mapping():
            pairs = (f"{_spelled(key)}: {_spelled(each)}" for key, each in value.items())
            return f"{{{', '.join(sorted(pairs))}}}"
        case list() | tuple():
            return f"[{', '.join(map(_spelled, value))}]"
    return "..."


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
