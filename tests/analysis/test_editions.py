import json
from pathlib import Path

import pytest
from support.shop import read_csv, write_csv

import metatd

NEW = [
    ("id", "parent", "name"),
    ("10", "", "Mining"),
    ("101", "10", "Surface coal mining"),
    ("102", "10", "Underground coal mining"),
    ("20", "", "Shops"),
    ("201", "20", "Bakeries"),
    ("202", "20", "Butchers"),
    ("203", "20", "Kiosks"),
]
CLEAN = "old,new\n11,101\n11,102\n21,201\n22,201\n202,202\n"
SAVED = {
    "clean": CLEAN,
    "titles and notes": "Edition 1 to 2,,,\n(Marked codes are parts.),,,\n"
    "Old,Title,New,Title\n*11,Coal,101,Surface coal mining\n"
    "11*,Coal,102,Underground coal mining\n21,Bread,201 (part),Bakeries\n22,Cakes,pt "
    "201,Bakeries\n202,Meat,202,Butchers\n,,,\n* Part of a class.,,,\n",
    "new first": "B;A\n101;ex 11\n102;ex 11\n201;21\n201;22\n202;202\n",
    "no header": CLEAN.partition("\n")[2].replace(",", "\t"),
    "merged cells": "old,new\n11,101\n,102\n21,201\n22,201\n202,202\n",
    "a new class": CLEAN + ",203\n",
    "lists": 'old,new\n11,"101, 102"\n21; 22,201\n202,202\n',
}
ROWS = [
    ("open surface pit", "11"),
    ("deep underground shaft", "11"),
    ("", ""),
    ("bread", "21"),
    ("cakes", "22"),
    ("meat", "202"),
    ("toys", "99"),
]
ARGUMENTS = "old.csv", "--taxonomy", "new.csv", "--concordance", "table.txt"


@pytest.fixture(autouse=True)
def files(cli):
    write_csv("new.csv", NEW)
    write_csv("old.csv", [("text", "label"), *ROWS])
    Path("table.txt").write_text(CLEAN)


@pytest.mark.parametrize("form", SAVED)
def test_a_concordance_as_it_is_published(cli, form):
    Path("table.txt").write_text(SAVED[form])
    said = cli("migrate", *ARGUMENTS, "-o", "out.csv", "--report", "r.html").err
    assert "no successor for 1 code, whose rows go to review: '99' in row 8" in said
    rows = read_csv("out.csv")
    assert [(row["text"], row["predicted_label"], row["predicted_source"]) for row in rows] == [
        ("open surface pit", "101", "model"),
        ("deep underground shaft", "102", "model"),
        ("", "", ""),
        ("bread", "201", "concordance"),
        ("cakes", "201", "concordance"),
        ("meat", "202", "concordance"),
        ("toys", "", ""),
    ]
    # With so few rows the model has no probabilities, so it can be sure of nothing.
    assert [row["predicted_status"] for row in rows] == ["review"] * 3 + ["auto"] * 3 + ["review"]
    assert "<svg" in Path("r.html").read_text()


def test_a_successor_that_the_taxonomy_lacks_is_not_passed_over(cli, refused):
    Path("table.txt").write_text(CLEAN + "21,209\n")
    assert "lacks 1 new code" in cli("migrate", *ARGUMENTS, "-o", "out.csv").err
    assert read_csv("out.csv")[3]["predicted_status"] == "review"
    Path("table.txt").write_text("old,new\n11,701\n21,702\n")
    assert "no column of the new taxonomy's codes" in refused("migrate", *ARGUMENTS)


def test_the_index_decides_only_among_the_successors():
    index = {"open surface pit": "102", "deep underground shaft": "203"}
    found = metatd.migrate("old.csv", taxonomy="new.csv", concordance="table.txt", index=index)
    assert found["predicted_label", "predicted_source", "predicted_status"].rows()[:2] == [
        ("102", "index", "auto"),
        ("102", "model", "review"),
    ]


def test_split_rows_are_told_apart_by_the_rows_that_were_not(shop):
    """A third of each shelf's rows had one code for the whole shelf."""
    old = [f"x{id[:2]}" if n % 3 == 0 else f"y{id}" for n, id in enumerate(shop.labels)]
    table = [(code, id) for id in sorted(set(shop.labels)) for code in (f"x{id[:2]}", f"y{id}")]
    found = metatd.migrate(shop.texts, old, shop.taxonomy, concordance=table)
    right = found["predicted_label"] == shop.labels
    sure = found["predicted_status"] == "auto"
    assert right.filter(found["predicted_source"] == "concordance").all()
    assert right[::3].mean() > 0.95
    assert sure[::3].mean() > 0.8
    model = metatd.train(shop.texts, old, shop.taxonomy, concordance=table)
    assert metatd.evaluate(model, shop.test_texts, shop.test_labels)["accuracy"] > 0.93
    assert model.info()["documents"] == sure.sum()


def test_check_says_what_changed(cli):
    write_csv(
        "before.csv",
        [NEW[0], ("20", "", "Stores"), *((id, "20", id) for id in ("11", "21", "22", "202", "99"))],
    )
    printed = cli("check", *ARGUMENTS[1:], "--old-taxonomy", "before.csv", "--json").out
    changes = json.loads(printed)["changes"]
    assert changes["split"] == ["11 > 101, 102"]
    assert changes["merged"] == ["21 > 201", "22 > 201"]
    assert changes["new leaves that the table lacks"] == ["203"]
    assert changes["old leaves that the table lacks"] == ["99"]
    assert changes["renamed"] == ["20", "202"]
