import json
import logging
from pathlib import Path

import numpy as np
import pytest
from support.shop import make_vague_shop, read_csv

import metatd
from metatd.training.methods import METHODS


def share_right(predictions, truths):
    """In the shop, a class's id starts with those of its ancestors."""
    return np.mean([t.startswith(p.labels[0]) for p, t in zip(predictions, truths, strict=True)])


def only(predictions, truths, wanted):
    pairs = [(p, truth) for p, truth in zip(predictions, truths, strict=True) if wanted(p)]
    return zip(*pairs, strict=True)


def measures_of(model, shop, **options):
    return metatd.evaluate(model, shop.test_texts, shop.test_labels, **options)


def test_the_default_scores_are_probabilities(vague_model, vague_shop):
    measures = measures_of(vague_model, vague_shop)
    assert vague_model.info()["calibrated"]
    assert 0.4 < measures["accuracy"] < 0.85
    # The true probabilities here are steps (1/9, 1/3, 1), which the networks round off.
    # test_corpora.py holds real data to 0.03.
    assert measures["calibration_error"] < 0.07
    for prediction in vague_model.predict(vague_shop.test_texts[:100], top=100):
        assert sum(suggestion.score for suggestion in prediction.suggestions) <= 1.0001


@pytest.mark.parametrize("method", ["beam", "metatd", "rcut", "multiclass-svm"])
@pytest.mark.slow
def test_calibrating_another_method_mends_its_scores_and_keeps_its_answers(vague_shop, method):
    data = vague_shop.texts, vague_shop.labels, vague_shop.taxonomy
    models = [metatd.train(*data, method=method, calibrate=wanted) for wanted in (False, True)]
    plain, calibrated = (measures_of(model, vague_shop) for model in models)
    assert [model.info()["calibrated"] for model in models] == [False, True]
    assert calibrated["accuracy"] == plain["accuracy"]
    assert calibrated["calibration_error"] < min(0.06, plain["calibration_error"])


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"multiclass-svm", "meta-plus"}))
@pytest.mark.slow
def test_calibrating_keeps_the_decision_on_several_labels(multi_shop, method):
    data = multi_shop.texts[:300], multi_shop.labels[:300], multi_shop.taxonomy
    models = (metatd.train(*data, method=method, calibrate=wanted) for wanted in (False, True))
    plain, calibrated = ([p.labels for p in m.predict(multi_shop.test_texts)] for m in models)
    assert calibrated == plain


def test_automatic_answers_reach_the_precision(vague_model, vague_shop, caplog):
    with caplog.at_level(logging.INFO, "metatd"):
        found = vague_model.predict(vague_shop.test_texts, precision=0.9)
    auto, truths = only(found, vague_shop.test_labels, lambda p: p.status == "auto")
    measures = measures_of(vague_model, vague_shop, precision=0.9)
    assert measures["auto_precision"] == pytest.approx(share_right(auto, truths))
    assert 0.88 < measures["auto_precision"] < 0.94
    assert measures["auto_share"] == len(auto) / len(found)
    assert measures["auto_share"] == pytest.approx(measures["expected_auto_share"], abs=0.05)
    assert f"expect {measures['expected_auto_share']:.0%} of the answers" in caplog.text
    assert "WARNING" not in caplog.text
    plain = vague_model.predict(vague_shop.test_texts)
    assert [p.labels for p in found] == [p.labels for p in plain]


def test_a_doubtful_document_backs_off_to_a_safe_ancestor(vague_model):
    # The same shop with more test texts: only a fifth back off, and a few hundred are too noisy.
    shop = make_vague_shop(documents=36_000)
    found = vague_model.predict(shop.test_texts, precision=0.9, back_off=True)
    backed, truths = only(found, shop.test_labels, lambda p: p.backed_off)
    measures = measures_of(vague_model, shop, precision=0.9, back_off=True)
    assert {len(p.labels[0]) for p in backed} <= {1, 2}
    assert measures["backed_off_precision"] == pytest.approx(share_right(backed, truths))
    assert measures["backed_off_precision"] > 0.87
    answered = [p for p in found if p.status == "auto"]
    assert measures["answered_share"] == len(answered) / len(found) > measures["auto_share"]
    assert measures["mean_depth"] == pytest.approx(np.mean([len(p.labels[0]) for p in answered]))


def test_with_several_labels_the_promise_is_per_label():
    shop = make_vague_shop(most_labels=2, documents=3000)
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy)
    found, plain = (model.predict(shop.test_texts, precision=p) for p in (0.95, None))
    hits = [label in t for p, t in zip(found, shop.test_labels, strict=True) for label in p.labels]
    assert np.mean(hits) > 0.93
    assert [p.labels + p.review for p in found] == [p.labels for p in plain]
    assert any(p.labels and p.review for p in found)
    assert all((p.status == "auto") == bool(p.labels and not p.review) for p in found)


def test_a_precision_out_of_reach_is_said_and_nothing_is_accepted(vague_model, vague_shop, caplog):
    found = vague_model.predict(vague_shop.test_texts[:10], precision=0.9999)
    assert {p.status for p in found} == {"review"}
    assert "0.9999 cannot be reached" in caplog.text


def test_a_batch_unlike_the_training_data_is_warned_of(vague_model, vague_shop, caplog):
    foreign = [f"{text.split()[0]} quelque chose d'autre" for text in vague_shop.test_texts]
    vague_model.predict(foreign, precision=0.9)
    assert "look unlike the training data: the model knows" in caplog.text


def test_evaluate_says_when_the_promise_does_not_hold(vague_model, vague_shop, caplog):
    metatd.evaluate(vague_model, vague_shop.test_texts, vague_shop.test_labels[::-1], precision=0.9)
    assert "The precision of 0.9 does not hold" in caplog.text


def test_noise_and_empty_text_are_never_automatic(vague_model, vague_shop):
    texts = ["", " ?! ", *(text[::-1] for text in vague_shop.test_texts[:300])]
    found = vague_model.predict(texts, precision=0.9)
    scores = [p.suggestions[0].score for p in found if p.labels]
    assert [p.labels for p in found[:2]] == [[], []]
    assert {p.status for p in found} == {"review"}
    assert len(scores) > 100
    assert np.quantile(scores, 0.95) < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_within_and_exclude_confine_the_search_itself(shop, method):
    model = metatd.train(shop.texts[:400], shop.labels[:400], shop.taxonomy, method=method)
    texts = [t for t, label in zip(shop.test_texts, shop.test_labels, strict=True) if label < "1"]
    found = model.predict(texts, within=["2", "31"], exclude="20")
    suggested = {suggestion.id[:2] for p in found for suggestion in p.suggestions}
    assert suggested <= {"21", "22", "31"}
    # Filtering afterwards would leave these texts nothing. Thresholds may still turn them away.
    assert all(p.labels for p in found) or method in ("scut", *list(METHODS)[10:12])


def test_the_command_line_gives_the_same_statuses(cli, vague_model, vague_shop):
    vague_shop.write(Path())
    vague_model.save("m")
    expected = vague_model.predict(vague_shop.test_texts, precision=0.9, back_off=True, exclude="3")
    flags = ["--precision", "0.9", "--back-off", "--exclude", "3"]
    assert "expect " in cli("predict", "m", "test.csv", *flags, "-o", "out.csv").err
    cells = [(row["predicted_label"], row["predicted_status"]) for row in read_csv("out.csv")]
    assert cells == [("".join(p.labels), p.status) for p in expected]
    lines = cli("predict", "m", "test.csv", *flags, "--output-format", "jsonl").out.splitlines()
    assert list(map(json.loads, lines)) == [p.to_dict() for p in expected]


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--precision", "90"], "such as 0.9"),
        (["--precision", "nan"], "such as 0.9"),
        (["--back-off"], "needs a precision"),
        (["--within", "7"], "no class '7'"),
        (["--within", "10", "--exclude", "1"], "leave no class"),
    ],
)
def test_a_request_that_cannot_be_met_writes_nothing(refused, flags, cause):
    assert cause in refused("predict", "shop.metatd", "test.csv", *flags, "-o", "out.csv")
    assert not Path("out.csv").exists()


def test_only_a_calibrated_model_promises_a_precision(shop):
    model = metatd.train(shop.texts, shop.labels, shop.taxonomy, method="beam")
    with pytest.raises(metatd.InputError, match="calibrate=True"):
        model.predict(shop.test_texts, precision=0.9)
    with pytest.raises(metatd.InputError, match="needs 50 distinct texts"):
        metatd.train(shop.texts[:20], shop.labels[:20], method="beam", calibrate=True)
