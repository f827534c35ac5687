import json
from itertools import pairwise
from pathlib import Path

import pytest
from scipy.special import expit

import metatd
from metatd.training.methods import METHODS


def assert_adds_up(model, text):
    explanations = model.explain(text, top=3)
    [prediction] = model.predict([text], top=3)
    assert [why["id"] for why in explanations] == [s.id for s in prediction.suggestions]
    for why, suggestion in zip(explanations, prediction.suggestions, strict=True):
        assert why["score"] == pytest.approx(suggestion.score, abs=1e-5)
        if why["evidence"]:
            total = sum(reason["contribution"] for reason in why["evidence"])
            assert expit(total) == pytest.approx(suggestion.score, abs=1e-4)
        assert [step["id"] for step in why["path"]] == [why["id"][:n] for n in (1, 2, 3)]
        assert all(up["score"] >= down["score"] for up, down in pairwise(why["path"]))
        decided = [step for step in why["path"] if step["margin"] is not None]
        assert decided
        for step in decided:
            total = step["intercept"] + sum(step["words"].values())
            assert total == pytest.approx(step["margin"], abs=1e-4)
    return explanations


@pytest.mark.parametrize("method", METHODS)
def test_contributions_add_up_to_the_score(shop, method):
    model = metatd.train(shop.texts[:400], shop.labels[:400], shop.taxonomy, method=method)
    explained = [why for text in shop.test_texts[:10] for why in assert_adds_up(model, text)]
    assert explained
    assert all(bool(why["evidence"]) == (method in ("meta-plus", "metatd")) for why in explained)


def test_they_add_up_with_several_labels_and_after_calibration(multi_model, multi_shop, shop):
    calibrated = metatd.train(
        shop.texts, shop.labels, shop.taxonomy, method="metatd", calibrate=True
    )
    for model, texts in ((multi_model, multi_shop.test_texts), (calibrated, shop.test_texts)):
        assert all(assert_adds_up(model, text)[0]["evidence"] for text in texts[:10])


def test_the_deciding_word_is_the_classs_own(model, shop):
    word = shop.taxonomy.name("120").split()[0]
    first, second = model.explain(f"the {word.upper()} of it", top=2)
    assert first["id"] == "120"
    assert next(iter(first["path"][-1]["words"])) == word
    assert (first["runner_up"]["id"], second["runner_up"]["id"]) == (second["id"], first["id"])
    assert model.explain("") == []


@pytest.mark.parametrize("method", ["meta-plus", "beam"])
def test_training_texts_are_stored_only_on_request(cli, shop, method):
    shop.write(Path())
    training = "train", "train.csv", "--taxonomy", "taxonomy.csv", "--method", method
    cli(*training, "-o", "bare")
    cli(*training, "--keep-examples", "-o", "kept")
    text = shop.texts[7]
    heading = "Similar training texts"
    assert [text.encode() in Path(name).read_bytes() for name in ("bare", "kept")] == [False, True]
    assert heading not in cli("classify", "bare", text, "--explain").out
    assert text in cli("classify", "kept", text, "--explain").out.partition(heading)[2]
    shown = json.loads(cli("classify", "kept", text, "--explain", "--json").out)["explanations"]
    assert shown == metatd.load("kept").explain(text, top=5)
    assert shown[0]["examples"][0] == {
        "text": text,
        "labels": [shop.labels[7]],
        "similarity": pytest.approx(1, abs=0.05),
    }
