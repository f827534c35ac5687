import json
import re
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.serving import serving
from support.shop import read_csv, write_csv

import metatd
from metatd.data.documents import Texts
from metatd.model.override import Override
from metatd.model.rules import Rules

ENTRIES = {"Goat-cheese maker": "310", "C++ coder": "001", "C coder": "002", "1.5 ton": "100"}
NO_CODE = ["n/a", "retired", "don't know", "none given", "-"]


@pytest.fixture(scope="module")
def office(shop):
    texts = shop.texts + NO_CODE * 6
    labels = shop.labels + ["none"] * 30
    index = [*ENTRIES.items(), ("fitter", "110"), ("Fitter.", "111")]
    return metatd.train(texts, labels, shop.taxonomy, index=index, uncodable="None")


def matches(model, pattern, text):
    [prediction] = model.predict([text], rules=[(pattern, "000")])
    return prediction.source == "rule"


@pytest.mark.parametrize(
    ("pattern", "fitting", "others"),
    [
        ("head teacher", ["Head-Teacher!", " HEAD  teacher"], ["a head teacher", "head teachers"]),
        ("* teacher *", ["teacher", "a teacher, retired"], ["teachers", "schoolteacher"]),
        ("teach*", ["teach", "Teaching aide"], ["a teacher"]),
        ("*teach*", ["schoolteachers"], ["tea chest"]),
        (
            "head * teacher",
            ["head teacher", "head maths teacher"],
            ["teacher head", "header teacher"],
        ),
        ("* c++ *", ["senior C++ coder"], ["senior C coder", "C# coder"]),
        ("*straße", ["HAUPTSTRASSE"], ["strasser"]),
        ("*教師*", ["高校の教師です"], ["教え師"]),
        ("*", ["anything", ""], []),
        ("?", ["???", ""], ["what?"]),
    ],
)
def test_what_a_pattern_fits(model, pattern, fitting, others):
    assert [text for text in fitting + others if matches(model, pattern, text)] == fitting


@given(
    st.lists(st.text("ab *", min_size=1, max_size=7).filter(str.strip), max_size=8),
    st.lists(st.text("ab ", max_size=9), min_size=1),
)
def test_the_first_rule_that_fits_is_found_as_a_plain_search_finds_it(patterns, texts):
    def as_regex(pattern):
        """A space beside a star marks the edge of a word."""
        pattern = " ".join(pattern.split())
        pattern = re.sub(r"(?<=\w) (?=\*)|(?<=\*) (?=\w)", r"\\b", pattern)
        return re.sub(r"\*( ?\*)*", ".*", pattern)

    patterns = [pattern for pattern in patterns if not re.search(r"\* +\*", pattern)]
    overrides = [Override("rule", (), row=n, pattern=p) for n, p in enumerate(patterns)]
    found = Rules(None, overrides, [""] * len(overrides), False).apply(Texts((tuple(texts),)))
    for text, override in zip(texts, found, strict=True):
        plain = " ".join(text.split())
        fitting = (rule for rule in overrides if re.fullmatch(as_regex(rule.pattern), plain))
        assert override == next(fitting, None)


def test_an_entry_gets_its_code_and_helps_the_texts_near_it(office):
    texts = ["GOAT CHEESE  maker.", "goatcheese maker", "c++ coder", "C Coder", "1,5 ton"]
    found = office.predict(texts, precision=0.9)
    assert [p.labels[0] for p in found] == ["310", "310", "001", "002", "100"]
    assert {(p.source, p.status, p.suggestions[0].score) for p in found} == {("index", "auto", 1)}
    near = office.predict(["maker of goat cheeses", "fitter", "15 ton"])
    assert [p.source for p in near] == ["model"] * 3
    assert near[0].labels == ["310"]
    assert near[1].labels in (["110"], ["111"])
    assert not office.info()["multi_label"]


def test_a_rule_beats_the_index_and_the_index_keeps_to_the_search(office):
    rules = {
        "pattern": ["goat *", "*", "*"],
        "label": ["222", "", "000"],
        "status": [None, "Review", ""],
    }
    ruled, held = office.predict(
        ["goat cheese maker", "C coder"], rules=rules, within="0", precision=0.5
    )
    assert (ruled.labels, ruled.source, ruled.status) == (["222"], "rule", "auto")
    assert (held.labels, held.source, held.status) == (["002"], "rule", "review")
    [outside] = office.predict(["goat cheese maker"], exclude="3")
    assert outside.source == "model"


def test_what_cannot_be_coded_gets_no_code(office, shop):
    for options in ({}, {"precision": 0.9}, {"within": "1"}):
        found = office.predict(["N/A", "Retired.", "dont know", "--"], **options)
        assert [(p.labels, p.status) for p in found] == [([], "uncodable")] * 4
    [near] = office.predict(["retired now"])
    assert (near.labels, near.status) == ([], "uncodable")
    others = office.predict(shop.test_texts, top=99)
    assert {p.status for p in others} == {None}
    assert "None" not in {s.id for p in others for s in p.suggestions}
    assert metatd.evaluate(office, ["retired"], ["none"])["accuracy"] == 1


def test_without_the_features_the_output_has_none_of_their_fields(model):
    [prediction] = model.predict(["a"], precision=0.9)
    assert set(prediction.to_dict()) == {"labels", "suggestions", "status", "reason"}


def test_files_through_every_command(cli, office, shop):
    office.save("m")
    Path("rules.csv").write_text(
        "Our rules\n\nPattern;Label;Status;Column\n* goat *;120;;\n\nhome;;uncodable;Place\n"
    )
    rows = [
        ("a goat", "120", ""),
        ("old goat", "121", ""),
        ("C coder", "002", "work"),
        ("x", "None", "Home"),
    ]
    write_csv("new.csv", [("text", "label", "place"), *rows, (shop.texts[0], shop.labels[0], "")])
    cli("predict", "m", "new.csv", "--rules", "rules.csv", "-o", "out.csv")
    cells = [
        (r["predicted_label"], r["predicted_status"], r["predicted_source"])
        for r in read_csv("out.csv")
    ]
    assert cells == [
        ("120", "auto", "rule"),
        ("120", "auto", "rule"),
        ("002", "auto", "index"),
        ("", "uncodable", "rule"),
        (shop.labels[0], "", "model"),
    ]
    found = json.loads(
        cli("evaluate", "m", "new.csv", "--rules", "rules.csv", "--json", "--report", "r.html").out
    )
    assert found["sources"]["rule"] == pytest.approx(
        {"documents": 3, "share": 0.6, "precision": 2 / 3}
    )
    assert found["worst_rules"] == [
        {"row": 4, "pattern": "* goat *", "labels": ["120"], "matches": 2, "wrong": 1}
    ]
    assert "Source: rule, row 4" in cli("classify", "m", "goat", "--rules", "rules.csv").out
    assert "Status: uncodable" in cli("classify", "m", "retired").out
    with serving("m", "--rules", "rules.csv") as address:
        body = {"texts": [{"text": text, "Place": place} for text, _, place in rows]}
        answered = httpx.post(f"{address}predict", json=body, trust_env=False).json()["predictions"]
    assert [("".join(p["labels"]), p["status"], p["source"]) for p in answered] == cells[:4]


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("b,999,,", "row 3: the taxonomy lacks the label '999'"),
        ("b,,,", "row 3: give a label"),
        (",000,,", "row 3: the pattern is empty"),
        ("b,000,sure,", "row 3: the status 'sure'"),
        ("b,000|001,,", "row 3: this model gives one label"),
        ("b,000,uncodable,", "row 3: what is uncodable"),
        ("b,000,,trade", "no column 'trade'"),
    ],
)
def test_a_bad_rule_is_refused(refused, rule, cause):
    Path("rules.csv").write_text(f"pattern,label,status,column\na,000,,\n{rule}\n")
    assert cause in refused("predict", "shop.metatd", "test.csv", "--rules", "rules.csv")


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize(
    "lines",
    [
        "text,label\ngoat,310\nsheep,311\nsheep,312",
        "Index of trades\n\nCODE;Entry\n310;goat\n***;ewe, see sheep\n311;sheep\n312;sheep",
        "goat\t310\nsheep\t311\nsheep\t312",
    ],
)
def test_an_index_as_it_is_saved_and_kept_by_like(cli, lines):
    Path("index.txt").write_text(lines)
    flags = ["--like", "shop.metatd", "--method", "beam", "--index", "index.txt"]
    said = cli("train", "train.csv", *flags, "-o", "m").err
    assert "1 entry more than one code" in said
    Path("index.txt").unlink()
    cli("train", "train.csv", "--like", "m", "-o", "again")
    assert Path("again").stat().st_size == Path("m").stat().st_size
    assert [p.source for p in metatd.load("again").predict(["Goat", "sheep"])] == ["index", "model"]
