"""`train --like` finds all that the earlier model learnt from, or stops."""

import shutil
from pathlib import Path

import pytest
from support.reviewing import team
from support.shop import write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")
FIRST = "train", "train.csv", "--taxonomy", "taxonomy.csv", "--method", "beam"


def decide(ledger, text, label):
    write_csv("queue.csv", [("text",), (text,)])
    with team(ledger=ledger) as (ann, _):
        assert ann.decide([ann.next()], label).is_success


def labels_of(path, *texts):
    return [prediction.labels for prediction in metatd.load(path).predict(texts)]


def roles_of(path):
    return [given["role"] for given in metatd.load(path).info()["recipe"]["inputs"]]


def test_februarys_corrections_add_to_januarys(cli, refused, shop):
    decide("january.db", "goat farm", "111")
    decide("february.db", "shoe repair", "222")
    cli(*FIRST, "--corrections", "january.db", "-o", "first")
    again = "train", "--like", "first", "--corrections", "february.db", "-o", "second"
    cli(*again)
    assert labels_of("second", "goat farm", "shoe repair") == [["111"], ["222"]]

    in_python = metatd.train([], [], like="first", corrections="february.db")
    assert in_python.info()["documents"] == len(shop.texts) + 2

    Path("january.db").rename("moved.db")
    assert "'january.db'" in refused(*again)
    cli(*again, "--corrections", "moved.db")
    assert metatd.load("second").info()["documents"] == len(shop.texts) + 2
    cli(*again, "--forget", "january.db")
    assert metatd.load("second").info()["documents"] == len(shop.texts) + 1


def test_a_ledger_may_have_grown_but_another_of_its_name_will_not_do(cli, refused):
    decide("l.db", "goat farm", "111")
    cli(*FIRST, "--corrections", "l.db", "-o", "first")
    decide("l.db", "shoe repair", "222")
    cli("train", "--like", "first", "-o", "second")
    assert labels_of("second", "goat farm", "shoe repair") == [["111"], ["222"]]

    Path("l.db").unlink()
    decide("l.db", "tea room", "322")
    assert "not here as it was" in refused("train", "--like", "first", "-o", "second")


def test_development_rows_and_a_calibration_sample_are_used_again(cli, refused, shop):
    rows = list(zip(shop.test_texts, shop.test_labels, strict=True))
    write_csv("dev.csv", [("text", "label"), *rows[:100]])
    write_csv("sample.csv", [("text", "label"), *rows[100:]])
    cli(*FIRST, "--dev", "dev.csv", "-o", "first")
    cli("calibrate", "first", "sample.csv", "-o", "calibrated")
    cli("train", "--like", "calibrated", "-o", "again")
    assert roles_of("again") == roles_of("calibrated")
    old, new = (metatd.load(name) for name in ("calibrated", "again"))
    assert new.predict(shop.test_texts, precision=0.9) == old.predict(
        shop.test_texts, precision=0.9
    )

    Path("sample.csv").unlink()
    assert "--forget 'sample.csv'" in refused("train", "--like", "calibrated", "-o", "again")


def test_a_concordance_is_used_again(cli, shop):
    old_rows = [(text, f"x{label}") for text, label in zip(shop.texts, shop.labels, strict=True)]
    write_csv("train.csv", [("text", "label"), *old_rows])
    write_csv("table.csv", [("old", "new"), *((f"x{id}", id) for id in set(shop.labels))])
    cli(*FIRST, "--concordance", "table.csv", "-o", "first")
    decide("l.db", "goat farm", "111")
    cli("train", "--like", "first", "--corrections", "l.db", "-o", "second")
    assert labels_of("second", shop.texts[0], "goat farm") == [[shop.labels[0]], ["111"]]


def test_old_rows_are_not_read_under_a_list_that_reuses_their_codes(cli, refused, shop):
    cli(*FIRST, "-o", "first")
    rows = [(id, up, "Other things" if id == "111" else x) for id, up, x in shop.taxonomy_rows()]
    write_csv("new.csv", rows)
    assert "'111'" in refused("train", "--like", "first", "--taxonomy", "new.csv", "-o", "m")


@pytest.mark.parametrize("order", [("backup.db", "l.db"), ("l.db", "backup.db")])
def test_a_backup_brings_back_no_decision_that_was_undone_or_replaced(cli, shop, order):
    write_csv("queue.csv", [("text",), ("goat farm",), ("shoe repair",)])
    with team() as (ann, _):
        step = ann.decide(ann.rows()[:1], "111").json()["batch"]
        ann.decide(ann.rows()[1:], "111")
        shutil.copy("l.db", "backup.db")
        ann.post("undo", batch=step)
        ann.decide(ann.rows()[1:], "222")
    cli(*FIRST, "--corrections", order[0], "--corrections", order[1], "-o", "m")
    assert metatd.load("m").info()["documents"] == len(shop.texts) + 1
    assert labels_of("m", "shoe repair") == [["222"]]


def test_decisions_with_several_labels_do_not_change_the_kind_of_model_unasked(cli, refused):
    write_csv("fixes.csv", [("text", "label"), ("goat farm", "111|222")])
    cli(*FIRST, "-o", "first")
    command = "train", "--like", "first", "--corrections", "fixes.csv", "-o", "m"
    assert "--multi-label or --single-label" in refused(*command)
    cli(*command, "--multi-label")
