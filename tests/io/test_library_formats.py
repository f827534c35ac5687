"""Annif's corpora, MARC records and folders of Parquet parts."""

import gzip
import json
from pathlib import Path

import polars as pl
import pymarc
import pytest
from support.reading import documents
from support.shop import read_csv

import metatd

OAK = "http://trees.example/oak"
ELM = "http://trees.example/elm"
TREES = [("acorn, cup", OAK), ("mixed wood", OAK, ELM)]
RECORDS = [
    {"text": "acorn, cup", "subjects": [{"uri": OAK, "label": "oak"}]},
    {"text": "mixed wood", "subjects": [{"uri": OAK}, {"uri": ELM}]},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            f'document_id,text,subject_uris\n1,"acorn, cup",<{OAK}>\n2,mixed wood,{OAK} {ELM}',
        ),
        ("a.tsv", f"acorn, cup\t{OAK}\nmixed wood\t{OAK} <{ELM}>\n"),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_annifs_files(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert documents(tmp_path / name) == TREES


def test_annifs_first_line_may_have_no_subject(tmp_path):
    (tmp_path / "a.tsv").write_text(f"bark\t\nacorn, cup\t{OAK}\nmixed wood\t{OAK} {ELM}\n")
    assert documents(tmp_path / "a.tsv") == [("bark",), *TREES]


def test_an_object_is_never_a_label_by_its_printed_form(refused):
    Path("a.jsonl").write_text('{"text": "a", "label": "x"}\n{"text": "b", "label": {"p": 1}}')
    assert "row 2: a label is an object" in refused("check", "a.jsonl")


@pytest.mark.usefixtures("shop_files")
def test_annifs_folder(cli, refused):
    files = {
        "2.txt": "acorn, cup",
        "2.tsv": f"<{OAK}>\toak\n\n",
        "2.key": "oak\n",
        "10.json": json.dumps(RECORDS[1] | {"document_id": "x"}),
        "11.txt": "seed",
        "11.key": "wych elm\n",
        "12.txt": "twig",
        "._2.txt": "left by a Mac",
    }
    Path("corpus").mkdir()
    for name, content in files.items():
        Path("corpus", name).write_text(content)
    assert documents("corpus") == [*TREES, ("seed", "wych elm"), ("twig",)]
    answers = cli("predict", "shop.metatd", "corpus", "--output-format", "jsonl").out
    assert [json.loads(line)["id"] for line in answers.splitlines()] == ["2", "x", "11", "12"]
    assert "is an input" in refused(
        "predict", "shop.metatd", "corpus", "-o", "corpus/2.txt", "--output-format", "csv"
    )


def record(id, *fields):
    marc = pymarc.Record(force_utf8=True)
    marc.add_field(pymarc.Field("001", data=id))
    for tag, *pairs in fields:
        subfields = [pymarc.Subfield(pair[0], pair[1:]) for pair in pairs]
        marc.add_field(pymarc.Field(tag, pymarc.Indicators(" ", "7"), subfields))
    return marc


BOOKS = [
    record(
        "007",
        ("082", "a583/.46", "223"),
        ("245", "aChênes :", "ba guide /", "cby A. Wood."),
        ("520", "aOn acorns."),
        ("650", "aOak.", "0(XX-1)12", f"0{OAK}", "2trees"),
        ("650", "aForests", "xHistory.", "2other"),
    ),
    record("008", ("245", "aElms")),
]
BINARY = b"".join(book.as_marc() for book in BOOKS)
XML = [pymarc.record_to_xml(book, namespace=True) for book in BOOKS]
HARVEST = (
    b'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><record><header/></record>%s</OAI-PMH>'
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mrc", BINARY),
        ("a.dat", BINARY.replace(b"\x1d", b"\x1d\r\n")),
        ("a.mrc.gz", gzip.compress(BINARY)),
        ("export", b"<collection>%s</collection>" % b"".join(XML)),
        ("a.xml", HARVEST % b"".join(b"<record><metadata>%s</metadata></record>" % x for x in XML)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_marc_gives_title_and_summary_with_dewey(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert documents(tmp_path / name) == [("Chênes : a guide On acorns.", "583.46"), ("Elms",)]


@pytest.mark.parametrize(
    ("label", "expected", "is_mixed"),
    [
        ("650$0", [OAK], False),
        ("650a", ["Oak", "Forests"], True),
        ("650$ax:other", ["Forests -- History"], False),
    ],
)
def test_any_marc_field_is_a_column(tmp_path, caplog, label, expected, is_mixed):
    (tmp_path / "a.mrc").write_bytes(BINARY)
    rows = documents(tmp_path / "a.mrc", {"text": ("245$c",), "label": (label,)})
    assert rows[0] == ("by A. Wood.", *expected)
    assert ("mix schemes" in caplog.text) == is_mixed


@pytest.mark.usefixtures("shop_files")
def test_marc_is_answered_record_by_record(cli):
    Path("a.mrc").write_bytes(BINARY)
    cli("predict", "shop.metatd", "a.mrc", "-o", "out.csv")
    assert [row["id"] for row in read_csv("out.csv")] == ["007", "008"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mrc", BINARY[:-9], "record 2: "),
        ("a.mrc", BINARY[:9] + b" " + BINARY[10:], "record 1: its leader says MARC-8"),
        ("a.xml", XML[0][:-4], "line 1: this is not XML"),
        ("a.xml", b"<record><datafield/></record>", "a tag or a code is missing"),
        ("a.xml", b"<books><book>Elms</book></books>", "holds no MARC records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_marc_names_the_cause(refused, name, content, cause):
    Path(name).write_bytes(content)
    assert cause in refused("check", name)


def test_parquet_parts_are_one_table_in_order(tmp_path):
    parts = {
        "kind=07/part-2.parquet": {"text": ["a"], "size": [None]},
        "kind=07/part-10.parquet": {"size": [3], "text": ["b"]},
        "kind=x%2Fy/part-0.parquet": {"text": ["c"], "size": [4]},
        "_temporary/part-0.parquet": {"text": ["unfinished"], "size": [1]},
    }
    for name, columns in parts.items():
        pl.DataFrame(columns).write_parquet(tmp_path / name, mkdir=True)
    expected = [("a", "07"), ("b", "07", "3"), ("c", "x/y", "4")]
    assert documents(tmp_path, {"label": ("kind", "size")}) == expected
    pl.DataFrame({"other": [1]}).write_parquet(tmp_path / "train-0.parquet")
    with pytest.raises(metatd.InputError, match="not parts of one table"):
        documents(tmp_path)
    pl.DataFrame({"other": [1]}).write_parquet(tmp_path / "test-0.parquet")
    with pytest.raises(metatd.InputError, match="several splits"):
        documents(tmp_path)
