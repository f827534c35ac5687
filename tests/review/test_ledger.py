"""The workbench's routes, the ledger behind them, and merge."""

import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from support.reviewing import Reviewer, final_labels, finished, team
from support.serving import client_of, serving
from support.shop import write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")
SERVED = "shop.metatd", "--review", "queue.csv", "--ledger", "l.db"


def test_a_merge_beside_a_running_server_loses_no_later_decision(cli):
    """The server opens its ledger several times, which must not cost it its locks."""
    write_csv("queue.csv", [("text",), ("first",), ("second",)])
    with serving(*SERVED, "--order", "file") as address:
        ann = Reviewer(client_of(address), "Ann")
        ann.decide([ann.next()], "000")
        assert ann.client.get("queue/finished").is_success
        assert finished(cli, "final_label") == [("000",), ("",)]
        ann.decide([ann.next()], "120")
    assert finished(cli, "final_label") == [("000",), ("120",)]


def test_every_kind_of_row_reaches_the_finished_file(cli, shop):
    texts = [shop.texts[0], "=odd one", "", "retired", "later", "=ODD  one"]
    write_csv("new.csv", [("text", "n"), *zip(texts, "abcdef", strict=True)])
    cli("predict", "shop.metatd", "new.csv", "--precision", "0.9", "-o", "queue.csv")
    with team() as (ann, _):
        batch = ann.decide([ann.next()], "000").json()["batch"]
        assert ann.post("undo", batch=batch).status_code == 200
        ann.decide([ann.next()], "120", comment="Sure?")
        ann.decide([ann.next()], action="uncodable")
        ann.decide([ann.next()], action="skip")
        assert ann.next()["cells"] == ["later"]  # It comes back, once there is nothing else.
        downloaded = ann.client.get("queue/finished").content
    assert "1 is still undecided" in cli("merge", "queue.csv", "--ledger", "l.db").err
    odd = "120", shop.taxonomy.name("120"), "person", "Ann", "Sure?"
    assert finished(
        cli, "final_label", "final_name", "final_source", "decided_by", "decided_comment"
    ) == [
        (shop.labels[0], shop.taxonomy.name(shop.labels[0]), "model", "", ""),
        *(odd, ("",) * 5, ("", "", "person", "Ann", ""), ("",) * 5, odd),
    ]
    assert downloaded == Path("done.csv").read_bytes()
    frame = pd.read_csv("queue.csv", dtype=str).set_index("n")[::-1]
    assert metatd.merge(frame, "l.db")["final_label"].to_dict() == dict(
        zip("abcdef", [shop.labels[0], "120", "", "", "", "120"], strict=True)
    )
    with closing(sqlite3.connect("l.db")) as db:
        actions = [action for (action,) in db.execute("SELECT action FROM entries")]
        assert actions == ["decide", "undo", "decide", "decide", "skip"]
        with pytest.raises(sqlite3.IntegrityError, match="only ever added"):
            db.execute("DELETE FROM entries")

    said = cli(
        "train",
        "train.csv",
        "--like",
        "shop.metatd",
        "--corrections",
        "l.db",
        "--uncodable",
        "no",
        "-o",
        "m",
    ).err
    assert "added 2 documents" in said
    found = metatd.load("m").predict(["odd one", "retired"])
    assert [(p.labels, p.status) for p in found] == [(["120"], None), ([], "uncodable")]
    cli("train", "--like", "m", "--corrections", "l.db", "-o", "again")
    assert metatd.load("again").info()["documents"] == len(shop.texts) + 2


@pytest.mark.slow
def test_no_acknowledged_decision_is_lost_when_a_server_is_killed_again_and_again(cli, shop):
    leaves = sorted(set(shop.labels))
    rows = [(str(n), f"{shop.test_texts[n % 300]} {shop.texts[n // 300]}") for n in range(3000)]
    write_csv("queue.csv", [("key", "text"), *rows])
    acknowledged, addresses, stop = {}, [None, None], threading.Event()

    def work(number):
        with httpx.Client(trust_env=False, timeout=60) as client:
            reviewer = Reviewer(client, f"coder {number}")
            while not stop.wait(0.1):
                client.base_url = addresses[number % 2]
                try:
                    row = reviewer.next()
                    label = leaves[int(row["id"]) % len(leaves)]
                    assert reviewer.decide([row], label).status_code == 200
                except httpx.TransportError:
                    stop.wait(0.05)
                else:
                    acknowledged[row["id"]] = label, reviewer.name

    with serving(*SERVED, "--id", "key") as addresses[0], ThreadPoolExecutor(8) as pool:
        addresses[1] = addresses[0]
        workers = [pool.submit(work, number) for number in range(8)]
        try:
            for round in range(4):
                random.Random(round).shuffle(rows)
                write_csv("queue.csv", [("key", "text"), *rows])
                with serving(*SERVED) as addresses[1]:
                    before = sum(who == "coder 1" for _, who in list(acknowledged.values()))
                    while (
                        sum(who == "coder 1" for _, who in list(acknowledged.values())) < before + 3
                    ):
                        for worker in workers:
                            assert not worker.done(), worker.exception()
                        stop.wait(0.01)
        finally:
            stop.set()
        for worker in workers:
            worker.result()
    merged = finished(cli, "key", "final_label", "decided_by")
    assert [key for key, *_ in merged] == [key for key, _ in rows]
    assert len(acknowledged) >= 12
    assert {(key, *own) for key, own in acknowledged.items()} <= set(merged)
    assert all(label in ("", leaves[int(key) % len(leaves)]) for key, label, _ in merged)


def test_copies_go_to_one_reviewer_and_others_decisions_are_not_overwritten_unseen(cli):
    texts = ["dental nurse", "Dental  nurse", "dental nurse 4471", "bricklayer"]
    write_csv("queue.csv", [("id", "text"), *enumerate(texts)])
    with team() as (ann, bo):
        row = ann.next()
        assert [(c["identical"], len(c["rows"])) for c in row["copies"]] == [(True, 1), (False, 1)]
        assert bo.next()["cells"] == ["bricklayer"]
        listed = bo.get("rows", text="NURSE 44")["rows"]
        batch = bo.decide(listed, "111").json()["batch"]
        assert ann.post("undo", batch=batch).status_code == 409
        assert ann.decide(listed, "000").status_code == 409
        assert (
            ann.decide([row, *(own for c in row["copies"] for own in c["rows"])], "000").json()[
                "left"
            ]
            == 1
        )
        assert ann.next() is None  # The last row is in Bo's hands.
        for filters, ids in [
            ({"class": "0", "status": "decided"}, "01"),
            ({"source": "person"}, "012"),
            ({"status": "open"}, "3"),
        ]:
            assert "".join(row["id"] for row in ann.get("rows", **filters)["rows"]) == ids
    assert finished(cli, "final_label") == [("000",), ("000",), ("111",), ("",)]


def test_double_coding_is_blind_and_its_kappa_is_cohens(cli, shop):
    write_csv("queue.csv", [("text",), *zip(shop.test_texts[:12])])
    first, second = (["000", "001", "002"] * 4, ["000", "001", "000"] * 4)
    with team(double_share=1) as (ann, bo):
        for label in first:
            ann.decide([ann.next()], label)
        assert ann.next() is None
        assert {row["decided_by"] for row in bo.get("rows")["rows"]} == {""}
        for label in second:
            row = bo.next()
            assert (row["blind"], row["history"], row["source"]) == ("double", [], "model")
            bo.decide([row], label)
        progress = bo.get("rows")["progress"]
        assert progress["agreement"]["kappa"] == pytest.approx(cohen_kappa_score(first, second))
        assert progress["counts"]["disputed"] == 4
        row = ann.next(disputes=True)
        assert [(said["reviewer"], said["labels"][0]["id"]) for said in row["history"]] == [
            ("Ann", "002"),
            ("Bo", "000"),
        ]
        Reviewer(ann.client, "Cy").decide([row], "002")
        assert ann.get("rows")["progress"]["agreement"] == progress["agreement"]
    expected = [("000", "Ann|Bo"), ("001", "Ann|Bo"), ("", "")] * 4
    expected[row["row"] - 2] = "002", "Ann|Bo|Cy"
    assert finished(cli, "final_label", "decided_by") == expected


def test_a_token_says_who_decided(cli):
    write_csv("queue.csv", [("text",), ("one",)])
    write_csv("team.csv", [("name", "token"), ("Cy", "cy-secret-1")])
    with team(reviewers="team.csv", token="for-programs") as (ann, _):
        assert ann.post("next").status_code == 401
        ann.client.headers["Authorization"] = "Bearer for-programs"
        assert (ann.client.get("info").status_code, ann.post("next").status_code) == (200, 401)
        ann.client.headers["Authorization"] = "Bearer cy-secret-1"
        ann.decide([ann.next()], "000")
    assert finished(cli, "decided_by") == [("Cy",)]


def test_rows_with_one_text_and_other_fields_are_decided_apart(cli, shop):
    data = {"text": shop.texts, "sector": [label[0] for label in shop.labels]}
    metatd.train(data, shop.labels, shop.taxonomy, field="sector").save("fielded")
    write_csv("queue.csv", [("text", "sector"), ("manager", "1"), ("manager", "2")])
    with team("fielded") as (ann, _):
        row = ann.next()
        assert row["copies"] == []
        ann.decide([row], "100")
    with team() as (ann, _):  # A model without the field.
        ann.decide([ann.next()], "200")
    assert finished(cli, "final_label") == [("100",), ("200",)]


def test_suggestions_are_distinct_and_one_inner_label_opens_no_other(cli, shop):
    model = metatd.train(
        [*shop.texts, "vague"], [*shop.labels, "12"], shop.taxonomy, index={"goat farm": "120"}
    )
    assert model.info()["known_classes"] == 36 + 1
    model.save("inner")
    write_csv("queue.csv", [("text",), (f"vague goat {shop.taxonomy.name('120')}",)])
    with team("inner") as (ann, _):
        offers = ann.next()["suggestions"]
        [found] = ann.client.get("taxonomy", params={"q": "farm goat"}).json()
    assert not [a for a in offers for b in offers if a is not b and a["id"].startswith(b["id"])]
    assert offers[0]["id"] == "120"
    assert set(shop.taxonomy.name("120").split()) <= set(offers[0]["words"])
    assert offers[0]["similar"] == [{"text": "goat farm", "origin": "index"}]
    assert (found["id"], found["entry"]) == ("120", "goat farm")


def test_a_suggestion_for_a_long_text_shows_its_phrase_whole(cli, shop):
    name = shop.taxonomy.name("120").title()
    write_csv("new.csv", [("text",), (f"{'and so on, ' * 30}{name}.",)])
    cli("predict", "shop.metatd", "new.csv", "--precision", "1", "-o", "queue.csv")
    with team() as (ann, _):
        [offer] = [own for own in ann.next()["suggestions"] if own["id"] == "120"]
    assert offer["words"][0] == name
    assert not set(name.lower().split()) & set(offer["words"])


def test_a_corrections_file_is_imported(cli):
    write_csv("queue.csv", [("text",), ("one",), ("two",)])
    write_csv(
        "old.csv",
        [("text", "label", "decided_at"), ("ONE", "000", "then"), ("one", "001", "later")],
    )
    before = Path("old.csv").read_bytes()
    with team(corrections="old.csv") as (ann, _):
        ann.decide([ann.next()], "222")
        assert finished(cli, "final_label") == [("001",), ("222",)]
        ann.decide(ann.rows()[:1], "322")
    with team(corrections="old.csv"):  # A second import undoes nothing.
        assert finished(cli, "final_label") == [("322",), ("222",)]
    assert Path("old.csv").read_bytes() == before


def test_a_file_of_something_else_is_never_taken_for_corrections(refused):
    flags = ["serve", "shop.metatd", "--review", "test.csv", "--corrections", "train.csv"]
    assert "needs a --ledger" in refused(*flags)
    assert "no corrections file" in refused(*flags, "--ledger", "l.db")
    assert not Path("l.db").exists()


def test_a_second_service_knows_of_the_firsts_decisions():
    write_csv("queue.csv", [("text",), ("one",)])
    with team() as (ann, _), team() as (_, bo):
        rows = bo.rows()
        ann.decide(rows, "000")
        assert bo.decide(rows, "111").status_code == 409
        assert bo.decide(bo.rows(), "111").status_code == 200
    assert final_labels() == ["111"]


def test_a_decision_that_cannot_be_written_is_not_acknowledged():
    write_csv("queue.csv", [("text",), ("one",)])
    with serving(*SERVED) as address:
        ann = Reviewer(client_of(address), "Ann")
        row = ann.next()
        with closing(sqlite3.connect("l.db")) as database:
            database.execute("DROP TABLE entries")
        assert ann.decide([row], "000").status_code == 500


def test_a_label_that_the_model_cannot_give_is_refused():
    write_csv("queue.csv", [("text",), ("one",)])
    with team() as (ann, _):
        assert ann.decide(ann.rows(), "9").status_code == 422
        assert ann.decide(ann.rows(), "000", "001").status_code == 422
    assert final_labels() == [""]


def test_what_is_no_ledger_is_left_alone(refused):
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE things (name)")
    for name, cause in [("train.csv", "is not a ledger"), ("other.db", "but not a ledger")]:
        before = Path(name).read_bytes()
        assert cause in refused("serve", "shop.metatd", "--review", "test.csv", "--ledger", name)
        assert Path(name).read_bytes() == before
    assert "does not exist" in refused("merge", "test.csv", "--ledger", "none.db")
    assert "came from Python" in refused("train", "--like", "shop.metatd", "-o", "m")


def test_a_second_thought_reaches_the_copies(cli):
    write_csv("queue.csv", [("id", "text"), *enumerate(["nurse"] * 3)])
    with team() as (ann, _):
        row = ann.next()
        ann.decide([row, row["copies"][0]["rows"][0]], "000")
        row = ann.get(f"rows/{row['key']}")["current"]
        ann.decide([row, *row["copies"][0]["rows"]], "111")
    assert sorted(finished(cli, "final_label")) == [("",), ("111",), ("111",)]
    write_csv("more.csv", [("text", "label"), ("Nurse", "222")])
    said = cli(
        "train", "train.csv", "more.csv", "--corrections", "l.db", "--method", "beam", "-o", "m"
    ).err
    assert "Corrected 1 row" in said


def test_one_text_under_two_old_codes_is_two_rows_with_their_own_choices(cli):
    write_csv(
        "old.csv",
        [
            ("text", "label", "suspicion", "suggested_label"),
            *(("repair", x, 1, "333") for x in ("A1", "B1")),
        ],
    )
    write_csv("table.csv", [("old", "new"), ("A1", "000"), ("B1", "111"), ("B1", "222")])
    cli(
        "migrate",
        "old.csv",
        "--taxonomy",
        "taxonomy.csv",
        "--concordance",
        "table.csv",
        "-o",
        "queue.csv",
    )
    with team() as (ann, _):
        row = ann.next()
        assert (row["given"][0]["id"], {offer["id"] for offer in row["suggestions"]}) == (
            "B1",
            {"111", "222"},
        )
        ann.decide([row], "222")
    assert finished(cli, "final_label", "final_source") == [
        ("000", "concordance"),
        ("222", "person"),
    ]


def test_a_queue_with_no_rows(cli):
    write_csv("queue.csv", [("text", "predicted_label")])
    with team() as (ann, _):
        assert (ann.next(), ann.get("rows", text="a")["found"]) == (None, 0)
    assert finished(cli) == []
