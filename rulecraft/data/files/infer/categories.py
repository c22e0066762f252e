"""Text as categories, where people type one value in several ways."""

from collections.abc import Iterable

from attrs import evolve
from toolz import groupby

from rulecraft.data.conform import without_gaps
from rulecraft.data.encode import from_codes
from rulecraft.data.files.infer import numbers
from rulecraft.data.files.infer.text_column import TextColumn
from rulecraft.data.files.options import file_option
from rulecraft.data.table import Series, loose_spelling
from rulecraft.errors import warn
from rulecraft.model.schema import Category, Column
from rulecraft.model.spellings import READ_AS_NULL


def with_missing(series: Series, texts: Iterable[str]) -> Series:
    """The series without these texts, which it keeps on record as they stand and trimmed."""
    missing = {each for text in texts for each in (text, text.strip()) if each}
    return without_gaps(Series(evolve(series.column, missing=sorted(missing)), series.values))


def text_categories(column: TextColumn) -> Series:
    """Trimmed text, but as it stands where trimming would join two spellings."""
    (written, codes), gaps = column.written, _alike_gaps(column) | {""}
    levels = [None if text in gaps else text for text in column.trimmed]
    twins = _close_spellings(written, levels)
    for group in twins:
        if len({column.trimmed[i] for i in group}) < len(group):
            for i in group:
                levels[i] = written[i]
    if twins:
        shown = "; ".join(" and ".join(f"{levels[i]!r:.40}" for i in g[:4]) for g in twins[:3])
        warn(
            f"Column {column.name!r} has values that differ only in case or spaces: {shown}"
            f"{'; ...' if len(twins) > 3 else ''}. They stay distinct. "
            "If they mean the same, correct the file."
        )
    series = from_codes(column.name, codes, levels)
    changed = [pair for pair in zip(written, levels, strict=True) if pair[0] != pair[1]]
    spellings = sorted((raw, level) for raw, level in changed if level is not None)
    missing = [*column.declared, *(raw for raw, level in changed if level is None)]
    return with_missing(Series(evolve(series.column, spellings=spellings), series.values), missing)


def _alike_gaps(column: TextColumn) -> frozenset[str]:
    """The texts that pandas would all load as one missing value, if there are several."""
    texts, options = list(map(str.strip, column.written[0])), column.sheet.options
    found = READ_AS_NULL.intersection(texts)
    is_named = isinstance(options.missing, dict) and column.name in options.missing
    if len(found) < 2 or is_named or not column.declared.isdisjoint(["", *texts]):
        return frozenset()
    warn(
        f"Column {column.name!r} has {' and '.join(map(repr, sorted(found)))}, which pandas cannot "
        f"tell apart, so all are read as missing. To keep text, use {file_option('missing', '')}."
    )
    return found


def known_categories(column: TextColumn, like: Column) -> Series:
    """Each text as the category that it is, or else the only one that it is but for its case."""
    (written, codes), spelled = column.written, dict(like.spellings)
    alike = groupby(loose_spelling, like.categories) if set(written) - {"", *like.codes} else {}

    def category(raw: str, trimmed: str) -> Category | None:
        if not trimmed:
            return raw if raw and raw.isspace() and raw in like.codes else None
        if raw in like.codes or raw in spelled:
            return spelled.get(raw, raw)
        close = alike.get(loose_spelling(trimmed), ())
        return close[0] if len(close) == 1 else trimmed

    levels = list(map(category, written, column.trimmed, strict=True))
    unseen = (str(level) for level in levels if level is not None and level not in like.codes)
    if like.has_missing and (gap := min(filter(numbers.is_gap, unseen), default="")):
        warn(
            f"Column {column.name!r} has {gap!r}, which is read as an unseen category. "
            f"If it means that the value is missing, use {file_option('missing', gap)}."
        )
    return from_codes(column.name, codes, levels)


def _close_spellings(written: list[str], levels: list[str | None]) -> list[list[int]]:
    """The positions of texts that differ only in case or spaces, group by group."""
    loose = [loose_spelling(level or "") for level in levels]
    if len(set(loose)) == len(loose):
        return []
    in_order = sorted((i for i, text in enumerate(loose) if text), key=written.__getitem__)
    return [group for group in groupby(loose.__getitem__, in_order).values() if len(group) > 1]
