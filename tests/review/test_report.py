import os
import re
import shutil
import subprocess
from hashlib import sha256
from importlib.util import find_spec

import pytest

import rulecraft as rc
from rulecraft.review.report import page as reporting
from tests.random_models import random_model, random_scorecard
from tests.review.naive import TEXTBOOK, credit, credit_tree, labelled_rows

QUIET_BROWSER = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
HOSTILE = (
    "</script><script>window.ran=1</script>",
    '"><img src=absent.png onerror="window.ran=1">',
    "</title></pre></svg><b>&amp;",
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium or not find_spec("playwright"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Needs Chromium and playwright.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER.split())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report from a file, and checks afterwards that it asked for nothing and ran clean."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, path, requests, faults = context.new_page(), tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def open_report(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert (set(requests), faults) == ({path.as_uri()}, [])


def test_rules_sort_by_value(visit):
    page = visit(rc.report(credit_tree(), credit()))
    listed = rc.rules(credit_tree())
    by_rows = [str(rule) for _, rule in sorted(zip(listed["rows"], listed["rule"], strict=True))]
    for expected in (by_rows, by_rows[::-1]):
        page.locator("#rules").get_by_role("button", name="rows").click()
        assert page.locator("#rules td:first-child").all_inner_texts() == expected


def test_code_is_copied_exactly(visit):
    tree = rc.fit({"a\r\nb": ["x\ry", "<é\x85>", "&amp;"]}, list("pqr"), **TEXTBOOK)
    page = visit(rc.report(tree))
    choices = {"Python": rc.to_python(tree), "SQL: postgres": rc.to_sql(tree, "postgres")}
    for choice, code in choices.items():
        page.select_option("#code select", choice)
        page.click("#code button")
        page.get_by_text("Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == code
        assert page.locator("pre:visible").text_content() == code


def test_hostile_names_stay_text(visit):
    first, second, third = HOSTILE
    data = {first: list(HOSTILE), third: [second, first, third]}
    page = visit(rc.report(rc.fit(data, third, **TEXTBOOK), data))
    assert page.evaluate("window.ran") is None
    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
    assert page.title() == f"Rules for {third}"
    for section in ("rules", "drift", "importance", "scores", "code"):
        assert first in page.inner_text(f"#{section}")


def test_text_stays_inside_its_card(visit):
    page = visit(rc.report(rc.fit(credit(), "Status", max_leaves=64, **TEXTBOOK)))
    page.evaluate("document.getElementById('drawn').style.display = 'block'")
    margins = page.evaluate(
        """[...document.querySelectorAll("#drawn rect[stroke] ~ text")].map((text) =>
            text.parentElement.querySelector("rect").getBoundingClientRect().right
            - text.getBoundingClientRect().right)"""
    )
    assert len(margins) > 127
    assert min(margins) > 0


@pytest.mark.parametrize("seed", range(29))
def test_sections_follow_the_data_given(seed):
    model = random_model(seed) if seed < 21 else random_scorecard(seed)
    data = labelled_rows(model, 30, seed)
    unlabelled = {name: values for name, values in data.items() if name != "target"}
    cases = (
        (None, "No data was given"),
        (unlabelled, "no values of target"),
        (data, "are fair only"),
    )
    for given, words in cases:
        html = rc.report(model, given, reference=given if seed % 2 else None)
        assert words in html
        assert ('id="drift"' in html) == (given is not None)
        assert ("is tree 0 alone" in html) == isinstance(model, rc.Forest)


def test_the_heading_identifies_the_saved_file(tmp_path):
    rc.save(credit_tree(), tmp_path / "m.json")
    digest = sha256((tmp_path / "m.json").read_bytes()).hexdigest()
    assert f"SHA-256 {digest[:16]}" in rc.report(rc.load(tmp_path / "m.json"))


def test_a_large_model_is_cut_short_and_says_so(monkeypatch):
    for limit in ("MOST_LEAVES_PICTURED", "MOST_RULES_LISTED", "MOST_LEAVES_AS_CODE"):
        monkeypatch.setattr(reporting, limit, 3)
    html = rc.report(credit_tree())
    assert "<svg" not in html
    assert "<pre" not in html
    assert (html.count("Over 3 rules"), html.count("The first 3 of 8")) == (2, 1)


@pytest.mark.parametrize("width", [390, 1280, 1920])
def test_every_rule_is_in_view_and_linked_at_any_width(visit, width):
    data = {"a long name " * 17 if name == "Income" else name: x for name, x in credit().items()}
    page = visit(rc.report(rc.fit(data, "Status", max_leaves=16, **TEXTBOOK), data))
    page.set_viewport_size({"width": width, "height": 800})
    rights = "els => els.map((el) => el.getBoundingClientRect().right)"
    leaves = page.locator(".picture a:visible")
    assert leaves.count() == 16
    assert max(page.locator(".picture a, #rules td, section").evaluate_all(rights)) <= width
    assert re.search(r"name ' <= \d", " ".join(page.inner_text(".picture").split()))
    leaves.nth(4).click()
    assert page.inner_text("tr:target td:first-child") == "5"
    page.click("tr:target a")
    assert page.evaluate("document.activeElement.getAttribute('href')") == "#rule-5"


def test_a_right_to_left_name_stays_between_its_bounds(visit):
    name, family = "גיל הלקוח", "👨\u200d👩\u200d👧"
    page = visit(
        rc.report(rc.fit({name: [29, 30, 55, 56]}, ["a", family, family, "a"], **TEXTBOOK))
    )
    left_of = """(parts) => {
        const text = document.querySelector("#rule-2 .words span").firstChild;
        return parts.map((part) => {
            const range = new Range(), at = text.data.indexOf(part);
            range.setStart(text, at);
            range.setEnd(text, at + part.length);
            return range.getBoundingClientRect().left;
        });
    }"""
    lefts = page.evaluate(left_of, ["29.5", name, "<=", "55.5"])
    assert lefts == sorted(lefts)
    assert family in page.inner_text("#rule-2")
    assert family in page.text_content("#drawn")
    assert "\u200e &lt;=" in rc.to_svg(rc.fit({name: [1, 2]}, ["a", "b"], **TEXTBOOK))


def test_the_menu_and_the_code_agree_after_going_back(visit):
    page = visit(rc.report(credit_tree()))
    page.select_option("#code select", "SQL: sqlite")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(200)
    shown = page.locator("pre").evaluate_all("blocks => blocks.findIndex((each) => !each.hidden)")
    assert shown == page.locator("#code select").evaluate("menu => menu.selectedIndex")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_a_printed_page_keeps_every_column_and_heading_legible(visit, tmp_path):
    tree = rc.fit(credit(), "Marital", max_leaves=40, **TEXTBOOK)
    page = visit(rc.report(tree, credit()))
    page.pdf(path=tmp_path / "r.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "r.pdf", "-"], text=True)
    sheets = text.split("\f")[:-1]
    assert all(tree.fingerprint in sheet for sheet in sheets)
    assert re.search(r"actual.*recall +precision", text)
    listing = [sheet for sheet in sheets if re.search(r"%.*%.*%.* \d\.\d{4}\n", sheet)]
    assert len(listing) > 1
    assert all(re.search(r"rule +conditions.*psi", sheet) for sheet in listing)
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less the margins
    page.emulate_media(media="print")
    sizes = "els => els.map((el) => parseFloat(getComputedStyle(el).fontSize) * 0.75)"
    assert min(page.locator("section :visible").evaluate_all(sizes)) >= 7
    assert page.evaluate("document.documentElement.scrollWidth") <= 718


def test_the_page_says_how_it_was_fitted_and_explains_shrinkage():
    tree = rc.fit(credit(), "Status", max_leaves=4, shrinkage=50, **TEXTBOOK)
    html = rc.report(rc.set_cutoff(tree, probability=0.4), credit())
    for words in ("max_leaves=4) on 4,454 rows, then set_cutoff", "(shrinkage)", "Gains chart"):
        assert words in html
    assert "(shrinkage)" not in rc.report(credit_tree())


def test_a_long_table_is_shuffled_in_part_and_says_so(monkeypatch):
    monkeypatch.setattr(reporting, "_LEAST_SHUFFLED", 500)
    assert "Shuffled on" not in rc.report(credit_tree(), credit())
    monkeypatch.setattr(reporting, "_MOST_TREE_VISITS", 1)
    assert "Shuffled on 500 of the rows" in rc.report(credit_tree(), credit())
