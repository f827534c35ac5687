"""A model is measured only on rows that it has not seen, and that people have coded."""

import json
from pathlib import Path

import pytest
from support.freeze import STORED
from support.reviewing import team
from support.shop import make_shop, read_csv, write_csv

import metatd


@pytest.fixture(autouse=True)
def files(cli, vague_shop, vague_model):
    vague_shop.write(Path())
    vague_model.save("shop.metatd")


def write_rows(path, texts, labels):
    write_csv(path, [("text", "label"), *zip(texts, labels, strict=True)])


def test_training_rows_are_no_sample(refused, vague_shop):
    write_rows("slice.csv", map(str.upper, vague_shop.texts[:500]), vague_shop.labels[:500])
    assert "trained on 500 of" in refused("calibrate", "shop.metatd", "slice.csv", "-o", "m")
    counting = "totals", "shop.metatd", "test.csv", "--sample", "slice.csv"
    assert "trained on 500 of" in refused(*counting)
    assert "trained on" in refused("audit", "slice.csv", "--model", "shop.metatd")


def test_training_rows_among_new_ones_do_not_move_the_promise(vague_model, vague_shop):
    shop = vague_shop
    texts = shop.test_texts[:600]
    labels = shop.test_labels[:600]
    clean = metatd.calibrate(vague_model, texts, labels)
    mixed = metatd.calibrate(vague_model, texts + shop.texts[:900], labels + shop.labels[:900])
    others = shop.test_texts[600:]
    assert mixed.predict(others, precision=0.9) == clean.predict(others, precision=0.9)


def test_the_machines_own_answers_are_no_sample(cli, refused):
    cli("predict", "shop.metatd", "test.csv", "--precision", "0.9", "-o", "queue.csv")
    truth = {row["text"]: row["label"] for row in read_csv("test.csv")}
    with team() as (ann, _):
        for row in ann.rows(status="open")[:20]:
            ann.decide([row], truth[row["cells"][0]])
    cli("merge", "queue.csv", "--ledger", "l.db", "--accept-rest", "-o", "done.csv")
    done = read_csv("done.csv")
    write_rows("bare.csv", [row["text"] for row in done], [row["final_label"] for row in done])

    for sample, column, cause in [
        ("done.csv", "final_label", "No person coded"),
        ("queue.csv", "predicted_label", "No person coded"),
        ("bare.csv", "label", "look like the model's own answers"),
    ]:
        assert cause in refused("calibrate", "shop.metatd", sample, "--label", column, "-o", "m")
        counting = "totals", "shop.metatd", "test.csv", "--sample", sample, "--label", column
        assert cause in refused(*counting)
    assert "No person" in refused("evaluate", "shop.metatd", "done.csv", "--label", "final_label")
    cli("calibrate", "shop.metatd", "done.csv", "-o", "m")  # Its column `label` is people's.


def test_evaluate_gives_seen_and_unseen_rows_apart(cli, vague_model, vague_shop):
    shop = vague_shop
    training_texts = set(vague_shop.texts)
    texts = shop.texts[:300] + shop.test_texts
    labels = shop.labels[:300] + shop.test_labels
    outcomes = {"seen": [], "unseen": []}
    for text, label, prediction in zip(texts, labels, vague_model.predict(texts), strict=True):
        outcomes["seen" if text in training_texts else "unseen"].append(
            prediction.labels == [label]
        )
    measures = metatd.evaluate(vague_model, texts, labels)
    for part, right in outcomes.items():
        assert measures[part]["documents"] == len(right)
        assert measures[part]["accuracy"] == pytest.approx(sum(right) / len(right))
    assert "has seen every text" in cli("evaluate", "shop.metatd", "train.csv").out


def test_a_format_1_model_marks_nothing_automatic_until_it_is_calibrated(tmp_path):
    path = STORED / "format-1/large.metatd"
    stored = json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert "auto" in {prediction["status"] for prediction in stored["predictions"]}
    metatd.load(path).save(tmp_path / "saved again")
    for model in map(metatd.load, (path, tmp_path / "saved again")):
        found = model.predict(stored["texts"], precision=0.8, back_off=True)
        assert {prediction.status for prediction in found} == {"review"}

    shop = make_shop(documents=700, branching=(5, 5, 5))  # The one that it was trained on.
    renewed = metatd.calibrate(model, shop.test_texts, shop.test_labels)
    assert "auto" in {p.status for p in renewed.predict(shop.test_texts, precision=0.8)}


def test_rows_without_one_of_the_models_fields_are_not_automatic(cli, shop):
    data = {"text": shop.texts, "sector": [label[0] for label in shop.labels]}
    model = metatd.train(data, shop.labels, shop.taxonomy, field="sector")
    model.save("fielded")
    new = {"text": shop.test_texts, "sector": [label[0] for label in shop.test_labels]}
    assert "auto" in {p.status for p in model.predict(new, precision=0.8)}
    assert {p.status for p in model.predict(shop.test_texts, precision=0.8)} == {"review"}
    write_rows("new.csv", shop.test_texts, shop.test_labels)
    cli("predict", "fielded", "new.csv", "--precision", "0.8", "-o", "out.csv")
    assert {row["predicted_status"] for row in read_csv("out.csv")} == {"review"}

    renewed = metatd.calibrate(model, shop.test_texts, shop.test_labels)
    assert "auto" in {p.status for p in renewed.predict(shop.test_texts, precision=0.8)}
