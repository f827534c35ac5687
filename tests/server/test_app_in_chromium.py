"""The app in a real browser, as people would use it, with no command but `metatd open`."""

import random
import re
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect
from support.browser import LAPTOP, PHONE, assert_plain_and_narrow, chromium, press, watched_pages
from support.businesses import write_businesses
from support.opening import app_started
from support.serving import MARKUP
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.slow

JOB_MILLISECONDS = 240_000
JOBS = {
    "10": ("Managers", ["manager", "director", "owner"]),
    "20": ("Drivers", ["driver", "courier", "haulier"]),
    "30": (f"Cleaners {MARKUP}", ["cleaner", "sweeper", "janitor"]),
}
ODD_NAME = "March <b>#3? 100% & more"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with watched_pages(browser) as open_page:
        yield lambda address, viewport=LAPTOP: open_page(address, viewport)


@contextmanager
def opened(port=0):
    with app_started("survey", "--no-browser", "--port", port) as (_, address):
        yield address


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def card_of(page, name):
    return page.get_by_role("article", name=name, exact=True)


def wait_for_heading(page, name):
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible(
        timeout=JOB_MILLISECONDS
    )


def check_screen(page, heading):
    """The screen with that heading is accessible, and fits a phone."""
    wait_for_heading(page, heading)
    viewport = page.viewport_size
    page.set_viewport_size(PHONE)
    assert_plain_and_narrow(page)
    page.set_viewport_size(viewport)


def choose_file(page, what, path):
    page.get_by_label(f"File of {what}").set_input_files(path)


def drop_file(page, path):
    make = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(make, [path, Path(path).read_text(encoding="utf-8")])
    page.locator(".drop:visible").dispatch_event("drop", {"dataTransfer": transfer})


def add_batch(page, path, name, month, text=None):
    link(page, "Add a batch").click()
    choose_file(page, "your spreadsheet", path)
    page.get_by_label("Name of this batch").fill(name)
    if text:
        expect(page.get_by_text("where the text was before")).to_be_visible()
        page.get_by_role("group", name="Which columns have the text").get_by_label(text).check()
    page.get_by_label("Month that it is for").fill(month)
    check_screen(page, "Add a batch")
    button(page, "Start coding").click()
    wait_for_heading(page, "Overview")


def review(page, batch, code_for):
    """Decides all that is offered. `code_for` takes the name of a code, and a record's id."""
    link(card_of(page, batch), "Review").click()
    check_screen(page, batch)
    decide_all(page, code_for)


def decide_all(page, code_for):
    expect(page.locator("#place")).not_to_be_empty()
    while row := re.match(r"Row \d+, id (\S+)", page.locator("#place").inner_text()):
        code = code_for(page.locator(".code.active .name").inner_text(), row[1])
        page.fill("#query", code)
        page.locator("#found .line", has=page.get_by_text(code, exact=True)).first.click()
        press(page, "Enter")
    link(page, "Back to the overview").click()


def download(page, batch, format, confirm="Download"):
    button(card_of(page, batch), "Download").click()
    page.get_by_label("Format").select_option(format)
    check_screen(page, f"Download {batch}")
    with page.expect_download() as downloading:
        button(page.get_by_role("dialog"), confirm).click()
    downloading.value.save_as(f"downloaded.{format}")
    return f"downloaded.{format}"


def rows_of(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_from_the_published_workbooks_to_a_coded_one(visit, published):
    index = published / "2017_NAICS_Index_File.xlsx"
    code_list = published / "2-6 digit_2017_Codes.xlsx"
    names = {str(code): name.strip() for _, code, name, *_ in rows_of(code_list)[2:] if code}
    entries = [(str(code), text) for code, text, *_ in rows_of(index)[1:] if str(code) in names]
    returns = {f"R{n}": entry for n, entry in enumerate(random.Random(0).sample(entries, 40))}
    workbook = openpyxl.Workbook()
    workbook.active.append(["Reference", "Activity", "Staff"])
    for staff, (id, (_, text)) in enumerate(returns.items()):
        workbook.active.append([id, text, staff])
    workbook.save("returns.xlsx")

    with opened() as address:
        page = visit(address)
        choose_file(page, "your code list", code_list)
        wait_for_heading(page, "2,196 classes on 5 levels")
        page.locator("summary", has_text="31-33").click()
        expect(page.locator("details", has_text="31-33").first).to_contain_text("311 Food Manu")
        button(page, "Yes, this is right").click()

        choose_file(page, "your spreadsheet", index)
        expect(page.get_by_label("Which column has codes already?")).to_have_value("NAICS17")
        page.get_by_label("Short name for this code").fill("industry")
        button(page, "Start coding").click()
        expect(page.locator("form .note.bad:visible")).to_contain_text("******")
        check_screen(page, "What is there to code?")
        expect(page.get_by_label("Short name for this code")).to_have_value("industry")
        button(page, "Treat those rows as uncoded").click()
        check_screen(page, "Learning and coding")
        page.reload()

        check_screen(page, "How often must an automatic code be right?")
        expect(page.locator(".option:has(:checked)")).to_contain_text(
            re.compile(r"9 in 10 automatic codes are right\s*About \d\d% of new rows")
        )
        button(page, "Continue").click()
        expect(card_of(page, "2017_NAICS_Index_File")).to_contain_text("20,057 came with a code")
        add_batch(page, "returns.xlsx", "returns", "2026-01", text="Activity")
        review(page, "returns", lambda _, id: returns[id][0])
        header, *rows = rows_of(download(page, "returns", "xlsx"))

    added = [f"industry_{part}" for part in ("label", "name", "source", "model", "by", "at")]
    assert list(header) == ["Reference", "Activity", "Staff", *added]
    assert [row[:3] for row in rows] == rows_of("returns.xlsx")[1:]
    assert [row[4] for row in rows] == [names[row[3]] for row in rows]
    assert sum(row[3] == returns[row[0]][0] for row in rows) >= 0.9 * len(returns)
    assert {row[5] for row in rows} == {"model", "person"}
    assert {row[6] for row in rows} == {"1"}


def write_survey():
    """Three batches, of which the first is coded. Returns the right codes by name and id."""
    write_businesses()
    write_csv("jobs.csv", [("code", "title"), *((code, job[0]) for code, job in JOBS.items())])
    rng = random.Random(0)
    truth = {}
    records = []
    for number, business in enumerate(read_csv("train.csv")[:614]):
        id = f"R/{number}"
        job = rng.choice(list(JOBS))
        truth["industry", id] = business["label"]
        truth["occupation", id] = job
        job_text = f"{rng.choice(JOBS[job][1])} in a {business['text']}"
        records.append([id, business["text"], job_text, MARKUP, business["label"], job])
    header = ["id", "Business", "Job", f"Note {MARKUP}", "SIC", "SOC"]
    write_csv("January <b>.csv", [header, *records[:600]])
    write_csv("february.csv", [row[:4] for row in [header, *records[600:606]]])
    write_csv("march.csv", [row[:4] for row in [header, *records[606:]]])
    return truth


def start_with_two_codes(page):
    check_screen(page, "Code a spreadsheet")
    drop_file(page, "taxonomy.csv")
    check_screen(page, "21 classes on 3 levels")
    button(page, "Yes, this is right").click()
    choose_file(page, "your spreadsheet", "January <b>.csv")
    page.get_by_label("Short name for this code").fill("industry")
    page.get_by_label("Name of this batch").fill("January")
    page.get_by_label("Month that it is for").fill("2026-01")
    texts = page.get_by_role("group", name="Which columns have the text to code?")
    texts.get_by_label("Job").uncheck()
    texts.get_by_label("Business").check()
    check_screen(page, "What is there to code?")
    button(page, "Start coding").click()
    wait_for_heading(page, "How often must an automatic code be right?")
    page.get_by_label("95 in 100").check()
    button(page, "Continue").click()

    link(page, "Add a code list").click()
    choose_file(page, "your code list", "jobs.csv")
    button(page, "Yes, this is right").click()
    texts.get_by_label("Job").check()
    page.get_by_label("Which column has codes already?").select_option("SOC")
    page.get_by_label("Short name for this code").fill("occupation")
    check_screen(page, "Add a code list")
    button(page, "Start coding").click()
    wait_for_heading(page, "How often must an automatic code be right?")
    button(page, "Continue").click()


def open_code(page, name):
    link(page, "Overview").click()
    link(page.locator(".codes"), name).click()


def add_member(page, name, label="Name", submit="Add"):
    """Returns their link."""
    page.get_by_label(label, exact=True).fill(name)
    button(page, submit).click()
    check_screen(page, f"The sign-in link of {name}")
    sign_in_link = page.get_by_label("Sign-in link", exact=True).input_value()
    button(page, "Done").click()
    expect(page.get_by_role("group", name="Members")).to_contain_text(name)
    return sign_in_link


def test_a_team_gives_two_codes_to_three_batches(visit):
    truth = write_survey()
    with opened() as address:
        sue = visit(address)
        start_with_two_codes(sue)
        open_code(sue, "industry")
        expect(sue.get_by_label("95 in 100")).to_be_checked()
        sue.get_by_label("Rows for two coders").fill("100")
        sue.get_by_label("Automatic rows to spot-check").fill("0")
        button(sue, "Save settings").click()
        expect(sue.get_by_text("The settings are saved.")).to_be_visible()
        link(sue, "Overview").click()
        add_batch(sue, "february.csv", "February", "2026-02")

        link(sue, "Team").click()
        add_member(sue, "Sue", "Your name", "Start a team")
        ann_link = add_member(sue, "Ann")
        ben_link = add_member(sue, "Ben <b>")
        link(sue, "Overview").click()

        # Ann follows her link, and Ben pastes his.
        ann = visit(ann_link)
        check_screen(ann, "Overview")
        assert "token" not in ann.url
        expect(
            ann.locator("a, button").filter(has_text=re.compile("Add|Download|Team"))
        ).to_have_count(0)
        ben = visit(f"{address}#/team", PHONE)
        check_screen(ben, "Sign in")
        ben.keyboard.type("not a token\n")
        expect(ben.get_by_role("alert").filter(has_text="not valid")).to_be_visible()
        ben.get_by_label("Your sign-in link or token").fill(ben_link)
        ben.keyboard.press("Enter")
        expect(ben.get_by_text("Only a supervisor can open this page.")).to_be_visible()
        link(ben, "Go to the overview").click()

        def bens_code(name, id):
            """His first industry is wrong."""
            if name == "industry" and not disputed:
                disputed.append(id)
                return "322" if truth[name, id] != "322" else "321"
            return truth[name, id]

        disputed = []
        review(ann, "February", lambda *record: truth[record])
        review(ben, "February", bens_code)
        expect(link(card_of(sue, "February"), "Settle 1 dispute")).to_be_visible()
        unfinished = read_csv(download(sue, "February", "csv", "Download anyway"))
        assert [row["id"] for row in unfinished if not row["industry_label"]] == disputed
        link(sue, "Settle 1 dispute").click()
        check_screen(sue, "February")
        decide_all(sue, lambda *record: truth[record])
        expect(card_of(sue, "February")).to_contain_text("Finished")
        for row in read_csv(download(sue, "February", "csv")):
            assert row["industry_label"] == truth["industry", row["id"]]
            assert row["occupation_label"] == truth["occupation", row["id"]]
            assert row[f"Note {MARKUP}"] == MARKUP

        # A second version codes March, until Sue goes back to the first.
        open_code(sue, "industry")
        button(sue, "Train now").click()
        expect(sue.get_by_role("heading", name="Version 2")).to_contain_text(
            "In use", timeout=JOB_MILLISECONDS
        )
        expect(sue.get_by_role("img", name="95% interval")).to_be_visible()
        check_screen(sue, "Versions")
        link(sue, "Overview").click()
        add_batch(sue, "march.csv", ODD_NAME, "2026-03")
        march = read_csv(download(sue, ODD_NAME, "csv", "Download anyway"))
        assert {row["industry_model"] for row in march if row["industry_source"]} == {"2"}
        open_code(sue, "industry")
        button(sue, "Go back to version 1").click()
        expect(sue.get_by_role("heading", name="Version 1")).to_contain_text("In use")
        expect(sue.locator("#job-bar progress")).to_have_count(0)
        link(sue, "Overview").click()
        march = read_csv(download(sue, ODD_NAME, "csv", "Download anyway"))
        assert {row["industry_model"] for row in march if row["industry_source"]} == {"1"}

        link(sue, "Find a record").click()
        sue.get_by_label("The record's id").fill(disputed[0])
        button(sue, "Find").click()
        check_screen(sue, f"{disputed[0]} in February")
        right = truth["industry", disputed[0]]
        events = [
            "Version 1 suggested",
            f"Ann gave it {right}",
            "Ben <b> gave it 32",
            f"Sue gave it {right}",
        ]
        expect(sue.locator(".timeline li")).to_contain_text(events)


def test_work_survives_a_cancellation_and_a_lost_connection(visit):
    """With no coded rows, so it begins with review."""
    write_businesses()
    Path("latin.csv").write_text("id;text\nA1;café and cake shop\nA2;wheat farm\n", "cp1252")
    Path("empty.csv").touch()
    with opened() as address:
        page = visit(address)
        choose_file(page, "your code list", "empty.csv")
        expect(page.get_by_text("“empty.csv” is empty.")).to_be_visible()
        choose_file(page, "your code list", "taxonomy.csv")
        page.get_by_text("Not right? Name the columns yourself").click()
        page.get_by_label("How it shows its levels").select_option("flat")
        button(page, "Read it again").click()
        wait_for_heading(page, "21 classes on one level")
        button(page, "Yes, this is right").click()
        choose_file(page, "your spreadsheet", "latin.csv")
        page.get_by_label("The file's alphabet").select_option("cp1252")
        expect(page.get_by_role("group", name="The first rows")).to_contain_text("café and")
        page.get_by_label("Name of this batch").fill("first")
        button(page, "Start coding").click()
        button(page, "Cancel").click()
        expect(page.get_by_text("It was cancelled.")).to_be_visible()
        expect(page.get_by_label("Name of this batch")).to_have_value("first")
        button(page, "Start coding").click()
        check_screen(page, "How often must an automatic code be right?")
        button(page, "Start reviewing").click()
        expect(page.locator("#row-text")).to_contain_text(re.compile("café|wheat"))

        open_code(page, "code")
        page.get_by_label("Rows for two coders").fill("25")
    expect(page.locator("#connection")).to_contain_text("is lost")
    check_screen(page, "Settings")
    with opened(urlsplit(address).port):
        expect(page.locator("#connection")).to_be_empty()
        expect(page.get_by_label("Rows for two coders")).to_have_value("25")
        expect(page.get_by_label("Rows for two coders")).to_be_focused()

        link(page, "Overview").click()
        button(page, "Remove first").click()
        check_screen(page, "Remove first?")
        button(page, "Remove").click()
        expect(page.get_by_text("Add a batch of rows to code.")).to_be_visible()


def test_an_audit_totals_and_a_new_edition(visit):
    write_businesses()
    coded = [(row["text"], row["label"]) for row in read_csv("train.csv")[:400]]
    mistake = "wheat and barley farm"
    write_csv("coded.csv", [("text", "label"), *coded, (mistake, "322")])
    project = metatd.Project("survey")
    project.add_taxonomy("industry", "taxonomy.csv", label="label")
    project.add_batch("coded.csv")
    classes = read_csv("taxonomy.csv")
    write_csv("next.csv", [("id", "name"), *((f"N{x['id']}", x["name"]) for x in classes)])
    write_csv("table.csv", [("old", "new"), *((x["id"], f"N{x['id']}") for x in classes)])

    with opened() as address:
        page = visit(address)
        open_code(page, "industry")
        link(page, "Audit").click()
        button(page, "Start an audit").click()
        check_screen(page, "Findings")
        page.get_by_role("row", name=mistake).get_by_role("link").click()
        page.fill("#query", "111")
        page.locator("#found .line", has=page.get_by_text("111", exact=True)).first.click()
        press(page, "Enter")

        open_code(page, "industry")
        link(page, "Totals").click()
        button(page, "Estimate totals").click()
        check_screen(page, "Totals of coded")
        with page.expect_download() as downloading:
            button(page, "Download as CSV").click()
        totals = pl.read_csv(downloading.value.path(), schema_overrides={"id": str})
        assert dict(totals.select("id", "estimate").rows()) == Counter(
            ["1", *(label[0] for _, label in coded)]
        )

        link(page, "New edition").click()
        choose_file(page, "your code list", "next.csv")
        button(page, "Yes, this is right").click()
        choose_file(page, "the concordance", "table.csv")
        check_screen(page, "How do the old codes become new ones?")
        button(page, "Add the new edition").click()
        check_screen(page, "The new edition is here")
        link(page, "Go to the overview").click()
        last = read_csv(download(page, "coded", "csv"))[-1]
    assert (last["industry_label"], last["industry_new_label"]) == ("111", "N111")
