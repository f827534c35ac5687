"""The smaller and quicker models that many rows get."""

from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import child_lists, classifiers_of, tree_of
from support.shop import make_shop

import metatd
from metatd.data.documents import Texts
from metatd.model.seen_rows import row_hashes

SHOP = make_shop(documents=2400)


def accuracy(model):
    return metatd.evaluate(model, SHOP.test_texts, SHOP.test_labels)["accuracy"]


@given(child_lists(), st.integers(0, 2**16), st.sampled_from([0.1, 0.9]))
def test_weights_of_8_bits_are_within_half_a_step(children, seed, density):
    tree = tree_of(children)
    random = np.random.default_rng(seed)
    weights = random.integers(-128, 128, (tree.edge_count, 20)) / 8
    weights *= random.random(weights.shape) < density
    weights[::2] /= 16
    quantised = classifiers_of(tree, weights, np.zeros(len(weights))).quantised(0.02)
    assert not len(quantised.weights)
    for edge, exact in enumerate(weights):
        step = max(0.02, np.abs(exact).max() / 127)
        found = quantised.weights_of(edge, np.arange(20, dtype=np.int32))
        assert found == pytest.approx(exact, abs=0.501 * step)


@pytest.mark.parametrize("effort", ["quick", "auto"])
def test_a_pruned_model_is_as_accurate_and_is_stored_whole(effort, tmp_path, monkeypatch):
    model = metatd.train(SHOP.texts, SHOP.labels, SHOP.taxonomy, effort=effort)
    model.save(tmp_path / "pruned")
    assert metatd.load(tmp_path / "pruned").predict(SHOP.test_texts) == model.predict(
        SHOP.test_texts
    )
    monkeypatch.setattr("metatd.training.run._FEW_ROWS", 10**6)
    whole = metatd.train(SHOP.texts, SHOP.labels, SHOP.taxonomy, output=tmp_path / "whole")
    assert accuracy(model) >= accuracy(whole) - 0.02
    assert (tmp_path / "pruned").stat().st_size < 0.8 * (tmp_path / "whole").stat().st_size


def test_a_long_index_leaves_room_for_all_of_a_texts_labels():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghij"), 8)) for _ in range(300)]
    labels = [random.choice(words, 40, replace=False).tolist() for _ in range(70)]
    texts = [" ".join(row) for row in labels]
    entries = [f"{word} {ending}" for word in words for ending in ascii_lowercase]
    index = {"text": entries, "label": [entry.split()[0] for entry in entries]}
    model = metatd.train(texts[:60], labels[:60], index=index)
    for prediction, truth in zip(model.predict(texts[60:], top=100), labels[60:], strict=True):
        suggested = {suggestion.id for suggestion in prediction.suggestions}
        assert len(suggested & set(truth)) >= 38
        assert len(set(prediction.labels) & set(truth)) >= 30


def test_quick_keeps_the_fields_and_the_promise():
    table = {"text": SHOP.texts, "size": [label[-1] for label in SHOP.labels]}
    model = metatd.train(table, SHOP.labels, SHOP.taxonomy, field="size", effort="quick")
    assert set(model.info()["evidence"]) == {"centroids", "fields", "priors"}
    test = {"text": SHOP.test_texts, "size": [label[-1] for label in SHOP.test_labels]}
    result = metatd.evaluate(model, test, SHOP.test_labels, precision=0.9)
    assert result["auto_share"] > 0.5
    assert result["auto_precision"] >= 0.9


def test_a_row_is_recognised_in_any_case_and_spacing():
    alike = ["=Große Straße 1", "'=GROSSE  strasse\u00a01 ", " =Gro\u00dfe\tStra\u00dfe\n1"]
    others = ["=GroßeStraße 1", "=Große Straße 2", "Große Straße 1", "=Straße Große 1", ""]
    hashes = row_hashes(Texts(((*alike, *others),))).tolist()
    assert len(set(hashes[:3])) == 1
    assert len(set(hashes)) == 1 + len(others)
    assert row_hashes(Texts((("=Große",), ("Straße 1",)))).tolist() == hashes[:1]
