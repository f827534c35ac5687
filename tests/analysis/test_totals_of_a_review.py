"""`totals --ledger`: decisions count as themselves, and spot checks correct the rest."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.reviewing import team
from support.shop import write_csv

import metatd


@pytest.fixture
def truth(cli, vague_model, vague_shop):
    """By row of queue.csv, which has 600 rows and a weight for each."""
    vague_model.save("shop.metatd")
    rows = [(n, text, 1 + n % 5) for n, text in enumerate(vague_shop.test_texts[:600])]
    write_csv("new.csv", [("id", "text", "pay"), *rows])
    cli("predict", "shop.metatd", "new.csv", "--precision", "0.8", "-o", "queue.csv")
    return vague_shop.test_labels[:600]


def decide(reviewer, rows, truth):
    body = [{"key": r["key"], "seen": r["seen"], "labels": [truth[int(r["id"])]]} for r in rows]
    assert reviewer.post("decisions", rows=body).is_success


def review(truth, check_share):
    with team(check_share=check_share, precision=0.7) as (ann, _):
        while rows := ann.rows(status="open"):
            decide(ann, rows, truth)


def totals(**settings):
    found = metatd.totals("shop.metatd", "queue.csv", ledger="l.db", weight="pay", **settings)
    return {id: figures for id, _, *figures in found.rows()}


def true_totals(truth, depth):
    sums = Counter()
    for n, label in enumerate(truth):
        sums[label[:depth]] += 1 + n % 5
    return sums


def test_the_checks_correct_the_automatic_rows(truth):
    """People file a class elsewhere now, which the model cannot know."""
    truth = ["100" if label in ("000", "001") else label for label in truth]
    review(truth, check_share=0.3)
    found = totals(depth=2)
    expected = true_totals(truth, 2)
    assert sum(estimate for estimate, _, _ in found.values()) == pytest.approx(expected.total())
    assert np.mean([low <= expected[id] <= high for id, (_, low, high) in found.items()]) > 0.9
    assert found["10"][1] <= expected["10"] <= found["10"][2]
    alone = metatd.totals("shop.metatd", "queue.csv", weight="pay", depth=2)
    assert dict(alone["id", "estimate"].rows())["10"] < found["10"][1]


def test_a_file_that_people_decided_whole_gives_their_counts(truth):
    with team() as (ann, _):
        decide(ann, ann.rows(), truth)
        ann.decide(ann.rows()[:1], action="uncodable")
    expected = true_totals(truth, 1) - Counter({truth[0][0]: 1})
    assert totals() == {id: pytest.approx([total] * 3, abs=1e-2) for id, total in expected.items()}


def test_a_review_with_no_checks_gives_no_intervals(truth, cli):
    review(truth, check_share=0)
    said = cli("totals", "shop.metatd", "queue.csv", "--ledger", "l.db", "--report", "r.html").err
    assert "need 30 spot checks" in said
    assert "no intervals" in Path("r.html").read_text()
    assert {low for _, low, _ in totals().values()} == {None}


def test_a_half_finished_review_is_no_sample(truth, refused):
    with team() as (ann, _):
        decide(ann, ann.rows(status="open")[:40], truth)
    command = "totals", "shop.metatd", "queue.csv", "--ledger", "l.db"
    assert "still await review" in refused(*command)
    assert "no --sample" in refused(*command, "--sample", "new.csv")


def test_a_model_that_has_learnt_the_checks_is_refused(truth, vague_shop, refused):
    review(truth, check_share=0.3)
    shop = vague_shop
    metatd.train(shop.texts, shop.labels, shop.taxonomy, corrections="l.db").save("better")
    assert "learnt from the spot checks" in refused(
        "totals", "better", "queue.csv", "--ledger", "l.db"
    )


def test_a_rules_answers_come_from_the_file(cli, model, shop):
    """The model would file these texts elsewhere, and `totals` is not given the rules."""
    model.save("shop.metatd")
    header = "id", "text", "pay", "predicted_label", "predicted_status", "predicted_source"
    rows = [(n, f"{shop.texts[0]} {n}", 1, "321", "auto", "rule") for n in range(400)]
    write_csv("queue.csv", [header, *rows])
    review(["321"] * 400, check_share=0.1)
    estimate, low, _ = totals(depth=3)["321"]
    assert (estimate, low) == pytest.approx((400, 400))
