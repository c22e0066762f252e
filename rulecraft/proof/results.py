"""What verifying found."""

from collections.abc import Iterator

from attrs import frozen
from toolz import unique

from rulecraft.model.schema import Value
from rulecraft.model.text import plural, show_name, show_value
from rulecraft.support.listings import Listing

_DIFFERENCES_SHOWN = 3
_VALUES_SHOWN = 12


@frozen
class Mismatch:
    """A row, by the columns that the model tests, and the first output that was wrong for it.

    `source` says where the row came from. `rule` is the tree's rule for it, or None for
    other models, and `decided_by` names the columns that the rule tests.
    """

    source: str
    row: dict[str, Value]
    rule: int | None
    decided_by: tuple[str, ...]
    output: str
    expected: object
    found: object

    def __str__(self) -> str:
        cells = [f"{show_name(name)} = {_show(self.row[name])}" for name in self.decided_by]
        shown = cells[:_VALUES_SHOWN] + ["..."] * (len(cells) > _VALUES_SHOWN)
        rule = "" if self.rule is None else f", rule {self.rule}"
        return (
            f"{self.source}{rule}: {self.output} is {_show(self.found)}, "
            f"not {_show(self.expected)}\n  {', '.join(shown)}"
        ).rstrip()


@frozen
class Check:
    """One export, run on some rows. It is true if it ran, and agreed on them all.

    `rules` counts the leaves that those rows reach. `differing` counts every wrong row, and
    `differences` holds the first of them. `skipped` rows had a value that the engine cannot hold,
    and are not among `rows`. `failure` says why the export did not run to the end.
    `unrecognised` names a column that these rows seem to spell otherwise than training did.
    """

    target: str
    rows: int = 0
    rules: int = 0
    differing: int = 0
    differences: tuple[Mismatch, ...] = ()
    skipped: int = 0
    failure: str | None = None
    unrecognised: str | None = None

    def __bool__(self) -> bool:
        return self.rows > 0 and not self.differing and not (self.failure or self.unrecognised)


@frozen(repr=False)
class Verification:
    """The checks of a model with `rules` reachable leaves. It is true if they all are.

    `left_out` counts the witnesses that were not in the sample asked for.
    """

    checks: tuple[Check, ...]
    rules: int
    left_out: int = 0

    def __bool__(self) -> bool:
        return bool(self.checks) and all(self.checks)

    @property
    def differences(self) -> tuple[Mismatch, ...]:
        return tuple(difference for check in self.checks for difference in check.differences)

    def __str__(self) -> str:
        rows = tuple(
            (each.target, each.rows, f"{each.rules:,} of {self.rules:,}", _verdict(each))
            for each in self.checks
        )
        table = Listing(("target", "rows", "rules covered", "result"), rows, {"rows": ","})
        notes = ["\n".join(_notes(check)) for check in self.checks]
        notes += unique(show_name(c.unrecognised) for c in self.checks if c.unrecognised)
        if self.left_out:
            notes.append(f"The sample left out {plural(self.left_out, 'witness row')}.")
        return "\n\n".join(filter(None, [str(table), *notes]))

    def __repr__(self) -> str:
        return str(self)


def _verdict(check: Check) -> str:
    if check.differing:
        return plural(check.differing, "row differs", "rows differ")
    return "agrees" if check else "failed" if check.failure else "values not recognised"


def _notes(check: Check) -> Iterator[str]:
    target = show_name(check.target)
    if check.failure:
        yield f"{target}: {show_name(check.failure)}"
    if check.skipped:
        yield f"{target}: skipped {plural(check.skipped, 'row')} with a value that it cannot hold."
    yield from (f"{target}, {each}" for each in check.differences[:_DIFFERENCES_SHOWN])


def _show(value: object) -> str:
    if isinstance(value, Value):
        return "NaN" if value != value else show_value(value)
    return show_name(repr(value))
