"""The service's page and the report, in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import bilingual
from support.browser import LAPTOP, PHONE, assert_plain_and_narrow, chromium, press, watched_pages
from support.serving import MARKUP, model_with_markup, serving
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.slow

REVIEW = "m", "--review", "queue.csv", "--ledger", "l.db", "--order", "file"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, cli):
    model_with_markup().save("m")
    with watched_pages(browser) as open_page:

        def visit_as(address, name=None, viewport=PHONE):
            page = open_page(address, viewport)
            if name:
                expect(page.locator("#name")).to_be_focused()
                page.keyboard.type(f"{name}\n")
                expect(page.locator("#place")).not_to_be_empty()
            return page

        yield visit_as


def finals(cli, column="final_label"):
    cli("merge", "queue.csv", "--ledger", "l.db", "-o", "done.csv")
    return [row[column] for row in read_csv("done.csv")]


def test_names_come_in_the_browsers_language(browser, cli):
    metatd.train(bilingual.TEXTS, bilingual.LABELS, bilingual.TAXONOMY).save("m")
    with serving("m") as address, browser.new_context(locale="de-DE") as context:
        page = context.new_page()
        page.goto(address)
        page.fill("#text", "a crisp one")
        expect(page.locator("#tree li li .given")).to_contain_text("Äpfel")
        expect(page.locator("#tree .above").first).to_contain_text("Lebensmittel")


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


def test_fifty_rows_by_keyboard_alone(visit, cli, shop, model):
    model.save("m")
    write_csv("queue.csv", [("text",), *zip(shop.test_texts[:50])])
    expected = []
    with serving(*REVIEW) as address:
        page = visit(address, "Ann", LAPTOP)
        assert_plain_and_narrow(page)
        for number, prediction in enumerate(model.predict(shop.test_texts[:50])):
            expect(page.locator("#row-text")).to_have_text(shop.test_texts[number])
            label = prediction.labels[0]
            keys = ["Enter"]
            if number % 10 == 1:
                label = prediction.suggestions[1].id
                keys = ["2", "Enter"]
            elif number % 10 == 2:
                label = ""
                keys = ["u"]
            elif number % 10 == 3:
                label = "321"
                page.keyboard.type(f"/{shop.taxonomy.name(label)}\n")
                expect(page.locator("#chosen")).to_contain_text(label)
                expect(page.locator("#query")).not_to_be_focused()
            elif number % 10 == 4:
                for key, label in [
                    ("t", "0"),
                    ("ArrowDown", "1"),
                    ("ArrowRight", "10"),
                    ("ArrowRight", "100"),
                ]:
                    press(page, key)
                    expect(page.locator("#found :focus code")).to_have_text(label)
                press(page, "Enter")
            elif number % 10 == 5:
                page.keyboard.type("cdoubtful\n")
            press(page, *keys)
            expected.append(label)
        expect(page.locator("#place")).to_have_text("All done")
        expect(page.locator("#done")).to_have_text("50 of 50 decided")
        press(page, "ArrowLeft")
        expect(page.locator("#place")).to_have_text("Row 51 (decided)")
        with page.expect_download() as download:
            page.click("#download")
        assert [row["final_label"] for row in read_csv(download.value.path())] == expected
    assert finals(cli) == expected
    assert finals(cli, "decided_comment")[5::10] == ["doubtful"] * 5


def test_copies_a_selection_and_undo(visit, cli):
    texts = ["crisp cox", "Crisp cox", "crisp cox 2024", "soft one", "soft two", "hack blade"]
    write_csv("queue.csv", [("id", "text"), *enumerate(texts)])
    with serving(*REVIEW, "--id", "id") as address:
        page = visit(address, "Ann")
        expect(page.locator("#copies label")).to_contain_text(
            ["1 identical row (id 1) a/1 Apples", "crisp cox 2024 (id 2) a/1 Apples"]
        )
        press(page, "Enter")
        assert finals(cli) == ["a/1"] * 3 + [""] * 3
        press(page, "z")
        expect(page.locator("#saved")).to_have_text("Took back 3 rows.")
        press(page, "n", "Enter", "l")
        assert finals(cli) == ["a/1"] + [""] * 5
        page.keyboard.type("fsoft\n")
        expect(page.locator("#rows tbody tr")).to_have_count(2)
        press(page, "a")
        page.keyboard.type("/saws\n")
        expect(page.locator("#give-selected")).to_contain_text("Saws")
        assert_plain_and_narrow(page)
        press(page, "g")
        assert finals(cli)[3:5] == ["saws", "saws"]
        press(page, "z", "ArrowDown", "x", "y")
        assert finals(cli)[3:5] == ["", "pears"]


def test_a_stale_tab_decides_only_the_row_that_it_shows(visit, cli):
    write_csv("queue.csv", [("text",), ("crisp cox",), ("hack blade",)])
    with serving(*REVIEW) as address:
        page = visit(address, "Ann")
        expect(page.locator("#row-text")).to_have_text("crisp cox")
    press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("Not saved")
    port = address.rstrip("/").rpartition(":")[2]
    write_csv("queue.csv", [("text",), ("hack blade",), ("crisp cox",)])
    with serving(*REVIEW, port=port):
        press(page, "Enter")
        expect(page.locator("#row-text")).to_have_text("hack blade")
    assert finals(cli) == ["", "a/1"]
    write_csv("queue.csv", [("text",), ("soft conference",)])
    with serving(*REVIEW, port=port):
        press(page, "Enter")
        expect(page.locator("#notice")).to_contain_text("no longer in the queue")
    assert finals(cli) == [""]


def test_two_reviewers_get_different_rows_and_overwrite_only_knowingly(visit, cli):
    write_csv("queue.csv", [("text",), ("crisp cox",), ("hack blade",)])
    with serving(*REVIEW) as address:
        ann = visit(address, "Ann")
        bo = visit(address, "Bo")
        expect(bo.locator("#row-text")).to_have_text("hack blade")
        press(bo, "l")
        expect(bo.locator("#rows tbody tr")).to_have_count(2)
        press(bo, "Enter")
        expect(bo.locator("#row-text")).to_have_text("crisp cox")
        press(ann, "Enter")
        press(bo, "2", "Enter")
        expect(bo.locator("#notice")).to_contain_text("Ann has just given this row")
        assert finals(cli, "decided_by") == ["Ann", ""]
        press(bo, "Enter")
        assert finals(cli, "decided_by") == ["Bo", ""]


def test_uncodable_and_undo_outlast_a_conflict_and_the_classify_view(visit, cli):
    write_csv("queue.csv", [("text",), ("crisp cox",), ("hack blade",)])
    with serving(*REVIEW) as address:
        ann = visit(address, "Ann")
        bo = visit(address, "Bo")
        press(bo, "l", "Enter")
        press(ann, "Enter")
        press(bo, "u")
        expect(bo.locator("#notice")).to_contain_text("Ann has just given this row")
        press(bo, "Enter")
        assert (finals(cli), finals(cli, "decided_by")) == (["", ""], ["Bo", ""])
        bo.click("#to-classify")
        expect(bo.locator("#text")).to_be_focused()
        bo.click("#from-classify")
        press(bo, "z")
    assert finals(cli) == ["a/1", ""]


def test_double_coding_with_markup_in_every_field(visit, cli):
    write_csv(
        "queue.csv",
        [
            (f"id {MARKUP}", f"text {MARKUP}"),
            *((f"{n}{MARKUP}", f"crisp {MARKUP} {n}") for n in "12"),
        ],
    )
    flags = "--id", f"id {MARKUP}", "--text", f"text {MARKUP}", "--double-share", "1"
    with serving(*REVIEW, *flags) as address:
        ann = visit(address, f"Ann {MARKUP}")
        expect(ann.locator("#copies")).to_contain_text(MARKUP)
        expect(ann.locator("#offers")).to_contain_text(f"crisp cox {MARKUP}")
        assert_plain_and_narrow(ann)
        ann.keyboard.type(f"c{MARKUP}\n")
        press(ann, "Enter")
        bo = visit(address, "Bo")
        expect(bo.locator("#kind")).to_contain_text("Coded twice")
        expect(bo.locator("#history")).to_be_empty()
        press(bo, "u", "d")
        expect(bo.locator("#figures")).to_contain_text("Agreement: 0.0% of 2")
        expect(bo.locator("#history")).to_contain_text(
            f"Ann {MARKUP}: a/1 Apples {MARKUP} {MARKUP}"
        )
        assert_plain_and_narrow(bo)
        press(bo, "1", "Enter", "l")
        expect(bo.locator("#rows thead")).to_contain_text(f"text {MARKUP}")
        assert_plain_and_narrow(bo)
    assert finals(cli) == ["a/1", ""]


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


def test_spot_checks_that_fail_fill_the_queue(visit, cli, shop, model):
    model.save("m")
    write_csv("new.csv", [("text",), *zip(shop.test_texts)])
    cli("predict", "m", "new.csv", "--precision", "0.9", "-o", "queue.csv")
    with serving(*REVIEW) as address:
        page = visit(address, "Ann")
        expect(page.locator("#figures")).to_contain_text("estimated only")
        expect(page.locator("#kind")).to_contain_text("its answer is hidden")
        press(page, "u", "u", "u", "u", "u")
        expect(page.locator("#figures .warning")).to_contain_text("failed their spot checks")
        expect(page.locator("#done")).to_have_text("5 of 300 decided")
        assert_plain_and_narrow(page)
        verdict = page.locator("#figures .warning").inner_text()
    assert verdict in cli("merge", "queue.csv", "--ledger", "l.db", "-o", "done.csv").err
    assert set(finals(cli)) == {""}
