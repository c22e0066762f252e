"""A law, and the search for a small case that breaks it."""

from collections.abc import Callable, Mapping
from math import ceil
from random import Random
from typing import Any

from attrs import frozen
from hypothesis import Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from rulecraft.support.options import check_number

Case = Mapping[str, Any]

EXAMPLES = 200


class BrokenLaw(AssertionError):
    """A function broke a law. The message names it, and shows a small case."""


@frozen(repr=False)
class Law:
    """`fault(**case)` says what is wrong in a case, or gives None if the law holds there.

    A law whose cases are slow tries only a `share` of the examples.
    """

    name: str
    cases: st.SearchStrategy[Case]
    fault: Callable[..., str | None]
    share: float = 1.0

    def check(self, *, examples: int = EXAMPLES, seed: int = 0) -> None:
        """Raise BrokenLaw if one of this many random cases breaks the law."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        check_number("examples", examples, 1, whole=True)
        count = ceil(self.share * examples)
        # Hypothesis's explanations take long, and the message has no place for them.
        phases = set(settings().phases) - {Phase.explain}
        search = settings(
            max_examples=count, phases=phases, database=None, deadline=None, derandomize=False
        )
        try:
            case = find(self.cases, self._fault_in, settings=search, random=Random(seed))
        except NoSuchExample:
            return
        shown = ", ".join(f"{name} = {value!r}" for name, value in case.items())
        fault = self._fault_in(case) or "it failed once but not again, so it is not repeatable"
        raise BrokenLaw(f"{self.name}\n  with {shown}\n  {fault}")

    def _fault_in(self, case: Case) -> Any:
        try:
            return self.fault(**case)
        except Exception as error:  # a crash on valid input breaks any law
            return f"it raised {error!r}"

    def __repr__(self) -> str:
        return self.name
