"""`evaluate --against`, checked against each model's own predictions."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.shop import make_shop, make_vague_shop, read_csv, write_csv

import metatd
from metatd.api.model import Model


@pytest.fixture(scope="module")
def goods():
    return make_vague_shop(documents=1500)


@pytest.fixture(scope="module")
def old(goods):
    return metatd.train(goods.texts[:250], goods.labels[:250], goods.taxonomy)


@pytest.fixture(scope="module")
def new(goods):
    return metatd.train(goods.texts[100:], goods.labels[100:], goods.taxonomy)


@pytest.fixture(scope="module")
def rows(goods):
    """Distinct texts that neither has seen, with their labels."""
    pairs = dict(zip(goods.test_texts, goods.test_labels, strict=True))
    unseen = [text for text in pairs if text not in goods.texts]
    return {"text": unseen, "label": [pairs[text] for text in unseen]}


@pytest.fixture
def files(cli, old, new, rows):
    old.save("old.metatd")
    new.save("new.metatd")
    save("test.csv", {"note": [f"n{row}" for row in range(len(rows["text"]))], **rows})
    return "evaluate", "new.metatd", "test.csv", "--against", "old.metatd"


def save(path, columns):
    write_csv(path, [columns, *zip(*columns.values(), strict=True)])


def answers(model, texts):
    return ["".join(prediction.labels) for prediction in model.predict(texts)]


def test_the_figures_are_those_of_each_model_alone(old, new, rows):
    weights = np.arange(len(rows["text"])) % 3 + 1
    found = metatd.evaluate(new, rows, against=old, precision=0.8, weight=weights)
    for side, model in {"before": old, "after": new}.items():
        alone = metatd.evaluate(model, rows, precision=0.8, weight=weights)
        assert found[side] == pytest.approx(alone["accuracy"])
        assert found[f"{side}_auto_share"] == pytest.approx(alone["auto_share"])
        assert found[f"{side}_auto_precision"] == pytest.approx(alone["auto_precision"])
    assert 0 < found["low"] < found["difference"] < found["high"]
    assert found["verdict"] == "better"
    assert metatd.evaluate(old, rows, against=new)["verdict"] == "worse"


def test_several_labels(multi_shop, multi_model):
    other = metatd.train(multi_shop.texts[:200], multi_shop.labels[:200], multi_shop.taxonomy)
    test = multi_shop.test_texts, multi_shop.test_labels
    found = metatd.evaluate(multi_model, *test, against=other)
    assert found["measure"] == "example_f1"
    assert found["before"] == pytest.approx(metatd.evaluate(other, *test)["example_f1"])


def test_the_command_and_the_function_agree(cli, files):
    found = metatd.evaluate("new.metatd", "test.csv", against="old.metatd")
    assert json.loads(cli(*files, "--json").out) == found
    shown = cli(*files).out
    assert f"{found['low']:+.4f} to {found['high']:+.4f}" in shown
    assert "new.metatd is better than old.metatd." in shown


def test_the_rows_that_change_are_written(cli, files, old, new, rows):
    rows = {"text": ["", "uncoded", *rows["text"]], "label": ["", "", *rows["label"]]}
    save("test.csv", {"note": range(len(rows["text"])), **rows})
    cli(*files, "-o", "changed.csv")
    each = zip(rows["label"], answers(old, rows["text"]), answers(new, rows["text"]), strict=True)
    expected = [
        (str(row), was, now, "better" if now == true else "worse" if was == true else "same")
        for row, (true, was, now) in enumerate(each)
        if true and was != now
    ]
    written = read_csv("changed.csv")
    assert [
        (x["note"], x["before_label"], x["after_label"], x["change"]) for x in written
    ] == expected
    assert written[0]["after_name"] == new.taxonomy.name(written[0]["after_label"])


@pytest.mark.parametrize("name", ["changed.csv", "changed.xlsx", "changed.parquet"])
def test_an_output_replaces_only_its_own_kind(cli, refused, files, name):
    cli(*files[:-1], "new.metatd", "-o", name)  # No row changes.
    cli(*files, "-o", name)
    write_csv("mine.csv", [("text", "change"), ("a", "b")])
    assert "--overwrite" in refused(*files, "-o", "mine.csv")
    refused(*files, "-o", "test.csv", "--overwrite")


def test_rows_that_either_learnt_from_are_left_out(goods, old, new, rows):
    texts = [*rows["text"], goods.texts[0].upper(), goods.texts[-1]]
    found = metatd.evaluate(new, texts, [*rows["label"], "000", "000"], against=old)
    assert found == metatd.evaluate(new, rows, against=old) | {"left_out": 2}
    with pytest.raises(metatd.InputError, match="learnt from every coded row"):
        metatd.evaluate(new, goods.texts, goods.labels, against=old)


def test_a_model_that_cannot_tell_its_rows_says_so(cli, files, old):
    Model(old._pipeline.replace(seen=None)).save("old.metatd")
    outcome = cli(*files, "--json")
    assert "no telling which rows old.metatd learnt from" in outcome.err
    assert not json.loads(outcome.out)["training_rows_known"]


def test_repeated_texts_and_groups_do_not_narrow_the_interval(old, new, rows):
    once = metatd.evaluate(new, rows, against=old)
    count = once["rows"]
    copied = metatd.evaluate(new, rows["text"] * 3, rows["label"] * 3, against=old)
    assert (copied["rows"], copied["independent_rows"]) == (3 * count, count)
    assert (copied["low"], copied["high"]) == pytest.approx((once["low"], once["high"]))
    # The first two rows are a group, which the second's copy joins by its text.
    more = {name: [*cells, cells[1]] for name, cells in rows.items()}
    groups = ["a", "a"] + [""] * (count - 1)
    assert metatd.evaluate(new, more, against=old, group=groups)["independent_rows"] == count - 1


def test_each_model_reads_its_own_columns(cli, files, goods, rows):
    table = {"Wording": goods.texts[:250], "label": goods.labels[:250]}
    other = metatd.train(table, taxonomy=goods.taxonomy, text="Wording")
    other.save("old.metatd")
    wording = rows["text"][1:] + rows["text"][:1]  # Each is another row's.
    save("test.csv", {"Wording": wording, **rows})
    found = json.loads(cli(*files, "--json").out)
    assert found["before"] == pytest.approx(
        np.mean(np.equal(answers(other, wording), rows["label"]))
    )
    assert found["before"] < 0.2 < found["after"]


def test_a_coarser_model_is_met_at_its_level(goods, new, rows):
    coarse = metatd.train(goods.texts, goods.labels, goods.taxonomy, depth=1)
    pairs = zip(answers(new, rows["text"]), rows["label"], strict=True)
    expected = np.mean([(answer or " ")[0] == true[0] for answer, true in pairs])
    assert metatd.evaluate(new, rows, against=coarse)["after"] == pytest.approx(expected)
    assert metatd.evaluate(coarse, rows, against=new)["before"] == pytest.approx(expected)


def test_a_model_without_a_code_list_can_be_compared(goods, new, rows):
    names = [goods.taxonomy.name(label) for label in goods.labels]
    by_name = metatd.train(goods.texts, names)
    true = [goods.taxonomy.name(label) for label in rows["label"]]
    expected = metatd.evaluate(by_name, rows["text"], true)["accuracy"]
    assert metatd.evaluate(by_name, rows, against=new)["after"] == pytest.approx(expected)


def test_unrelated_lists_are_refused_even_if_they_share_ids(new, rows):
    other = make_shop(documents=200, branching=(3, 3, 3), seed=1)
    assert set(other.taxonomy.ids) < set(new.taxonomy.ids)
    unrelated = metatd.train(other.texts, other.labels, other.taxonomy)
    with pytest.raises(metatd.InputError, match="different code lists"):
        metatd.evaluate(new, rows, against=unrelated)


def test_rows_that_favour_one_model_are_refused(refused, files, new, rows):
    save("test.csv", rows | {"predicted_status": ["review"] * len(rows["text"])})
    assert "doubtful rows" in refused(*files)
    own = answers(new, rows["text"])
    save("test.csv", rows | {"predicted_label": own})
    assert "No person coded" in refused(*files, "--label", "predicted_label")
    save("test.csv", rows | {"label": own})
    assert "the model's own answers" in refused(*files)


def test_the_rows_that_change_are_no_sample_and_their_answers_no_labels(cli, refused, files):
    cli(*files, "-o", "changed.csv")
    assert "no random sample" in refused(*files[:2], "changed.csv", *files[3:])
    assert "No person coded" in refused(*files[:2], "changed.csv", "--label", "after_label")


def test_misuse(refused, files):
    assert "--folds is for one model" in refused(*files, "--folds", 3)
    assert "needs --against" in refused(*files[:3], "-o", "changed.csv")
    assert "Neither model knows any label" in refused(*files, "--label", "note")
    assert not Path("changed.csv").exists()
