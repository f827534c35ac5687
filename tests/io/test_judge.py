"""A code list is read rightly, or the reading stops and offers its choices."""

import json
import pickle
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from support.random_lists import LAYOUTS, random_list
from support.reading import tree, write_workbook

import metatd


def lines(*rows):
    return "\n".join(rows) + "\n"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_random_list_is_read_back_exactly_or_stops(tmp_path, layout):
    file = tmp_path / "list.csv"
    outcomes = Counter()
    for seed in range(25):
        truth = random_list(file, layout, seed)
        try:
            taxonomy = metatd.read_taxonomy(file)
        except metatd.UnclearTaxonomyError as error:
            outcomes["stopped"] += 1
            for choice in error.choices:
                chosen = metatd.read_taxonomy(file, **choice.options)
                assert len(chosen) == sum(choice.level_sizes)
        else:
            assert {id: (taxonomy.parents(id), taxonomy.name(id)) for id in taxonomy} == truth, seed
    assert outcomes["stopped"] <= 4


RIGHT = {
    "dates and links are no levels": (
        lines(
            "link,unitGroup,label,changed,code",
            "http://x/9f,41,cook,2024-01-02,41.1",
            "http://x/2c,52,nurse,2024-01-03,52.1",
            "http://x/7a,41,chef,2024-01-04,41.1.1",
            "http://x/1b,41,baker,2024-01-02,41.2",
        ),
        "41(41.1(41.1.1) 41.2) 52(52.1)",
    ),
    "a row without a code hands its children up": (
        lines("Nr,Indent,Text", "Q1,0,Fish", "Z4,1,Cod", ",1,Other:", "B7,2,Eel", "K2,0,Fowl"),
        "K2 Q1(B7 Z4)",
    ),
    "chapters and blocks have their codes elsewhere": (
        lines(
            "Code,BlockId,Title,isLeaf,Chapter",
            ",,Bones,False,01",
            ",B-1,- Arms,False,01",
            "7A,,- - Wrist,True,01",
            "7B,,- - Elbow,True,01",
            ",,Skin,False,02",
            "9C,,- Rash,True,02",
        ),
        "01(B-1(7A 7B)) 02(9C)",
    ),
    "a level's link and its code are one level": (
        lines(
            "Level 1 URI,Level 1 term,Level 2 URI,Level 2 term,Level 1 code,Level 2 code",
            "http://x/a,arts,,,A,",
            "http://x/a,arts,http://x/b,song,A,A1",
            "http://x/a,arts,http://x/c,dance,A,A2",
            "http://x/d,crafts,,,C,",
        ),
        "A(A1 A2) C",
    ),
    "a column overrules the order": (
        lines(
            "code,title,division",
            *("A,Land,A", "01,Crops,A", "011,Rice,A", "B,Trade,B", "50,Shops,B"),
            *("501,Stalls,B", "91,Courts,C", "911,High courts,C"),
        ),
        "A(01(011)) B(50(501)) C(91(911))",
    ),
    "letters count on after z": (
        lines("id,name", "1,a", "1.a,b", "1.z,c", "1.aa,d", "1.a.1,e"),
        "1(1.a(1.a.1) 1.aa 1.z)",
    ),
    "padded numbers count on after 9": (
        lines("code,name", *(f"AB{n:03}00,x{'y' * n}" for n in range(13))),
        f"AB00000({' '.join(f'AB{n:03}00' for n in range(1, 13))})",
    ),
    "serial keys do not nest": (
        lines("ID,CODE", *(f"key_{1500 + n},{'7.1' if n == 0 else f'7.1.{n}'}" for n in range(12))),
        f"7.1({' '.join(sorted(f'7.1.{n}' for n in range(1, 12)))})",
    ),
    "headings run together": (
        lines("PARENTKIND,PARENTID,CHILDID", "group,key_1,key_2", "group,key_2,key_3"),
        "key_1(key_2(key_3))",
    ),
    "bullets inside cells": (
        lines("code,parent,notes", 'A,,"Has:\n- x\n  - y"', 'B,A,"Has:\n- z\n  - w"'),
        "A(B)",
    ),
    "SKOS as a table": (
        lines(
            "@id,rdf:type,skos:notation,skos:broader",
            "x:all,skos:ConceptScheme,,",
            "x:p,skos:Concept,P,",
            "x:q,skos:Concept,7,x:p",
        ),
        "P(7)",
    ),
    "each level has its own column of parents": (
        lines("id,section/id,parent/id", "A,,", "k1,A,", "k7,,k1", "k8,,k1"),
        "A(k1(k7 k8))",
    ),
    "an empty cell repeats nothing where cells are not merged": (
        lines("Region,Code", *(f"{'NS'[n // 3]},K{n * 7}" for n in range(6)), ",Z9"),
        "N(K0 K14 K7) S(K21 K28 K35) Z9",
    ),
    "a whole code beside its parts": (
        lines("Code,Group,Class", "P-1,1,", "P-1-1,1,1", "P-1-2,1,2", "P-2,2,", "P-2-1,2,1"),
        "P-1(P-1-1 P-1-2) P-2(P-2-1)",
    ),
    "paths as lists": (
        lines("code;place", "bar;[bar]", "pub;[bar,pub]", "inn;[bar,inn]", "barber;[barber]"),
        "bar(inn pub) barber",
    ),
    "a category that is each row's parent": (
        lines("category,code", "X5,X5", "X5,B2", "B2,K7", "B2,M1", "X5,C3", "C3,Z4", "K7,D8"),
        "X5(B2(K7(D8) M1) C3(Z4))",
    ),
    "digits in groups": (
        lines("10 00 00,Signs", "10 14 00,Plates", "10 14 16,Plaques", "11 00 00,Gear"),
        "10 00 00(10 14 00(10 14 16)) 11 00 00",
    ),
    "a row of totals": (lines("Code,Name,Uses", "1,a,5", "11,b,2", "Total,,7"), "1(11)"),
    "a few joined codes do not make the others counts": (
        lines(
            "code",
            *["C1", "C10", "C101", "C102", "C1010", "C2", "C21", "C22", "C101-105", "C1010-1050"],
        ),
        "C1(C10(C101(C101-105 C1010(C1010-1050)) C102)) C2(C21 C22)",
    ),
    "last parts count in tens": (
        lines("code", *["10", "10.110", "10.120", "10.121", "10.122", "10.130", "10.190"]),
        "10(10.110 10.120(10.121 10.122) 10.130 10.190)",
    ),
    "zeros pad the levels": (
        lines("Class,Group,Title", "01,00,Food", "01,01,Rice", "02,00,Drink", "02,01,Tea"),
        "01(01 > 01) 02(02 > 01)",
    ),
}


@pytest.mark.parametrize(("content", "expected"), RIGHT.values(), ids=RIGHT)
def test_a_clear_winner_is_taken(read, content, expected):
    assert tree(read(content)) == expected


def test_no_guess_overrides_a_column_of_parents(read):
    rows = ("1,,Crops,1", "11,2,Rice,2", "12,2,Oats,2", "2,,Grain,1")
    assert tree(read(lines("code,parent,name,level", *rows))) == "1 2(11 12)"


def test_an_empty_column_of_parents_declares_a_flat_list(read):
    assert tree(read("code,parent\n1,\n11,\n12,\n")) == "1 11 12"


def test_prose_with_commas_is_no_header(read):
    rows = [f"K{n * 37};Thing;takes in one, two, a name, a code, five" for n in range(4)]
    assert read(lines("id;name;notes", *rows)).level_sizes == [4]


def test_names_are_words_and_never_truth_values_or_codes(read):
    assert read("id,parent,name,words\n1,,Q1,Crops\n2,1,Q2,Rice\n").names == ("Crops", "Rice")
    assert read("Code,Rest,Text\n1,False,Crops\n11,False,- Rice\n12,True,- Oats\n").names == (
        "Crops",
        "Rice",
        "Oats",
    )


def test_children_may_have_other_keys_than_their_parents(read):
    subjects = [{"code": "A1", "label": "Oil"}, {"code": "A2", "label": "Ink"}]
    content = [{"heading": "Art", "subjects": subjects}, {"heading": "Law", "subjects": []}]
    assert tree(read(content, "a.json")) == "Art(A1 A2) Law"


def test_a_second_file_of_longer_codes_extends_any_first():
    base = [{"code": "5-10", "parent": ""}, {"code": "5-11", "parent": "5-10"}]
    assert tree(metatd.read_taxonomy(base, ["5-11.00", "5-11.01"])) == "5-10(5-11(5-11.00 5-11.01))"


def outline_of_serial_leaves(word_for):
    """Padded classes, whose leaves have serial numbers that seem to extend the first class."""
    serials = iter(range(10000401, 10009999, 3))
    rows = []
    for top in range(10, 15):
        rows.append(f"{top}000000,{word_for(top, 0)}")
        for group in range(11, 15):
            word = word_for(top, group)
            rows.append(f"{top}{group}0000,{word} {word_for(top, 0)}")
            rows += [f"{next(serials)},{size} {word}" for size in ("big", "wee", "odd")]
    return lines("code,name", *rows)


def test_names_decide_between_order_and_spelling(read):
    def word_for(top, group):
        return "".join(
            chr(97 + (top * 7 + group * 11 + n * n * (top + group)) % 26) for n in range(6)
        )

    assert read(outline_of_serial_leaves(word_for)).level_sizes == [5, 20, 60]
    with pytest.raises(metatd.UnclearTaxonomyError) as stop:
        read(re.sub(",[a-z ]+\n", ",thing\n", outline_of_serial_leaves(word_for)))
    assert stop.value.choices[0].level_sizes == [5, 20, 60]


PLACES = "Code,Name,Zone\nFI,Finland,north\nGR,Greece,south\nNO,Norway,north\nPT,Portugal,south\n"


@pytest.mark.parametrize(
    ("content", "file", "doubt", "first"),
    [
        (PLACES, "a.csv", "'Zone' may only describe", "north(FI NO) south(GR PT)"),
        (
            "Nr,Oben,Text\n4,,a\n7,4,b\n8,4,c\n9,8,d\n5,8,e\n",
            "a.csv",
            "may be ids by chance",
            "4(7 8(5 9))",
        ),
        (
            "Taso,Code\n1,K4\n2,B7\n2,Z1\n1,M2\n2,C9\n",
            "a.csv",
            "no heading says",
            "K4(B7 Z1) M2(C9)",
        ),
        ("Alpha,Beta,Name\nQ1,Z7,a\nR2,Y8,b\n", "a.csv", "could as well be in", "Q1 R2"),
        (
            lines("code", *["01", "011", "012", "013", "02", "021", "022", "A", "B", "C"]),
            "a.csv",
            "nothing would be under 'A', 'B', 'C'",
            "01(011 012 013) 02(021 022) A B C",
        ),
        ("code\n03\n03B\n03B10\n3E+17\n", "a.csv", "1 code into numbers", "03(03B(03B10)) 3E+17"),
        ("code,title\n1,Crops\n11,Rice\n11,Cod\n", "a.csv", "1 id with several names", "1(11)"),
        ("code,parent\n1,NA\nNA,NA\n2,NA\n", "a.csv", "every class is under 'NA'", "NA(1 2)"),
        ("Level,Code\n2,77\n1,A\n2,88\n", "a.csv", "not in the order", "77 A(88)"),
        ("up=0 me=a\nup=a me=b\n", "a.txt", "each whole line", "up=0 me=a up=a me=b"),
        ({"a": [{"id": "1"}, {"id": "11"}], "b": [{"key": "7"}]}, "a.json", "under 'b'", "1(11)"),
        (
            {"Fish": [{"id": "Q4"}, {"id": "B7"}], "Fowl": [{"id": "Z1"}]},
            "a.json",
            "may or may not be classes",
            "Fish(B7 Q4) Fowl(Z1)",
        ),
    ],
)
def test_a_doubt_stops_the_reading_and_its_choices_work(read, content, file, doubt, first):
    with pytest.raises(metatd.UnclearTaxonomyError, match=doubt) as stop:
        read(content, file)
    choices = stop.value.choices
    assert 1 <= len(choices) <= 3
    assert tree(read(content, file, **choices[0].options)) == first
    for choice in choices:
        assert read(content, file, **choice.options).level_sizes == choice.level_sizes


@pytest.mark.parametrize("heading", ["Zone", "Zone d'été", "Zone/$x"])
def test_the_printed_flags_and_keywords_can_be_pasted(cli, heading):
    Path("codes.csv").write_text(PLACES.replace("Zone", heading), encoding="utf-8")
    offers = re.findall(r"^  (--.*)", cli("check", "--taxonomy", "codes.csv", status=2).err, re.M)
    checked = [
        cli("check", "--taxonomy", "codes.csv", *shlex.split(offer, comments=True), "--json")
        for offer in offers
    ]
    assert [json.loads(result.out)["classes_by_level"] for result in checked] == [[2, 4], [4]]

    with pytest.raises(metatd.UnclearTaxonomyError) as stop:
        metatd.read_taxonomy("codes.csv")
    keywords = re.findall(r"^  (\w+=.*)  #", str(stop.value), re.M)
    sizes = [eval(f"metatd.read_taxonomy('codes.csv', {text})").level_sizes for text in keywords]
    assert sizes == [[2, 4], [4]]


def test_the_choices_are_data(read):
    with pytest.raises(metatd.InputError) as stop:
        read(PLACES)
    choice = pickle.loads(pickle.dumps(stop.value)).choices[0]
    assert choice.flags[:4] == ["--taxonomy-layout", "levels", "--taxonomy-level", "Zone"]
    assert (choice.rows, choice.rows_used) == (4, 4)
    assert choice.sample[:2] == [(0, "north", "north"), (1, "FI", "Finland")]


def test_columns_with_one_heading_are_named_by_number(read):
    content = "Code,Code,Name\nQ1,Z7,a\nR2,Y8,b\n"
    with pytest.raises(metatd.UnclearTaxonomyError) as stop:
        read(content)
    trees = [tree(read(content, **choice.options)) for choice in stop.value.choices]
    assert trees == ["Q1 R2", "Y8 Z7"]


def test_another_long_sheet_stops_the_reading_only_if_it_has_other_classes(tmp_path):
    def sheet(codes):
        return [[code] for code in ["code", *codes.split()]]

    write_workbook(tmp_path / "a.xlsx", All=sheet("1 11 12 13"), Summary=sheet("1 11"))
    assert len(metatd.read_taxonomy(tmp_path / "a.xlsx")) == 4
    write_workbook(tmp_path / "a.xlsx", All=sheet("1 11 12 13"), More=sheet("2 21"))
    with pytest.raises(metatd.UnclearTaxonomyError) as stop:
        metatd.read_taxonomy(tmp_path / "a.xlsx")
    assert [choice.options["sheet"] for choice in stop.value.choices] == ["All", "More"]
