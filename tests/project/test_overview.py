"""The figures by month, against what the coders in each test are known to have done."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from support.projects import SHOP, TRUTH, coders, exported, rows

from metatd.project.coders import CoderTallies
from metatd.project.overview import overview, pooled_checks
from metatd.project.workspace import Workspace
from metatd.review import ledger
from metatd.review.acceptance import Interval, Result
from metatd.review.check_reports import SourceReport


def figures(project, tallies=None):
    with Workspace(project) as workspace:
        return overview(workspace, tallies or CoderTallies())


@pytest.fixture
def wait(monkeypatch):
    """Moves the ledger's clock on by some seconds."""
    clock = [datetime(2026, 4, 1, tzinfo=UTC)]
    monkeypatch.setattr(ledger, "now", lambda: clock[0].isoformat(timespec="seconds"))

    def move_on(seconds):
        clock[0] += timedelta(seconds=seconds)

    return move_on


def test_a_months_share_and_precision(project):
    given = SHOP.test_labels[400:450] + [None] * 350
    project.add_batch(rows(SHOP.test_texts[400:800], code=given), name="2020-05")
    project.add_batch(rows(SHOP.texts[1000:1100], code=SHOP.labels[1000:1100]), name="2020-05b")
    project.add_batch(rows(SHOP.texts[1100:1200], code=SHOP.labels[1100:1200]), name="2020-04")
    with coders(project, "2020-05") as [ann]:
        ann.work()
    april, may, _ = figures(project)["months"]
    assert (april["rows"], april["automatic_share"], april["precision"]) == (100, None, None)
    assert (may["month"], may["rows"], may["batches"], may["precision"]) == ("2020-05", 500, 2, 0.9)
    automatic = [x for x in exported(project, "2020-05").values() if x["shelf_source"] == "model"]
    assert may["automatic_share"] == len(automatic) / 350
    precision = np.mean([row["shelf_label"] == TRUTH[row["text"]] for row in automatic])
    assert may["low"] <= precision <= may["high"]
    [batch] = [one for one in project.status()["batches"] if one["name"] == "2020-05"]
    [verdict] = batch["taxonomies"]["shelf"]["verdicts"]
    assert (may["checks"], may["checked_precision"]) == (
        verdict["checks"]["rows"],
        verdict["checks"]["precision"],
    )


def test_a_large_batch_counts_for_more_than_its_checks():
    def report(automatic, interval):
        return SourceReport("model", Result.PASSED, 0.9, automatic, 0, 0, interval)

    large = report(700, Interval(100, 0.9, 0.85, 0.95))
    small = report(100, Interval(100, 0.5, 0.35, 0.65))
    assert pooled_checks([large, small, report(5000, None)]) == pytest.approx(
        # 0.8 * 0.05 and 0.2 * 0.15 are the sides of a triangle whose longest is 0.05.
        {"checks": 200, "checked_precision": 0.82, "low": 0.77, "high": 0.87}
    )


def test_pace_leaves_out_breaks_and_undone_work(project, wait):
    with coders(project, "march", "Ann", "ANN", "Bob") as [ann, ann_again, bob]:
        for sitting in (ann, ann_again):
            wait(8 * 3600)
            for _ in range(11):
                wait(20)
                sitting.work(most=1)
        bob.work(most=1)
        wait(25)
        step = ann.decide(ann.next(), "000")
        wait(5)
        ann.session.undo(step, "Ann")
        wait(20)
        ann.session.undo(ann.session.skip([ann.row(ann.next()).key], "Ann", ""), "Ann")
    found = {one["name"]: one for one in figures(project)["coders"]}
    assert list(found) == ["Ann", "Bob"]
    # Each sitting's first decision took an unknown time. The other 20 took 400 + 50 seconds.
    assert (found["Ann"]["decisions"], found["Ann"]["per_hour"]) == (22, 160)
    assert (found["Bob"]["decisions"], found["Bob"]["per_hour"]) == (1, None)


def test_agreement_is_that_of_the_blind_codings(project):
    project.change("shelf", double_share=1, check_share=0)
    tallies = CoderTallies()
    with coders(project, "march", "Ann", "Bob", "Sue") as [ann, bob, sue]:
        ids = ann.work(most=6, label_of=lambda text: "000")
        steps = [
            bob.decide(id, label) for id, label in zip(ids, ["000"] * 4 + ["111"], strict=False)
        ]
        assert figures(project, tallies)["coders"][0]["agreement"] == 4 / 5
        sue.decide(ids[4], "000")
        bob.session.undo(steps[0], "Bob")
    found = figures(project, tallies)["coders"]
    assert [(one["name"], one["double_coded"], one["agreement"]) for one in found] == [
        ("Ann", 4, 3 / 4),
        ("Bob", 4, 3 / 4),
        ("Sue", 0, None),
    ]
    assert found == figures(project)["coders"]

    project.remove(batch="march")
    assert figures(project, tallies)["coders"] == []
