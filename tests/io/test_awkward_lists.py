"""Publishers' habits that once gave a wrong tree."""

import json

import pytest

import metatd


@pytest.fixture
def read(tmp_path):
    def tree(lines, name="list.csv"):
        (tmp_path / name).write_text("\n".join(lines))
        taxonomy = metatd.read_taxonomy(tmp_path / name)
        return {id: ("".join(taxonomy.parents(id)), taxonomy.name(id)) for id in taxonomy}

    return tree


def test_a_header_of_two_rows(read):
    rows = ["Codes,,,Name", "Abschnitt,Abteilung,Gruppe,", "A,,,Land", ",01,,Acker", ",,01.1,Korn"]
    assert read(rows) == {"A": ("", "Land"), "01": ("A", "Acker"), "01.1": ("01", "Korn")}


def test_definitions_on_rows_of_their_own_under_foreign_headings(read):
    rows = [
        "Stand März,,,",
        "Sektor,,Branche,",
        "10,Energie,1010,Öl",
        ",,,Wer bohrt.",
        ",,1020,Gas",
    ]
    rows += [",,,Wer fördert.", ",,,Auch Handel.", "20,Bau,2010,Tiefbau", ",,,Wer gräbt."]
    assert read(rows) == {
        "10": ("", "Energie"),
        "20": ("", "Bau"),
        "1010": ("10", "Öl"),
        "1020": ("10", "Gas"),
        "2010": ("20", "Tiefbau"),
    }


@pytest.mark.parametrize("heading", ["XYZTitle", "Wording"])
def test_a_column_of_yes_and_no_is_never_the_names(read, heading):
    rows = [f"{c}{d},{'yes' if d else 'no'},Field {c}{d}" for c in "12345" for d in ["", *"12345"]]
    assert read([f"Code,TextChange,{heading}", *rows])["12"] == ("1", "Field 12")


def test_single_quotes_around_every_text(read):
    rows = ["_id;control;name", "'0300';1;'Farms'", "'0310';7;'Farmer''s crops'", "'0311';1;'Seed'"]
    assert read(rows)["0310"] == ("0300", "Farmer's crops")


def test_a_check_digit_is_not_offered_as_a_level(read, caplog):
    read(["id,check,name", *(f"K{n * 7919 % 1000:03}Q,{n * 7 % 10},Thing {n}" for n in range(60))])
    assert "flat" in caplog.text
    assert "--taxonomy-level" not in caplog.text


def test_records_deep_in_an_envelope_that_describes_itself(read):
    codes = [
        {"code": "A", "name": "Arts", "parent": ""},
        {"code": "B", "name": "Ink", "parent": "A"},
    ]
    content = {"List": {"ListNumber": 2, "ListDescription": "Subjects", "Codes": {"Code": codes}}}
    assert read([json.dumps(content)], "list.json") == {"A": ("", "Arts"), "B": ("A", "Ink")}


def test_a_stray_code_and_an_unused_file_are_doubted(read):
    codes = [f"{a}{b}" for a in range(10, 30) for b in ["", *"12345"]]
    with pytest.raises(metatd.UnclearTaxonomyError, match="115' would be alone at the top"):
        read(["code,name", *(f"{code},Thing {code}" for code in codes), "(2) 115,Slip"])
    records = [{"id": "1", "name": "All", "rest": {"a": {"b": "x" * 99_000}}}]
    with pytest.raises(metatd.UnclearTaxonomyError, match="most of the file went unused"):
        read([json.dumps(records)], "a.json")


def test_a_flat_list_of_uris_is_no_cause_for_doubt(read, caplog):
    read([f"<http://example.org/p{n * 37}>\tThing {n}" for n in range(20)], "list.tsv")
    assert not caplog.text
