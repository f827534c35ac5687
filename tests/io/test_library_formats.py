"""Annif's corpora, MARC records and folders of Parquet parts."""

import gzip
import json
import re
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
        ("a.xml", b"", "a.xml is empty."),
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


def both_forms(tmp_path, records):
    (tmp_path / "a.mrc").write_bytes(b"".join(marc.as_marc() for marc in records))
    xml = b"<collection>%s</collection>" % b"".join(map(pymarc.record_to_xml, records))
    (tmp_path / "a.xml").write_bytes(xml)
    (tmp_path / "trimmed.xml").write_bytes(re.sub(rb"<leader>\s+", b"<leader>", xml))
    return [tmp_path / name for name in ("a.mrc", "a.xml", "trimmed.xml")]


def test_a_deleted_record_is_answered_but_not_learnt_from(tmp_path):
    records = [record(id, ("082", "a583"), ("245", f"a{id}")) for id in ("kept", "gone", "new")]
    for marc, status in zip(records, "cdn", strict=True):
        marc.leader[5] = status
    for path in both_forms(tmp_path, records):
        assert documents(path) == [("kept", "583"), ("new", "583")]
        assert len(documents(path, labelled=False)) == 3


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["942.08/2", "B"], ["942.082"]),
        (["658.404", "92"], ["658.404"]),
        (["658.404", "920"], ["658.404"]),
        (["920"], ["920"]),
        (["[E]"], []),
        (["[Fic]"], []),
        (["j574"], ["574"]),
        (["C813/.54"], ["813.54"]),
        (["909.82*"], ["909.82"]),
        (["510 s", "512/.55"], ["512.55"]),
        (["823.914 SMI"], ["823.914"]),
        (["330", "650"], ["330", "650"]),
        (["1998"], []),
    ],
)
def test_only_dewey_numbers_are_classes(tmp_path, values, expected):
    marc = record("1", ("082", *(f"a{value}" for value in values)), ("245", "aOaks"))
    (tmp_path / "a.mrc").write_bytes(marc.as_marc())
    assert documents(tmp_path / "a.mrc") == [("Oaks", *expected)]


def test_the_second_indicator_names_the_thesaurus(tmp_path):
    marc = record("1", ("245", "aTumours"), ("650", "asyöpä", "2yso/fin"))
    for indicator, heading in (("0", "Cancer."), ("2", "Neoplasms.")):
        subfields = [pymarc.Subfield("a", heading)]
        marc.add_field(pymarc.Field("650", pymarc.Indicators(" ", indicator), subfields))
    for path in both_forms(tmp_path, [marc]):
        for scheme, label in {"lcsh": "Cancer", "mesh": "Neoplasms", "yso": "syöpä"}.items():
            assert documents(path, {"label": (f"650$a:{scheme}",)}) == [("Tumours", label)]


def test_annifs_json_keeps_its_title(tmp_path):
    records = [
        {
            "text": "acorn",
            "metadata": {"title": "Oaks", "year": "1990"},
            "subjects": [{"uri": OAK}],
        },
        {"text": "Elms of Kent", "metadata": {"title": "Elms"}, "subjects": [{"uri": ELM}]},
        {"metadata": {"title": "Elms", "abstract": "bark"}, "subjects": [{"uri": ELM}]},
    ]
    (tmp_path / "corpus").mkdir()
    for number, one in enumerate(records):
        (tmp_path / "corpus" / f"{number}.json").write_text(json.dumps(one))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    expected = [("Oaks\nacorn", OAK), ("Elms of Kent", ELM), ("Elms bark", ELM)]
    assert documents(tmp_path / "corpus") == documents(tmp_path / "a.jsonl") == expected
