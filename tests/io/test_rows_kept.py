"""No row is lost, and no value changes, between a file and its predictions."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from support.reading import documents, write_workbook
from support.shop import read_csv, write_csv

import metatd
from metatd.io.cells import as_text


@pytest.mark.parametrize(
    "rows",
    [
        '"tin whistle,w\nsnare,d\nbongo 12",d\n',
        '"tin whistle,w\nbongo",d\n',
        '"tin whistle, w\nsnare, d\nbongo", d\n',
        'tin whistle,"w\nsnare\n\ngong,d\nbongo,d"\n',
        '"tin whistle,w\nsnare,d\n',
    ],
)
def test_a_stray_quote_in_csv_is_refused_by_its_row(refused, rows):
    Path("a.csv").write_text(f"text,label\nflute,w\n{rows}harp,s\n")
    assert "row 3: a double quote" in refused("check", "a.csv")


@pytest.mark.parametrize(
    "texts",
    [
        ['"tin whistle', "snare", 'bongo 12"'],
        ['"Irish" whistle', '"a" or "b"', '"never closed', "snare"],
        ['"one', '"two', 'three "3"', '"'],
    ],
)
def test_in_tsv_such_quotes_are_text(tmp_path, texts):
    (tmp_path / "a.tsv").write_text("text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts))
    assert documents(tmp_path / "a.tsv") == [(text, "x") for text in texts]


def test_quotes_round_part_of_a_csv_cell_are_text(tmp_path):
    (tmp_path / "a.csv").write_text('text,label\n"Irish, tin" whistle,"w"\n"harp" ,s\n')
    assert documents(tmp_path / "a.csv") == [('"Irish, tin" whistle', "w"), ("harp", "s")]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text", ["Dear Sir,\nthanks", "one, two\nthree", "1,000 keys\nin a box", 'a,"b"\nc', "a\n\nb"]
)
def test_a_real_cell_of_several_lines_stays_one(tmp_path, caplog, delimiter, text):
    write_csv(tmp_path / "a.csv", [("text", "label"), (text, "x")], delimiter=delimiter)
    assert documents(tmp_path / "a.csv") == [(text, "x")]
    assert not caplog.text


def test_naming_the_format_trusts_the_quotes(tmp_path, caplog):
    write_csv(tmp_path / "a.csv", [("text", "label"), ("red,green\nblue", "x")])
    assert documents(tmp_path / "a.csv", format="csv") == [("red,green\nblue", "x")]
    assert "row 2, with 2 lines" in caplog.text


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,note\nflute,1\n,\nharp,3\n"),
        ("a.csv", "text,note\nflute,1\n\nharp,3\n\n\n"),
        ("a.csv", "text\nflute\n\nharp\n"),
        ("a.jsonl", '{"text": "flute"}\n\n{"text": "harp"}\n\n'),
        ("a.txt", "__label__w flute\n\n__label__s harp\n"),
        ("a.tsv", "flute\t<w>\n\nharp\t<s>\n"),
        ("a.xlsx", [["text", "note"], ["flute", 1], [], ["harp", 3]]),
    ],
)
def test_predict_keeps_an_empty_row(cli, name, content):
    if name == "a.xlsx":
        write_workbook(name, S=content)
    else:
        Path(name).write_text(content)
    cli("predict", "shop.metatd", name, "-o", "out.csv")
    assert [row["text"] for row in read_csv("out.csv")] == ["flute", "", "harp"]


@pytest.mark.usefixtures("shop_files")
def test_a_cell_that_says_text_is_no_header(cli, refused):
    for rows in ("name,type\nscan,image\nmemo,text\nclip,video\n", "type\nimage\ntext\nvideo\n"):
        Path("a.csv").write_text(rows)
        assert "has no column 'text'" in refused("predict", "shop.metatd", "a.csv")
    for title in ("Stock list\n", "Stock list, May\n", "From:,Ann\n", "Year,2031\n\n"):
        Path("a.csv").write_text(f"{title}text,note\nflute,1\n")
        assert cli("predict", "shop.metatd", "a.csv").out.splitlines()[1].startswith("flute,1,")
    Path("a.txt").write_text("flute\nscores, text\nharp\n")
    assert len(cli("predict", "shop.metatd", "a.txt").out.splitlines()) == 4


def test_a_hidden_sheet_is_read_only_by_its_name(tmp_path):
    old = [["text", "label"], *([f"old {n}", f"c{n}"] for n in range(5))]
    path = tmp_path / "a.xlsx"
    write_workbook(path, ["Old"], Old=old, New=[old[0], ["new", "n"]])
    assert documents(path) == documents(path, sheet="1") == [("new", "n")]
    assert len(documents(path, sheet="old")) == 5
    rows = [["id", "parent"], ["a", ""], ["b", "a"]]
    write_workbook(path, ["Old"], Old=[*rows, ["c", "a"]], New=rows)
    assert list(metatd.read_taxonomy(path)) == ["a", "b"]


VALUES = {
    "text": ("flute", "flute"),
    "code": ("0042", "0042"),
    "count": (9780000000002, "9780000000002"),
    "share": (0.3141592653589793, "0.3141592653589793"),
    "tiny": (2.5e-13, "2.5e-13"),
    "sold": (False, "false"),
    "day": (date(2031, 7, 9), "2031-07-09"),
    "moment": (datetime(2031, 7, 9, 8, 30), "2031-07-09 08:30:00"),
    "hour": (time(8, 30), "08:30:00"),
    "lasts": (timedelta(hours=30), "30:00:00"),
    "lookup": ("#N/A", "#N/A"),
    "markup": ("<r>a & b</r>", "<r>a & b</r>"),
}


def first_row(path):
    names, cells = list(openpyxl.load_workbook(path).active.values)[:2]
    return dict(zip(names, cells, strict=True))


@pytest.mark.usefixtures("shop_files")
def test_a_workbooks_values_pass_through(cli):
    values = {name: value for name, (value, _) in VALUES.items()}
    write_workbook("a.xlsx", S=[[None, *values], [None, *values.values()]])
    for format in ("csv", "parquet", "xlsx"):
        cli("predict", "shop.metatd", "a.xlsx", "-o", f"out.{format}")
    assert read_csv("out.csv")[0].items() >= {(name, text) for name, (_, text) in VALUES.items()}
    assert pl.read_parquet("out.parquet").row(0, named=True).items() >= values.items()
    assert first_row("out.xlsx").items() >= (values | {"day": datetime(2031, 7, 9)}).items()
    cli("predict", "shop.metatd", "a.xlsx", "--id", "count", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["count"][0] == "9780000000002"


@pytest.mark.usefixtures("shop_files")
def test_parquets_values_pass_through(cli):
    values = {"text": "flute", "sum": 0.1 + 0.2, "long": 2**60 + 1, "price": Decimal("1.25")}
    frame = pl.DataFrame([values]).with_columns(
        short=pl.lit(2.3, pl.Float32), at=pl.lit(10**18 + 1).cast(pl.Datetime("ns"))
    )
    frame.write_parquet("a.parquet")
    for format in ("parquet", "xlsx"):
        cli("predict", "shop.metatd", "a.parquet", "-o", f"out.{format}")
    assert pl.read_parquet("out.parquet").select(frame.columns).equals(frame)
    expected = values | {"long": str(2**60 + 1), "short": 2.3}
    assert first_row("out.xlsx").items() >= expected.items()


def test_a_float32_label_keeps_its_short_spelling(tmp_path):
    labels = pl.Series([2.3, 621.38, 7], dtype=pl.Float32)
    pl.DataFrame({"text": ["a"] * 3, "label": labels}).write_parquet(tmp_path / "a.parquet")
    spelt = ["2.3", "621.38", "7"]
    assert [label for _, label in documents(tmp_path / "a.parquet")] == spelt
    assert list(map(as_text, labels.to_list())) == list(map(as_text, labels.to_numpy())) == spelt
    assert as_text(np.pi) == "3.141592653589793"


@pytest.mark.parametrize(
    ("paths", "expected", "report"),
    [
        (["NA US", "AF NA", "AF KE", "NA "], ["NA > US", "AF > NA", "AF > KE", "NA"], "a code"),
        (["Fish Cod", "Fish NA"], ["Fish > Cod", "Fish"], "an empty level"),
        (["EU FR", "EU NA", "AS NA"], ["EU > FR", "EU", "AS"], "an empty level"),
    ],
)
def test_na_in_a_level_goes_by_the_files_shape(tmp_path, caplog, paths, expected, report):
    write_csv(tmp_path / "a.csv", [("text", "a", "b"), *(("x", *p.split(" ")) for p in paths)])
    assert [label for _, label in documents(tmp_path / "a.csv", {"level": ("a", "b")})] == expected
    assert f"took 'NA' in 'b' for {report}" in caplog.text


def test_na_in_a_level_goes_by_the_taxonomy(cli):
    write_csv("t.csv", [("id", "parent"), ("AF", ""), ("EU", ""), ("NA", "AF"), ("FR", "EU")])
    write_csv("a.csv", [("text", "a", "b"), ("dune", "AF", "NA"), ("euro", "EU", "NA")])
    cli("train", "a.csv", "--level", "a", "--level", "b", "--taxonomy", "t.csv", "-o", "m")
    assert [p.labels for p in metatd.load("m").predict(["dune", "euro"])] == [["NA"], ["EU"]]
    assert json.loads(cli("evaluate", "m", "a.csv", "--json").out)["accuracy"] == 1


def test_texts_that_are_all_empty_are_refused(refused):
    write_csv("a.csv", [("body", "label"), ("", "a"), (" ", "b")])
    for command in (["check"], ["train", "-o", "m"]):
        assert "empty in 'body'" in refused(*command, "a.csv", "--text", "body")
    with pytest.raises(metatd.InputError, match="empty in 'body'"):
        metatd.train({"body": ["", None]}, ["a", "b"])
