"""Training new versions, comparing them, and going back."""

import random

import pytest
from support.projects import SHOP, TRUTH, coders, counts, exported, rows

import metatd
from metatd import InputError, ModelFileError


def versions(project):
    return project.status()["taxonomies"][0]["versions"]


def in_use(project):
    return project.status()["taxonomies"][0]["version"]


def add_coded(project, labels):
    project.add_batch(rows(SHOP.texts[1000:], "m", code=labels), name="more")


def test_a_better_version_codes_only_the_open_rows_that_are_on_no_screen(project):
    project.change("shelf", check_share=0)
    with coders(project, "march", *map(str, range(40))) as people:
        people[0].work(5)
        on_screens = {id: people[0].row(id) for id in (person.next() for person in people)}
        before = exported(project, "march")
        add_coded(project, SHOP.labels[1000:])
        project.train()
        assert {id: people[0].row(id) for id in on_screens} == on_screens
        assert [person.next() for person in people] == list(on_screens)
    after = exported(project, "march")
    changed = [id for id in before if before[id] != after[id]]
    assert changed
    assert {(before[id]["shelf_source"], after[id]["shelf_model"]) for id in changed} == {("", "2")}
    assert not set(changed) & set(on_screens)

    comparison = versions(project)[1]["comparison"]
    assert (in_use(project), comparison["against"]) == (2, 1)
    assert comparison["low"] < comparison["difference"] < comparison["high"]
    # A model that had learnt the compared rows would get nearly all of them right.
    model = metatd.load(project.folder / "models" / versions(project)[0]["file"])
    true_accuracy = metatd.evaluate(model, SHOP.test_texts, SHOP.test_labels)["accuracy"]
    assert comparison["before"] == pytest.approx(true_accuracy, abs=0.07)


@pytest.mark.parametrize("fault", ["shuffled", "swapped"])
def test_a_version_that_learnt_wrong_codes_is_not_adopted(project, fault):
    labels = SHOP.labels[1000:]
    classes = sorted(set(labels))
    if fault == "shuffled":
        labels = random.Random(0).sample(labels, len(labels))
    else:  # The new rows agree with each other, so only the earlier ones can show it.
        labels = [classes[classes.index(label) - 9] for label in labels]
    before = project.export("march")
    add_coded(project, labels)
    project.train()
    assert (in_use(project), versions(project)[1]["verdict"]) == (1, "worse")
    assert ("sorted alone" in versions(project)[1]["text"]) == (fault == "shuffled")
    assert project.export("march").equals(before)


def test_going_back_takes_the_later_versions_codes_back(project):
    first = exported(project, "march")
    add_coded(project, SHOP.labels[1000:])
    project.train()
    by_second = [id for id, row in exported(project, "march").items() if row["shelf_model"] == "2"]
    with coders(project, "march") as [ann]:
        ann.decide(by_second[0], "3")
    project.use("shelf", 1)
    now = exported(project, "march")
    assert in_use(project) == 1
    assert (now[by_second[0]]["shelf_label"], now[by_second[0]]["shelf_source"]) == ("3", "person")
    assert {row["shelf_model"] for row in now.values() if row["shelf_source"] == "model"} == {"1"}
    assert all(now[id] == row for id, row in first.items() if row["shelf_label"])
    [record] = project.history(by_second[1], batch="march")["records"]
    steps = [(event["event"], event["version"]) for event in record["events"][1:]]
    assert steps == [("suggested", 1), ("coded", 2), ("suggested", 1)]


def test_a_higher_precision_codes_an_unfinished_batch_again(project):
    before = counts(project, "march")["automatic"]
    project.change("shelf", precision=0.97)
    automatic = project.export("march").filter(shelf_source="model")
    assert 0 < len(automatic) < before
    right = [TRUTH[text] == label for text, label in automatic.select("text", "shelf_label").rows()]
    assert sum(right) >= 0.95 * len(right)


def test_a_version_that_is_missing_or_was_replaced_is_refused(project):
    with pytest.raises(InputError, match=r"no version 2\. The latest is 1"):
        project.use("shelf", 2)
    add_coded(project, SHOP.labels[1000:])
    project.train()
    first, second = (project.folder / "models" / one["file"] for one in versions(project))
    first.write_bytes(second.read_bytes())
    with pytest.raises(ModelFileError, match="is not the model that was trained as version 1"):
        project.use("shelf", 1)
    assert in_use(project) == 2


def test_several_labels_and_uncodable_rows_are_learnt(tmp_path, multi_shop):
    project = metatd.Project(tmp_path / "p")
    project.add_taxonomy(
        "shelf", multi_shop.taxonomy, label="code", uncodable="none", precision=0.8
    )
    texts = [*multi_shop.texts, *["retired"] * 5]
    project.add_batch(rows(texts, code=[*multi_shop.labels, *[["none"]] * 5]), name="history")
    project.add_batch(rows([*multi_shop.test_texts, "Retired"]), name="new")
    *found, last = project.export("new").to_dicts()
    assert last["shelf_label"] == ""
    assert last["shelf_source"] != ""
    pairs = [
        (label, true)
        for row, true in zip(found, multi_shop.test_labels, strict=True)
        for label in filter(None, row["shelf_label"].split("|"))
    ]
    assert any("|" in row["shelf_label"] for row in found)
    assert sum(label in true for label, true in pairs) >= 0.78 * len(pairs)
