"""Code lists in the shapes that publishers give them, and what is said about each reading."""

import json
import re
from pathlib import Path

import pytest
from support.reading import tree

import metatd

PAGE = Path(__file__).parents[2] / "docs/input.md"
EXAMPLES = re.findall(
    r"^\| (.*) \| `(\.\w+)` \| `(.*)` \| `(.*)` \|$", PAGE.read_text("utf-8"), re.M
)


def listing(codes):
    return "code,title\n" + "".join(f"{code},Kind of {code}\n" for code in codes.split())


def test_every_row_of_the_table_of_layouts_has_an_example():
    table = PAGE.read_text("utf-8").partition("| Layout |")[2].partition("\n\n")[0]
    assert len(EXAMPLES) == len(table.splitlines()) - 2


@pytest.mark.parametrize(
    ("layout", "suffix", "lines", "gives"), EXAMPLES, ids=[example[0] for example in EXAMPLES]
)
def test_the_documented_examples(read, layout, suffix, lines, gives):
    content = lines.replace("`<br>`", "\n").replace("⇥", "\t").replace("·", " ")
    taxonomy = read(content, f"codes{suffix}")
    chain = gives.split("` under `")
    assert [taxonomy.parents(id) for id in chain] == [[id] for id in chain[1:]] + [[]]


@pytest.mark.parametrize(
    "expected",
    [
        "30000000-9(30100000-0(30120000-6)) 31000000-6(31600000-2)",
        "03000000(03100000(03110000)) 30000000(30100000) 31000000(31100000)",
        "200000(201000(201001 201002 201010 201011) 201100(201101 201102)) 210000(211000(211001))",
        "1000(1100(1110(1111 1112)) 1200) 2000(2100)",
        "03-XX(03-00 03-04 03Bxx(03B10 03B15) 03Xxx(03X05)) 05-XX(05-06)",
        "1.-.-(1.1.-(1.1.1 1.1.10) 1.10.-) 2.-.-",
        "T36(T360(T360X(T360X1 T360X2)))",
        "C(10(10.1(10.11(10.11Z)) 10.2) 11) D(35(35.1))",
        "I(01(0101) 02) II(06(0601)) III(15)",
        "C(CA(10(101)) CB(13)) D(15)",
        "K1(K1-1 K1-10 K1-2) K10(K10-1) K2",
        "B1(B1.1(B1.11 B1.12) B1.2) B2",
        "NA(NA1 NA2) NO(NO1)",
    ],
)
def test_codes_nest_by_their_shape(read, expected):
    assert tree(read(listing(re.sub("[()]", " ", expected)))) == expected


@pytest.mark.parametrize(
    "codes",
    [
        [f"AB{n}" for n in range(1, 25)],
        [str(n) for n in [*range(1, 120), *range(3000, 3400, 7)] if n % 17],
        [f"{n:03}" for n in range(4, 900, 4)],
    ],
    ids=["lettered serials", "serials with gaps", "some round numbers"],
)
def test_numbers_that_nest_by_chance_stay_flat(read, caplog, codes):
    assert read(listing(" ".join(codes))).level_sizes == [len(codes)]
    assert "layout prefix" not in caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Tier,Code,Name\nTier 1,Q,a\nTier 2,7,b\nTier 1,R,c\nTier 2,3,d\n", "Q(7) R(3)"),
        ("Level,Code,Name\nPart,Q,a\nUnit,7,b\nItem,2,e\nPart,R,c\nUnit,3,d\n", "Q(7(2)) R(3)"),
        ("Level,Code,Name\n1,01,a\n2,02.1,b\n1,02,c\n2,01.1,d\n", "01(01.1) 02(02.1)"),
        ("Kind,Code,Title\nmain,1,a\nsub,11,b\nsub,12,c\nmain,2,d\nsub,21,e\n", "1(11 12) 2(21)"),
        (
            "code,title,intro\n01,Food,x\n01.1,Food,\n01.2,Drink,y\n01.2.0,Drink,\n",
            "01(01.1 01.2(01.2.0))",
        ),
        (
            "Code,Name,Group,Family\n7,a,G,F\n8,b,G,F\n9,c,H,F\n5,d,J,E\n",
            "E(J(5)) F(G(7 8) H(9))",
        ),
        (
            "Part,Group,Item,Full\nA,na,na,A\nA,01,na,01\nA,01,011,0110\nA,01,012,0120\nA,02,na,02\n",
            "A(01(011 012) 02)",
        ),
        ("Code,Level 1,Level 2,Old code\nq1,q1,,z4\nq2,,q2,\nq3,,q3,z6\nq4,q4,,\n", "q1(q2 q3) q4"),
        ("Item,Group,Title\n,1,a\n11,,b\n,2,c\n21,,d\n", "1(11) 2(21)"),
        ("Group,Item,Title\nmisc,,a\n,11,b\n2,,c\n,21,d\n", "2(21) misc(11)"),
        ("id,parent,name\n1,,a\n5,1.0,b\n6,5.0,c\n", "1(5(6))"),
        ("id,parent,name\nAF,,Africa\nNA,AF,Namibia\nKH,NA,Khomas\n", "AF(NA(KH))"),
        ("Region,Country\nAF,ZA\nAF,NA\nEU,FR\nEU,DE\n", "AF(NA ZA) EU(DE FR)"),
        ("Region,Country\nEU,FR\nEU,DE\nNA,US\nNA,CA\n", "EU(DE FR) NA(CA US)"),
        ("Region,Country\nAF,NA\nAF,ZA\nAF,KE\nEU,NA\nEU,FR\nEU,DE\n", "AF(KE ZA) EU(DE FR)"),
        ("Group,Item,Title\nMZ,,a\n,MZ1,b\nNA,,c\n,NA1,d\n", "MZ(MZ1) NA(NA1)"),
        ("Code,Name,Sub name\n1,Pets,\n2,Pets,Food\n3,Pets,Toys\n4,Art,\n", "1(2 3) 4"),
        ("code\n1000\n1100\n1110\n2100\n2110\n", "1000(1100(1110)) 2100(2110)"),
        ('code,title\n="01",a\n="01.01",b\n', "01(01.01)"),
        ("```text\nA > B\nA > C\n```\n", "A(A > B A > C)"),
        ("| Code | Name |\n|---|:---|\n| 1 | a |\n| 11 | b |\n", "1(11)"),
        ("- Pets\n  - Food, dry\n- Art\n", "Art Pets(Pets > Food, dry)"),
        ("Q1 Pets\n   Z7 Food\nQ2 Art\n", "Q1(Z7) Q2"),
        ("Code  Name\n1     Field crops\n11    Wild rice\n", "1(11)"),
        ("1,    Crops\n11,   Rice\n12,   Oats\n", "1(11 12)"),
        ("A Crops\n01 Rice\n01.1 Wild\nB Fish\n03 Cod\n", "A(01(01.1)) B(03)"),
        ("id\tparent\tname\na\t\tA\nb\ta\tB\nc\ta\tC\n", "a(b c)"),
    ],
)
def test_tables_and_lines(read, content, expected):
    assert tree(read(content, "codes.txt")) == expected
    assert tree(read("\ufeff" + content.replace("\n", "\r\n"), "codes.txt")) == expected


def test_names_are_whole_and_bare(read):
    rows = [("K20", 0, "Gullet", "Gullet"), ("K200", 1, "Allerg gullet", "Allergic gullet")]
    lines = (
        f"{n:05} {c:7} {leaf} {short:20} {long}\n"
        for n, (c, leaf, short, long) in enumerate(rows, 1)
    )
    assert read("".join(lines), "a.txt").names == ("Gullet", "Allergic gullet")
    wrapped = "1. -.-  Salts\n1. 1.-   Of iron and\n          tin\n"
    assert read(wrapped, "a.txt").name("1.1.-") == "Of iron and tin"
    assert read("id,text\n1,1 - Crops\n11,11 - Rice\n").names == ("Crops", "Rice")
    paths = "s://a   : Pets\ns://b   : Art\ns://c   : Toys\ns://a-1 : Pets > Hay\n"
    assert read(paths).name("s://a-1") == "Hay"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (
            {
                "ok": True,
                "data": {"items": [{"code": "1", "label": "a"}, {"code": "11", "label": "b"}]},
            },
            "1(11)",
        ),
        ({"4": {"name": "a", "parent": None}, "9": {"name": "b", "parent": "4"}}, "4(9)"),
        (
            [{"id": "a", "child_ids": ["b", "c"]}, {"id": "b", "child_ids": []}, {"id": "c"}],
            "a(b c)",
        ),
        (
            {"name": "All", "kinds": [{"name": "A", "kinds": [{"name": "B"}]}]},
            "All(All > A(All > A > B))",
        ),
        ([{"code": "1", "groups": [{"code": "7", "units": [{"code": "3"}]}]}], "1(7(3))"),
        ({"id": [1, 5], "parent": [None, 1]}, "1(5)"),
        ({"a1": "crops", "a2": "crops", "b1": "fish"}, "crops(a1 a2) fish(b1)"),
        ({"crops": [{"rice": ["wild"]}, {"oats": []}]}, "crops(oats rice(wild))"),
        ({"a1": "crops", "a2": "crops", "b1": "fish", "b2": "fish"}, "crops(a1 a2) fish(b1 b2)"),
    ],
)
def test_json(read, value, expected):
    assert tree(read(value, "codes.json")) == expected


def test_yaml_is_refused(read):
    with pytest.raises(metatd.InputError, match="Convert it to JSON"):
        read("crops:\n  - rice\n", "codes.yaml")


def test_obo(read):
    taxonomy = read(
        "format-version: 1.4\n\n[Term]\nid: X:1\nname: Plant\\, green ! a remark\n\n"
        '[Term]\nid: X:2\nname: Leaf\nalt_id: X:7\nsynonym: "blade!" EXACT []\n'
        "relationship: part_of X:1\n\n"
        '[Term]\nid: X:3\nis_a: X:2 {source="me"} ! Leaf\nrelationship: part_of X:1\n\n'
        "[Term]\nid: X:4\nis_obsolete: true\nreplaced_by: X:3\n\n[Typedef]\nid: part_of\n",
        "terms.txt",
    )
    assert (tree(taxonomy), taxonomy.name("X:1")) == ("X:1(X:2(X:3))", "Plant, green")
    assert taxonomy.entries()["X:2"].synonyms == ["blade!"]
    assert taxonomy.successors == {"X:4": ["X:3"], "X:7": ["X:2"]}


def test_a_tables_names_in_several_languages(read):
    content = "code,label_de,label_en,label_fr\n1,Obst,Fruit,Fruits\n11,Apfel,Apple,Pomme\n"
    taxonomy = read(content)
    assert (taxonomy.language, taxonomy.name("11")) == ("en", "Apple")
    assert taxonomy.names_by_language("11") == {"de": "Apfel", "en": "Apple", "fr": "Pomme"}
    assert read(content, language="FR").name("11") == "Pomme"
    assert read(content, name="label_fr").name("11") == "Pomme"
    with pytest.raises(metatd.InputError, match="There are 'de', 'en', 'fr'"):
        read(content, language="sv")


def test_a_flat_list_of_codes_says_how_to_add_its_upper_levels(read, caplog):
    read(listing("Q1 R2 S3 T4 U5 V6 W7 X8 Y9 Z3"), layout="flat")
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert read(listing("Q1 R2 S3 T4 U5 V6 W7 X8 Y9 Z3")).level_sizes == [10]
    assert "in another file" in caplog.text


def test_check_needs_no_documents(cli, refused):
    Path("a.csv").write_text("code,name_en\n1,Crops\n11,Rice\n111,Wild rice\n2,Fish\n")
    shown = cli("check", "--taxonomy", "a.csv", "--taxonomy-sheet", "x")
    assert re.search(
        r"(?s)layout +prefix.*level +2, 1, 1\n.*language +en\n\n1  Crops\n  11  Rice\n2  Fish",
        shown.out,
    )
    assert "no use for --taxonomy-sheet" in shown.err
    facts = json.loads(cli("check", "--taxonomy", "a.csv", "--json").out)
    assert facts["top_classes"][0] == {
        "id": "1",
        "name": "Crops",
        "children": [{"id": "11", "name": "Rice"}],
    }
    assert facts["taxonomy_files"][0]["layout"] == "prefix"
    assert facts["language"] == "en"
    assert facts["doubts"] == []
    line = cli("train", "--taxonomy", "a.csv", "--method", "beam", "-o", "m").err.splitlines()[0]
    assert "3 levels (2 + 1 + 1), names in en; first 'Crops' > 'Rice'" in line
    assert "--taxonomy" in refused("check")


def test_a_second_taxonomy_adds_to_the_first(cli, refused):
    Path("a.csv").write_text("id,parent,name\nc,,Crops\nr,c,Rice\n")
    Path("b.csv").write_text("id,parent,name\nf,,Fish\no,c,Oats\nw,r,Wild rice\n")
    both = ["--taxonomy", "a.csv", "--taxonomy", "b.csv"]
    assert "Warning" not in cli("check", *both).err
    cli("train", *both, "--method", "beam", "-o", "m")
    model = metatd.load("m")
    assert tree(model.taxonomy) == tree(metatd.read_taxonomy("b.csv", "a.csv")) == "c(o r(w)) f"
    inputs = model.info()["recipe"]["inputs"]
    assert [(file["name"], file["rows"]) for file in inputs] == [("a.csv", 2), ("b.csv", 5)]
    assert "is an input" in refused("train", *both, "-o", "b.csv")


def test_added_codes_nest_and_clashes_are_reported(read, caplog):
    assert tree(metatd.read_taxonomy(["1", "11", "12"], ["119"])) == "1(11(119) 12)"
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    first = read("code,title\n1,Crops\n11,Rice\n")
    assert tree(metatd.read_taxonomy(first, [{"code": "1", "title": "Steel"}])) == "1(11)"
    assert "1 id that an earlier file has under another name" in caplog.text
    assert first.entries()["1"].synonyms == []
