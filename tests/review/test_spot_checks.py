"""Spot checks through the routes, the ledger and merge."""

import random
from collections import Counter

import pytest
from support.reviewing import final_labels, team
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")
COLUMNS = "label", "score", "status", "source", "reason", "backed_off"


def write_queue(*parts):
    """Each part is a count of rows, and their cells of `COLUMNS`. An id is a row's position."""
    cells = [(*own, "", "", "")[:6] for count, *own in parts for _ in range(count)]
    rows = [
        (n, f"text {n}", label, float(score) - n * 1e-6, *rest)
        for n, (label, score, *rest) in enumerate(cells)
    ]
    write_csv("queue.csv", [("id", "text", *(f"predicted_{name}" for name in COLUMNS)), *rows])


def checking(**settings):
    return team(**{"check_share": None, "precision": 0.9} | settings)


def do_checks(reviewer, label_of):
    """Returns the steps. It stops at the first row that is no check."""
    steps = []
    while (row := reviewer.next()) and row["blind"] == "check":
        steps.append(reviewer.decide([row], *label_of(int(row["id"])).split()).json()["batch"])
    return steps


def verdicts(reviewer):
    return {own["source"]: own for own in reviewer.get("rows")["progress"]["verdicts"]}


def merged(cli, *flags):
    """What merge says, and each row's source."""
    said = cli("merge", "queue.csv", "--ledger", "l.db", "-o", "done.csv", *flags).err
    return said, [row["final_source"] for row in read_csv("done.csv")]


def test_checks_are_blind_and_both_the_page_and_merge_say_what_holds(cli, shop):
    truth = dict(zip(shop.test_texts, shop.test_labels, strict=True))
    cli("predict", "shop.metatd", "test.csv", "--precision", "0.9", "-o", "queue.csv")
    machine = {row["text"]: row["predicted_label"] for row in read_csv("queue.csv")}
    outcomes = []
    with checking(check_share=0.2) as (ann, _):
        assert "estimated only" in verdicts(ann)["model"]["text"] in merged(cli)[0]
        while (row := ann.next()) and row["blind"] == "check":
            ids = [offer["id"] for offer in row["suggestions"]]
            assert (row["labels"], row["score"], row["copies"], ids) == ([], None, [], sorted(ids))
            assert {offer["score"] for offer in row["suggestions"]} == {None}
            label = truth[row["cells"][0]] if outcomes else "000"
            outcomes.append(label == machine[row["cells"][0]])
            ann.decide([row], label)
        progress = ann.get("rows")["progress"]
    checks = len(outcomes)
    [verdict] = progress["verdicts"]
    figures = progress["checks"]
    assert figures["rows"] == checks >= 0.2 * (verdict["automatic"] + checks)
    assert figures["low"] < figures["precision"] == pytest.approx(sum(outcomes) / checks)
    assert progress["promised"] == 0.9
    assert ": checked. Of" in verdict["text"] in merged(cli)[0]


def test_a_failed_test_returns_the_rows_and_an_undo_takes_that_back(cli):
    write_queue((500, "000", 0.95, "auto"))
    with checking() as (ann, _), checking() as (_, bo):
        steps = do_checks(ann, lambda _: "111")
        assert len(steps) < 6
        assert verdicts(bo) == verdicts(ann)
        assert len(bo.rows(status="open")) == verdicts(bo)["model"]["returned"] == 500 - len(steps)
        said, sources = merged(cli)
        assert verdicts(ann)["model"]["text"] in said
        assert set(sources) == {"person", ""}
        assert set(merged(cli, "--accept-rest")[1]) == {"person", "model"}
        for step in steps:
            ann.post("undo", batch=step)
        assert verdicts(bo)["model"]["returned"] == 0
    assert set(merged(cli)[1]) == {"model"}


def test_nothing_that_is_done_to_the_file_or_the_service_forgets_a_failure(cli):
    write_queue((500, "000", 0.95, "auto"))
    with checking() as (ann, _):
        do_checks(ann, lambda _: "111")
    for settings in ({"precision": None}, {"check_share": 0}):
        with checking(**settings) as (ann, _):
            assert verdicts(ann)["model"]["automatic"] == 0

    rows = read_csv("queue.csv")
    random.Random(0).shuffle(rows)
    resaved = [row | {"predicted_score": "0,95"} for row in rows]
    recoded = [row | {"predicted_label": "001"} for row in rows[:100]] + rows[100:]
    for version in (resaved, rows[:300], recoded):
        write_csv("queue.csv", [list(rows[0]), *(row.values() for row in version)], delimiter=";")
        assert "model" not in merged(cli)[1]
        with checking() as (ann, _):
            assert verdicts(ann)["model"]["automatic"] == 0
        assert "model" not in merged(cli)[1]


def test_a_better_model_wins_the_rows_back_by_new_checks(cli):
    write_queue((500, "000", 0.99, "auto"))
    with checking() as (ann, _):
        do_checks(ann, lambda _: "111")
    write_queue((500, "111", 0.99, "auto"))
    with checking() as (_, bo):
        do_checks(bo, lambda _: "111")
    assert final_labels() == ["111"] * 500
    assert merged(cli)[1].count("model") > 400


def test_each_source_stands_or_falls_by_itself(cli):
    write_queue(
        (200, "000", 0.95, "auto", "model"),
        (100, "11", 0.95, "auto", "model", "", "true"),
        (100, "222", 1, "auto", "rule"),
        (100, "111", 1, "auto", "index"),
    )
    with checking() as (ann, _):
        do_checks(ann, lambda id: "000" if id < 200 else "111")
        failed = {source: own["result"] == "failed" for source, own in verdicts(ann).items()}
    assert failed == {"model": False, "back-off": False, "rule": True, "index": False}
    sources = merged(cli)[1]
    assert set(sources[300:400]) == {"person", ""}
    assert "" not in sources[:300] + sources[400:]


def test_a_lower_threshold_admits_only_the_rows_that_it_may(cli):
    reasons = ["shift"] * 300 + ["score"] * 300 + ["rule"] * 20 + ["repeated"] * 20
    write_queue(
        (100, "000", 0.999, "auto"),
        *((1, "000", 0.99, "review", "model", reason) for reason in reasons),
    )
    with checking() as (ann, _):
        ann.decide([ann.rows()[150]], action="skip")
        do_checks(ann, lambda _: "000")
        verdict = verdicts(ann)["model"]
        still_open = {int(row["id"]) for row in ann.rows(status="open")}
        said, sources = merged(cli)
    assert verdict["admitted"] > 350
    assert "threshold has fallen" in verdict["text"] in said
    assert still_open == {id for id, source in enumerate(sources) if not source}
    assert still_open >= set(range(700, 740))
    assert sources[150] != "model"
    assert sources.count("model") == verdict["automatic"]


def test_a_row_on_a_screen_is_not_admitted(cli):
    write_queue((600, "000", 0.99, "review", "model", "shift"))
    with team() as (_, bo):
        held = bo.next()
    with checking() as (ann, bo):
        do_checks(ann, lambda _: "000")
        assert verdicts(ann)["model"]["admitted"] > 400
        assert bo.next()["key"] == held["key"]
        assert merged(cli)[1][int(held["id"])] == ""


def test_identical_rows_count_for_as_many_as_they_are(cli):
    rows = [("manager", "000")] * 300 + [(f"text {n}", "111") for n in range(300)]
    header = "text", "predicted_label", "predicted_score", "predicted_status"
    write_csv("queue.csv", [header, *((*row, 0.99, "auto") for row in rows)])
    with checking() as (ann, _):
        while (row := ann.next())["cells"] != ["manager"]:
            ann.decide([row], "111")
        assert row["blind"] == "check"
        ann.decide([row], "222")
        assert verdicts(ann)["model"]["result"] == "failed"
    assert Counter(merged(cli)[1])["model"] == 0


def test_with_several_labels_each_label_counts(multi_model):
    multi_model.save("shop.metatd")
    write_queue((400, "000|111", 0.99, "auto"))
    with checking() as (ann, _):
        do_checks(ann, lambda _: "000 222")
        verdict = verdicts(ann)["model"]
    assert (verdict["result"], verdict["checks"]["precision"]) == ("failed", 0.5)


@pytest.mark.parametrize("precision", [0.8, 0.85, 0.9, 0.95])
def test_the_precision_is_read_from_the_statuses(cli, vague_model, vague_shop, precision):
    vague_model.save("shop.metatd")
    write_csv("new.csv", [("text",), *zip(vague_shop.test_texts)])
    cli("predict", "shop.metatd", "new.csv", "--precision", precision, "-o", "queue.csv")
    with checking(precision=None) as (ann, _):
        assert ann.get("rows")["progress"]["promised"] == precision


def test_answers_that_had_no_precision_are_never_admitted(cli):
    cli("predict", "shop.metatd", "test.csv", "-o", "queue.csv")
    with checking() as (ann, _):
        assert (ann.next()["blind"], verdicts(ann)) == (None, {})
    assert set(metatd.merge("queue.csv", "l.db")["final_source"].fill_null("")) == {""}
