"""A new edition in a project. In it, two classes swap codes, two merge, and one is split."""

import pytest
from support.analysing import run_job
from support.projects import SHOP, coders, exported, new_project, rows

import metatd
from metatd.data.taxonomy import Entry, build_taxonomy
from metatd.project.edition import add_edition
from metatd.project.successors import read_successors

OLD = SHOP.taxonomy
CHANGES = {"000": ["001"], "001": ["000"], "011": ["010"], "100": ["100", "103"]}
SUCCESSORS = {id: [id] for id in OLD if len(id) == 3} | CHANGES


def new_classes():
    entries = OLD.entries()
    entries["000"], entries["001"] = entries["001"], entries["000"]
    del entries["011"]
    return build_taxonomy(entries | {"103": Entry("a new class", ["10"])})


def table(successors):
    pairs = [(old, new) for old, ids in successors.items() for new in ids]
    return {"old": [old for old, _ in pairs], "new": [new for _, new in pairs]}


def add(project, successors=SUCCESSORS, classes=None, name="next"):
    arguments = "shelf", name, classes or new_classes(), table(successors)
    return run_job(project, "edition", add_edition, *arguments)


def code_named(project, name):
    return next((one for one in project.status()["taxonomies"] if one["name"] == name), None)


def test_only_peoples_sure_labels_carry_over(project):
    with coders(project, "march") as [ann]:
        ann.work(most=60)
        ann.decide("r0", "100")
        ann.decide("r1")
    before = {batch: exported(project, batch) for batch in ("history", "march")}
    old_code = code_named(project, "shelf")
    old_events = project.history("r0")["records"][0]["events"]
    summary = add(project)["result"]

    carried = 0
    for batch, earlier in before.items():
        for id, row in exported(project, batch).items():
            assert row.items() >= earlier[id].items()
            old = row["shelf_label"]
            if row["shelf_source"] not in ("given", "person"):
                assert row["next_source"] != "concordance"
                if old == "100" and row["next_source"]:
                    assert row["next_label"] in SUCCESSORS[old]
            elif old == "100":
                assert not (row["next_label"] or row["next_source"])
            else:
                assert row["next_source"] == "concordance"
                assert (row["next_label"] or "") == (SUCCESSORS[old][0] if old else "")
                carried += 1
    assert f"{carried:,} carried over" in summary
    assert code_named(project, "next")["versions"][0]["rows"] in (carried, carried - 1)
    assert code_named(project, "shelf") == old_code
    events = project.history("r0")["records"][0]["events"]
    assert [event for event in events if event["taxonomy"] != "next"] == old_events


def test_a_split_codes_rows_stay_for_people_who_get_its_successors(project):
    add(project)
    split = [f"h{n}" for n, label in enumerate(SHOP.labels[:1000]) if label == "100"]
    with coders(project, "history", code="next") as [ann]:
        for id in split:
            assert ann.row(id).choices == ("100", "103")
            assert ann.row(id).labels in (("100",), ("103",))
        for id in split[:15]:
            ann.decide(id, "103")
    project.train(taxonomy="next")
    found = exported(project, "history")
    assert {found[id]["next_source"] or "" for id in split[15:]} <= {"", "repeat"}


def test_a_later_batchs_old_codes_are_not_read_as_new_ones(project):
    add(project)
    texts = [text for text, label in zip(SHOP.texts, SHOP.labels, strict=True) if label == "000"]
    project.add_batch(rows(texts, code=["000"] * len(texts)), name="april")
    assert {row["next_source"] or "" for row in exported(project, "april").values()} <= {
        "",
        "model",
    }


def test_a_code_that_the_concordance_lacks_is_not_kept(project):
    job = add(project, {old: ids for old, ids in SUCCESSORS.items() if old not in ("000", "200")})
    assert any("does not say what became of 2 codes" in one["text"] for one in job["messages"])
    lacking = [x for x in exported(project, "history").values() if x["code"] in ("000", "200")]
    assert {row["next_source"] or "" for row in lacking} == {""}


def test_a_concordance_may_list_only_the_changes():
    full = read_successors(table(SUCCESSORS), OLD, new_classes())
    assert read_successors(table(CHANGES), OLD, new_classes()) == full
    assert full["00"] == ("00",)  # All its children's successors lie under it.

    # Without their lines, the swapped codes are in the new list, but with other meanings.
    partial = read_successors(table({"011": ["010"], "100": ["100", "103"]}), OLD, new_classes())
    assert full.keys() - partial.keys() == {"000", "001", "00", "0"}


def test_a_code_with_a_successor_that_the_list_lacks_is_not_sure():
    found = read_successors(table(SUCCESSORS | {"200": ["200", "209"]}), OLD, new_classes())
    assert "200" not in found


def test_a_kept_code_with_a_new_name_is_pointed_out(project):
    job = add(project, SUCCESSORS | {"000": ["000"]})
    assert any(f"000 was {OLD.name('000')!r}" in one["text"] for one in job["messages"])


def test_a_split_below_the_depth_is_none(tmp_path):
    project = new_project(tmp_path / "year", coded=300, depth=2)
    add(project)
    for row in exported(project, "history").values():
        assert (row["next_label"], row["next_source"]) == (row["code"][:2], "concordance")


def test_rules_stay_behind_and_sure_index_entries_carry_over(tmp_path):
    index = {"text": ["swapped entry", "split entry"], "label": ["000", "100"]}
    rules = {"pattern": ["ruled"], "label": ["000"]}
    project = new_project(tmp_path / "year", coded=300, index=index, rules=rules)
    project.add_batch(rows(["swapped entry", "split entry", "ruled"]), name="april")
    assert "rules name old codes" in add(project)["result"]
    swapped, split, ruled = exported(project, "april").values()
    assert (swapped["next_label"], swapped["next_source"]) == ("001", "index")
    assert not (split["next_source"] or ruled["next_source"])


@pytest.mark.parametrize(
    ("successors", "classes", "problem"),
    [
        (SUCCESSORS, OLD, "Is it the old one"),
        ({id: [id] for id in OLD if len(id) == 3}, None, "does not lead to this code list"),
        ({"100": ["100", "103"], "200": ["200"]}, None, "most of the project's codes"),
    ],
    ids=["the old list again", "a concordance to the old edition", "a part of the concordance"],
)
def test_the_wrong_file_leaves_no_code_behind(project, successors, classes, problem):
    with pytest.raises(metatd.InputError, match=problem):
        add(project, successors, classes)
    assert code_named(project, "next") is None


def test_a_job_can_be_run_again_but_takes_no_other_codes_name(project):
    add(project)
    once = exported(project, "march")
    add(project)
    assert exported(project, "march") == once
    with pytest.raises(metatd.InputError, match="already has a code named 'shelf'"):
        add(project, name="shelf")
