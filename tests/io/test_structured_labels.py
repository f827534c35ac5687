"""Labels in lists, objects and columns of 0 and 1; and labels that cannot be meant as classes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.reading import documents
from support.shop import write_csv

import metatd
from metatd.data.columns import Columns
from metatd.io.python_data import as_documents

TEXTS = [f"{word} number {number}" for word in ("oak", "elm", "ash") for number in range(5)]
CLASSES = [text[:3] for text in TEXTS]


def labels_of(cells, **columns):
    return list(as_documents(["text"] * len(cells), cells, Columns(**columns)).labels)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('["a", "b|c"]', ("a", "b|c")),
        ("['a', \"it's\"]", ("a", "it's")),
        ("['a' 'b'\n 'c']", ("a", "b", "c")),
        ("[np.str_('a'), np.int64(3)]", ("a", "3")),
        ("('a',)", ("a",)),
        ("{'a'}", ("a",)),
        ('c("a", "b")', ("a", "b")),
        ('{a,"b, c"}', ("a", "b, c")),
        ("[3.10, 011]", ("3.10", "011")),
        ("[ 3 12]", ("3", "12")),
        ("['a', None]", ("a",)),
        ("[]", ()),
        ('{"choices": ["a", "b"]}', ("a", "b")),
        ("[{'taxonomy': [['a', 'b'], ['c']]}]", ("a > b", "c")),
        ("a,", ("a",)),
        (", a | b ,", ("a", "b")),
        ("Fish, fresh", ("Fish, fresh",)),
        ("[340.1]", ("[340.1]",)),
        ("(430)", ("(430)",)),
        ("(other, unspecified)", ("(other, unspecified)",)),
        ("[Deleted] maps", ("[Deleted] maps",)),
        (",", (",",)),
    ],
)
def test_a_cell_among_plain_ones(tmp_path, cell, expected):
    write_csv(tmp_path / "a.csv", [("text", "label"), ("one", "x"), ("two", cell)])
    assert documents(tmp_path / "a.csv") == [("one", "x"), ("two", *expected)]
    assert labels_of(["x", cell]) == [("x",), expected]


NAMES = st.text("ab' \",[]\\é|", min_size=1, max_size=6).map(lambda name: f"x{name}x")


@given(st.lists(st.lists(NAMES, max_size=3, unique=True), min_size=1, max_size=4))
def test_printed_lists_come_back(lists):
    for printed in (repr, json.dumps, lambda labels: str(np.array(labels))):
        assert labels_of(list(map(printed, lists))) == list(map(tuple, lists))


def test_a_list_of_one_number_among_lists():
    assert labels_of(["[3]", "[3, 5]", "4", ""]) == [("3",), ("3", "5"), ("4",), ()]


BITS = [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
POSITIONS = [("0",), ("1", "2"), ()]


@pytest.mark.parametrize(
    "cells",
    [
        BITS,
        np.array(BITS),
        pd.Series(list(np.array(BITS, float))),
        pl.Series(np.array(BITS, bool)),
        list(map(str, BITS)),
        list(map(str, np.array(BITS, float))),
    ],
)
def test_lists_of_0_and_1_are_classes_by_position(cells):
    assert list(as_documents(["a"] * 3, cells, Columns()).labels) == POSITIONS


def test_ranges_can_be_classes():
    ranges = ["(0, 10]", "[10, 20)", "[20, 30]"]
    assert labels_of(ranges, label_separator="") == [(label,) for label in ranges]
    assert set(metatd.train(["low", "high"], ranges[:2]).taxonomy) == set(ranges[:2])


def test_0_and_1_can_still_be_classes():
    assert labels_of([[0, 1], [1], [0]]) == [("0", "1"), ("1",), ("0",)]
    frame = {"first": [0, 1, 1], "second": [1, None, 0]}
    assert list(as_documents(["a"] * 3, frame, Columns()).labels) == [
        ("0", "1"),
        ("1",),
        ("1", "0"),
    ]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("1.0", "0.0"), ("TRUE", "FALSE"), ("x", "")])
def test_a_column_for_each_class(cli, refused, yes, no):
    names = ["oak", "elm", "ash"]
    rows = [[text, *(yes if name in text else no for name in names)] for text in TEXTS]
    write_csv("a.csv", [["text", *names], *rows])
    advice = refused("train", "a.csv", "-o", "m").partition("name them all: ")[2]
    cli("train", "a.csv", *advice.replace("'", "").split(), "-o", "m")
    assert metatd.load("m").classify("an elm").labels == ["elm"]
    assert metatd.evaluate("m", "a.csv")["accuracy"] == 1

    write_csv("a.csv", [["text", *names], *rows, ["yew", no, "-1", no]])
    assert "row 17: each label column is a class" in refused("evaluate", "m", "a.csv")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([[1, 0, 0], [0, 1]], "row 2: the other rows have a 0 or 1 for each of 3"),
        ([[None, 0, 0], *BITS], "row 1: the other rows have a 0 or 1"),
        ([*[[1, 0], [0, 1]] * 5, "oak"], "row 11: the other rows have a 0 or 1"),
        ([[["a", "b"]], [["a", "c"]]], "add --path-separator"),
        (['[{"start": 0, "end": 3, "labels": ["a"]}]'], "parts of the text"),
    ],
)
def test_structure_that_is_not_clear_stops(cells, cause):
    with pytest.raises(metatd.InputError, match=cause):
        labels_of(cells)


def test_inner_lists_are_paths_if_the_user_says_so():
    assert labels_of([[["a", "b"], ["c"]]], path_separator=" > ") == [("a > b", "c")]


def annotation(*paths, control="topic", **more):
    return {"result": [{"from_name": control, "value": {"taxonomy": paths}}], **more}


def test_label_studios_tasks(tmp_path, caplog):
    oak = ["tree", "oak"]
    elm = ["tree", "elm"]
    annotations = [
        [annotation(oak, elm), annotation(elm, oak)],
        [annotation(oak, was_cancelled=True), annotation(elm)],
        [annotation(oak), annotation(elm, ground_truth=True)],
        [annotation(oak), annotation(elm)],
        [],
    ]
    tasks = [
        {"data": {"text": "t", "label": "old"}, "annotations": x, "predictions": [annotation(oak)]}
        for x in annotations
    ]
    (tmp_path / "a.json").write_text(json.dumps(tasks, indent=1))
    assert [row[1:] for row in documents(tmp_path / "a.json")] == [
        ("tree > oak", "tree > elm"),
        ("tree > elm",),
        ("tree > elm",),
        (),
        (),
    ]
    assert "annotators disagree: row 4" in caplog.text


def test_one_of_several_controls_is_named(tmp_path):
    results = annotation(["oak"])["result"] + annotation(["old"], control="age")["result"]
    task = {"data": {"text": "t"}, "annotations": [{"result": results}]}
    (tmp_path / "a.json").write_text(json.dumps(task))
    with pytest.raises(metatd.InputError, match=r"'topic', 'age'.*--label"):
        documents(tmp_path / "a.json")
    assert documents(tmp_path / "a.json", {"label": ("age",)}) == [("t", "old")]


@pytest.mark.parametrize(
    ("labels", "cause", "remedy"),
    [
        (list(range(15)), "Every row has a class of its own", None),
        (TEXTS, "Every row has a class of its own", None),
        ([*CLASSES[1:], '["oak", "el'], "pieces of them", None),
        ([*CLASSES[1:], "[Red oak, Wych elm]"], "look like lists", None),
        ([*CLASSES[1:], "oak, elm"], "--label-separator ','", ","),
        ([*CLASSES[3:], "oak elm", "elm ash", "ash oak"], "--label-separator ' '", " "),
    ],
)
def test_senseless_labels_stop_the_training(cli, refused, labels, cause, remedy):
    write_csv("a.csv", [("text", "label"), *zip(TEXTS, labels, strict=True)])
    assert cause in refused("train", "a.csv", "-o", "m")
    assert cause in refused("check", "a.csv")
    assert not Path("m").exists()
    if remedy:
        assert set(metatd.train("a.csv", label_separator=remedy).taxonomy) == set(CLASSES)


def test_a_code_list_or_an_index_may_have_a_class_for_each_row():
    codes = [f"c{number}" for number in range(15)]
    assert len(metatd.train(TEXTS, codes, dict.fromkeys(codes, "top")).taxonomy) == 16
    assert len(metatd.train(index=dict(zip(TEXTS, codes, strict=True))).taxonomy) == 15


@pytest.mark.parametrize(
    "line",
    [
        "__label__a __label__b , some text",
        "__label__a, __label__b, some text",
        "__label__a,__label__b some text",
        "__class__a __class__b some text",
    ],
)
def test_fasttext_with_commas_or_another_prefix(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"{line}\n{line}\n")
    assert documents(tmp_path / "a.txt") == [("some text", "a", "b")] * 2


def test_fasttext_that_cannot_be_read_says_why(refused):
    Path("a.txt").write_text("".join(f"__label__{x[:3]},w{n} {x}\n" for n, x in enumerate(TEXTS)))
    assert "a comma joins each label" in refused("train", "a.txt", "-o", "m")
    Path("a.txt").write_text("__top__tree __sub__oak acorn\n__top__tree __sub__elm seed\n")
    assert "--level '__top__' --level '__sub__'" in refused("train", "a.txt", "-o", "m")
    assert documents("a.txt", {"level": ("__top__", "__sub__")})[0] == ("acorn", "tree > oak")
    assert documents("a.txt", {"label": ("__sub__",)})[1] == ("seed", "elm")


def test_a_repeated_header_is_no_class(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nacorn,oak\n\ufefftext,label\nsticker,label\n")
    assert [row[1:] for row in documents(tmp_path / "a.csv")] == [("oak",), (), ("label",)]
