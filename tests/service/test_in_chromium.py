"""The service's page and the report, in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.serving import MARKUP, model_with_markup, serving
from support.shop import read_csv, write_csv

import metatd

PHONE = {"width": 375, "height": 700}
REVIEW = "m", "--review", "queue.csv", "--corrections", "fixes.csv"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("These tests need Chromium. On Debian: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, cli):
    """Opens a page, which must raise no error and fetch nothing from elsewhere."""
    model_with_markup().save("m")
    contexts, faults = [], []

    def open_page(address):
        contexts.append(browser.new_context(viewport=PHONE))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def assert_plain_and_narrow(page):
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_typed_text_gets_its_place_in_the_tree_and_its_reasons(visit):
    with serving("m") as address:
        page = visit(address)
        page.fill("#text", f"a crisp one {MARKUP}")
        expect(page.locator("#tree li li .given")).to_contain_text(f"Apples {MARKUP}")
        expect(page.locator("#tree .above").first).to_contain_text("Food")
        expect(page.locator("#reasons")).to_contain_text(f"crisp cox {MARKUP}")
        page.fill("#query", "apples")
        page.press("#query", "Enter")
        expect(page.locator("#found .current")).to_contain_text(f"a/1 Apples {MARKUP}")
        assert_plain_and_narrow(page)


def test_rows_are_reviewed_by_keyboard(visit):
    texts = [f"crisp {MARKUP}", "soft blade", "no idea"]
    write_csv("queue.csv", [("text",), *zip(texts)])
    second = metatd.load("m").predict(texts)[1].suggestions[1].id
    with serving(*REVIEW) as address:
        page = visit(address)
        expect(page.locator("#row-text")).to_have_text(texts[0])
        assert_plain_and_narrow(page)
        page.keyboard.press("Enter")
        expect(page.locator("#row-text")).to_have_text(texts[1])
        page.keyboard.press("2")
        page.keyboard.press("Enter")
        expect(page.locator("#row-text")).to_have_text(texts[2])
        page.keyboard.type("/saws\n")
        expect(page.locator("#chosen")).to_contain_text("Saws")
        page.keyboard.press("Enter")
        expect(page.locator("#place")).to_have_text("All done")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#place")).to_have_text("Row 4 (decided)")
    decided = [(row["text"], row["label"]) for row in read_csv("fixes.csv")]
    assert decided == list(zip(texts, ["a/1", second, "saws"], strict=True))


def test_two_browsers_on_one_row_lose_nothing(visit):
    write_csv("queue.csv", [("text",), ("crisp cox",)])
    with serving(*REVIEW) as address:
        one, other = visit(address), visit(address)
        for page in (one, other):
            expect(page.locator("#row-text")).to_have_text("crisp cox")
        one.keyboard.press("Enter")
        expect(one.locator("#place")).to_have_text("All done")
        other.keyboard.press("2")
        other.keyboard.press("Enter")
        expect(other.locator("#notice")).to_contain_text("Someone else has just given this row")
        assert [row["label"] for row in read_csv("fixes.csv")] == ["a/1"]
    other.keyboard.press("Enter")
    expect(other.locator("#notice")).to_contain_text("Not saved")


def test_the_page_asks_for_the_token(visit):
    with serving("m", "--token", "secret") as address:
        page = visit(address)
        page.fill("#token", "wrong")
        page.press("#token", "Enter")
        expect(page.locator("#notice")).to_have_text("That is not the token.")
        page.fill("#token", "secret")
        page.press("#token", "Enter")
        expect(page.locator("#about")).to_contain_text("5 classes")


def test_the_report_shows_a_case_worked_out_on_paper(visit, cli):
    rows = [("crisp cox", "a/1"), ("hack blade", "saws"), ("hack blade", "pears"), ("", "saws")]
    rows += [(f"crisp cox {MARKUP}", "pears")] * 2
    write_csv("test.csv", [("text", "label"), *rows])
    cli("evaluate", "m", "test.csv", "--report", "report.html")
    page = visit(Path("report.html").resolve().as_uri())

    def table(title):
        rows = page.locator(f"h2:text-is('{title}') ~ table").first.locator("tr:has(td)")
        return [" ".join(row.split()) for row in rows.all_inner_texts()]

    assert table("Quality by level") == ["Level 1 66.7%", "Level 2 33.3%"]
    assert table("Where paths go wrong") == ["Level 1 1", "Level 2 2", "No answer 1"]
    assert table("Quality by class size") == ["1 or 2 6 40.0% 33.3% 36.4%"]
    assert table("Most confused classes")[0] == f"2 pears Pears a/1 Apples {MARKUP}"
    assert sum(f"crisp cox {MARKUP}" in row for row in table("Most confident errors")) == 2
    assert page.locator("svg polyline").count() == 2
    assert_plain_and_narrow(page)
