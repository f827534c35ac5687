"""Every command and snippet of the README and the docs."""

import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import typer
from support.serving import serving
from support.shop import write_csv

import metatd
from metatd.cli import application

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The benchmark runs the papers' commands, which take minutes. The others need published files.
APART = ("papers", "coding-office", "library", "shop")
RUNNABLE = [page for page in PAGES if BLOCK.search(page.read_text()) and page.stem not in APART]


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_examples_run_in_order(page, cli, shop):
    shop.write(Path())
    training = [*zip(shop.texts, shop.labels, strict=True), ("goat cheese making", "310")]
    for name, rows in (
        ("train", training),
        ("test", zip(shop.test_texts, shop.test_labels, strict=True)),
    ):
        write_csv(f"{name}.csv", [("text", "label", "sector"), *((t, x, x[0]) for t, x in rows)])
    write_csv("new.csv", [("text",), *zip(shop.test_texts), ("unheard of",)])
    write_csv("index.csv", [("text", "label"), ("goat farm", "310")])
    write_csv("rules.csv", [("pattern", "label"), ("* rodeo", "120")])
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "codes.metatd")
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, {})
        else:
            run_commands(code, cli)


def follow(path, cli, files):
    """With the given files, and those that the page shows."""
    page = (ROOT / "docs" / f"{path}.md").read_text()
    for name, source in files.items():
        shutil.copyfile(source, name)
    for name, content in re.findall(r"^```csv (\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        Path(name).write_text(content)
    run_commands("".join(code for _, code in BLOCK.findall(page)), cli)


def test_the_coding_offices_path(cli, corpora, published):
    editions = corpora / "editions"
    files = {
        "codes-2017.xlsx": published / "2-6 digit_2017_Codes.xlsx",
        "rows-2017.xlsx": published / "2017_NAICS_Index_File.xlsx",
        "codes-2022.xlsx": editions / "2-6 digit_2022_Codes.xlsx",
        "returns.xlsx": editions / "2022_NAICS_Index_File.xlsx",
        "concordance.csv": editions / "2017_to_2022_NAICS.csv",
    }
    follow("coding-office", cli, files)
    finished, recoded = (
        pd.read_excel(f"{name}.xlsx", dtype=str, engine="calamine")
        for name in ("finished", "recoded")
    )
    assert len(finished) == 20_398
    assert finished["final_label"].notna().equals(finished["predicted_status"] == "auto")
    assert set(recoded["predicted_label"][recoded["NAICS17"] == "441310"]) == {"441330"}
    assert metatd.load("2022.metatd").predict(["Auto supply stores"])[0].labels == ["441330"]


def test_the_librarys_path(cli, corpora, published):
    for name, source, rows in ("records", "train", 4000), ("recent", "test", 300):
        records = pl.read_parquet(corpora / "tib" / f"{source}.parquet").sample(rows, seed=0)
        records.write_parquet(f"{name}.parquet")
    follow("library", cli, {"bk-concepts.ndjson": published / "bk-concepts.ndjson"})
    [why] = metatd.load("bk.metatd").explain("Wärmelehre für Ingenieure")
    assert (why["id"], why["examples"][0]["labels"]) == ("50.38", ["50.38"])
    assert len(pl.read_excel("suggested.xlsx", engine="openpyxl")) == 300


def test_the_shops_path(cli, published):
    files = {"products.xlsx": "Tools Used.xlsx", "unspsc.xlsx": "UNSPSC Reference.xlsx"}
    follow("shop", cli, {name: published / source for name, source in files.items()})
    finished = pd.read_excel("finished.xlsx", dtype=str, engine="calamine").set_index("sku")
    assert list(finished.loc["A-103", ["final_label", "final_source"]]) == ["27112108", "rule"]
    assert (
        metatd.load("first.metatd").classify("hammer drill").suggestions[0].name == "Hammer drills"
    )


def run_commands(code, cli):
    with ExitStack() as services:
        for line in code.splitlines():
            match shlex.split(line, comments=True):
                case ["metatd", "serve", *arguments]:
                    address = services.enter_context(serving(*arguments))
                case ["metatd", *arguments]:
                    cli(*arguments)
                case ["curl", *arguments, url]:
                    url = url.replace("http://127.0.0.1:8000/", address)
                    command = ["curl", "--noproxy", "*", *arguments, url]
                    answer = subprocess.check_output(command)
                    assert b'"score":' in answer or url.endswith("/learn")
                case [*_, "python3", "run.py", command]:  # These would start the tests anew.
                    assert f"def {command}(" in (ROOT / "run.py").read_text()
                case _:
                    pytest.fail(f"No test runs this: {line}")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_flag_that_is_named_exists(page):
    commands = typer.main.get_command(application()).commands.values()
    flags = {f for c in commands for p in c.params for f in (*p.opts, *p.secondary_opts)}
    lines = (line for line in page.read_text().splitlines() if not line.startswith("curl"))
    named = re.findall(r"(?<![\w!-])--[a-z][a-z-]*", "\n".join(lines))
    assert set(named) - {"--help", "--install-completion"} <= flags


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                heading.lower().replace(",", "").replace(" ", "-") for heading in headings
            ]
