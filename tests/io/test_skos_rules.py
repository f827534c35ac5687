"""What SKOS and its extensions say of links, collections, notations and encodings."""

import json

import pytest

import metatd

pytest.importorskip("pyoxigraph")

PREFIXES = """
@prefix s: <http://www.w3.org/2004/02/skos/core#> .
@prefix iso: <http://purl.org/iso25964/skos-thes#> .
@prefix : <x:> .
"""


def read(tmp_path, turtle):
    (tmp_path / "a.ttl").write_text(PREFIXES + turtle)
    return metatd.read_taxonomy(tmp_path / "a.ttl")


def parents_of(taxonomy):
    return {id: taxonomy.parents(id) for id in taxonomy}


def test_the_kinds_of_broader_are_links(tmp_path):
    taxonomy = read(
        tmp_path,
        """
        :a s:notation "a"; iso:narrowerPartitive :c .
        :b s:notation "b"; iso:broaderGeneric :a .
        :c s:notation "c" .
        :d s:notation "d"; iso:broaderInstantial :b; s:broaderTransitive :a, :b .
        """,
    )
    assert parents_of(taxonomy) == {"a": [], "b": ["a"], "c": ["a"], "d": ["b"]}


def test_a_collection_is_no_class(tmp_path):
    taxonomy = read(
        tmp_path,
        """
        :milk s:notation "milk"; s:narrower :by_animal .
        :by_animal a s:Collection; s:notation "G1"; s:prefLabel "by animal"; s:member :cow .
        :cow s:notation "cow" .
        :by_fat a iso:ThesaurusArray; s:notation "G2"; s:broader :milk .
        :skimmed s:notation "skimmed"; s:broader :by_fat .
        :favourites a s:OrderedCollection; s:notation "G3"; s:member :milk, :cow .
        """,
    )
    assert parents_of(taxonomy) == {"milk": [], "cow": ["milk"], "skimmed": ["milk"]}


def test_a_collection_that_groups_nothing_is_a_span_of_numbers(tmp_path):
    turtle = ':a s:notation "016" . :b a s:Collection; s:notation "016/018" . :c a s:Collection .'
    assert set(read(tmp_path, turtle)) == {"016", "016/018"}


def test_every_notation_is_a_label_and_one_system_gives_the_ids(tmp_path):
    taxonomy = read(
        tmp_path,
        """
        :a s:notation "41"^^:digits, "KB"^^:letters, "IV.1"^^:roman, "old" .
        :b s:notation "KA"^^:letters, "42"^^:digits, "old" .
        :c s:notation "43"^^:digits .
        """,
    )
    assert set(taxonomy) == {"41", "42", "43"}
    model = metatd.train(["loaf", "bun", "ale"], ["KB", "IV.1", "KA"], taxonomy)
    assert [one.labels for one in model.predict(["loaf", "bun", "ale"])] == [["41"], ["41"], ["42"]]
    assert metatd.check(["loaf"], ["old"], taxonomy)["unknown_labels"]["count"] == 1


def test_jskos_with_two_notations(tmp_path):
    concepts = [{"uri": f"x:{n}", "prefLabel": {"en": n}, "notation": [n, f"K{n}"]} for n in "12"]
    (tmp_path / "a.json").write_text(json.dumps(concepts))
    model = metatd.train(["loaf", "ale"], ["K1", "K2"], tmp_path / "a.json")
    assert model.classify("ale").labels == ["2"]


@pytest.mark.parametrize(
    ("encoding", "name"), [("ISO-8859-1", "Bière"), ("Shift_JIS", "麦酒"), ("UTF-16", "Bière")]
)
@pytest.mark.parametrize("file", ["a.rdf", "a.xml", "download"])
def test_rdf_xml_has_the_encoding_that_it_declares(tmp_path, encoding, name, file):
    content = f"""<?xml version="1.0" encoding="{encoding}"?>
        <!DOCTYPE rdf:RDF [<!ENTITY skos "http://www.w3.org/2004/02/skos/core#">]>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="&skos;">
        <s:Concept rdf:about="x:a"><s:prefLabel>{name}</s:prefLabel></s:Concept></rdf:RDF>"""
    (tmp_path / file).write_bytes(content.encode(encoding))
    assert metatd.read_taxonomy(tmp_path / file).name("x:a") == name


def test_entities_cannot_multiply(tmp_path):
    entities = '<!ENTITY a "ha"><!ENTITY b "&a;&a;"><!ENTITY c "&b;&b;">'
    (tmp_path / "a.rdf").write_text(f"<!DOCTYPE rdf:RDF [{entities}]><rdf:RDF>&c;</rdf:RDF>")
    with pytest.raises(metatd.InputError, match="entity that is too large"):
        metatd.read_taxonomy(tmp_path / "a.rdf")
