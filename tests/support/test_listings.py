import csv
import io

import pytest
from markdown_it import MarkdownIt

from rulecraft.errors import RulecraftError
from rulecraft.support.listings import Listing

SHARES = Listing(
    ("home", "rows", "share"),
    (("rent", 1200, 1 / 3), ("日本", None, 0.5)),
    {"rows": ",", "share": ".1%"},
    ("A note.",),
)
HOSTILE = (
    *("<script>alert(1)</script>", "a|b", "*x* _y_ `z` ~~w~~", "[a](b)", "&amp;", "a\\|b\\"),
    *("<http://a.b>", "<1@a.b>", "unit_price <= 5", "![x](y)", "__a__"),
)


def test_text_is_aligned_by_display_width():
    assert str(SHARES).splitlines() == [
        "home   rows  share",
        "rent  1,200  33.3%",
        "日本         50.0%",
        "",
        "A note.",
    ]


def test_long_cells_break_between_clauses():
    clauses = [f"column number {i} <= {i}.5" for i in range(6)]
    lines = str(Listing(("conditions",), ((" and ".join(clauses),),))).splitlines()[1:]
    assert len(lines) == 3
    assert all(any(clause in line for line in lines) for clause in clauses)


def test_control_characters_do_not_reach_a_terminal():
    listing = Listing(("a\x1b[2J",), (("b\r\n\x07",),), notes=("\x1b",))
    for text in (str(listing), listing.to_markdown(), listing.to_html()):
        assert text.replace("\n", "").isprintable()


def test_csv_keeps_numbers_in_full_and_disarms_formulas():
    listing = Listing(("=name", "x"), (("=1+1", -1 / 3), ("a\rb,\n", None)))
    rows = list(csv.reader(io.StringIO(listing.to_csv(), newline="")))
    assert rows == [["'=name", "x"], ["'=1+1", repr(-1 / 3)], ["a\rb,\n", ""]]


@pytest.mark.parametrize("text", HOSTILE)
def test_markdown_renders_text_as_itself(text):
    source = Listing(("a", "b"), ((text, "end"),)).to_markdown()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert ["".join(part.content for part in cell) for cell in cells] == ["a", "b", text, "end"]


def test_html_escapes_text():
    html = Listing(("<b>",), (("<i>",),), notes=("<u>",)).to_html()
    assert all(f"<{tag}>" not in html and f"&lt;{tag}&gt;" in html for tag in "biu")


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames_hold_the_values(library):
    frame = SHARES.to_frame(library)
    assert type(frame).__module__.startswith(library)
    assert frame.shape == (2, 3)
    assert frame["share"].to_numpy().tolist() == [1 / 3, 0.5]


def test_columns_and_dicts():
    assert SHARES["home"] == ["rent", "日本"]
    assert SHARES.to_dicts()[1] == {"home": "日本", "rows": None, "share": 0.5}
    with pytest.raises(RulecraftError, match="Did you mean 'share'"):
        SHARES["shares"]
