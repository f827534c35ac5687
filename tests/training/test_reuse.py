"""Training again on nearly the same rows."""

import pytest
from support.shop import make_shop

import metatd

ROWS = 2100
SHOP = make_shop(documents=2400)


def train(rows=ROWS, labels=SHOP.labels, first=0, **settings):
    settings.setdefault("effort", "quick")
    return metatd.train(SHOP.texts[first:rows], labels[first:rows], SHOP.taxonomy, **settings)


def was_reused(model, earlier):
    return (
        model._pipeline.scorer.parameters.tolist() == earlier._pipeline.scorer.parameters.tolist()
    )


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    path = tmp_path_factory.mktemp("reuse") / "model.metatd"
    train(output=path)
    return metatd.load(path)


def test_a_few_new_rows_are_learnt_without_folds(monkeypatch):
    earlier = train(effort="auto")
    monkeypatch.setattr("metatd.training.meta_plus.cross_fit", None)
    texts = SHOP.texts[:ROWS] + [f"zebra crossing paint {word}" for word in ("tin", "can", "pot")]
    labels = SHOP.labels[:ROWS] + [SHOP.labels[0]] * 3
    model = metatd.train(texts, labels, like=earlier)
    assert was_reused(model, earlier)
    assert model.classify("zebra crossing paint").labels == [SHOP.labels[0]]
    result = metatd.evaluate(model, SHOP.test_texts, SHOP.test_labels, precision=0.9)
    assert result["auto_share"] > 0.5
    assert result["auto_precision"] >= 0.9


def test_the_same_rows_give_the_same_answers(earlier):
    again = train(like=earlier)
    assert again.predict(SHOP.test_texts) == earlier.predict(SHOP.test_texts)


def test_small_changes_do_not_add_up_unseen(earlier):
    second = train(ROWS + 80, like=earlier)
    assert was_reused(second, earlier)
    assert not was_reused(train(ROWS + 160, like=second), earlier)


@pytest.mark.parametrize(
    "change",
    [
        {"first": 200},
        {"labels": SHOP.labels[1:200] + SHOP.labels[199:]},
        {"weight": [1, 9] * (ROWS // 2)},
        {"group": [row // 10 for row in range(ROWS)]},
        {"cost": 0.1},
        {"remeasure": True, "rows": ROWS + 20},
    ],
    ids=lambda change: next(iter(change)),
)
def test_after_another_change_it_is_measured_again(earlier, change):
    assert not was_reused(train(like=earlier, **change), earlier)


def test_a_model_for_publishing_knows_no_row():
    assert train(min_rows=2)._pipeline.held_out.measured_on is None
