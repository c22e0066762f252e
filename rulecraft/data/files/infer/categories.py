"""Text as categories, where people type one value in several ways."""

from toolz import groupby

from rulecraft.data.encode import from_codes
from rulecraft.data.files.infer import numbers
from rulecraft.data.files.infer.text_column import TextColumn
from rulecraft.data.files.options import file_option
from rulecraft.data.table import Series, loose_spelling
from rulecraft.errors import warn
from rulecraft.model.schema import Category, Column


def text_categories(column: TextColumn) -> Series:
    """Trimmed text, but as it stands where trimming would join two spellings."""
    levels: list[str | None] = [text or None for text in column.trimmed]
    twins = _close_spellings(column)
    for group in twins:
        if len({column.trimmed[i] for i in group}) < len(group):
            for i in group:
                levels[i] = column.raw[i]
    if twins:
        shown = "; ".join(" and ".join(f"{levels[i]!r:.40}" for i in g[:4]) for g in twins[:3])
        warn(
            f"Column {column.name!r} has values that differ only in case or spaces: {shown}"
            f"{'; ...' if len(twins) > 3 else ''}. They stay distinct. "
            "If they mean the same, correct the file."
        )
    return from_codes(column.name, column.codes, levels)


def known_categories(column: TextColumn, like: Column) -> Series:
    """Each text as the category that it is, or else the only one that it is but for its case."""
    alike = groupby(loose_spelling, like.categories) if set(column.raw) - {"", *like.codes} else {}

    def category(raw: str, trimmed: str) -> Category | None:
        if not trimmed:
            return raw if raw and raw.isspace() and raw in like.codes else None
        if raw in like.codes:
            return raw
        close = alike.get(loose_spelling(trimmed), ())
        return close[0] if len(close) == 1 else trimmed

    levels = list(map(category, column.raw, column.trimmed))
    unseen = (str(level) for level in levels if level is not None and level not in like.codes)
    if like.has_missing and (
        gap := min((t for t in unseen if t.lower() in numbers.GAPS), default="")
    ):
        warn(
            f"Column {column.name!r} has {gap!r}, which is read as an unseen category. "
            f"If it means that the value is missing, use {file_option('missing', gap)}."
        )
    return from_codes(column.name, column.codes, levels)


def _close_spellings(column: TextColumn) -> list[list[int]]:
    """The positions of texts that differ only in case or spaces, group by group."""
    loose = list(map(loose_spelling, column.trimmed))
    if len(set(loose)) == len(loose):
        return []
    in_order = sorted((i for i, text in enumerate(loose) if text), key=column.raw.__getitem__)
    return [group for group in groupby(loose.__getitem__, in_order).values() if len(group) > 1]
