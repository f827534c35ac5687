"""The promise holds for the batch in hand, whatever it is like."""

import json
import logging
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support.serving import in_process
from support.shop import read_csv, write_csv

import metatd
from metatd.model import predictor

STORED = Path(__file__).parents[1] / "stored"


def outcome(model, texts, labels, **options):
    """The share of automatic rows, and their precision."""
    found = model.predict(texts, precision=0.9, **options)
    hits = [p.labels == [x] for p, x in zip(found, labels, strict=True) if p.status == "auto"]
    return len(hits) / len(texts), np.mean(hits) if hits else None


def at_fixed_threshold(model, texts, labels):
    threshold = model._pipeline.held_out.promise(0.9, False).labels.threshold
    pairs = zip(model.predict(texts), labels, strict=True)
    hits = [p.labels == [x] for p, x in pairs if p.labels and p.suggestions[0].score >= threshold]
    return len(hits) / len(texts), np.mean(hits)


def word(rng):
    return "".join(rng.choices("abcdefghiklmnoprstuvw", k=7))


@pytest.fixture(scope="module")
def trades():
    """A text names goods, and whether they are made, wholesaled or retailed. It may mislead."""
    rng = random.Random(0)
    kinds = {sector: [word(rng) for _ in range(4)] for sector in "MWR"}
    goods = {f"{number:02}": [word(rng) for _ in range(12)] for number in range(20)}
    filler = [word(rng) for _ in range(300)]

    def row(sectors="MWR"):
        number = rng.choice(list(goods))
        sector = rng.choice(sectors)
        said = sector if rng.random() < 0.85 else rng.choice("MWR")
        clues = [rng.choice(kinds[said]) for _ in range(rng.choice([1, 1, 2]))]
        if len(clues) == 2:
            clues[1] = rng.choice(kinds[sector])
        words = [*rng.sample(goods[number], 2), *clues, *rng.sample(filler, 3)]
        return " ".join(words), sector + number

    taxonomy = {sector + number: sector for sector in kinds for number in goods}
    texts, labels = zip(*(row() for _ in range(4000)), strict=True)
    model = metatd.train(texts, labels, taxonomy)

    def draw(count, **options):
        return tuple(map(list, zip(*(row(**options) for _ in range(count)), strict=True)))

    return model, draw


def test_a_usual_batch_keeps_the_fixed_threshold(vague_model, vague_shop, caplog):
    data = vague_shop.test_texts, vague_shop.test_labels
    assert outcome(vague_model, *data) == at_fixed_threshold(vague_model, *data)
    assert "unlike" not in caplog.text


@pytest.fixture(scope="module")
def short(model, vague_shop):
    """The model has seen texts of seven words, and these have three."""
    data = vague_shop.test_texts, vague_shop.test_labels
    assert at_fixed_threshold(model, *data)[1] < 0.8
    return data


def test_shorter_texts_go_to_review_with_their_labels_and_scores(model, short):
    texts, _ = short
    found = model.predict(texts, precision=0.9)
    assert sum(p.status == "auto" for p in found) < 30
    assert "shift" in {p.reason for p in found}
    plain = model.predict(texts)
    assert [(p.labels, p.suggestions) for p in found] == [(p.labels, p.suggestions) for p in plain]


def test_the_usual_half_of_a_batch_stays_automatic(model, shop, short):
    texts = shop.test_texts + short[0][:300]
    labels = shop.test_labels + short[1][:300]
    share, precision = outcome(model, texts, labels)
    assert share > 0.45
    assert precision > 0.9


def test_answers_outside_the_only_branch_of_a_batch_go_to_review(trades):
    model, draw = trades
    texts, labels = draw(1500, sectors="W")
    threshold = model._pipeline.held_out.promise(0.9, False).labels.threshold
    found = model.predict(texts, precision=0.9)
    sure = [p for p in found if p.suggestions[0].score >= threshold]
    elsewhere = [p for p in sure if not p.labels[0].startswith("W")]
    assert len(elsewhere) > 30
    assert np.mean([p.reason == "shift" for p in elsewhere]) > 0.5
    share, precision = outcome(model, texts, labels)
    assert share > 0.8
    assert precision > at_fixed_threshold(model, texts, labels)[1] + 0.04


def test_an_unknown_class_that_passes_for_a_known_one_goes_to_review(trades):
    model, draw = trades
    texts, labels = draw(1000)
    alike = [text for text, label in zip(*draw(30_000), strict=True) if label == "W00"]
    data = texts + alike, labels + ["unknown"] * len(alike)
    assert at_fixed_threshold(model, *data)[1] < 0.65
    share, precision = outcome(model, *data)
    assert share > 0.4
    assert precision > 0.88


def test_texts_of_classes_that_were_never_seen_go_to_review(shop):
    known = [row for row, label in enumerate(shop.labels) if not label.endswith("0")]
    model = metatd.train([shop.texts[row] for row in known], [shop.labels[row] for row in known])
    others = [text for text, label in zip(shop.texts, shop.labels, strict=True) if label[-1] == "0"]
    assert sum(p.status == "auto" for p in model.predict(others, precision=0.9)) < 5


def test_of_several_labels_the_sure_ones_stay_automatic_in_a_shifted_batch():
    rng = random.Random(0)
    topics = [word(rng) for _ in range(40)]
    filler = [word(rng) for _ in range(200)]

    def row(sure, doubtful):
        """A text names its topics. The first ten topics always count, and the others mostly do."""
        named = rng.sample(topics[:10], sure) + rng.sample(topics[10:], doubtful)
        labels = [topic for topic in named if topic in topics[:10] or rng.random() < 0.8]
        return " ".join(named + rng.sample(filler, 10 - len(named))), labels

    model = metatd.train(*zip(*(row(2, 6) for _ in range(2000)), strict=True))
    rows = [row(2, 6) for _ in range(400)] + [(row(0, 2)[0], []) for _ in range(100)]
    found = model.predict([text for text, _ in rows], precision=0.9)
    hits = [label in truth for p, (_, truth) in zip(found, rows, strict=True) for label in p.labels]
    assert "shift" in {p.reason for p in found}
    assert len(hits) > 600
    assert np.mean(hits) > 0.9


def test_a_text_alone_is_judged_by_its_own_oddness(model, shop, short):
    assert {model.classify(text, precision=0.9).status for text in shop.test_texts[:20]} == {"auto"}
    found = [model.classify(text, precision=0.9) for text in short[0][:200]]
    hits = [p.labels == [x] for p, x in zip(found, short[1], strict=False) if p.status == "auto"]
    assert len(hits) < 10 or np.mean(hits) > 0.85


def test_statuses_owe_nothing_to_order_threads_or_memory(model, shop, short, monkeypatch):
    texts = shop.test_texts + short[0][:300]
    expected = model.predict(texts, precision=0.9, threads=1)
    assert {p.status for p in expected} == {"auto", "review"}
    monkeypatch.setattr(predictor, "_BATCHES_IN_MEMORY", 1)
    assert model.predict(texts[::-1], precision=0.9, threads=3)[::-1] == expected


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_file_that_waits_on_disk_comes_out_whole(cli, model, shop, monkeypatch, name):
    model.save("m")
    texts = [f"{text} {number}" for number in range(30) for text in shop.test_texts]
    frame = pl.DataFrame({"n": range(len(texts)), "text": texts})
    frame.write_csv(name) if name.endswith("csv") else frame.write_parquet(name)
    cli("predict", "m", name, "--precision", "0.9", "-o", "in-memory.csv")
    monkeypatch.setattr(predictor, "_BATCHES_IN_MEMORY", 1)
    cli("predict", "m", name, "--precision", "0.9", "-o", "on-disk.csv")
    assert Path("on-disk.csv").read_bytes() == Path("in-memory.csv").read_bytes()


def test_a_text_that_fills_a_batch_must_be_safe_alone(vague_model, vague_shop):
    texts = vague_shop.test_texts
    found = vague_model.predict(texts, precision=0.9)
    scores = {
        text: p.suggestions[0].score
        for text, p in zip(texts, found, strict=True)
        if p.status == "auto"
    }
    doubtful = min(scores, key=scores.get)
    sure = max(scores, key=scores.get)
    assert scores[doubtful] < 0.9
    assert scores[sure] > 0.99

    again = vague_model.predict([*texts, *[doubtful.upper()] * 400, *[sure] * 400], precision=0.9)
    assert {(p.status, p.reason) for p in again[-800:-400]} == {("review", "repeated")}
    assert {(p.status, p.reason) for p in again[-400:]} == {("auto", None)}
    changed = [text for text, a, b in zip(texts, found, again, strict=False) if a != b]
    assert set(changed) == {doubtful}


def test_repeats_of_training_rows_have_a_threshold_of_their_own():
    """Each text's class is arbitrary, so nothing can be promised for a new one."""
    rng = random.Random(0)
    classes = {f"{word(rng)} {word(rng)}": f"c{rng.randrange(12)}" for _ in range(500)}
    known = list(classes)[:400]
    texts = rng.choices(known, k=6000)
    model = metatd.train(texts, [classes[text] for text in texts])
    batch = rng.choices(list(classes), k=1000)
    found = dict(zip(batch, model.predict(batch, precision=0.9), strict=True))
    automatic = {text for text, p in found.items() if p.status == "auto"}
    assert len(automatic) > 0.9 * len(set(batch) & set(known))
    assert automatic <= set(known)
    assert all(found[text].labels == [classes[text]] for text in automatic)


def test_the_reason_is_the_last_column(cli, model, shop, short):
    model.save("m")
    write_csv("rules.csv", [("pattern", "label", "status"), ("ask*", "", "review")])
    write_csv("new.csv", [("text",), *zip(["ask me", "%", *shop.test_texts, *short[0][:300]])])
    flags = "--precision", "0.9", "--rules", "rules.csv", "--top", "2"
    cli("predict", "m", "new.csv", *flags, "-o", "coded.csv")
    rows = read_csv("coded.csv")
    assert list(rows[0])[-1] == "predicted_reason"
    assert [row["predicted_reason"] for row in rows[:3]] == ["rule", "score", ""]
    assert "shift" in {row["predicted_reason"] for row in rows}
    assert all(
        (row["predicted_status"] == "review") == bool(row["predicted_reason"]) for row in rows
    )


def test_evaluate_judges_a_batch_as_predict_does(model, shop, short):
    data = shop.test_texts + short[0][:300], shop.test_labels + short[1][:300]
    measures = metatd.evaluate(model, *data, precision=0.9, by_precision=True)
    [row] = [row for row in measures["by_precision"] if row["precision"] == 0.9]
    for found in (measures, row):
        assert (found["auto_share"], found["auto_precision"]) == pytest.approx(
            outcome(model, *data)
        )


def test_a_format_2_model_sends_a_shifted_batch_to_review():
    path = STORED / "format-2/large.metatd"
    model = metatd.load(path)
    texts = json.loads(path.with_suffix(".json").read_text("utf-8"))["texts"]
    assert "auto" in {p.status for p in model.predict(texts, precision=0.7)}
    found = model.predict([f"{text} {text[::-1]}" for text in texts], precision=0.7)
    assert {p.status for p in found} == {"review"}


def test_a_model_without_rare_words_sees_no_shift_in_usual_texts(vague_shop, caplog):
    rng = random.Random(0)
    texts = [f"{text} {word(rng)}" for text in vague_shop.texts[:3000] + vague_shop.test_texts]
    model = metatd.train(texts[:3000], vague_shop.labels[:3000], min_rows=3)
    with caplog.at_level(logging.WARNING, "metatd"):
        share, precision = outcome(model, texts[3000:], vague_shop.test_labels)
    assert "unlike" not in caplog.text
    assert share > 0.2
    assert precision > 0.87


def test_the_service_judges_single_texts_by_recent_traffic(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    """A text of an unknown class looks usual by itself. A stream of them does not."""
    known = [row for row, label in enumerate(shop.labels) if not label.endswith("0")]
    model = metatd.train([shop.texts[row] for row in known], [shop.labels[row] for row in known])
    model.save("m")
    others = [text for text, label in zip(shop.texts, shop.labels, strict=True) if label[-1] == "0"]
    pairs = zip(shop.test_texts, shop.test_labels, strict=True)
    usual = [text for text, label in pairs if label[-1] != "0"]
    usual += [" ".join(text.split()[::-1]) for text in usual]
    with in_process("m") as client:

        def classify(text):
            return client.post("classify", json={"text": text, "precision": 0.9}).json()

        assert classify(usual[0])["status"] == "auto"
        answers = [classify(text) for text in others[:100]]
        assert {answer["status"] for answer in answers[40:]} == {"review"}
        assert "Recent texts look unlike" in answers[-1]["warnings"][0]
        # A large request is a batch of its own.
        large = client.post("predict", json={"texts": usual, "precision": 0.9}).json()
        assert np.mean([p["status"] == "auto" for p in large["predictions"]]) > 0.9
