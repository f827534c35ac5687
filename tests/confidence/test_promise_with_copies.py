"""The promise on data with copies, groups and weights, and after a change in the texts."""

import json
import logging
import random
from pathlib import Path

import numpy as np
import pytest
from support.returns import slipped, stamped
from support.shop import read_csv, write_csv

import metatd
from metatd.confidence.bounds import lower_bound
from metatd.confidence.held_out import HeldOutResults
from metatd.confidence.outcomes import Outcomes
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.io.python_data import as_documents
from metatd.labels.resolver import LabelResolver
from metatd.training.corpus import read_corpus
from metatd.training.options import Options
from metatd.training.splits import Splits


def thrice(shop, change, count):
    rng = random.Random(0)
    texts = [change(text, rng) for text in shop.texts[:count] for _ in range(3)]
    return texts, np.repeat(shop.labels[:count], 3).tolist()


@pytest.mark.parametrize("change", [stamped, slipped])
def test_copies_do_not_flatter_the_promise(vague_shop, change, caplog):
    caplog.set_level(logging.INFO, "metatd")
    model = metatd.train(*thrice(vague_shop, change, 3000), vague_shop.taxonomy)
    assert "of 9,000 repeat or nearly repeat" in caplog.text
    found = metatd.evaluate(model, vague_shop.test_texts, vague_shop.test_labels, precision=0.9)
    assert found["auto_precision"] > 0.87
    assert found["auto_share"] > 0.2
    assert found["expected_repeat_share"] > found["expected_auto_share"] + 0.2
    assert found["expected_repeat_precision"] > 0.95


@pytest.mark.parametrize("grouped", [False, True])
def test_no_split_parts_copies_or_a_group(shop, grouped):
    texts, labels = thrice(shop, lambda text, rng: f"{text} {rng.randrange(999)}", 600)
    groups = np.random.default_rng(0).integers(40, size=len(texts))
    rows = as_documents(texts, labels, Columns(), group=groups if grouped else None)
    corpus = read_corpus(
        rows.batches(), None, LabelResolver(None), Columns(), Options(), Executor(1)
    )
    splits = Splits(corpus, 0, True)
    sides = [(fold.new, fold.training) for fold in splits.folds]
    for held_out, training in [*sides, (splits.development_rows, splits.holdout_fit_rows)]:
        assert len(held_out)
        assert not set(held_out // 3) & set(training // 3)
        assert not (grouped and set(groups[held_out]) & set(groups[training]))
    assert sorted(np.concatenate([fold.new for fold in splits.folds]) // 3) == list(range(600))
    for fold in splits.folds:
        assert set(fold.repeats // 3) <= set(fold.training // 3)
        assert not set(fold.repeats) & set(fold.training)
        assert not (grouped and set(groups[fold.repeats]) & set(groups[fold.training]))


def test_many_copies_of_few_texts_support_no_promise(shop):
    texts = [f"{text} {number}" for text in shop.texts[:30] for number in range(40)]
    model = metatd.train(texts, np.repeat(shop.labels[:30], 40), shop.taxonomy)
    with pytest.raises(metatd.InputError, match="No precision can be promised"):
        model.predict(texts, precision=0.9)


def test_a_few_groups_support_no_promise(shop, caplog):
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, group=np.arange(900) % 4)
    assert {p.status for p in model.predict(shop.test_texts, precision=0.5)} == {"review"}
    assert "No promise can be made: the held-out rows come in 4 groups" in caplog.text


def test_suppliers_own_words_promise_nothing_about_a_new_supplier(vague_shop):
    """Each sells one class, and its name stands in the text."""
    rng = random.Random(0)
    shop = vague_shop
    names = {
        label: ["".join(rng.choices("aeiouhjqwxy", k=8)) for _ in range(9)] for label in shop.labels
    }
    suppliers = [rng.choice(names[label]) for label in shop.labels[:3000]]
    data = {
        "text": [f"{s} {t}" for s, t in zip(suppliers, shop.texts, strict=False)],
        "by": suppliers,
    }
    new = [f"{''.join(rng.choices('aeiouhjqwxy', k=8))} {text}" for text in shop.test_texts]
    model = metatd.train(data, shop.labels[:3000], shop.taxonomy, group="by")
    found = metatd.evaluate(model, new, shop.test_labels, precision=0.85)
    assert found["auto_precision"] > 0.83
    threshold = model._pipeline.held_out.promise(0.85, False).labels.threshold
    scores = np.array([p.suggestions[0].score for p in model.predict(new)])
    assert np.mean(scores >= threshold) == pytest.approx(found["expected_auto_share"], abs=0.12)


def test_a_guess_is_not_automatic_though_the_average_could_carry_it():
    """950 of 1,000 are right, so all of them together would pass for 0.8."""
    scores = np.float32([0.99] * 900 + [0.5] * 60 + [0.01] * 40)
    each = np.ones(1000, np.int8)
    outcomes = Outcomes(scores, each, np.int8([1] * 950 + [0] * 50))
    held_out = HeldOutResults(1000, outcomes, outcomes, scores)
    promise = held_out.promise(0.8, False)
    assert (promise.labels.threshold, promise.share) == (0.5, 0.96)
    assert held_out.replace(least_safe=0.0).promise(0.8, False).share == 1


def test_predict_counts_its_statuses(cli, vague_model, vague_shop):
    vague_model.save("m")
    write_csv("new.csv", [("text",), *zip(vague_shop.test_texts)])
    said = cli("predict", "m", "new.csv", "--precision", 0.9, "-o", "coded.csv").err
    statuses = [row["predicted_status"] for row in read_csv("coded.csv")]
    assert all(f" {statuses.count(status):,} {status}" in said for status in ("auto", "review"))


def test_unequal_weights_are_worth_fewer_rows():
    """Four rows of 1 and one of 4 are worth 8 ** 2 / 20 = 3.2, and half of that is right."""
    ones = np.ones(5, np.int8)
    weights = np.array([1, 1, 1, 1, 4], np.float32)
    outcomes = Outcomes(np.ones(5, np.float32), ones, np.array([1, 1, 1, 1, 0], np.int8), weights)
    independent = outcomes.lowest_safe_threshold(0.9, z=1.645, inflation=1)
    assert independent.best_precision == pytest.approx(lower_bound(1.6, 3.2))
    grouped = outcomes.lowest_safe_threshold(0.9, z=1.645, inflation=2)
    assert grouped.best_precision == pytest.approx(lower_bound(0.8, 1.6))


@pytest.mark.parametrize("method", ["meta-plus", "beam", "metatd", "multiclass-svm"])
def test_the_heavier_rows_win(shop, method):
    disputed = [f"{word}ing {word}ery" for word in ("quix", "jolw", "hyue", "waxi", "oyez")]
    texts = shop.texts + disputed * 3
    labels = shop.labels + ["000"] * 10 + ["322"] * 5
    plain, weighed = (
        metatd.train(texts, labels, shop.taxonomy, method=method, weight=weight)
        for weight in (None, [1] * 910 + [30] * 5)
    )
    assert [p.labels for p in plain.predict(disputed)] == [["000"]] * 5
    assert [p.labels for p in weighed.predict(disputed)] == [["322"]] * 5


def test_a_weight_in_evaluate_is_so_many_rows(vague_model, vague_shop):
    texts = np.array(vague_shop.test_texts[:300])
    labels = np.array(vague_shop.test_labels[:300])
    counts = np.random.default_rng(0).integers(0, 4, 300)
    options = {"precision": 0.9, "back_off": True}
    weighed = metatd.evaluate(vague_model, texts, labels, weight=counts, **options)
    copied = metatd.evaluate(vague_model, texts.repeat(counts), labels.repeat(counts), **options)
    for name in copied.keys() - {"documents", "auto_answers"}:
        assert weighed[name] == pytest.approx(copied[name]), name


@pytest.mark.parametrize(
    ("cell", "cause"), [("-1", "out of range"), ("", "not a number"), ("1,000", "thousands")]
)
def test_a_bad_weight_is_refused_with_its_row(refused, cell, cause):
    write_csv("a.csv", [("text", "label", "n"), ("apple", "a", "2,5"), ("pear", "p", cell)])
    error = refused("train", "a.csv", "--weight", "n", "-o", "m")
    assert "row 3" in error
    assert cause in error


def test_shorter_texts_are_warned_of_and_calibrating_renews_the_promise(cli, model, vague_shop):
    """The model has seen texts of seven words, and these have the first three."""
    model.save("m")
    rows = list(zip(vague_shop.texts[1000:], vague_shop.labels[1000:], strict=True))
    write_csv("coded.csv", [("text", "label"), *rows[:500]])
    write_csv("rest.csv", [("text", "label"), *rows[500:]])
    arguments = "rest.csv", "--precision", "0.9"
    assert "look unlike" in cli("predict", "m", *arguments, "-o", "out.csv").err
    cli("calibrate", "m", "coded.csv", "-o", "renewed")
    assert "look unlike" not in cli("predict", "renewed", *arguments, "-o", "new.csv").err
    before, after = (
        json.loads(cli("evaluate", m, *arguments, "--json").out) for m in ("m", "renewed")
    )
    assert before["auto_share"] < 0.02
    assert after["auto_precision"] > 0.88
    assert after["auto_share"] > 0.1
    assert after["calibration_error"] < before["calibration_error"]
    old, new = ([row["predicted_label"] for row in read_csv(p)] for p in ("out.csv", "new.csv"))
    assert old == new
    assert metatd.load("renewed").info()["recipe"]["inputs"][-1]["role"] == "calibration"


def test_calibrating_refuses_rows_that_prove_nothing(cli, refused, shop):
    shop.write(Path())
    cli("train", "train.csv", "--method", "beam", "-o", "m")
    assert "was trained on train.csv" in refused("calibrate", "m", "train.csv", "-o", "n")
    rows = [
        (f"{text} {n}", label)
        for text, label in zip(shop.test_texts[:9], shop.test_labels, strict=False)
        for n in range(50)
    ]
    write_csv("few.csv", [("text", "label"), *rows])
    assert "from 9 independent rows" in refused("calibrate", "m", "few.csv", "-o", "n")


def test_calibrating_gives_any_model_a_promise(multi_shop):
    shop = multi_shop
    plain = metatd.train(shop.texts, shop.labels, shop.taxonomy, method="beam")
    renewed = metatd.calibrate(plain, shop.test_texts, shop.test_labels)
    found = renewed.predict(shop.test_texts, precision=0.9)
    assert [p.labels + p.review for p in found] == [
        p.labels for p in plain.predict(shop.test_texts)
    ]
    assert any(p.status == "auto" for p in found)


def test_folds_see_through_copies(vague_shop):
    texts, labels = thrice(vague_shop, stamped, 1000)
    model = metatd.train(texts, labels, vague_shop.taxonomy, method="beam")
    found = metatd.evaluate(model, texts, labels, folds=3)
    on_new_texts = metatd.evaluate(model, vague_shop.test_texts, vague_shop.test_labels)["accuracy"]
    assert metatd.evaluate(model, texts, labels)["accuracy"] > 0.9 > on_new_texts
    assert on_new_texts - 0.2 < found["accuracy"] < on_new_texts + 0.03
    sizes, each = zip(*((f["documents"], f["accuracy"]) for f in found["folds"]), strict=True)
    assert sum(sizes) == 3000
    assert found["accuracy"] == pytest.approx(np.average(each, weights=sizes))


def test_the_tables_of_evaluate(cli, vague_model, vague_shop):
    from sklearn.metrics import precision_recall_fscore_support

    vague_shop.write(Path())
    vague_model.save("m")
    arguments = "--precision", "0.9", "--by-precision", "--per-class", "classes.csv"
    found = json.loads(cli("evaluate", "m", "test.csv", *arguments, "--json").out)
    [row] = [row for row in found["by_precision"] if row["precision"] == 0.9]
    for name in ("auto_answers", "auto_share", "auto_precision"):
        assert row[name] == pytest.approx(found[name])
    table = read_csv("classes.csv")
    predicted = ["".join(p.labels) for p in vague_model.predict(vague_shop.test_texts)]
    expected = precision_recall_fscore_support(
        vague_shop.test_labels, predicted, labels=[r["id"] for r in table]
    )
    for name, column in zip(("precision", "recall", "f1", "true"), expected, strict=True):
        assert [float(row[name]) for row in table] == pytest.approx(column)
    assert "By precision:" in cli("evaluate", "m", "test.csv", *arguments, "--report", "r.html").out
    assert "A precision of 90.0% was asked for" in Path("r.html").read_text()


def test_a_class_whose_rows_are_all_held_out_looks_like_one_that_has_none(shop):
    rows = as_documents(["one", "two", "three"], ["000", "001", "001"], Columns())
    corpus = read_corpus(
        rows.batches(), None, LabelResolver(shop.taxonomy), Columns(), Options(), Executor(1)
    )
    names = corpus.labels.take(corpus.names_for(np.array([1, 2], np.int32))).column_sizes()
    assert [names[shop.taxonomy.number(id)] for id in ("000", "001", "002")] == [2, 1, 2]
