"""Files that a release has stored. Every later version must pass these as they stand."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scipy.sparse import csr_array
from support.freeze_interface import MODEL, write_queue
from support.models import with_its_old_promise
from support.reviewing import final_labels, team
from support.serving import client_of, serving
from support.shop import write_csv

import metatd
from metatd.storage import file
from metatd.storage.kinds import KINDS

STORED = Path(__file__).parents[1] / "stored"
MODELS = sorted(STORED.glob("*/*.metatd"))


def assert_alike_in_8_bits(found, stored):
    """Each release of ONNX Runtime and each processor rounds its own way, so close calls swap."""
    for now, then in zip(found, stored, strict=True):
        scores = {one["id"]: one["score"] for one in then["suggestions"]}
        for best in now.suggestions[:1]:
            assert best.score == pytest.approx(scores[best.id], abs=0.02)
            assert best.score == pytest.approx(max(scores.values()), abs=0.02)
        assert len(now.suggestions) == len(scores)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_predicts_as_it_did(path, request, tmp_path):
    record = json.loads(path.with_suffix(".json").read_text("utf-8"))
    if "embeddings" in record["info"]["evidence"]:
        request.getfixturevalue("encoder_folder")
    if "tuned encoder" in record["info"]["evidence"]:
        pytest.importorskip("onnxruntime")
    if path.parent.name == "format-1":
        path = with_its_old_promise(path, tmp_path)
    model, texts = metatd.load(path), record["texts"]
    facts = record["info"].keys() - {"format"}
    assert {fact: model.info()[fact] for fact in facts} == {f: record["info"][f] for f in facts}
    vectors = isinstance(texts, list) and isinstance(texts[0], list)
    found = model.predict(csr_array(texts) if vectors else texts, **record["request"])
    if record["info"]["format"] >= 3 and "embeddings" in record["info"]["evidence"]:
        assert_alike_in_8_bits(found, record["predictions"])
        return
    for prediction in record["predictions"]:
        for suggestion in prediction["suggestions"]:
            # Vector paths round differently.
            suggestion["score"] = pytest.approx(suggestion["score"], abs=1e-3)
    if record["info"]["format"] < 3:
        for prediction in found:
            prediction.reason = None  # Those releases gave none.
    assert [prediction.to_dict() for prediction in found] == record["predictions"]


def test_the_stored_models_include_a_network_behind_a_beam_that_prunes():
    model = metatd.load(STORED / "format-1/large.metatd")
    [text, *_] = json.loads((STORED / "format-1/large.json").read_text("utf-8"))["texts"]
    assert len(model.predict([text], top=1000)[0].suggestions) < model.info()["known_classes"] / 2
    assert "neighbours" in {reason["kind"] for reason in model.explain(text)[0]["evidence"]}


def test_stored_examples_are_still_shown():
    [why] = metatd.load(STORED / "format-1/meta-plus.metatd").explain("Straße École")
    assert why["examples"][0]["text"] == "Straße İstanbul ÉCOLE"


def test_a_stored_model_can_be_saved_in_the_present_format(tmp_path):
    old = metatd.load(STORED / "format-1/large.metatd")
    old.save(tmp_path / "m")
    texts = json.loads((STORED / "format-1/large.json").read_text("utf-8"))["texts"]
    new = metatd.load(tmp_path / "m")
    assert new.predict(texts, precision=0.8) == old.predict(texts, precision=0.8)
    assert (old.info()["format"], new.info()["format"]) == (1, file.FORMAT)


def test_every_kind_of_part_that_a_release_stored_is_still_read():
    stored = b"".join(path.read_bytes() for path in MODELS)
    kinds = {kind.decode() for kind in re.findall(rb'"kind":"([^"]+)"', stored)}
    assert len(kinds) >= 62
    assert all(KINDS.name_of(KINDS.load(kind)) == kind for kind in kinds)


def test_stored_corrections_train_and_resume(cli):
    shutil.copy(STORED / "format-1/corrections.csv", "fixes.csv")
    rows = [("007", "=red, ripe apple", "tools"), ("8", "hack saw", "tools")]
    write_csv("data.csv", [("key", "text", "label"), *rows])
    cli(
        "train",
        "data.csv",
        "--id",
        "key",
        "--corrections",
        "fixes.csv",
        "--keep-examples",
        "-o",
        "m",
    )
    model = metatd.load("m")
    nearest = (model.explain(word)[0]["examples"][0] for word in ("apple", "Gemüse"))
    assert [(example["text"], example["labels"]) for example in nearest] == [
        ("=red, ripe apple", ["fruit"]),
        ('Obst "und" Gemüse', ["fruit", "greens"]),
    ]
    with team("m", "data.csv", corrections="fixes.csv") as (ann, _):
        assert [(row["id"], row["status"]) for row in ann.rows()] == [
            ("007", "decided"),
            ("8", "open"),
        ]


@pytest.mark.parametrize("ledger", sorted(STORED.glob("*/ledger.db")), ids=lambda p: p.parent.name)
def test_a_stored_ledger_merges_trains_and_resumes(ledger, cli):
    """It holds what `freeze_interface.workbench` decided, undid, skipped and taught."""
    shutil.copy(ledger, "ledger.db")
    texts = write_queue()
    finished = metatd.merge("queue.csv", "ledger.db")
    assert finished["final_label", "decided_by"].fill_null("").rows() == [
        *(("124", "one"), ("", "one"), ("001", "two")),
        *[("", "")] * 3,
    ]
    assert finished["decided_comment"][0] == "=Größe, surely"
    corrected = ["--id", "key", "--corrections", "ledger.db", "--uncodable", "none"]
    cli("train", "queue.csv", *corrected, "--method", "rcut", "--cost", "100", "-o", "m")
    found = metatd.load("m").predict([*texts[:4], "goat cheese"])
    assert [one.labels for one in found] == [["124"], [], ["001"], ["000"], ["444"]]
    review = ["--review", "queue.csv", "--id", "key", "--ledger", "ledger.db", "--order", "file"]
    with serving(MODEL, *review) as address:
        turn = client_of(address).post("queue/next", json={"reviewer": "one"}).json()
    assert turn["current"]["id"] == "d"


@pytest.fixture
def two_lists(cli):
    """A version 1 ledger, with the two models and three queues that it was used for.

    Ann coded industries.csv, and Bo the same texts in products.csv. Both coded later.csv, by id.
    """
    shutil.copytree(STORED / "release-2/two-lists", Path(), dirs_exist_ok=True)


def entries_in(path):
    columns = "number, action, labels, names, reviewer, at, comment, undoes, id, texts, model"
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT {columns} FROM entries").fetchall()


def test_a_version_1_ledger_keeps_every_entry_and_parts_its_code_lists(two_lists):
    expected = {
        "industries.csv": ["0311", "", "0520", ""],
        "products.csv": ["p1", "p2", "", ""],
        "later.csv": ["0312", ""],
    }
    stored, entries = Path("decisions.db").read_bytes(), entries_in("decisions.db")
    for queue, labels in expected.items():
        assert final_labels(queue, "decisions.db") == labels
    assert Path("decisions.db").read_bytes() == stored

    with team("industries.metatd", "later.csv", "decisions.db") as (ann, _):
        assert [row["status"] for row in ann.rows()] == ["decided", "disputed"]
    assert entries_in("decisions.db") == entries
    for queue, labels in expected.items():
        assert final_labels(queue, "decisions.db") == labels


def test_a_version_1_ledger_whose_models_are_gone_asks_for_one(two_lists):
    for name in ("industries", "products"):
        Path(f"{name}.metatd").rename(name)
    with pytest.raises(metatd.InputError, match="model="):
        final_labels("products.csv", "decisions.db")
    assert final_labels("products.csv", "decisions.db", model="products") == ["p1", "p2", "", ""]
    found = final_labels("industries.csv", "decisions.db", model="industries")
    assert found == ["0311", "", "0520", ""]
