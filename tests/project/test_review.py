"""People's work in a project: identical texts, two coders, spot checks and history."""

import random
from contextlib import suppress

import pytest
from support.projects import SHOP, TRUTH, Coder, coders, counts, exported, new_project, rows

from metatd.project.workspace import Workspace
from metatd.review.session import ConflictError, NotAllowedError

ODD = "words that no model knows"


def codes(project, batch):
    return project.export(batch).select("shelf_label", "shelf_source").rows()


def events(project, id, batch):
    [record] = project.history(id, batch=batch)["records"]
    return record["events"]


def test_a_decision_answers_identical_texts_in_open_and_later_batches(project):
    project.add_batch(rows([ODD, ODD.upper(), "other words"]), name="a")
    project.add_batch(rows([f" {ODD} "]), name="b")
    with coders(project, "a") as [ann]:
        assert ann.row("r0").repeats == 2
        step = ann.decide("r0", "010")
        project.add_batch(rows([ODD], "c"), name="c")
        assert codes(project, "a") == [("010", "person"), ("010", "repeat"), ("", "")]
        assert codes(project, "b") == codes(project, "c") == [("010", "repeat")]
        assert exported(project, "c")["c0"]["shelf_by"] == "Ann"
        assert events(project, "c0", "c")[-1]["event"] == "repeated"

        change = ann.decide("r0", "020")
        assert codes(project, "b") == codes(project, "c") == [("020", "repeat")]
        ann.session.undo(change, "Ann")
        ann.session.undo(step, "Ann")
    assert {pair for batch in "abc" for pair in codes(project, batch)} == {("", "")}


def test_a_text_that_people_code_differently_is_reviewed_until_most_agree(project):
    project.add_batch(rows([ODD] * 7), name="a")
    with coders(project, "a") as [ann]:
        ann.decide("r0", "010")
        ann.decide("r1", "020")
        assert codes(project, "a")[2:] == [("", "")] * 5
        assert ann.work(label_of=lambda text: "010") == ["r2", "r3", "r4"]  # 4 of 5 agree.
    assert codes(project, "a")[5:] == [("010", "repeat")] * 2
    assert codes(project, "a")[1] == ("020", "person")


def test_a_code_for_one_row_without_a_text_answers_no_other(project):
    project.add_batch(rows(["", "", "x"]), name="a")
    with coders(project, "a") as [ann]:
        ann.decide("r0", "010")
    assert codes(project, "a")[:2] == [("010", "person"), ("", "blank")]


def test_later_work_does_not_change_a_finished_batch(project):
    with coders(project, "march") as [ann]:
        ann.work()
    before = project.export("march")
    assert "" not in before["shelf_source"]
    text = before.filter(shelf_source="model")["text"][0]
    decided = before.filter(shelf_source="person")["text"][0]
    project.add_batch(rows([text, decided]), name="april")
    with coders(project, "april") as [ann]:
        ann.decide("r0", "3")
        ann.decide("r1", "3")
    project.train()
    project.change("shelf", precision=0.99)
    assert project.export("march").equals(before)


def test_two_reviewers_never_hold_one_text(project):
    project.add_batch(rows([ODD, ODD, "other words"]), name="a")
    with coders(project, "a", "Ann", "Bob", "Cat") as [ann, bob, cat]:
        held = {ann.row(ann.next()).content.texts, bob.row(bob.next()).content.texts}
        assert held == {(ODD,), ("other words",)}
        assert cat.next() is None


def test_a_skipped_text_comes_last_with_all_its_rows(project):
    project.add_batch(rows([ODD, ODD, "other words"]), name="a")
    with coders(project, "a") as [ann]:
        ann.session.skip([ann.row("r0").key], "Ann", "")
        assert ann.work(label_of=lambda text: "010") == ["r2", "r0"]


def test_only_a_supervisor_settles_a_dispute(project):
    project.change("shelf", double_share=1)
    project.add_batch(rows([ODD, ODD]), name="a")
    with coders(project, "a", "Ann", "Bob", "Cat", "Sue") as [ann, bob, cat, sue]:
        assert ann.work(label_of=lambda text: "010") == ["r0"]
        assert bob.work(label_of=lambda text: "020") == ["r0"]
        assert codes(project, "a") == [("", "")] * 2
        assert counts(project, "a")["disputed"] == 1
        assert cat.next() is None
        with pytest.raises(NotAllowedError):
            cat.decide("r0", "010", is_supervisor=False)
        assert sue.next(disputes=True) == "r0"
        sue.decide("r0", "020", comment="See the notes.")
        with pytest.raises(NotAllowedError):
            cat.decide("r0", "010", is_supervisor=False)
    assert codes(project, "a") == [("020", "person"), ("020", "repeat")]
    assert exported(project, "a")["r0"]["shelf_by"] == "Ann|Bob|Sue"
    people = [(x["event"], x["by"], x["comment"]) for x in events(project, "r0", "a")][-3:]
    assert people == [
        ("coded blind", "Ann", ""),
        ("coded blind", "Bob", ""),
        ("decided", "Sue", "See the notes."),
    ]


def test_automatic_rows_that_fail_their_checks_lose_their_codes_for_good(project):
    automatic = counts(project, "march")["automatic"]
    id = project.export("march").filter(shelf_source="model")["id"][-1]
    with coders(project, "march") as [ann]:
        checked = ann.work(
            30, label_of=lambda text: "3"
        )  # The codes have come to mean other things.
    assert automatic > 100
    assert counts(project, "march")["automatic"] == 0
    if id not in checked:
        assert [event["event"] for event in events(project, id, "march")] == [
            "added",
            "coded",
            "returned",
        ]
    project.train()
    project.change("shelf", precision=0.85)
    assert counts(project, "march")["automatic"] == 0


def test_a_history_tells_of_the_machine_and_of_people_in_order(project):
    id = project.export("march").filter(shelf_source="model")["id"][0]
    label = exported(project, "march")[id]["shelf_label"]
    with coders(project, "march") as [ann]:
        ann.session.undo(ann.decide(id, "2"), "Ann")
        ann.decide(id, "3", comment="The form says so.")
    project.train()
    added, coded, *by_people = events(project, id, "march")
    assert added["event"] == "added"
    facts = [coded[name] for name in ("event", "source", "version", "precision")]
    assert facts == ["coded", "model", 1, 0.9]
    assert coded["labels"] == [{"id": label, "name": SHOP.taxonomy.name(label)}]
    assert [event["event"] for event in by_people][1:] == ["undone", "decided"]
    assert by_people[-1]["comment"] == "The form says so."


def test_a_project_starts_from_its_code_list_alone(tmp_path):
    project = new_project(tmp_path / "p", coded=0)
    project.add_batch(rows(SHOP.texts[:1500]), name="a")
    assert counts(project, "a")["open"] == 1500
    assert not project.status()["taxonomies"][0]["can_promise"]
    decisions = 0
    with coders(project, "a") as [ann]:
        while done := ann.work(300):
            decisions += len(done)
            project.train()
    table = project.export("a")
    automatic = table.filter(shelf_source="model").select("text", "shelf_label").rows()
    assert "" not in table["shelf_source"]
    assert decisions < 1200
    assert sum(TRUTH[text] == label for text, label in automatic) >= 0.88 * len(automatic)


@pytest.mark.parametrize("seed", range(3))
def test_an_open_queue_always_stands_as_one_that_is_opened_anew(project, seed):
    """The first follows each change. The second works it all out at once."""
    rng = random.Random(seed)
    texts = [*SHOP.test_texts[:12], ODD, ""]
    project.change("shelf", double_share=0.4)
    for name in "ab":
        project.add_batch(rows(rng.choices(texts, k=30), name), name=name)
    with Workspace(project) as workspace:
        sessions = {name: workspace.session(name, "shelf") for name in "ab"}
        steps = []
        for _ in range(60):
            batch = rng.choice("ab")
            coder = Coder(sessions[batch], rng.choice(["Ann", "Bob", "Cat"]))
            id = f"{batch}{rng.randrange(30)}"
            with suppress(ConflictError):
                if steps and rng.random() < 0.3:
                    earlier, step = steps.pop(rng.randrange(len(steps)))
                    earlier.session.undo(step, earlier.name)
                elif rng.random() < 0.2:
                    steps.append((coder, coder.session.skip([coder.row(id).key], coder.name, "")))
                elif step := coder.decide(id, rng.choice(["010", "010", "020"])):
                    steps.append((coder, step))
            with Workspace(project) as anew:
                for facts, same in zip(workspace.queues()[2:], anew.queues()[2:], strict=True):
                    assert snapshot(workspace.standing(facts)) == snapshot(anew.standing(same))


def snapshot(standing):
    labels = [standing.label_sets.sets[number] for number in standing.labels]
    arrays = standing.states, standing.sources, standing.is_check, standing.awaits_other_row
    people = standing.skipped, standing.coded_blind
    by_person = [{name: set(places) for name, places in one.items() if places} for one in people]
    return labels, [array.tolist() for array in arrays], by_person, standing.agreement.figures()
