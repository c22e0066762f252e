"""The report's pieces of HTML. Users' text stays text in each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

from toolz import partition_all

from rulecraft.review.report.glossary import meaning_of
from rulecraft.support.display import in_order
from rulecraft.support.listings import Cell, Listing, clauses

# More columns than these would not fit a printed page, so a table is dealt into several.
_MOST_COLUMNS, _MOST_DEALT = 18, 8
_WORDY = ("conditions", "column", "actual")


def safe(text: str) -> str:
    return escape(in_order(text))


def words(*sentences: str) -> str:
    return f"<p>{safe(' '.join(filter(None, sentences)))}</p>" if any(sentences) else ""


def tiles(figures: Mapping[str, str]) -> str:
    each = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())
    return f'<dl class="figures">{"".join(each)}</dl>'


def glossary(meanings: Iterable[tuple[str, str]]) -> str:
    each = (f"<div><dt>{safe(name)}</dt> <dd>{meaning}</dd></div>" for name, meaning in meanings)
    return f'<dl class="glossary">{"".join(each)}</dl>'


def table(listing: Listing, topic: str, keys: int = 1) -> str:
    """The table, and a sentence on each of its columns. The first `keys` columns identify a row."""
    count, own = len(listing.names), range(keys)
    others = range(keys, count)
    hands = (
        partition_all(_MOST_DEALT, others)
        if count > _MOST_COLUMNS or topic == "confusion"
        else [others]
    )
    tables = (_table(listing, topic, [*own, *hand], linked=not i) for i, hand in enumerate(hands))
    return "".join(tables) + glossary(
        dict(meaning_of(topic, name) for name in listing.names).items()
    )


def _table(listing: Listing, topic: str, places: Sequence[int], linked: bool) -> str:
    """`also_takes` goes under the conditions. Each cell is labelled, for narrow screens."""
    (head, *body), names, numeric = listing.shown(), listing.names, listing.numeric()
    places = [i for i in places if names[i] != "also_takes"]
    labels = [
        safe(text if names[i].startswith("predicted ") else text.replace("_", " ", 1))
        for i, text in enumerate(head)
    ]
    kinds = [
        "words" if name in _WORDY else "number" if n else "answer"
        for name, n in zip(names, numeric, strict=True)
    ]

    def cells(texts: Sequence[str], values: Sequence[Cell]) -> Iterator[str]:
        for i in places:
            exact = f' data-value="{values[i]}"' if numeric[i] and values[i] is not None else ""
            content = " ".join(
                f"<span>{escape(each)}</span>" for each in clauses(in_order(texts[i]))
            )
            if names[i] == "conditions" and (extra := texts[names.index("also_takes")]):
                content += f"<small>also takes {safe(extra)}</small>"
            if not texts[i]:
                content = ""
            yield f'<td class="{kinds[i]}" data-label="{labels[i]}"{exact}>{content}</td>'

    def row(texts: Sequence[str], values: Sequence[Cell]) -> str:
        anchor = f' id="rule-{values[0]}"' if topic == "rules" and linked else ""
        return f"<tr{anchor}>{''.join(cells(texts, values))}</tr>\n"

    heads = "".join(f'<th class="{kinds[i]}">{labels[i]}</th>' for i in places)
    return (
        f'<div class="listing {topic}"><table>\n<thead><tr>{heads}</tr></thead>\n'
        f"<tbody>\n{''.join(map(row, body, listing.rows, strict=True))}</tbody></table></div>"
    )
