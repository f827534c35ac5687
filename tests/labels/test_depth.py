"""`--depth` gives what labels that were cut beforehand would give, in every command."""

import csv
import json
import random
from pathlib import Path

import pytest
from support.reviewing import team
from support.shop import read_csv

import metatd
from metatd.estimator import HierarchicalClassifier

# Codes of 3 levels, such as 212. The first two digits are the second level.
LEAVES = [f"{a}{b}{c}" for a in "12" for b in "123" for c in "12"]
IDS = sorted({leaf[:length] for leaf in LEAVES for length in (1, 2, 3)})
SECOND_LEVEL = {leaf[:2] for leaf in LEAVES}


def rows(count, seed):
    chance = random.Random(seed)
    made = []
    for _ in range(count):
        leaf = chance.choice(LEAVES)
        told = leaf if chance.random() < 0.8 else chance.choice(LEAVES)
        noise = " ".join("".join(chance.sample("abcdefghijklmnop", 5)) for _ in range(4))
        made.append((f"group{told[:2]} leaf{told} {noise}", leaf))
    return made


def write(name, body, header=("text", "label")):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *body])


def write_both(name, body):
    write(f"{name}.csv", body)
    write(f"{name}-cut.csv", [(text, label[:2]) for text, label in body])


@pytest.fixture
def files(cli):
    """deep.metatd is trained with --depth, and plain.metatd on files that were cut here."""
    classes = [(id, id[:-1], f"Class n{id}") for id in IDS]
    write("list.csv", classes, ("id", "parent", "name"))
    write("list-cut.csv", [row for row in classes if len(row[0]) < 3], ("id", "parent", "name"))
    write_both("train", rows(240, 0))
    write_both("test", rows(120, 1))
    cli("train", "train.csv", "--taxonomy", "list.csv", "--depth", 2, "-o", "deep.metatd")
    cli("train", "train-cut.csv", "--taxonomy", "list-cut.csv", "-o", "plain.metatd")


def test_every_command_treats_deeper_labels_as_cut_ones(cli, files):
    def same(command, *more):
        outputs = []
        for model, cut, depth in (("deep", "", ["--depth", 2]), ("plain", "-cut", [])):
            names = {"model": f"{model}.metatd", "test": f"test{cut}.csv"}
            names |= {"train": f"train{cut}.csv", "list": f"list{cut}.csv"}
            words = command.format(**names).split()
            outputs.append(cli(*words, *(depth if "{list}" in command else ()), *more).out)
        assert outputs[0]
        assert outputs[0].replace("-cut", "") == outputs[1].replace("-cut", "")

    same("predict {model} test.csv --top 20")
    same("evaluate {model} {test} --json")
    same("evaluate {model} {train} --folds 2 --json")
    same("totals {model} train.csv --sample {test} --depth 2")
    same("audit {test} --model {model} -o out.csv --json")
    same("audit {train} --like {model} -o out.csv --json")
    same("audit {train} --taxonomy {list} -o out.csv --json")
    cli("calibrate", "deep.metatd", "test.csv", "-o", "new-deep.metatd")
    cli("calibrate", "plain.metatd", "test-cut.csv", "-o", "new-plain.metatd")
    same("predict new-{model} train.csv --precision 0.8")


def test_check_and_compare(files):
    facts = metatd.check("train.csv", taxonomy="list.csv", depth=2)
    assert facts["classes_by_level"] == [2, 6]
    assert facts["classes_with_documents"] == 6
    deep = metatd.compare(
        "train.csv", taxonomy="list.csv", depth=2, test="test.csv", methods="beam"
    )
    plain = metatd.compare(
        "train-cut.csv", taxonomy="list-cut.csv", test="test-cut.csv", methods="beam"
    )
    by_variant = metatd.compare(
        "train.csv", taxonomy="list.csv", test="test.csv", methods="beam:depth=2"
    )
    assert deep["accuracy"][0] == plain["accuracy"][0] == by_variant["accuracy"][0]


def test_like_remembers_the_depth_and_can_go_deeper(files):
    assert set(metatd.train(like="deep.metatd").taxonomy) == {*SECOND_LEVEL, "1", "2"}
    assert set(metatd.train(like="deep.metatd", depth=3).taxonomy) == set(IDS)
    assert set(metatd.train(like="deep.metatd", depth=1).taxonomy) == {"1", "2"}


def test_index_rules_and_corrections(cli, refused, files):
    write("index.csv", [("spanner", "211"), ("spanner", "212"), ("anvil", "Class n131")])
    write("fixes.csv", [(f"zebra {number}", "232") for number in range(5)])
    write("rules.csv", [("tongs", "121|122")], ("pattern", "label"))
    write("new.csv", [("spanner",), ("anvil",), ("tongs",), ("zebra",)], ("text",))
    sources = ["--index", "index.csv", "--corrections", "fixes.csv"]
    cli("train", "--like", "deep.metatd", *sources, "-o", "a.metatd")
    cli("predict", "a.metatd", "new.csv", "--rules", "rules.csv", "-o", "out.csv")
    answers = [(row["predicted_label"], row["predicted_source"]) for row in read_csv("out.csv")]
    assert answers == [("21", "index"), ("13", "index"), ("12", "rule"), ("23", "model")]
    assert "--index again" in refused("train", "--like", "a.metatd", "--depth", 3, "-o", "b.metatd")


@pytest.mark.parametrize("taxonomy", [["--taxonomy", "list.csv"], ["--taxonomy-layout", "prefix"]])
def test_decisions_on_an_audit_replace_the_deeper_labels(cli, files, taxonomy):
    training = ["train.csv", *taxonomy, "--depth", 2]
    cli("train", *training, "-o", "a.metatd")
    cli("audit", "train.csv", "--like", "a.metatd", "-o", "queue.csv")
    with team("a.metatd", ledger="ledger.db") as (ann, _):
        ann.decide(ann.rows()[:1], "11")
    outcome = cli("train", *training, "--corrections", "ledger.db", "-o", "b.metatd")
    assert "Corrected 1 row, and added 0 documents" in outcome.err


def test_labels_that_become_equal_count_once():
    texts, labels = zip(*rows(60, 2), strict=True)
    siblings = [[label, label[:2] + "1", label[:2] + "2"] for label in labels]
    model = metatd.train(list(texts), siblings, {id: id[:-1] for id in IDS[1:] if id[:-1]}, depth=2)
    assert not model.info()["multi_label"]


@pytest.mark.parametrize(
    ("labels", "settings", "classes", "unseen"),
    [
        (["a>b>c", "a > d", "e > f > g"], {}, {"a > b", "a > d", "e > f"}, "a > b > new"),
        (["583.4", "512", "61"], {"taxonomy_layout": "prefix"}, {"58", "51", "61"}, "589.99"),
        # Codes that go deeper than the list.
        (
            ["1111", "129", "2100"],
            {"taxonomy": ["1", "11", "12", "2", "21"]},
            {"11", "12", "21"},
            "118",
        ),
    ],
)
def test_labels_that_no_list_has(labels, settings, classes, unseen):
    texts = ["oak tree", "red wine", "fast car"]
    model = metatd.train(texts * 4, labels * 4, depth=2, **settings)
    assert {answer.labels[0] for answer in model.predict(texts)} == classes
    assert metatd.evaluate(model, texts[:1], [unseen])["accuracy"] == 1


def test_patent_symbols_are_cut_to_a_list_of_main_groups():
    parents = {"A01": "A", "A01B": "A01", "A01B1/00": "A01B", "A01B13/00": "A01B"}
    texts = ["spade", "plough"] * 3
    symbols = ["A01B 1/04", "A01B13/08"] * 3
    with pytest.raises(metatd.InputError, match="depth=4 cuts them"):
        metatd.train(texts, symbols, parents)
    model = metatd.train(texts, symbols, parents, depth=4)
    assert [answer.labels[0] for answer in model.predict(texts[:2])] == ["A01B1/00", "A01B13/00"]
    other_spellings = ["A01B0001040000", "A01B 13/08 (2006.01)"]
    assert metatd.evaluate(model, texts[:2], other_spellings)["accuracy"] == 1


@pytest.mark.parametrize(
    ("parents", "label"),
    [
        ({"7": "1", "12": "3", "40": "3"}, "123"),  # Serial numbers.
        ({"11": "1", "12": "1", "21": "2"}, "111,211"),
        ({"11": "1", "12": "1", "21": "2"}, "19"),
        ({"A1": "A", "Ap": "A", "B1": "B"}, "Apples"),
    ],
)
def test_a_label_is_not_cut_by_chance(parents, label):
    facts = metatd.check(["a", "b"], [next(iter(parents)), label], parents, depth=2)
    assert facts["unknown_labels"]["count"] == 1


def test_a_deep_class_for_uncodable_leaves_its_siblings_codable():
    parents = {"11": "1", "91": "9", "99": "9"}
    model = metatd.train(
        ["oak", "elm", "dunno"] * 5, ["11", "91", "99"] * 5, parents, depth=1, uncodable="99"
    )
    elm, dunno = model.predict(["elm", "dunno"])
    assert (elm.labels[0], dunno.status) == ("9", "uncodable")


def test_several_parents_and_deprecated_concepts(tmp_path):
    def concept(id, *broader, **more):
        return {"uri": id, "prefLabel": {"en": id.upper()}, "broader": list(broader), **more}

    concepts = [concept("a"), concept("b"), concept("c", "b", "a"), concept("d", "b")]
    concepts += [concept("e", "b"), concept("old", deprecated=True, replacedBy=["d", "e"])]
    (tmp_path / "a.json").write_text(json.dumps(concepts))
    model = metatd.train(["oak", "elm"] * 3, ["c", "old"] * 3, tmp_path / "a.json", depth=1)
    assert [answer.labels[0] for answer in model.predict(["oak", "elm"])] == ["a", "b"]


def test_the_estimator_answers_at_the_depth():
    texts, labels = map(list, zip(*rows(120, 3), strict=True))
    parents = {id: id[:-1] for id in IDS if id[:-1]}
    classifier = HierarchicalClassifier(parents, method="beam", depth=2).fit(texts, labels)
    answers = classifier.predict(texts)
    assert set(answers) == set(classifier.classes_) == SECOND_LEVEL
    right = sum(answer == label[:2] for answer, label in zip(answers, labels, strict=True))
    assert classifier.score(texts, labels) == right / len(texts)


def test_depth_needs_levels():
    with pytest.raises(metatd.InputError, match="needs levels"):
        metatd.train(["oak", "elm"], ["11", "21"], depth=1)
    with pytest.raises(metatd.InputError, match="depth"):
        metatd.check(["oak", "elm"], ["a > b", "c > d"], depth=0)
