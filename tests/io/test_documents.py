"""Document files as people really save them."""

import gzip
import json
import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
from support.models import learnt
from support.reading import write_workbook
from support.shop import read_csv, write_csv

import metatd
from metatd.data.columns import Columns
from metatd.data.documents import MAX_TEXT, Documents
from metatd.io.documents.reading import ReadOptions
from metatd.labels.filters import documents_in

ROWS = [("café, au lait", "0111"), ("NA", "3.10"), ('5" nail', "3.1")]
CLEAN = 'text,label\n"café, au lait",0111\nNA,3.10\n"5"" nail",3.1\n'


def read(path, **settings):
    documents = Documents.join(documents_in([path], ReadOptions(Columns(), **settings)))
    texts = (unicodedata.normalize("NFC", text).strip() for text in documents.joined_texts())
    return list(zip(texts, map("|".join, documents.labels), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        unicodedata.normalize("NFD", CLEAN),
        "Coded by the office, May\n\n" + CLEAN.replace("\nNA", "\n,\n\nNA") + ",\n",
        'sep=;\nLABEL ; Text\n 0111 ;café, au lait\n3.10\u00a0;NA\n3.1; "5"" nail"\n',
        'text\tlabel\ncafé, au lait\t0111\nNA\t3.10\n5" nail\t3.1',
        'text|label|\ncafé, au lait|0111|\nNA|3.10|\n5" nail|3.1|\n',
        '{"text": "café, au lait", "label": "0111"}\n\n{"Text": 0, "text": "NA", "label": 3.10}\n{"label": [3.1], "text": "5\\" nail"}\n',  # noqa: E501
        '[{"text": "café, au lait", "label": "0111"},\n {"text": "NA", "label": 3.10},\n{"label": 3.1, "text": "5\\" nail"}]',  # noqa: E501
        'café, au lait\t<0111>\t\nNA\t<3.10>\t\n5" nail\t<3.1>\t\n',
        '__label__0111 café, au lait\nNA __label__3.10\n\n__label__3.1 5" nail\n',
        'café, au lait\t<0111>\nNA\t<3.10>\n5" nail\t<3.1>\n',
    ],
)
def test_every_way_of_saving_gives_the_same_documents(tmp_path, content):
    (tmp_path / "data.txt").write_bytes(content.encode())
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(content.encode()))
    assert read(tmp_path / "data.txt") == read(tmp_path / "data.csv.gz") == ROWS


def test_a_workbook_with_titles_numbers_and_several_sheets(tmp_path):
    path = tmp_path / "data.xlsx"
    rows = [["Index"], [], ["Text", "Label"], ["soy", 111110], [], ["NA", "0111"]]
    write_workbook(path, Notes=[["Read me"]] * 9, Index=rows)
    assert read(path) == [("soy", "111110"), ("NA", "0111")]
    write_workbook(path, May=rows, June=[["text", "label"], ["rice", 1.5]])
    assert read(path, sheet="june") == read(path, sheet="2") == [("rice", "1.5")]
    with pytest.raises(metatd.InputError, match=r"'May', 'June'. Choose one with --sheet"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "--encoding"),
        ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("a.csv", b"text,label\na,1\nb, c,2\n", "row 3: there are 3 cells"),
        ("a.csv", b'text,label\n"open,1\nb,2\n"c",3\n', "row 2: a double quote"),
        ("a.csv", b"text,label,Label ,label\na,1,2,3\n", "2 columns named 'label'"),
        ("a.csv", b"text,label\n" + b"x" * (MAX_TEXT + 1) + b",1\n", "row 2: the text has"),
        ("a.jsonl", b'{"text": "a", "label": 1}\n{"text"\n', "line 2: this is not JSON"),
        ("a.json", b'[["a", 1]]', "each item must be an object"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "Cannot read a.csv.gz"),
        ("a.xlsx", b"text,label\n", "not a spreadsheet"),
        ("a.parquet", b"text,label\n" * 3, "not Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_names_the_cause(refused, name, content, cause):
    Path(name).write_bytes(content)
    assert cause in refused("train", name, "-o", "m")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.encode("utf-16"))
    assert read(tmp_path / "a.csv", encoding="utf-16") == ROWS


@pytest.mark.usefixtures("shop_files")
def test_variants_of_both_files_give_the_same_model(cli, shop):
    pairs = list(zip(shop.texts, shop.labels, strict=True))
    spaced = [(text, f" {label} ") for text, label in pairs[:400]]
    write_csv("a.csv", [["Products"], [], ["TEXT ", "Label"], *spaced], delimiter=";")
    swapped = [(label, text.upper()) for text, label in pairs[400:]]
    write_workbook("b.xlsx", Sheet=[["label", "text"], *swapped])
    header, *rows = shop.taxonomy_rows()
    reversed_rows = [["Shelves"], [name.title() for name in header], [], *rows[::-1]]
    write_csv("t.tsv", reversed_rows, delimiter="\t", lineterminator="\n")
    log = cli("train", "a.csv", "b.xlsx", "--taxonomy", "t.tsv", "-o", "m").err
    assert "Reading a.csv: separated by semicolons, header on row 3." in log
    assert (
        "Read t.tsv as parents in 'Parent' of the ids in 'Id', names in 'Name': 52 classes" in log
    )
    assert learnt("m") == learnt("shop.metatd")


@pytest.mark.usefixtures("shop_files")
def test_plain_lines_are_answered_line_by_line(cli, shop, model):
    texts = [shop.test_texts[0], "", f"{shop.test_texts[1]}, and more", shop.test_texts[2]]
    Path("lines.txt").write_text("\n".join(texts))
    cli("predict", "shop.metatd", "lines.txt", "-o", "out.csv")
    expected = [
        (text, "".join(p.labels)) for text, p in zip(texts, model.predict(texts), strict=True)
    ]
    assert [(row["text"], row["predicted_label"]) for row in read_csv("out.csv")] == expected


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frame_columns(frame):
    table = frame({"text": ["apple", None, "pear", "saw"], "label": [11, 12, 12, None]})
    model = metatd.train(table["text"], table["label"])
    assert [p.labels for p in model.predict(table["text"])] == [["11"], [], ["12"], []]


@pytest.mark.usefixtures("shop_files")
def test_users_text_never_becomes_a_formula_or_an_escape(cli):
    texts = ["=1+1", "@SUM(A1)", " -2+3", "+cmd", "-5", "http://example.org"]
    write_csv("in.csv", [["text", "=head"], *([text, "x"] for text in texts)])
    cli("predict", "shop.metatd", "in.csv", "-o", "out.csv")
    assert [row["text"] for row in read_csv("out.csv")] == ["'" + t for t in texts[:4]] + texts[4:]
    assert "'=head" in read_csv("out.csv")[0]
    cli("predict", "shop.metatd", "in.csv", "-o", "out.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2)]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [(t, "s", None) for t in texts]

    write_csv("odd.csv", [["text", "label"], ["apple", "[bold]\x1b[2J"], ["pear", "b"]])
    cli("train", "odd.csv", "-o", "odd.metatd")
    assert "[bold]\\u001b[2J" in cli("classify", "odd.metatd", "apple").out


@pytest.mark.usefixtures("shop_files")
def test_outputs_are_whole_or_absent(refused, monkeypatch):
    Path("out.csv").write_text("old")
    Path("late.csv").write_text("text,id\n" + "a,1\n" * 9000 + "b,2,3\n")
    assert "row 9002" in refused(
        "predict", "shop.metatd", "late.csv", "-o", "out.csv", "--overwrite"
    )
    assert Path("out.csv").read_text() == "old"
    monkeypatch.setattr("metatd.model.predictor.Predictor.answer", None)
    monkeypatch.setattr("metatd.api.predict.WORKSHEET_ROWS", 100)
    assert "rows that a worksheet holds" in refused(
        "predict", "shop.metatd", "test.csv", "-o", "out.xlsx"
    )
    assert not [*Path().glob("*.xlsx"), *Path().glob(".*")]


def test_check_reports_by_row_and_exits_as_train_would(cli):
    write_csv("t.csv", [["id", "parent"], ["1", ""], ["11", "1"], ["12", "1"], ["13", "1"]])
    rows = [("a", "11"), ("", "11"), ("b", ""), ("A ", "12"), ("a", "11"), ("c", "19")]
    write_csv("d.csv", [("text", "label"), *rows])
    facts = json.loads(cli("check", "d.csv", "--taxonomy", "t.csv", "--json", status=2).out)
    assert (facts["rows"], facts["documents"], facts["classes_by_level"]) == (6, 4, [1, 3])
    problems = {name: fact for name, fact in facts.items() if isinstance(fact, dict)}
    assert {name: tuple(problem.values()) for name, problem in problems.items()} == {
        "unknown_labels": (1, "'19' (nearest: '1', '13', '12') in row 7 of d.csv"),
        "labels_that_look_blank": (0, ""),
        "rows_without_a_label": (1, "row 4 of d.csv"),
        "empty_texts": (1, "row 3 of d.csv"),
        "repeated_rows": (1, ""),
        "near_copies": (0, ""),
        "conflicting_duplicates": (1, "row 2 and row 5 of d.csv"),
        "classes_with_one_or_two_documents": (1, "12"),
        "leaves_without_documents": (1, "13"),
    }
    report = cli("check", "d.csv", "--taxonomy", "t.csv", "--unknown-labels", "skip").out
    assert "--merge-duplicates" in report
