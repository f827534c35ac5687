"""The README and the manual: every example, with the output that the page shows for it.

A `text` block after a `sh` or `python` block is its output. There, `...` stands for any text within
a line, or on a line of its own for any lines. A block headed `csv NAME` is a file for the examples.
"""

import contextlib
import io
import json
import math
import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest
import typer
from support.businesses import write_businesses
from support.serving import client_of, serving

import metatd
from metatd.cli import application

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = ROOT / "benchmarks" / "RESULTS.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
ADDRESS = "http://127.0.0.1:8000/"
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
FILE = re.compile(r"^```csv (\S+)\n(.*?)^```", re.S | re.M)
# Commands whose result is checked in another way: a file, a service's answer, or run.py's source.
CHECKED_WITHOUT_OUTPUT = re.compile(r" -o |^metatd serve |^curl --fail |run\.py ")
# Scores, shares and counts of answers may differ on another processor. Codes must not.
INEXACT_NUMBER = re.compile(r"(\d+\.\d+(?![.\d])|\d+(?=%)|\d[\d,]*(?= auto,| review\.))")


class Example(NamedTuple):
    language: str
    code: str
    output: str


def examples_in(text):
    return [Example(*match) for match in EXAMPLE.findall(text)]


def is_close(shown, printed):
    """A count or a percentage may be off by 3, and any number by 3% or by 0.03."""
    slack = 0.03 if "." in shown else 3
    shown_value = float(shown.replace(",", ""))
    printed_value = float(printed.replace(",", ""))
    return math.isclose(shown_value, printed_value, rel_tol=0.03, abs_tol=slack)


def line_matches(shown, printed):
    """Runs of spaces do not count, since a column's width depends on rows that are not shown."""
    pieces = INEXACT_NUMBER.split(" ".join(shown.split()))
    literals = [re.escape(piece).replace(re.escape("..."), ".*") for piece in pieces[::2]]
    pattern = r"(\d+(?:,\d{3})*|\d+\.\d+)".join(literals)
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(match) and all(map(is_close, pieces[1::2], match.groups()))


def lines_match(shown, printed):
    if not shown:
        return not printed
    if shown[0] == "...":
        return any(lines_match(shown[1:], printed[start:]) for start in range(len(printed) + 1))
    if not printed:
        return False
    return line_matches(shown[0], printed[0]) and lines_match(shown[1:], printed[1:])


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


class Reader:
    """Follows a page's examples in the current folder."""

    def __init__(self, cli):
        self.cli = cli
        self.address = None

    def follow(self, text):
        for name, content in FILE.findall(text):
            Path(name).write_text(content, "utf-8")
        for example in examples_in(text):
            if example.language == "python":
                printed = self.run_python(example.code)
            else:
                printed = self.run_shell(example.code)
            if example.output:
                matches = lines_match(example.output.splitlines(), printed.splitlines())
                assert matches, f"The page shows:\n{example.output}\nbut it printed:\n{printed}"
            else:
                assert example.language == "sh", "A Python example must show its output."
                for line in example.code.splitlines():
                    assert CHECKED_WITHOUT_OUTPUT.search(line), f"Show the output of: {line}"

    def run_python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        return printed.getvalue()

    def run_shell(self, code):
        """A service runs until the end of its block."""
        with contextlib.ExitStack() as services:
            return "".join(self.run_command(line, services) for line in code.splitlines())

    def run_command(self, line, services):
        match shlex.split(line, comments=True):
            case ["metatd", "serve", *arguments]:
                self.address = services.enter_context(serving(*arguments))
                with client_of(self.address) as client:
                    assert client.get("ready").status_code == 200
                    if "--review" in arguments:
                        assert client.get("queue").json()["counts"]["open"] > 0
                return f"Serving on {ADDRESS} until Ctrl-C.\n"
            case ["metatd", *arguments]:
                outcome = self.cli(*arguments)
                if "-o" in arguments:
                    assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 0
                return outcome.err + outcome.out
            case ["curl", *arguments, url]:
                assert url.startswith(ADDRESS)
                url = url.replace(ADDRESS, self.address)
                command = ["curl", "--noproxy", "*", *arguments, url]
                return subprocess.check_output(command, encoding="utf-8") + "\n"
            case ["head", count, name]:
                lines = Path(name).read_text("utf-8-sig").splitlines(keepends=True)
                return "".join(lines[: int(count.removeprefix("-"))])
            case words if "run.py" in words:  # These would install metatd and start the tests anew.
                command = words[words.index("run.py") + 1]
                assert f"def {command}(" in (ROOT / "run.py").read_text("utf-8")
                return ""
            case _:
                pytest.fail(f"No test runs this: {line}")


def name_of(page):
    return page.name


def has_examples(page):
    return page != TUTORIAL and examples_in(page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_print_what_the_page_shows(page, cli):
    write_businesses()
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "-o", "codes.metatd")
    Reader(cli).follow(page.read_text("utf-8"))
    if Path("finished.xlsx").exists():
        assert_only_automatic_rows_are_final(rows=500)


def read_workbook(name):
    return pd.read_excel(name, dtype=str, engine="calamine")


def assert_only_automatic_rows_are_final(rows):
    finished = read_workbook("finished.xlsx")
    assert len(finished) == rows
    assert finished["final_label"].notna().equals(finished["predicted_status"] == "auto")


def follow_tutorial(heading, cli, files):
    for name, source in files.items():
        shutil.copyfile(source, name)
    sections = TUTORIAL.read_text("utf-8").split("\n## ")
    [section] = [section for section in sections if section.startswith(heading)]
    Reader(cli).follow(section)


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
