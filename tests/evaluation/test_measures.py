"""The measures against scikit-learn's, and against cases worked out on paper."""

import numpy as np
import pytest
from sklearn import metrics

import metatd
from metatd.evaluation.measures import Measures


def test_set_and_rank_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    scores = rng.random((200, 12))
    truth = scores + rng.normal(size=scores.shape) * 0.3 > 0.9
    truth[np.arange(200), rng.integers(12, size=200)] = True
    predicted = scores > 0.85
    evaluation = Measures(metatd.read_taxonomy(dict.fromkeys("abcdefghijkl")))
    for true, chosen, row in zip(truth, predicted, scores, strict=True):
        evaluation.add(
            truth=np.flatnonzero(true).tolist(),
            labels=np.flatnonzero(chosen).tolist(),
            ranked=np.argsort(-row).tolist(),
        )
    ours = evaluation.measures()

    for name, average in [("micro", "micro"), ("macro", "macro"), ("example", "samples")]:
        expected = metrics.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0
        )
        assert [ours[f"{name}_{m}"] for m in ("precision", "recall", "f1")] == pytest.approx(
            expected[:3]
        )
    assert ours["accuracy"] == pytest.approx(
        metrics.jaccard_score(truth, predicted, average="samples")
    )
    assert 2 / ours["macro_f1_harmonic"] == pytest.approx(
        1 / ours["macro_precision"] + 1 / ours["macro_recall"]
    )
    for k in (1, 3, 5):
        top = scores >= np.sort(scores)[:, [-k]]
        assert ours[f"ndcg_at_{k}"] == pytest.approx(metrics.ndcg_score(truth, scores, k=k))
        assert ours[f"precision_at_{k}"] == pytest.approx((top & truth).sum() / 200 / k)
        assert ours[f"recall_at_{k}"] == pytest.approx(
            metrics.recall_score(truth, top, average="samples")
        )


def test_hierarchical_measures_on_paper():
    taxonomy = metatd.read_taxonomy({"a1": "a", "a2": "a", "a1x": "a1", "b1": "b"})
    evaluation = Measures(taxonomy)
    # Shared nodes of true and predicted, and edges between: 3 and 0; 1 and 3; 0 and 4; 0 and 2.
    for true, label in [("a1x", ["a1x"]), ("a1x", ["a2"]), ("a1", ["b1"]), ("b1", [])]:
        numbers = [taxonomy.number(id) for id in label]
        evaluation.add([taxonomy.number(true)], numbers, numbers)
    ours = evaluation.measures()
    assert ours["hierarchical_precision"] == pytest.approx(4 / 7)
    assert ours["hierarchical_recall"] == pytest.approx(4 / 10)
    assert ours["hierarchical_f1"] == pytest.approx(8 / 17)
    assert ours["tree_error"] == pytest.approx(9 / 4)
    assert ours["accuracy_by_level"] == pytest.approx([2 / 4, 1 / 4, 1 / 2])


def test_the_distance_takes_the_nearer_of_two_parents():
    taxonomy = metatd.read_taxonomy({"both": ["a", "b"], "b1": "b"})
    evaluation = Measures(taxonomy)
    evaluation.add([taxonomy.number("both")], [taxonomy.number("b1")], [])
    assert evaluation.measures()["tree_error"] == 2


def test_a_label_that_the_model_does_not_know_is_a_reported_miss(caplog):
    model = metatd.train(["red apple", "green pear"], ["a", "b"], dict.fromkeys("abc"))
    measures = metatd.evaluate(model, ["apple", "pear", "pear", "pear", "x"], [*"abcd", None])
    assert (measures["documents"], measures["accuracy"], measures["unknown_labels"]) == (4, 0.5, 2)
    assert "'c', 'd'" in caplog.text
    assert "Skipped 1 row" in caplog.text
