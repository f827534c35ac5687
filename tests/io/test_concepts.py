"""SKOS and JSKOS: languages, what the model keeps of them, and deprecated concepts."""

import pickle

import pytest

import metatd

PREFIXES = """
@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
GOODS = """
:a s:notation "A" ; s:prefLabel "Home"@en, "Haus"@de .
:old s:notation "OLD" ; s:prefLabel "Electric"@en ; s:broader :a ; owl:deprecated true .
:radio s:notation "R" ; s:prefLabel "Radios"@en-GB, "Funk"@de ; s:broader :old .
:lamp s:notation "L" ; s:prefLabel "Lamps"@en, "Lampen"@de ; s:broader :old ; owl:deprecated false .
:b s:notation "B" ; s:prefLabel "Garden"@en, "Garten"@de .
:hoe s:notation "H" ; s:prefLabel "Hoes"@en, "Hacken"@de ; s:broader :b .
:set s:notation "S" ; s:prefLabel "Wireless"@en ; owl:deprecated true ; dct:isReplacedBy :set2 .
:set2 s:notation "R" ; s:prefLabel "Receivers"@en ; dct:isReplacedBy :radio .
:both s:notation "X" ; s:prefLabel "Clocks"@en ; dct:isReplacedBy :radio, :lamp .
:loop s:notation "Y" ; s:prefLabel "Loop"@en ; owl:deprecated true ; dct:isReplacedBy :loop .
"""


@pytest.fixture
def goods(tmp_path):
    (tmp_path / "goods.ttl").write_text(PREFIXES + GOODS)
    return tmp_path / "goods.ttl"


def test_deprecated_concepts_are_no_classes(goods):
    taxonomy = metatd.read_taxonomy(goods)
    assert (taxonomy.ids, taxonomy.children("A")) == (("A", "B", "H", "L", "R"), ["L", "R"])
    assert taxonomy.successors == {
        "OLD": [],
        "S": ["R"],
        "X": ["L", "R"],
        "Y": [],
        "http://example.org/set2": ["R"],
    }


@pytest.mark.parametrize("method", ["meta-plus", "beam", "rcut"])
def test_their_labels_follow_the_replacement(goods, method):
    texts = ["valve set", "crystal set", "desk light", "steel hoe"] * 3
    labels = [["S", "R"], "<http://example.org/set2>", "L", "H"] * 3
    model = metatd.train(texts, labels, goods, method=method)
    assert not model.info()["multi_label"]
    assert model.predict(["valve set"])[0].labels == ["R"]
    measures = metatd.evaluate(model, ["valve set", "crystal set"], ["Wireless", ["S", "R"]])
    assert (measures["accuracy"], measures["unknown_labels"]) == (1, 0)


@pytest.mark.parametrize("policy", ["stop", "prefix"])
def test_a_label_without_one_replacement_is_explained(goods, caplog, policy):
    data = ["valve set", "desk light", "plug", "alarm"], ["R", "L", "OLD", "X"]
    with pytest.raises(metatd.InputError) as stopped:
        metatd.train(*data, goods, unknown_labels=policy)
    assert "'OLD' is deprecated and has no replacement in row 3" in str(stopped.value)
    assert "'X' is deprecated and was split into 'L', 'R'" in str(stopped.value)
    model = metatd.train(*data, goods, unknown_labels="skip", method="beam")
    assert metatd.evaluate(model, *data)["unknown_labels"] == 2
    assert "never suggests a deprecated concept: 'OLD' is deprecated" in caplog.text


def test_the_model_keeps_uris_notations_and_every_language(goods, tmp_path):
    original = metatd.read_taxonomy(goods, language="en")
    data = ["valve set", "desk light", "spare bulb"], ["R", "L", "L1"]
    metatd.train(*data, original, method="beam", unknown_labels="prefix").save(tmp_path / "m")
    stored = metatd.load(tmp_path / "m").taxonomy
    for taxonomy in (original, stored, pickle.loads(pickle.dumps(stored))):
        assert taxonomy.name("R") == "Radios"
        assert taxonomy.notation("R") == "R"
        assert taxonomy.language == "en"
        assert taxonomy.uri("R") == "http://example.org/radio"
        assert taxonomy.names_by_language("R") == {"de": "Funk", "en-gb": "Radios"}
        assert taxonomy.successors == original.successors


@pytest.mark.parametrize(
    ("language", "names"), [("en-GB", ["Lamps", "Radios"]), ("de-AT", ["Lampen", "Funk"])]
)
def test_a_language_takes_its_relatives(goods, language, names):
    assert list(map(metatd.read_taxonomy(goods, language=language).name, "LR")) == names


def test_a_second_file_links_to_the_first_by_uri(goods, tmp_path):
    (tmp_path / "more.ttl").write_text(
        PREFIXES
        + ':rake s:notation "K" ; s:broader :b .'
        + ':hoe a s:Concept ; s:prefLabel "Houes"@fr ; s:notation "H" .'
    )
    for files in ([goods, tmp_path / "more.ttl"], [tmp_path / "more.ttl", goods]):
        taxonomy = metatd.read_taxonomy(*files)
        assert (len(taxonomy), taxonomy.children("B")) == (6, ["H", "K"])
        assert taxonomy.names_by_language("H").keys() == {"de", "en", "fr"}


def test_json_with_links_as_strings():
    def concept(n, **more):
        return {
            "uri": f"x://t/{n}",
            "qcode": f"t:{n}",
            "prefLabel": {"en-US": f"Topic {n}"},
            **more,
        }

    records = [
        concept(1, narrower=["t:2"]),
        concept(2),
        concept(3, broader=["x://t/1"], retired="2020-01-01"),
        concept(4, deprecated=True, replacedBy=[{"uri": "x://t/2"}]),
    ]
    taxonomy = metatd.read_taxonomy({"title": "Topics", "concepts": records}, language="en")
    assert (taxonomy.ids, taxonomy.parents("t:2")) == (("t:1", "t:2"), ["t:1"])
    assert taxonomy.successors == {"t:3": [], "t:4": ["t:2"]}


def test_relative_ids_that_are_dotted_paths(tmp_path):
    concepts = "".join(
        f'<s:Concept r:about="{id}"><s:prefLabel lang="en">Topic</s:prefLabel>{link}</s:Concept>'
        for id, link in [("71", ""), ("71.82", ""), ("71.82.93", '<s:broader r:resource="82"/>')]
    )
    (tmp_path / "a.xml").write_text(
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        f'xmlns:s="http://www.w3.org/2004/02/skos/core#">{concepts}</r:RDF>'
    )
    taxonomy = metatd.read_taxonomy(tmp_path / "a.xml")
    assert (taxonomy.ids, taxonomy.levels) == (("71", "71.82", "71.82.93"), [1, 2, 3])
    assert taxonomy.names == ("Topic",) * 3
    (tmp_path / "b.xml").write_text("<codes><code>1</code></codes>")
    with pytest.raises(metatd.InputError, match="XML of another kind"):
        metatd.read_taxonomy(tmp_path / "b.xml")


def test_unlinked_notations_and_ontologies(tmp_path, caplog):
    file = tmp_path / "a.ttl"
    file.write_text(PREFIXES + ':a s:notation "1" . :b s:notation "11" . :c s:notation "12" .')
    assert metatd.read_taxonomy(file).level_sizes == [3]
    assert "layout='prefix' nests them" in caplog.text
    assert metatd.read_taxonomy(file, layout="prefix").children("1") == ["11", "12"]
    file.write_text(
        PREFIXES + ':a a owl:Class ; rdfs:label "Plant" . :b a owl:Class ; rdfs:label "Tree" ;'
        "rdfs:subClassOf :a, [ a owl:Restriction ], [ a owl:Class ] ."
    )
    taxonomy = metatd.read_taxonomy(file)
    assert (taxonomy.names, taxonomy.levels) == (("Plant", "Tree"), [1, 2])
