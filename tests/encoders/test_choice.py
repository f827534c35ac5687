"""What --effort best chooses."""

import logging

import polars as pl
import pytest
from support.opening import app_in_process, ended, upload

import metatd
from metatd.encoders import choice
from metatd.encoders.choice import (
    ENGLISH,
    LARGE_ENGLISH,
    LARGE_MULTILINGUAL,
    MULTILINGUAL,
    Plan,
    Workload,
)


@pytest.fixture(scope="module")
def hub():
    try:
        choice.is_english(["a"])
    except (metatd.InputError, metatd.MissingExtraError) as error:
        pytest.skip(str(error))


def workload(small=ENGLISH, length=10, documents=10_000, classes=100):
    """One token of every text takes a second."""
    return Workload(small, 128, [length], 1.0, documents, classes)


def chosen(work, minutes, can_tune=True, is_lavish=False):
    plans = choice.plans_by_merit(work, can_tune, is_lavish)
    return next((plan for plan in plans if work.seconds(plan) <= 60 * minutes), None)


def test_the_time_of_a_plan_on_paper():
    # 15 s, 20 s for the rows, 1.25 frozen passes of 10 s, and 2.5 + 2 * 7.5 passes of tuning.
    assert workload().seconds(Plan(ENGLISH, 128, ENGLISH, 2)) == pytest.approx(222.5)
    assert workload(length=500).seconds(Plan(LARGE_ENGLISH, 256)) == pytest.approx(35 + 2560)


@pytest.mark.parametrize(
    ("work", "minutes", "settings", "expected"),
    [
        (workload(), 20, {}, Plan(ENGLISH, 1024, ENGLISH, 2)),
        (workload(), 20, {"is_lavish": True}, Plan(LARGE_ENGLISH, 1024, ENGLISH, 4)),
        (workload(), 20, {"can_tune": False}, Plan(LARGE_ENGLISH, 1024)),
        (workload(), 3, {}, Plan(ENGLISH, 1024, ENGLISH, 1)),
        (workload(classes=2000), 20, {}, Plan(LARGE_ENGLISH, 1024)),
        (workload(MULTILINGUAL, length=500), 7, {}, Plan(MULTILINGUAL, 256)),
        (workload(MULTILINGUAL, length=500), 10, {}, Plan(LARGE_MULTILINGUAL, 128)),
        (workload(length=500), 1.5, {}, Plan(ENGLISH, 32)),
        (workload(length=500), 1, {}, None),
    ],
)
def test_the_best_plan_that_fits(work, minutes, settings, expected):
    assert chosen(work, minutes, **settings) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Manufacturing of cheese and other dairy products", True),
        ("Herstellung von Milcherzeugnissen und Backwaren", False),
        ("Fabrication de fromages et de produits laitiers", False),
        ("การผลิตเนยแข็งและผลิตภัณฑ์นม", False),
    ],
)
def test_which_texts_are_english(hub, text, expected):
    assert choice.is_english([text]) == expected


@pytest.mark.slow
def test_an_english_query_finds_a_german_class(hub, tmp_path, caplog, monkeypatch):
    monkeypatch.setitem(choice._LARGER, MULTILINGUAL, MULTILINGUAL)  # It has over a gigabyte.
    names = ["Käseherstellung", "Fahrradhandel", "Viehzucht", "Wärmelehre", "Steuerrecht"]
    taxonomy = {"id": list("ABCDE"), "name": names}
    with caplog.at_level(logging.INFO, "metatd"):
        metatd.train(taxonomy=taxonomy, effort="best", output=tmp_path / "best.metatd")
    assert f"are not all English. {MULTILINGUAL} reads them" in caplog.text
    predictions = metatd.load(tmp_path / "best.metatd").predict(["tax law", "bicycle shop"])
    assert [one.labels for one in predictions] == [["E"], ["B"]]


def test_a_multilingual_encoder_is_no_worse_than_a_code_lists_words(hub, corpora):
    rows = pl.read_parquet(corpora / "ecoicop/train.parquet").gather_every(9)
    words, with_encoder = (
        metatd.evaluate(metatd.train(taxonomy=corpora / "ecoicop/taxonomy.csv", **options), rows)
        for options in ({}, {"embeddings": MULTILINGUAL})
    )
    assert with_encoder["accuracy"] >= words["accuracy"] > 0.3


@pytest.mark.slow
def test_with_too_little_time_it_does_without_and_says_so(hub, caplog):
    texts = ["goat cheese", "cow cheese", "bicycle shop", "book shop"]
    model = metatd.train(texts, list("AABB"), effort="best", time_limit=0.1)
    assert "needs a time_limit" in caplog.text
    assert "embeddings" not in model.info()["evidence"]


@pytest.mark.slow
def test_the_apps_switch_gives_a_code_the_best_effort(hub, tmp_path):
    code_list = b"id,name\nA,Cheese makers\nB,Bicycle shops\nC,Tax advisers\n"
    with app_in_process(tmp_path / "year") as client:
        batch = {"name": "may", "upload": upload(client, "rows.csv", b"text\ncamembert\n")}
        code = {"name": "trade", "upload": upload(client, "list.csv", code_list), "text": ["text"]}
        job = client.post("project/taxonomies", json=code | {"best": True, "batch": batch})
        assert ended(client, job.json())["state"] == "done"
        row = client.get("batches/may/records/2").json()["codes"]["trade"]["current"]
    assert row["suggestions"][0]["id"] == "A"
