"""The app's review screen, on records with two codes, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect
from support.browser import LAPTOP, PHONE, assert_plain_and_narrow, chromium, press, watched_pages
from support.opening import app_started, bearer
from support.serving import MARKUP, client_of
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.slow

FRUITS = [("id", "name"), ("A", f"Apples {MARKUP}"), ("P", "Pears"), ("L", "Lemons")]
TOOLS = [("id", "name"), ("S", "Saws"), ("H", "Hammers"), ("D", "Drills")]
RULES = [("pattern", "label"), ("claw*", "H")]
RECORDS = [
    ("id", "food", "gear", f"shop {MARKUP}", "fruit"),
    ("r/1", f"red apples {MARKUP}", "long saws", f"north {MARKUP}", ""),
    ("r/2", "ripe pears", "long saws", "south", ""),
    ("r/3", "sour lemons", "claw hammers", "east", "L"),
    ("r/4", "green apples", "power drills", "west", ""),
]
ENTER_AS_THE_NEXT_ROW_APPEARS = """() => {
    const enter = new KeyboardEvent("keydown", { key: "Enter", bubbles: true });
    const press = () => document.body.dispatchEvent(enter);
    const observer = new MutationObserver(() => setTimeout(press));
    observer.observe(document.querySelector("#place"), { childList: true });
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def untouched_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    project = metatd.Project(folder / "project")
    for name, rows in [("fruits", FRUITS), ("tools", TOOLS), ("rules", RULES), ("may", RECORDS)]:
        write_csv(folder / f"{name}.csv", rows)
    project.add_taxonomy("fruit", folder / "fruits.csv", text="food", label="fruit")
    project.add_taxonomy("tool", folder / "tools.csv", text="gear", rules=folder / "rules.csv")
    project.add_batch(folder / "may.csv", name="may day")
    return folder / "project"


@pytest.fixture
def link(untouched_project, cli):
    shutil.copytree(untouched_project, "project")
    with app_started("project", "--no-browser", "--port", "0") as (_, link):
        yield link


@pytest.fixture
def visit(browser, link):
    with watched_pages(browser) as open_page:

        def visit_record(row, viewport=LAPTOP):
            page = open_page(link, viewport)
            expect(page.locator("#menu a").first).to_be_attached()
            open_record(page, row)
            return page

        yield visit_record


def open_record(page, row):
    page.evaluate(f"location.hash = '#/review/may%20day/{row}'")
    expect(page.locator("#place")).to_contain_text(f"Row {row},")


def exported(cli, column):
    """Each record's cells of that kind, for its fruit and its tool."""
    cli("project", "export", "project", "may day", "-o", "done.csv")
    return [(row[f"fruit_{column}"], row[f"tool_{column}"]) for row in read_csv("done.csv")]


def search_for(page, words):
    page.keyboard.type(f"/{words}\n")
    expect(page.locator("#query")).not_to_be_focused()


def test_records_with_two_codes_by_keyboard(visit, cli):
    page = visit(2)
    expect(page.locator("#row-text p")).to_have_text([f"red apples {MARKUP}", "long saws"])
    expect(page.locator("#other-cells")).to_contain_text(f"north {MARKUP}")
    expect(page.get_by_role("link", name="History")).to_have_attribute("href", "#/history/r%2F1")
    assert_plain_and_narrow(page)

    # Nothing is saved before the last Enter, and one Undo takes all of it back.
    press(page, "1", "Enter")
    expect(page.locator("#copies")).to_contain_text("also answers 1 identical row")
    assert exported(cli, "label")[:2] == [("", ""), ("", "")]
    press(page, "Enter")
    assert exported(cli, "label")[:2] == [("A", "S"), ("", "S")]
    press(page, "z")
    expect(page.locator("#saved")).to_have_text("Took back fruit and tool.")
    assert exported(cli, "label")[:2] == [("", ""), ("", "")]
    search_for(page, "lemons")
    press(page, "Enter", "Enter")

    # A spot check gives nothing away, and the code that came with the file is not sent.
    open_record(page, 4)
    expect(page.locator("#kind")).to_contain_text("its answer is hidden")
    expect(page.locator("#codes")).not_to_contain_text("Hammers")
    expect(page.locator("#offers [aria-pressed=true], #review a")).to_have_count(0)
    search_for(page, "hammers")
    press(page, "Enter")

    # A code that is settled already can be changed.
    open_record(page, 3)
    press(page, "u")
    press(page, "ArrowLeft", "ArrowDown")
    search_for(page, "drills")
    press(page, "Enter")

    press(page, "l")
    page.click("#list-codes >> text=tool")
    expect(page.locator("#rows thead")).to_contain_text("gear")
    press(page, "ArrowDown", "ArrowDown", "ArrowDown", "x", "y", "r")
    expect(page.locator("#place")).to_have_text("Row 5, id r/4")
    press(page, "Enter")
    expect(page.locator("#place")).to_have_text("All done")
    expect(page.locator("#review a")).to_have_attribute("href", "#/")
    assert exported(cli, "label") == [("L", "S"), ("", "D"), ("L", "H"), ("A", "D")]
    assert [fruit for fruit, _ in exported(cli, "source")] == ["person"] * 2 + ["given", "person"]


def test_a_phone_loses_nothing_to_a_failure_halfway(visit, link, cli):
    page = visit(5, PHONE)
    notice = page.locator("#notice")
    page.click("#offers button:has-text('Apples')")
    page.click("#accept")
    page.click("#query")
    page.click("#found .line:has-text('Hammers')")
    page.route("**/tool/queue/decisions", lambda route: route.abort(), times=1)
    page.click("#accept")
    expect(notice).to_contain_text("Saved: fruit. Not saved: tool.")
    assert exported(cli, "label")[3] == ("A", "")
    assert_plain_and_narrow(page)

    # Meanwhile someone else decides that code, and a new version comes into use.
    address, _, token = link.partition("#token=")
    with client_of(address, headers=bearer(token) if token else {}) as client:
        record = client.get("batches/may day/records/5").json()
        rows = [{"key": record["codes"]["tool"]["current"]["key"]}]
        decision = {"reviewer": "Bo", "rows": rows, "labels": ["S"]}
        client.post("batches/may day/tool/queue/decisions", json=decision).raise_for_status()
        job = client.post("project/taxonomies/tool/train", json={}).json()
        while job["state"] in ("waiting", "running"):
            page.wait_for_timeout(100)
            job = client.get(f"project/jobs/{job['id']}").json()
        assert job["state"] == "done"
    expect(page.locator("#chosen")).to_have_text("H Hammers")
    page.click("#accept")
    expect(notice).to_contain_text("Saved: fruit. Not saved: tool. Bo has just given this row")
    assert exported(cli, "label")[3] == ("A", "S")

    # A queue that is not ready is waited for, with no alarm.
    page.route("**/next", lambda route: route.fulfill(status=409, json={"detail": "Not yet."}))
    page.click("#accept")
    expect(page.locator("#pause")).to_contain_text("Getting the rows ready")
    expect(notice).to_be_empty()
    assert exported(cli, "label")[3] == ("A", "H")
    page.unroute("**/next")
    page.click("#undo")
    expect(page.locator("#saved")).to_have_text("Took back fruit and tool.")
    assert exported(cli, "label")[3] == ("", "S")


@pytest.mark.parametrize("typed", ["saws", "unusual", "yellow pears", "213", "Drills"])
def test_typing_outside_the_search_box_searches_and_decides_nothing(visit, cli, typed):
    page = visit(2)
    before = exported(cli, "source")
    page.keyboard.type(typed, delay=60)
    expect(page.locator("#query")).to_have_value(typed)
    expect(page.locator(".code.active .name")).to_have_text("fruit")
    assert exported(cli, "source") == before


@pytest.mark.parametrize("by", ["key", "mouse"])
def test_accepting_twice_in_a_hurry_leaves_the_next_row_alone(visit, cli, by):
    page = visit(3)
    press(page, "Enter")
    if by == "key":
        page.evaluate(ENTER_AS_THE_NEXT_ROW_APPEARS)
        page.keyboard.press("Enter")
    else:
        page.locator("#accept").dblclick(delay=200)
    press(page)
    expect(page.locator(".code.active .name")).to_have_text("fruit")
    assert [fruit for fruit, _ in exported(cli, "source")] == ["", "person", "given", ""]
