"""A file that cannot be read is called what it is, in every role."""

import bz2
import gzip
import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from support.reading import documents, write_workbook
from support.shop import read_csv, write_csv

import metatd

CSV = b"text,label\noak,tree\n"
ROWS = [("acorn cup", "oak"), ("oak leaf", "oak"), ("winged seed", "elm"), ("elm bark", "elm")]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


def write_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table rows (text, label)")


def writer_of(content):
    return lambda path: path.write_bytes(content)


KINDS = {
    "a PDF file": writer_of(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\n"),
    "an SQLite database": write_database,
    "a metatd model": lambda path: path.write_bytes(Path("shop.metatd").read_bytes()),
    "a Python pickle": writer_of(pickle.dumps(ROWS)),
    "an Arrow or Feather file": pl.DataFrame({"text": ["a"]}).write_ipc,
    "compressed with gzip": writer_of(gzip.compress(CSV)),
    "compressed with bzip2": writer_of(bz2.compress(CSV)),
    "a Git LFS pointer": writer_of(b"version https://git-lfs.github.com/spec/v1\nsize 12\n"),
}
TEXT_KINDS = {
    "a zip archive or an Office file": lambda path: write_workbook(path, Sheet=ROWS),
    "a web page": writer_of(b"\n<!DOCTYPE html>\n<html>\n<p>Please sign in, or register</p>\n"),
    "UTF-16 text": writer_of(CSV.decode().encode("utf-16")),
    "UTF-16-LE text": writer_of(CSV.decode().encode("utf-16-le")),
    "a binary file": writer_of(b"\x07\0\0\0\x01\x02"),
}
ROLES = [
    "train FILE -o m",
    "predict shop.metatd FILE",
    "check --taxonomy FILE",
    "train train.csv --index FILE -o m",
    "predict shop.metatd test.csv --rules FILE",
    "train train.csv --taxonomy taxonomy.csv --concordance FILE -o m",
]


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("kind", KINDS | TEXT_KINDS)
def test_every_role_says_what_the_file_is(refused, kind):
    names = ["a.csv", "a"] + (["a.xlsx", "a.parquet", "a.json", "a.xml"] if kind in KINDS else [])
    for name in names:
        (KINDS | TEXT_KINDS)[kind](Path(name))
        for role in ROLES:
            assert f"{name} is {kind}" in refused(*role.replace("FILE", name).split()), role


def test_a_wrong_encoding_shows_the_place_and_does_not_hide_a_pdf(refused):
    Path("a.csv").write_bytes("text,label\ncafé noir,drink\n".encode("cp1252"))
    assert "caf\ufffd noir" in refused("check", "a.csv")
    KINDS["a PDF file"](Path("a.csv"))
    assert "a PDF file" in refused("check", "a.csv", "--encoding", "latin-1")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"oak": ["acorn cup", "oak leaf"], "elm": ["winged seed", "elm bark"]}),
        json.dumps({"count": 4, "results": FRAME.to_dict("records")}),
        json.dumps(FRAME.to_dict("list")),
        *(FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
    ],
)
@pytest.mark.parametrize(("name", "indent"), [("a.json", None), ("a.json", 2), ("export", 2)])
def test_a_table_in_one_json_object(tmp_path, content, name, indent):
    (tmp_path / name).write_text(json.dumps(json.loads(content), indent=indent))
    assert documents(tmp_path / name) == ROWS


def test_columns_with_other_names_are_not_classes(tmp_path):
    columns = FRAME.set_axis(["wording", "tree"], axis=1).to_dict("list")
    (tmp_path / "a.json").write_text(json.dumps(columns))
    with pytest.raises(metatd.InputError, match="Its columns are 'wording', 'tree'"):
        documents(tmp_path / "a.json")


def test_json_that_is_one_record_or_several_values(tmp_path):
    record = json.dumps({"text": "acorn", "label": ["oak", "nut"]}, indent=1)
    (tmp_path / "a.json").write_text(record)
    assert documents(tmp_path / "a.json") == [("acorn", "oak", "nut")]
    (tmp_path / "a.json").write_text(f"{record}\n{record}")
    with pytest.raises(metatd.InputError, match="line 8: a second JSON value"):
        documents(tmp_path / "a.json")


# The first row has an empty cell, and the last has the columns' own numbers.
HEADERLESS = [
    ("1", "oak", "acorn cup"),
    ("", "oak", "oak leaf"),
    ("7", "elm", "seed"),
    ("3", "2", "bark"),
]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_file_with_no_header_is_read_by_column_numbers(cli, refused, name):
    write_csv("a.csv", HEADERLESS)
    write_workbook("a.xlsx", Sheet=HEADERLESS)
    assert "no header" in refused("train", name, "-o", "m")
    assert "no header" in refused("train", name, "--text", "3", "-o", "m")
    assert "no header" in refused("train", "--index", name, "-o", "m")
    cli("train", name, "--text", "3", "--label", "2", "-o", "m")
    assert metatd.load("m").info()["documents"] == 4
    cli("train", "--index", name, "--index-text", "3", "--index-label", "2", "-o", "index")
    assert metatd.load("index").info()["index_entries"] == 4

    write_csv("new.csv", [("id", "year", "text"), ("1", "2020", "acorn")])
    for file, rows in ((name, 4), ("new.csv", 1)):
        cli("predict", "m", file, "-o", "out.csv")
        assert len(read_csv("out.csv")) == rows


def test_numbers_never_make_a_header_a_row(tmp_path):
    write_csv(tmp_path / "a.csv", [("wording", "code"), *((x, n) for n, (x, _) in enumerate(ROWS))])
    with pytest.raises(metatd.InputError, match="has the header 'wording', 'code'"):
        documents(tmp_path / "a.csv", {"text": ("1",), "label": ("2",)})
    pd.DataFrame(ROWS).to_csv(tmp_path / "a.csv")
    assert documents(tmp_path / "a.csv", {"text": ("0",), "label": ("1",)}) == ROWS
