"""The errors and warnings that a user can cause."""

import sys
import warnings
from collections.abc import Collection, Mapping
from difflib import get_close_matches

_CHOICES_SHOWN = 12
_OURS = ("rulecraft.", "contextlib", "functools", "toolz")


class RulecraftError(ValueError):
    """Bad input. The message names the cause and the way out."""


class Undecided(RulecraftError):
    """A question that the search could not settle within its budget.

    For a counterfactual, `best` holds changes that work, if any were found. Fewer may do.
    """

    best: Mapping[str, object] | None = None


class RulecraftWarning(UserWarning):
    """A decision taken for the user that they should know of."""


def warn(message: str) -> None:
    """Issue a RulecraftWarning, as from the line of the user's code that led to it."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RulecraftWarning, stacklevel=level)


def unknown(what: str, name: object, choices: Collection[object]) -> RulecraftError:
    """The error for a name that is not among the choices, with the likeliest one.

    >>> unknown("column", "agee", ["age", "income"])
    RulecraftError("Unknown column 'agee'. Did you mean 'age'?")
    """
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    if close := get_close_matches(str(name).casefold(), by_spelling, n=1):
        return RulecraftError(f"Unknown {what} {name!r}. Did you mean {by_spelling[close[0]]!r}?")
    shown = ", ".join(map(repr, list(choices)[:_CHOICES_SHOWN]))
    more = ", ..." if len(choices) > _CHOICES_SHOWN else ""
    return RulecraftError(f"Unknown {what} {name!r}. Choose from: {shown}{more}.")


def check_choice(what: str, name: object, choices: Collection[object]) -> None:
    """Raise `unknown` unless the name is among the choices."""
    if name not in tuple(choices):
        raise unknown(what, name, choices)
