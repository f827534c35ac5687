"""Annif's own client against the service, on a vocabulary and a corpus in Annif's formats."""

import sqlite3
from contextlib import closing

import pytest
import requests
from annif_client import AnnifClient
from support.reviewing import Reviewer
from support.serving import client_of, serving
from support.shop import write_csv

import metatd

pytestmark = pytest.mark.usefixtures("no_proxy")
URI = "http://example.org/shop/"


@pytest.fixture(scope="module")
def folder(multi_shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("annif")
    taxonomy = multi_shop.taxonomy
    rows = [
        (URI + id, f"N{id}", taxonomy.name(id), f"nimi {id}") for id in taxonomy if len(id) == 3
    ]
    write_csv(folder / "vocab.csv", [("uri", "notation", "label_en", "label_fi"), *rows])
    halves = [text.partition(" ") for text in multi_shop.texts]
    texts = {"title": [parts[0] for parts in halves], "abstract": [parts[2] for parts in halves]}
    labels = [[URI + id for id in ids] for ids in multi_shop.labels]
    metatd.train(texts, labels, folder / "vocab.csv").save(folder / "books.metatd")
    return folder


@pytest.fixture(scope="module")
def address(folder, model_file):
    ledger = f"shop={folder / 'shop.db'}"
    models = folder / "books.metatd", model_file, folder / "locked.metatd"
    models[2].write_bytes(model_file.read_bytes())
    with serving(*models, "--ledger", folder / "books.db", "--ledger-for", ledger) as address:
        yield address


@pytest.fixture
def annif(address):
    return AnnifClient(api_base=f"{address}v1/")


def decisions(path):
    with closing(sqlite3.connect(path)) as ledger:
        return ledger.execute("SELECT texts, labels, reviewer FROM entries").fetchall()


def test_projects_and_vocabularies(annif, address):
    assert annif.api_info["version"] == metatd.__version__
    assert [project["project_id"] for project in annif.projects] == ["books", "shop", "locked"]
    books = annif.get_project("books")
    assert books["vocab"] == {
        "vocab_id": "books",
        "languages": ["en", "fi"],
        "size": 36,
        "loaded": True,
    }
    assert (books["language"], books["metadata_fields"]) == ("en", ["title", "abstract"])
    assert client_of(address).get("v1/vocabs").json()["vocabs"][0] == books["vocab"]
    with pytest.raises(ValueError, match="no model 'nowhere'"):
        annif.get_project("nowhere")


def test_suggestions_are_the_models(annif, folder, multi_shop):
    model = metatd.load(folder / "books.metatd")
    text = multi_shop.test_texts[0]
    [expected] = model.predict([text], top=10)
    found = annif.suggest("books", text)
    assert [(hit["uri"], hit["label"], hit["score"]) for hit in found] == [
        (model.taxonomy.uri(id), name, score) for id, name, score in expected.suggestions
    ]
    assert all(hit["notation"] == hit["uri"].replace(URI, "N") for hit in found)
    assert annif.suggest("books", text, limit=2) == found[:2]
    assert annif.suggest("books", text, limit=0) == annif.suggest("books", "") == []
    assert annif.suggest("books", text, threshold=found[3]["score"]) == found[:4]
    assert len(annif.suggest("books", text, limit=2**31 - 1)) == 36


def test_a_batch_keeps_its_ids_and_metadata_fills_columns(annif, address, folder, multi_shop):
    title, abstract = multi_shop.test_texts[:2]
    documents = [
        {"text": abstract, "metadata": {"Title": title, "shelf": "x"}, "document_id": "a"},
        {"text": title, "metadata": None},
    ]
    first, second = annif.suggest_batch("books", documents, limit=3)
    assert (first["document_id"], second["document_id"]) == ("a", None)
    assert second["results"] == annif.suggest("books", title, limit=3)
    [expected] = metatd.load(folder / "books.metatd").predict([(title, abstract)], top=3)
    assert [hit["score"] for hit in first["results"]] == [hit.score for hit in expected.suggestions]
    form = {"text": abstract, "metadata_title": title, "limit": 3, "language": "fi"}
    finnish = client_of(address).post("v1/projects/books/suggest", data=form).json()["results"]
    assert finnish == [
        hit | {"label": hit["uri"].replace(URI, "nimi ")} for hit in first["results"]
    ]


def test_what_is_learnt_reaches_the_next_training(annif, folder, multi_shop):
    subjects = [{"uri": f"{URI}000", "label": "passed over"}, {"uri": f"{URI}322"}]
    documents = [{"text": f"zebra quagga {n}", "subjects": subjects} for n in range(5)]
    assert annif.learn("books", documents).status_code == 204
    assert len(decisions(folder / "books.db")) == 5
    texts = {"title": multi_shop.texts, "abstract": [""] * len(multi_shop.texts)}
    labels = [[URI + id for id in ids] for ids in multi_shop.labels]
    again = metatd.train(
        texts, labels, like=folder / "books.metatd", corrections=folder / "books.db"
    )
    [found] = again.predict(["zebra quagga"], top=2)
    assert {again.taxonomy.uri(hit.id) for hit in found.suggestions} == {f"{URI}000", f"{URI}322"}


def test_a_class_without_a_uri_gets_one_that_learn_takes_back(annif, folder, vague_shop):
    best = annif.suggest("shop", vague_shop.test_texts[0])[0]
    assert best["uri"] == f"urn:metatd:shop:{best['notation']}"
    good = {"text": "a thing", "subjects": [best]}
    two = [best, {"uri": "urn:metatd:shop:0"}]
    for bad in (
        {"text": "b"},
        {"subjects": [best]},
        good | {"subjects": two},
        good | {"subjects": [{"uri": "urn:x"}]},
    ):
        with pytest.raises(requests.HTTPError, match="400"):
            annif.learn("shop", [good, bad])
    annif.learn("shop", [good])
    assert decisions(folder / "shop.db") == [
        ('["a thing"]', f'["{best["notation"]}"]', "Annif API")
    ]
    with pytest.raises(requests.HTTPError, match="403"):
        annif.learn("locked", [good])


@pytest.mark.parametrize(
    ("route", "sent", "status"),
    [
        ("projects/books/suggest", {"data": {"limit": 1}}, 400),
        ("projects/books/suggest", {"data": {"text": "a", "limit": -1}}, 400),
        ("projects/books/suggest", {"data": {"text": "a", "threshold": "nan"}}, 400),
        ("projects/books/suggest", {"data": {"text": "a", "language": "sv"}}, 400),
        ("projects/books/suggest", {"json": {"text": "a"}}, 415),
        ("projects/books/suggest-batch?threshold=2", {"json": {"documents": []}}, 400),
        ("projects/books/learn", {"data": {"text": "a"}}, 415),
        ("projects/books/learn", {"json": [], "headers": {"origin": "http://other.example"}}, 403),
        ("projects/nowhere/suggest", {"data": {"text": "a"}}, 404),
        ("detect-language", {"json": {}}, 404),
    ],
)
def test_errors_have_annifs_form(address, route, sent, status):
    response = client_of(address).post(f"v1/{route}", **sent)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json().keys() == {"type", "title", "status", "detail"}
    assert response.json()["status"] == response.status_code == status


@pytest.mark.parametrize("is_open", [False, True])
def test_the_token_can_stand_in_the_address(model_file, tmp_path, is_open):
    flags = ["--token", "secret", "--ledger", tmp_path / "l.db"]
    if is_open:
        flags.append("--open-apis")
    with serving(model_file, *flags) as address:
        annif = AnnifClient(api_base=address.replace("//", "//anyone:secret@") + "v1/")
        assert annif.learn("shop", []).status_code == 204
        client = client_of(address)
        answers = (
            client.post("v1/projects/shop/suggest", data={"text": "a"}),
            client.get("reconcile/shop"),
        )
        assert [answer.status_code for answer in answers] == [200 if is_open else 401] * 2
        assert client.post("v1/projects/shop/learn", json=[]).status_code == 401
        assert client.get("info", auth=("anyone", "secret")).status_code == 401


def teach(address, label):
    lesson = {"text": "odd one", "subjects": [{"uri": f"urn:metatd:m:{label}"}]}
    assert client_of(address).post("v1/projects/m/learn", json=[lesson]).status_code == 204


def test_the_last_lesson_stands_beside_a_field(cli):
    write_csv("rows.csv", [("text", "kind", "label"), *zip("abc", "xyz", "ABC", strict=True)])
    cli("train", "rows.csv", "--field", "kind", "-o", "m")
    with serving("m", "--ledger", "l.db") as address:
        teach(address, "A")
        teach(address, "C")
    assert "added 1 document" in cli("train", "--like", "m", "--corrections", "l.db", "-o", "m").err
    assert metatd.load("m").classify("odd one").labels == ["C"]


def test_a_lesson_corrects_a_row_that_was_reviewed_under_its_id(cli):
    rows = [("id", "text", "label"), (1, "a", "A"), (2, "b", "B"), (7, "odd one", "C")]
    write_csv("rows.csv", rows)
    cli("train", "rows.csv", "--id", "id", "-o", "m")
    with serving("m", "--review", "rows.csv", "--id", "id", "--ledger", "l.db") as address:
        ann = Reviewer(client_of(address), "Ann")
        assert ann.decide(ann.rows()[2:], "A").is_success
        teach(address, "B")
    said = cli("train", "--like", "m", "--corrections", "l.db", "-o", "better").err
    assert "Corrected 1 row, and added 0 documents" in said
    assert metatd.load("better").classify("odd one").labels == ["B"]
