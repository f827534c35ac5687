"""Each layout by a small example, and by random taxonomies that are written out and read back."""

import json
import random
import zipfile

import networkx as nx
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reading import write_workbook
from support.shop import write_csv

import metatd


def parents_of(taxonomy):
    return {id: "|".join(taxonomy.parents(id)) for id in taxonomy}


@pytest.fixture
def read(tmp_path):
    def run(content, name_of_file="codes.csv", **options):
        (tmp_path / name_of_file).write_text(content, encoding="utf-8")
        return metatd.read_taxonomy(tmp_path / name_of_file, **options)

    return run


CODES = {"1": "", "11": "1", "12": "1", "2": ""}
PATHS = {"A": "", "B": "", "A > Other": "A", "B > Other": "B"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Seq;Parent Code;Code;Title\n1;;1;a\n2;1;11;b\n3;1;12;c\n4;NULL;2;d\n", CODES),
        ("id,parent_id,name\n1,0,a\n11,1,b\n12,1,c\n2,2,d\n", CODES),
        ("parent\tchild\n1\t11\n1\t12\n\t2\n", CODES),
        ("source,target\n1,11\n1,12\n", {"1": "", "11": "1", "12": "1"}),
        ("id,parents\na,\nb,\nc,a|b\n", {"a": "", "b": "", "c": "a|b"}),
        ("1 11\n1 12\n2\n", CODES),
        ("A > Other\nB>Other\n", PATHS),
        ("path\nA/Other\nB/Other\n", {"A": "", "B": "", "A/Other": "A", "B/Other": "B"}),
        ("# Version 1\n1 - Pets\n11 - Pets > Food, dry\n12 - Pets > Toys\n2 - Art\n", CODES),
        ("Category,Subcategory\nA,Other\nA,\nB,Other\n", PATHS),
        ("Level 1,Level 2,Level 3\nA,Other,na\nB,Other,N/A\nB,-,-\n", PATHS),
        ("Top,Sub\nA,x\n,y\nB,x\n", {"A": "", "B": "", "A > x": "A", "A > y": "A", "B > x": "B"}),
        ("Major,Minor,Title\n1,,a\n,11,b\n,12,c\n2,,d\n", CODES),
        ("Class Code,Class Title,Group Code,Group Title\n11,b,1,a\n12,c,1,a\n2,d,2,d\n", CODES),
        (
            "Level 1,Level 2\n01,01\n01,02\n02,01\n03,02\n",
            {
                "01": "",
                "02": "",
                "03": "",
                "01 > 01": "01",
                "01 > 02": "01",
                "02 > 01": "02",
                "03 > 02": "03",
            },
        ),
        ("ID,Tier 1,Tier 2\n1,Pets,\n11,Pets,Food\n12,Pets,Toys\n2,Art,\n", CODES),
        (
            "Level,Code,Name\n1,A,a\n2,01,b\n3,01.1,c\n1,B,d\n",
            {"A": "", "01": "A", "01.1": "01", "B": ""},
        ),
        ("Our codes\n\nCode,Name\n1,a\n11,b\n12,c\n2,d\nSource: the office for codes,\n", CODES),
        ("Code,Title,Status\n1,a,Active\n11,b,Active\n12,c,Retired\n2,d,Active\n", CODES),
        ("Code,Title,Year,Remarks\n1,a,2024,\n11,b,2024,new\n12,c,2024,\n2,d,2024,new\n", CODES),
        ("Category,Subcategory,Checked\nA,Other,yes\nA,,yes\nB,Other,no\n", PATHS),
        (
            "Town,State,Land\na,p,X\nb,p,X\nc,q,Y\n",
            {"X": "", "Y": "", "X > p": "X", "Y > q": "Y"}
            | {"X > p > a": "X > p", "X > p > b": "X > p", "Y > q > c": "Y > q"},
        ),
        ("Level,Code\n1.0,A\n2.0,01\n1.0,B\n", {"A": "", "01": "A", "B": ""}),
        ("1 – Pets\n11\u00a0-\u00a0Pets > Food\n12 – Pets > Toys\n2 - Art\n", CODES),
        ("1,Crops\n11,Rice\n12,Oats\n2,Fish\n", CODES),
        ("1 Crops\n11 Rice, wild\n12 Oats\n2 Fish\n", CODES),
        (
            "code,name\n31-33,a\n311,b\n3111,c\n331,d\n42,e\n",
            {"31-33": "", "311": "31-33", "3111": "311", "331": "31-33", "42": ""},
        ),
        (
            "code\nA00-B99\nA00-A09\nA00\nA00.1\nB20\n",
            {
                "A00-B99": "",
                "A00-A09": "A00-B99",
                "A00": "A00-A09",
                "A00.1": "A00",
                "B20": "A00-B99",
            },
        ),
        ("code\n3\n3.1\n3.10\n3.1.1\n", {"3": "", "3.1": "3", "3.10": "3", "3.1.1": "3.1"}),
        (
            "code\n600\n620\n621\n621.3\n621.38\n",
            {"600": "", "620": "600", "621": "620", "621.3": "621", "621.38": "621.3"},
        ),
        (
            "code\n11-0000\n11-1000\n11-1010\n11-1011\n",
            {"11-0000": "", "11-1000": "11-0000", "11-1010": "11-1000", "11-1011": "11-1010"},
        ),
        (
            "code\nA01B\nA01B 1/00\nA01B 1/02\nA01B 11/00\n",
            {"A01B": "", "A01B 1/00": "A01B", "A01B 1/02": "A01B 1/00", "A01B 11/00": "A01B"},
        ),
        (
            "id,name\n" + "".join(f"{n},x\n" for n in range(1, 30)),
            {str(n): "" for n in range(1, 30)},
        ),
    ],
)
def test_a_plain_layout_needs_no_flags(read, content, expected):
    assert parents_of(read(content)) == expected
    assert parents_of(read("\ufeff" + content.replace("\n", "\r\n") + "\r\n")) == expected


def test_names_synonyms_and_notes_are_kept(read):
    entry = read(
        "Code,Title,Synonyms,Definition\n1,Crops,,\n11,Rice,paddy; arroz,A grain\n"
    ).entries()["11"]
    assert (entry.name, entry.synonyms, entry.notes) == ("Rice", ["paddy", "arroz"], ["A grain"])


def test_an_unclear_layout_shows_its_columns_and_a_command(read):
    content = "Old,New,What\n7,81,a\n8,82,b\n9,811,c\n"
    with pytest.raises(metatd.InputError, match=r"(?s)id='New'.*'Old', 'New', 'What'"):
        read(content)
    taxonomy = read(content, id="new", name="what", layout="prefix")
    assert (taxonomy.parents("811"), taxonomy.name("811")) == (["81"], "c")
    assert read(content, level=["Old", "New"]).parents("811") == ["9"]
    with pytest.raises(metatd.InputError, match=r"no columns named 'Nope'.*id="):
        read(content, id="Nope")


def test_parents_may_refer_to_a_key_other_than_the_code(read):
    content = "key,code,parent\nk1,1,\nk2,11,k1\nk3,12,k1\nk4,2,\n"
    assert parents_of(read(content, id="code")) == CODES


def test_rows_without_a_class_are_reported(read, caplog):
    read("id,parent,name\n1,,a\n,1,lost\n")
    assert "1 row with no class: 3" in caplog.text


def test_an_outline_row_without_a_level_stops_the_reading(read):
    content = "Level,Code\n1,A\n#REF!,01\n2,02\n1,B\n"
    with pytest.raises(metatd.InputError, match="'Level' do not fit the places of '01'"):
        read(content)
    taxonomy = read(content, layout="outline", level="Level")
    assert parents_of(taxonomy) == {"A": "", "01": "", "02": "A", "B": ""}


def test_ids_that_differ_only_in_case_are_pointed_out(read, caplog):
    assert len(read("Pets > Food\nPETS > Toys\n")) == 4
    assert "letter case are separate classes: 'PETS', 'Pets'" in caplog.text
    metatd.train(["a cat", "a dog", "a saw"], ["pets", "Pets", "tools"], method="beam")
    assert "In the labels, ids that differ only in letter case" in caplog.text


SKOS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
:scheme a skos:ConceptScheme ; skos:prefLabel "All" .
:a skos:topConceptOf :scheme ; skos:notation "1" ; skos:prefLabel "Crops"@en ; skos:narrower :c .
:b a skos:Concept ; skos:notation "11" ; skos:broader :a ; skos:scopeNote "A grain" ;
   skos:prefLabel "Rice"@en, "Reis"@de ; skos:altLabel "Paddy"@en .
:c a skos:Concept ; skos:notation "12" . :d a skos:Concept ; skos:notation "2" .
"""


def test_skos_in_turtle_and_in_a_zip(read, tmp_path):
    taxonomy = read(SKOS, "codes.ttl")
    entry = taxonomy.entries()["11"]
    assert parents_of(taxonomy) == CODES
    assert (entry.name, entry.synonyms, entry.notes) == ("Rice", ["Reis", "Paddy"], ["A grain"])
    with zipfile.ZipFile(tmp_path / "codes.zip", "w") as archive:
        archive.writestr("inside.ttl", SKOS)
    assert metatd.read_taxonomy(tmp_path / "codes.zip", language="DE").name("11") == "Reis"
    with pytest.raises(metatd.InputError, match="as RDF"):
        read(SKOS[:-20], "codes.ttl")


def test_python_objects():
    table = {"id": [1, 11, 12, 2], "parent": [None, 1, 1, None]}
    graph = nx.DiGraph([(1, 11), (1, 12)])
    graph.add_node(2, name="Fish")
    sources = [
        graph,
        pd.DataFrame(table),
        pl.DataFrame(table),
        dict(zip(*table.values(), strict=True)),
    ]
    sources += [{1: [11, 12], 2: []}, {1: {11: {}, 12: None}, 2: {}}, ["1", "11", "12", "2"]]
    assert [parents_of(metatd.read_taxonomy(source)) for source in sources] == [CODES] * 7
    assert metatd.read_taxonomy(graph).name("2") == "Fish"
    assert metatd.read_taxonomy({"c": ["a", "b"]}, layout="parents").parents("c") == ["a", "b"]


@pytest.mark.parametrize(
    ("code", "ancestors"),
    [
        ("621.38", ["621.3", "621", "62", "6"]),
        ("E11.62", ["E11.6", "E11", "E1", "E"]),
        ("A01B 11/02", ["A01B 11/00", "A01B", "A01", "A"]),
    ],
)
def test_codes_alone_nest_under_their_own_prefixes(code, ancestors):
    taxonomy = metatd.read_taxonomy([code], layout="prefix")
    assert [taxonomy.ids[n] for n in taxonomy.distances_up(taxonomy.number(code))][1:] == ancestors


def random_paths(seed):
    """The codes from the top to every class, with parents first. Codes keep a leading zero."""
    rng = random.Random(seed)
    paths = []

    def grow(path):
        for digit in range(1, rng.randint(3, 4)):
            paths.append([*path, (path[-1] if path else "0") + str(digit)])
            if not path or (len(path) < 3 and rng.random() < 0.6):
                grow(paths[-1])

    grow([])
    return paths


def name(code):
    return "Kind " + "".join("xabcd"[int(digit)] for digit in code)


def table_in(layout, paths):
    depth = max(map(len, paths))
    levels = [f"Level {n + 1}" for n in range(depth)]
    leaves = [path for path in paths if not any(other[:-1] == path for other in paths)]

    def padded(cells, filler=""):
        return [*cells, *[filler] * (depth - len(cells))]

    pairs = [f"{level} {part}" for level in levels for part in ("Code", "Name")]
    return {
        "parents": [
            ["id", "parent", "name"],
            *([p[-1], "".join(p[-2:-1]), name(p[-1])] for p in paths),
        ],
        "paths": [["code", "path"], *([p[-1], " > ".join(map(name, p))] for p in paths)],
        "prefix": [["code", "title"], *([p[-1], name(p[-1])] for p in paths)],
        "outline": [["level", "code", "title"], *([len(p), p[-1], name(p[-1])] for p in paths)],
        "staircase": [
            [*levels, "Title"],
            *([*padded([""] * (len(p) - 1) + p[-1:]), name(p[-1])] for p in paths),
        ],
        "padded": [
            ["id", *levels],
            *([p[-1], *padded([name(code) for code in p], "na")] for p in paths),
        ],
        "full": [
            pairs,
            *([x for code in padded(p) for x in (code, code and name(code))] for p in leaves),
        ],
    }[layout]


@pytest.mark.parametrize(
    "layout", ["parents", "paths", "prefix", "outline", "staircase", "padded", "full"]
)
@given(
    seed=st.integers(0, 10**6),
    separator=st.sampled_from(",;\t"),
    titled=st.booleans(),
    shouting=st.booleans(),
)
def test_a_random_taxonomy_reads_back(tmp_path, layout, seed, separator, titled, shouting):
    paths = random_paths(seed)
    header, *rows = table_in(layout, paths)
    header = [f" {cell.upper()} " for cell in header] if shouting else header
    title = [["The classification, 2nd edition"], []] if titled else []
    write_csv(tmp_path / "t.csv", [*title, header, [], *rows], delimiter=separator)
    taxonomy = metatd.read_taxonomy(tmp_path / "t.csv")
    assert parents_of(taxonomy) == {path[-1]: "".join(path[-2:-1]) for path in paths}
    assert taxonomy.names == tuple(map(name, taxonomy.ids))


@pytest.mark.parametrize("form", ["xlsx", "parquet", "ndjson", "json", "ttl", "txt"])
@given(seed=st.integers(0, 8))
def test_a_random_taxonomy_reads_back_from_other_files(tmp_path, form, seed):
    paths = random_paths(seed)
    file = tmp_path / f"t.{form}"
    header, *rows = table_in("parents", paths)
    concepts = [
        {
            "uri": f"x:{id}",
            "notation": [id],
            "prefLabel": {"en": title},
            "broader": [{"uri": f"x:{parent}"}] if parent else [],
        }
        for id, parent, title in rows
    ]
    if form == "xlsx":
        write_workbook(file, Sheet=[["Read me"]], Codes=[["Title"], header, *rows])
    elif form == "parquet":
        pl.DataFrame(rows, header, orient="row").write_parquet(file)
    elif form == "ndjson":
        file.write_text("\n".join(map(json.dumps, concepts)))
    elif form == "json":
        file.write_text(json.dumps(concepts))
    elif form == "ttl":
        skos = "http://www.w3.org/2004/02/skos/core#"
        triples = [f'<x:{id}> a <{skos}Concept>; <{skos}notation> "{id}" .' for id, _, _ in rows]
        triples += [f"<x:{id}> <{skos}broader> <x:{parent}> ." for id, parent, _ in rows if parent]
        file.write_text("\n".join(triples))
    else:
        file.write_text("\n".join(map(" ".join, paths)))
    assert parents_of(metatd.read_taxonomy(file)) == {id: parent for id, parent, _ in rows}
