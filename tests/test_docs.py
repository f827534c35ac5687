"""The README and the manual: every example, with the output that the page shows for it."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest
import typer
from support.businesses import write_businesses
from support.examples import ROOT, Reader, examples_in, lines_match, section_of

import metatd
from metatd.cli.parser import application

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = ROOT / "benchmarks" / "RESULTS.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
SYSTEMS = ROOT / "docs" / "systems.md"


@pytest.mark.parametrize(
    ("shown", "printed", "matches"),
    [
        ("0.994 211 Cheese", "0.991   211  Cheese", True),
        ("0.994 211 Cheese", "0.894 211 Cheese", False),
        ("0.994 211 Cheese", "0.994 212 Cheese", False),
        ("500 rows: 432 auto, 68 review.", "500 rows: 430 auto, 70 review.", True),
        ("500 rows: 432 auto, 68 review.", "500 rows: 0 auto, 500 review.", False),
        ("a\n...\nd ...", "a\nb\nc\nd e", True),
        ("a\nc", "a\nb\nc", False),
        ("a", "a\nb", False),
        ("...\nb\n...\na", "a\nb", False),
    ],
)
def test_how_output_is_compared(shown, printed, matches):
    assert lines_match(shown.splitlines(), printed.splitlines()) == matches


def name_of(page):
    return page.name


def has_examples(page):
    return page not in (TUTORIAL, SYSTEMS) and examples_in(page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_print_what_the_page_shows(page, cli):
    write_businesses()
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "codes.metatd")
    Reader(cli).follow(page.read_text("utf-8"))
    if Path("finished.xlsx").exists():
        assert_only_automatic_rows_are_final(rows=500)


def test_the_examples_for_other_systems(cli, postgres, monkeypatch):
    """test_spark.py follows the one for Spark."""
    if not shutil.which("Rscript"):
        pytest.skip("It needs R")
    subprocess.run(["psql", "-X", postgres, "-c", "CREATE DATABASE office"], check=True)
    url = urlsplit(postgres)
    access = {"HOST": url.hostname, "PORT": url.port, "USER": url.username}
    for name, value in (access | {"PASSWORD": url.password}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    write_businesses()
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "codes.metatd")
    Reader(cli).follow(SYSTEMS.read_text("utf-8").replace(section_of(SYSTEMS, "Spark"), ""))


def read_workbook(name):
    return pd.read_excel(name, dtype=str, engine="calamine")


def assert_only_automatic_rows_are_final(rows):
    finished = read_workbook("finished.xlsx")
    assert len(finished) == rows
    assert finished["final_label"].notna().equals(finished["predicted_status"] == "auto")


def follow_tutorial(heading, cli, files):
    for name, source in files.items():
        shutil.copyfile(source, name)
    Reader(cli).follow(section_of(TUTORIAL, heading))


def test_the_coding_offices_tutorial(cli, corpora, published):
    editions = corpora / "editions"
    files = {
        "codes-2017.xlsx": published / "2-6 digit_2017_Codes.xlsx",
        "rows-2017.xlsx": published / "2017_NAICS_Index_File.xlsx",
        "codes-2022.xlsx": editions / "2-6 digit_2022_Codes.xlsx",
        "returns.xlsx": editions / "2022_NAICS_Index_File.xlsx",
        "concordance.csv": editions / "2017_to_2022_NAICS.csv",
    }
    follow_tutorial("A coding office", cli, files)
    assert_only_automatic_rows_are_final(rows=20_398)
    recoded = read_workbook("recoded.xlsx")
    assert set(recoded["predicted_label"][recoded["NAICS17"] == "441310"]) == {"441330"}
    assert metatd.load("2022.metatd").classify("Auto supply stores").labels == ["441330"]


def test_the_librarys_tutorial(cli, corpora, published):
    for name, source, rows in [("records", "train", 4000), ("recent", "test", 300)]:
        records = pl.read_parquet(corpora / "tib" / f"{source}.parquet")
        records.sample(rows, seed=0).write_parquet(f"{name}.parquet")
    follow_tutorial("A library", cli, {"bk-concepts.ndjson": published / "bk-concepts.ndjson"})
    [reasons] = metatd.load("bk.metatd").explain("Wärmelehre für Ingenieure")
    assert reasons["id"] == "50.38"
    assert reasons["examples"][0]["labels"] == ["50.38"]


def test_the_shops_tutorial(cli, published):
    files = {
        "products.xlsx": published / "Tools Used.xlsx",
        "unspsc.xlsx": published / "UNSPSC Reference.xlsx",
    }
    follow_tutorial("A shop", cli, files)
    best = metatd.load("first.metatd").classify("hammer drill").suggestions[0]
    assert best.name == "Hammer drills"


def write_cpc_scheme(table, path):
    """The corpus has CPC as a table, so this puts it back into its publishers' XML."""
    items = {None: ElementTree.Element("class-scheme")}
    for symbol, parent, name in pl.read_csv(table).sort("id").iter_rows():
        level = {1: "2", 3: "4", 4: "5"}.get(len(symbol), "7")
        item = ElementTree.SubElement(items[parent], "classification-item", level=level)
        ElementTree.SubElement(item, "classification-symbol").text = symbol
        title = ElementTree.SubElement(ElementTree.SubElement(item, "class-title"), "title-part")
        ElementTree.SubElement(title, "text").text = name
        items[symbol] = item
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("cpc-scheme.xml", ElementTree.tostring(items[None], xml_declaration=True))


def test_the_patent_offices_tutorial(cli, corpora):
    folder = corpora / "patents-us"
    write_cpc_scheme(folder / "taxonomy-group.csv", "cpc.zip")
    grants = pl.read_parquet(folder / "train.parquet").sample(3000, seed=0)
    recent = pl.read_parquet(folder / "test.parquet").sample(300, seed=0)
    grants.drop("label", "groups").write_parquet("grants.parquet")
    recent.drop("label", "groups").write_parquet("recent.parquet")
    recent.select("id", "text").write_csv("applications.csv")
    follow_tutorial("A patent office", cli, {})
    coded = pl.read_csv("coded.csv")
    assert coded["id"].equals(recent["id"])
    pairs = zip(coded["predicted_1_id"], recent["label"], strict=True)
    assert sum(best in subclasses for best, subclasses in pairs) > len(recent) / 2


@pytest.mark.parametrize("page", [*PAGES, RESULTS], ids=name_of)
def test_every_flag_that_is_named_exists(page):
    flags = {"--help", "--install-completion", "--all"}  # The last one is run.py's.
    commands = typer.main.get_command(application()).commands
    for command in [*commands.values(), *commands["project"].commands.values()]:
        for parameter in command.params:
            flags.update(parameter.opts, parameter.secondary_opts)
    lines = [line for line in page.read_text("utf-8").splitlines() if not line.startswith("curl")]
    named = re.findall(r"(?<![\w!-])--[a-z][a-z-]*", "\n".join(lines))
    assert set(named) - flags == set()


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, RESULTS, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in anchors_in(target)


def test_the_benchmarks_tables_show_the_stored_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks import tables

    results = json.loads(tables.RESULTS.read_text("utf-8"))
    for page, page_tables in tables.tables_by_page(results).items():
        text = page.read_text("utf-8")
        assert tables.filled(text, page_tables) == text, "Run: python3 run.py benchmark tables"
        assert all(table in text for table in page_tables.values())


def test_every_benchmark_has_a_section_and_can_be_run_alone(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.__main__ import HEADLINE, PARTS, chosen_runs

    assert set(PARTS) <= set(anchors_in(RESULTS))
    assert {part for part, _ in chosen_runs([])} == set(HEADLINE)
    assert {part for part, _ in chosen_runs(["all"])} == set(PARTS)
    assert chosen_runs(["race:bk", "tables"]) == [("race", "bk")]
