import os
import shutil
from hashlib import sha256
from importlib.util import find_spec

import pytest

import rulecraft as rc
from rulecraft.review.report import page as reporting
from tests.random_models import random_model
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
    margins = page.evaluate(
        """[...document.querySelectorAll("svg rect[stroke] ~ text")].map((text) =>
            text.parentElement.querySelector("rect").getBoundingClientRect().right
            - text.getBoundingClientRect().right)"""
    )
    assert len(margins) > 127
    assert min(margins) > 0


@pytest.mark.parametrize("seed", range(21))
def test_sections_follow_the_data_given(seed):
    model = random_model(seed)
    data = labelled_rows(model, 30, seed)
    unlabelled = {name: values for name, values in data.items() if name != "target"}
    for given, expected in ((None, []), (unlabelled, ["drift"]), (data, ["scores", "drift"])):
        html = rc.report(model, given)
        assert [name for name in ("scores", "drift") if f'id="{name}"' in html] == expected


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
    assert (html.count("Over 3 leaves"), html.count("The first 3 of 8")) == (2, 1)
