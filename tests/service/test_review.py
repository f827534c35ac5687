from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support.serving import serving
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")


@contextmanager
def reviewing(*flags):
    arguments = "shop.metatd", "--review", "queue.csv", "--corrections", "fixes.csv", *flags
    with (
        serving(*arguments) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        yield client


def decide(client, number, *labels, **more):
    return client.post(f"review/{number}", json={"labels": labels, **more})


def test_doubtful_rows_go_from_predict_through_review_into_training(cli, shop):
    texts = [shop.texts[0], "=unheard, of", 'another "new"\nthing']
    write_csv("new.csv", [("text",), *zip(texts)])
    cli("predict", "shop.metatd", "new.csv", "--precision", "0.9", "-o", "queue.csv")
    with reviewing() as client:
        state = client.get("review").json()
        assert (state["total"], state["current"]["texts"]) == (2, [texts[1]])
        assert decide(client, 0, "120").status_code == 200
    with reviewing() as client:  # The first was killed.
        state = client.get("review").json()
        assert (state["decided"], state["current"]["texts"]) == (1, [texts[2]])
        decide(client, 1, "301")
        assert client.get("review").json()["current"] is None
    assert read_csv("fixes.csv")[0]["text"] == "'=unheard, of"
    cli("train", "train.csv", "--taxonomy", "taxonomy.csv", "--corrections", "fixes.csv", "-o", "m")
    assert [p.labels for p in metatd.load("m").predict(texts[1:])] == [["120"], ["301"]]


def test_two_reviewers_get_different_rows_and_overwrite_only_knowingly():
    write_csv("queue.csv", [("key", "text"), ("007", "one"), ("008", "two")])
    with reviewing("--id", "key") as client:
        rows = [client.get("review", params={"reviewer": r}).json()["current"] for r in "ab"]
        assert [row["id"] for row in rows] == ["007", "008"]
        decide(client, 0, "000")
        assert decide(client, 0, "111").status_code == 409
        assert decide(client, 0, "111", replaces=["000"]).status_code == 200
        refusals = decide(client, 1, "9"), decide(client, 1, "000", "001"), decide(client, 2, "000")
        assert [response.status_code for response in refusals] == [422, 422, 404]
    assert [(r["key"], r["label"]) for r in read_csv("fixes.csv")] == [
        ("007", "000"),
        ("007", "111"),
    ]


def test_decisions_at_once_through_two_services_are_all_kept():
    write_csv("queue.csv", [("text",), *((f"row {n}",) for n in range(60))])
    with reviewing() as one, reviewing() as other, ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda n: decide((one, other)[n % 2], n, "000"), range(60))
        assert {response.status_code for response in responses} == {200}
    assert sorted(r["text"] for r in read_csv("fixes.csv")) == sorted(f"row {n}" for n in range(60))


def test_a_decision_that_cannot_be_written_is_not_acknowledged():
    write_csv("queue.csv", [("text",), ("one",)])
    with reviewing() as client:
        Path("fixes.csv").unlink()
        Path("fixes.csv").mkdir()
        assert decide(client, 0, "000").status_code == 500
        assert client.get("review").json()["decided"] == 0


def test_a_file_of_something_else_is_never_taken_for_corrections(refused):
    before, flags = Path("train.csv").read_bytes(), ["serve", "shop.metatd", "--review", "test.csv"]
    assert "does not start with the header" in refused(*flags, "--corrections", "train.csv")
    assert "is an input" in refused(*flags, "--corrections", "test.csv")
    assert "go together" in refused(*flags)
    assert Path("train.csv").read_bytes() == before


def test_a_second_service_knows_of_the_firsts_decisions():
    write_csv("queue.csv", [("text",), ("one",)])
    with reviewing() as one, reviewing() as other:
        decide(one, 0, "000")
        assert decide(other, 0, "111").status_code == 409
        assert other.get("review").json()["decided"] == 1


def test_a_row_that_was_shown_before_the_queue_changed_is_not_mistaken_for_another():
    write_csv("queue.csv", [("text",), ("one",), ("two",)])
    with reviewing() as client:
        shown = client.get("review").json()["current"]
    write_csv("queue.csv", [("text",), ("two",), ("one",)])
    with reviewing() as client:
        assert decide(client, 0, "000").status_code == 409
        client.get("review/0")
        assert decide(client, 0, "000", key=shown["key"]).status_code == 409
        assert decide(client, 0, "000").status_code == 200
    assert [row["text"] for row in read_csv("fixes.csv")] == ["two"]


def test_saving_the_file_again_in_a_spreadsheet_loses_nothing():
    """It was opened after two decisions, and saved after three: with semicolons, without its
    zeros, and with one label changed by hand."""
    write_csv(
        "queue.csv", [("key", "text"), ("007", "one"), ("8", "two"), ("9", "three"), ("10", "four")]
    )
    with reviewing("--id", "key") as client:
        for number, label in enumerate(["001", "111", "222"]):
            decide(client, number, label)
        Path("fixes.csv").write_text(
            "\ufeffKey;Text;Label;decided_at\r\n7;one;1;1.1.2026\r\n8;two;120;1.1.2026\r\n"
        )
        assert decide(client, 3, "300").status_code == 200
        assert client.get("review").json()["decided"] == 4
    latest = {row["key"]: row["label"] for row in read_csv("fixes.csv")}
    assert latest == {"007": "001", "8": "120", "9": "222", "10": "300"}


def test_a_label_can_be_changed_back_in_the_file():
    write_csv("queue.csv", [("text",), ("one",), ("two",)])
    with reviewing() as client:
        decide(client, 0, "111")
        decide(client, 0, "222", replaces=["111"])
    Path("fixes.csv").write_text(Path("fixes.csv").read_text().replace("222", "111"))
    with reviewing() as client:
        assert client.get("review/0").json()["current"]["decision"][0]["id"] == "111"
