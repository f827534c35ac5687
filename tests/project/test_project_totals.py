"""A batch's totals, against the true ones."""

from collections import Counter

import numpy as np
import pytest
from support.analysing import run_job
from support.projects import SHOP, TRUTH, coders, counts, rows

import metatd
from metatd.project.totals import batch_totals

TEXTS = SHOP.texts[1000:] + SHOP.test_texts[400:]


def totals(project, batch, depth=1, weight=None):
    result = run_job(project, "totals", batch_totals, batch, "shelf", depth, weight)["result"]
    return {row["id"]: row for row in result["classes"]}, result["note"]


def share_covered(found, true):
    return np.mean([row["low"] <= true[id] <= row["high"] for id, row in found.items()])


def test_rows_that_await_review_are_refused(project):
    waiting = counts(project, "march")["open"]
    with pytest.raises(metatd.InputError, match=f"{waiting} rows of 'march' still await review"):
        totals(project, "march")


def test_coded_rows_count_exactly(project):
    columns = {"code": ["000", "001", "100", "000", None], "price": ["1.5", "2", "4", "0", "9"]}
    project.add_batch(rows(["a", "b", "c", "d", ""], **columns), name="april")
    found, note = totals(project, "april", weight="price")
    assert {id: row["estimate"] for id, row in found.items()} == {"0": 3.5, "1": 4, "2": 0, "3": 0}
    assert (found["0"]["low"], found["0"]["high"]) == (3.5, 3.5)
    assert "exact" in note
    assert "Left out 1 row" in note
    with pytest.raises(metatd.InputError, match="is not a number"):
        totals(project, "april", weight="id")
    with pytest.raises(metatd.InputError, match="from 1, the top, to 3"):
        totals(project, "april", depth=4)


@pytest.mark.slow
def test_spot_checks_correct_a_class_that_has_changed_its_meaning(project):
    """Even after a later version has learnt from them."""

    def label_of(text):
        return "100" if TRUTH[text] in ("000", "001") else TRUTH[text]

    project.change("shelf", precision=0.8, check_share=0.15)
    prices = np.arange(len(TEXTS)) % 4 + 1
    project.add_batch(rows(TEXTS, price=prices.tolist()), name="april")
    with coders(project, "april") as [ann]:
        ann.work(label_of=label_of)
    true = Counter()
    for text, price in zip(TEXTS, prices, strict=True):
        true[label_of(text)[:2]] += price
    found, note = totals(project, "april", depth=2, weight="price")
    assert "spot checks" in note
    assert counts(project, "april")["automatic"] > len(TEXTS) / 3
    assert sum(row["estimate"] for row in found.values()) == pytest.approx(prices.sum())
    assert share_covered(found, true) >= 11 / 12
    uncorrected = sum(p for t, p in zip(TEXTS, prices, strict=True) if TRUTH[t][:2] == "10")
    assert uncorrected < found["10"]["low"] <= true["10"] <= found["10"]["high"]

    project.train()
    assert totals(project, "april", depth=2, weight="price")[0] == found


@pytest.mark.slow
def test_rows_that_outlasted_a_failed_test_keep_their_checks(project):
    """The doubtful rows' codes are wrong, so the checks fail, and only the surest rows stand."""
    project.change("shelf", precision=0.8)
    project.add_batch(rows(TEXTS), name="april")
    with coders(project, "april") as [ann]:
        standing = ann.session.queue.standing
        scores = dict(zip(TEXTS, standing.answers["score"], strict=True))
        cut = np.median(standing.answers["score"][standing.is_automatic()])
        truth = {text: TRUTH[text] if scores[text] > cut else "000" for text in TEXTS}
        while not (standing.is_returned.any() and standing.is_automatic().any()):
            assert ann.work(most=10, label_of=truth.get)
    project.train()
    with coders(project, "april") as [ann]:
        ann.work(label_of=truth.get)
        standing = ann.session.queue.standing
        assert (standing.is_automatic() & (standing.answers["coding"] < standing.coding.seed)).any()
    found, _ = totals(project, "april", depth=2)
    assert share_covered(found, Counter(truth[text][:2] for text in TEXTS)) >= 11 / 12


def test_the_intervals_hold_the_true_totals(project):
    with coders(project, "march") as [ann]:
        ann.work()
    found, note = totals(project, "march", depth=2)
    assert f"corrected {counts(project, 'march')['automatic']} automatic rows" in note
    assert share_covered(found, Counter(label[:2] for label in SHOP.test_labels[:400])) >= 11 / 12


def test_without_spot_checks_there_are_no_intervals(project):
    project.change("shelf", check_share=0)
    with coders(project, "march") as [ann]:
        ann.work()
    found, note = totals(project, "march")
    true = Counter(label[0] for label in SHOP.test_labels[:400])
    assert "no intervals" in note
    for id, row in found.items():
        assert (row["estimate"], row["low"]) == (pytest.approx(true[id], abs=10), None)
