"""A finished file holds only codes that are in its list, and that somebody gave to that row."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.reviewing import Reviewer, final_labels, finished, save_model, team
from support.serving import in_process
from support.shop import read_csv, write_csv

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")

INDUSTRIES = {"0311": "bakery", "0312": "dairy", "0520": "bank", "0620": "hospital"}
PRODUCTS = {"p1": "bread", "p2": "cheese", "p3": "loan"}
# The bank's code now means something else, and the dairy's is gone.
NEW_INDUSTRIES = {"0311": "bakery", "0313": "creamery", "0520": "insurer", "0521": "lender"}
NEW_INDUSTRIES["0620"] = "hospital"
CONCORDANCE = [("old", "new"), ("0311", "0311"), ("0312", "0313"), ("0520", "0521")]
CONCORDANCE.append(("0620", "0620"))


def write_texts(path, *texts):
    write_csv(path, [("text",), *zip(texts)])


def write_list(path, names):
    write_csv(path, [("id", "parent", "name"), *((id, "", name) for id, name in names.items())])


def decide_all(model, labels, queue="queue.csv", **settings):
    with team(model, queue, **settings) as (ann, _):
        for row, label in zip(ann.rows(), labels, strict=True):
            if label:
                assert ann.decide([row], label).status_code == 200


@pytest.fixture(autouse=True)
def models(cli):
    save_model("industries", INDUSTRIES)
    save_model("products", PRODUCTS)


def test_two_code_lists_in_one_ledger_never_mix(cli):
    write_texts("new.csv", "rye loaves", "savings")
    for model in ("industries", "products"):
        cli("predict", model, "new.csv", "-o", f"{model}.csv")
    decide_all("industries", ["0311", "0520"], "industries.csv")
    assert final_labels("products.csv", model="products") == ["", ""]
    decide_all("products", ["p1", None], "products.csv")
    assert final_labels("products.csv") == ["p1", ""]
    assert final_labels("industries.csv") == ["0311", "0520"]

    write_list("list.csv", PRODUCTS)
    cli("train", "--taxonomy", "list.csv", "--corrections", "l.db", "-o", "m")
    assert metatd.load("m").info()["documents"] == 1


def test_a_file_of_another_list_is_not_merged_with_this_ones_decisions(cli, refused):
    write_texts("new.csv", "rye loaves")
    for model in ("industries", "products"):
        cli("predict", model, "new.csv", "-o", f"{model}.csv")
    decide_all("industries", ["0311"], "industries.csv")
    assert "lacks the labels" in refused("merge", "products.csv", "--ledger", "l.db")
    with pytest.raises(metatd.InputError, match="Serve the model that this file was coded with"):
        decide_all("industries", ["0311"], "products.csv")


def test_a_decision_whose_class_is_gone_or_means_something_else_is_reopened():
    write_texts("queue.csv", "rye loaves", "milk", "savings")
    decide_all("industries", ["0311", "0312", "0520"])
    save_model("new", NEW_INDUSTRIES)
    with team("new") as (ann, _):
        assert [row["status"] for row in ann.rows()] == ["decided", "open", "open"]
    assert final_labels(model="new") == ["0311", "", ""]
    assert final_labels(model="industries") == ["0311", "0312", "0520"]


def test_adding_a_class_loses_no_decision():
    write_texts("queue.csv", "rye loaves", "milk", "shoes")
    decide_all("industries", ["0311", "0312", None])
    save_model("longer", INDUSTRIES | {"0700": "cobbler"})
    decide_all("longer", [None, None, "0700"])
    assert final_labels() == ["0311", "0312", "0700"]


def test_after_a_migration_every_final_label_is_in_the_new_list(cli):
    write_csv("old.csv", [("text", "label"), ("milk", "0312"), ("savings", "0520")])
    decide_all("industries", ["0312", "0520"], "old.csv")
    write_list("new.csv", NEW_INDUSTRIES)
    write_csv("table.csv", CONCORDANCE)
    edition = "--taxonomy", "new.csv", "--concordance", "table.csv"
    cli("migrate", "old.csv", *edition, "-o", "queue.csv")
    with pytest.raises(metatd.InputError, match="Name the new edition's model"):
        final_labels()
    save_model("new", NEW_INDUSTRIES)
    assert final_labels(model="new") == ["0313", "0521"]


def test_an_old_decision_never_trains_the_class_that_took_its_code(cli):
    write_texts("queue.csv", "piggy savings")
    decide_all("industries", ["0520"])
    write_list("new.csv", NEW_INDUSTRIES)
    write_csv("table.csv", CONCORDANCE)
    write_csv("old.csv", [("text", "label"), *((name, id) for id, name in INDUSTRIES.items())])
    write_csv("rows.csv", [("text", "label"), *((n, id) for id, n in NEW_INDUSTRIES.items())])
    common = "--taxonomy", "new.csv", "--corrections", "l.db", "-o", "m"

    cli("train", "old.csv", "--concordance", "table.csv", *common)
    assert metatd.load("m").classify("piggy savings").labels == ["0521"]
    assert "Left out 1 row" in cli("train", "rows.csv", *common).err
    assert metatd.load("m").info()["documents"] == len(NEW_INDUSTRIES)


def test_an_id_column_is_the_id():
    write_csv("queue.csv", [("ID", "text"), *enumerate(["manager"] * 3)])
    with team() as (ann, _):
        row = ann.next()
        [copies] = row["copies"]
        assert (row["id"], copies["ids"], copies["count"]) == ("0", ["1", "2"], 2)
        ann.decide([row], "000")
    assert final_labels() == ["000", "", ""]


def test_rows_that_nothing_tells_apart_are_shown_with_their_number():
    write_texts("queue.csv", "manager", "Manager", "manager")
    with team() as (ann, _):
        assert ann.next()["repeats"] == 3


def test_confirming_an_audited_label_leaves_the_texts_other_labels_alone(cli):
    rows = [("manager", "111"), *[("manager", "222")] * 5]
    write_csv("coded.csv", [("text", "label"), *rows])
    cli("audit", "coded.csv", "--model", "shop.metatd", "-o", "queue.csv")
    with team() as (ann, _):
        [row] = [row for row in ann.rows() if row["row"] == 2]
        ann.decide([row], "111")
    assert final_labels() == [label for _, label in rows]

    cli("train", "coded.csv", "--corrections", "l.db", "--method", "beam", "-o", "m")
    assert metatd.load("m").classify("manager").labels == ["222"]


def test_a_row_that_a_rule_settled_is_not_overwritten_by_its_twin(cli):
    write_csv("new.csv", [("text", "employer"), ("manager", "clinic"), ("manager", "other")])
    write_csv("rules.csv", [("pattern", "label", "column"), ("clinic", "000", "employer")])
    flags = "--rules", "rules.csv", "--precision", "0.99"
    cli("predict", "shop.metatd", "new.csv", *flags, "-o", "queue.csv")
    with team() as (ann, _):
        row = ann.next()
        assert row["cells"] == ["manager", "other"]
        ann.decide([row], "111")
    assert finished(cli, "final_label", "final_source") == [("000", "rule"), ("111", "person")]


def test_rows_that_differ_in_their_within_column_are_decided_apart(cli):
    write_csv("new.csv", [("text", "sector"), ("manager", "1"), ("manager", "2")])
    cli("predict", "shop.metatd", "new.csv", "--within-column", "sector", "-o", "queue.csv")
    with team() as (ann, _):
        ann.decide([ann.next()], "111")
    assert final_labels() == ["111", ""]


def test_unreviewed_answers_are_not_final_unless_they_are_accepted(cli):
    cli("predict", "shop.metatd", "test.csv", "-o", "queue.csv")
    with team() as (ann, _):
        ann.decide([ann.next()], "222")
    answers = [row["predicted_label"] for row in read_csv("queue.csv")]
    assert final_labels() == ["222"] + [""] * (len(answers) - 1)
    cli("merge", "queue.csv", "--ledger", "l.db", "--accept-rest", "-o", "done.csv")
    assert [row["final_label"] for row in read_csv("done.csv")] == ["222", *answers[1:]]


def test_a_row_that_awaits_its_second_coder_is_undecided():
    write_texts("queue.csv", "one")
    with team(double_share=1) as (ann, bo):
        ann.decide([ann.next()], "000")
        assert final_labels() == [""]
        bo.decide([bo.next()], "000")
    assert final_labels() == ["000"]


def test_a_party_cannot_settle_a_dispute_alone_but_can_give_way(cli):
    write_texts("queue.csv", "one", "two")
    with team(double_share=1) as (ann, bo):
        ann.decide(ann.rows(), "000")
        bo.decide(bo.rows(), "111")
        first, second = ann.rows()
        for name in ("Ann", "ann"):
            assert Reviewer(ann.client, name).decide([first], "000").status_code == 409
        assert final_labels() == ["", ""]
        ann.decide([first], "111")
        Reviewer(ann.client, "Cy").decide([second], "222")
        assert bo.decide(bo.rows()[1:], "111").status_code == 409
    assert finished(cli, "final_label", "decided_by") == [("111", "Ann|Bo"), ("222", "Ann|Bo|Cy")]


def test_zeros_that_a_spreadsheet_stripped_come_back(cli):
    write_texts("new.csv", "bakery", "dairy")
    write_csv("rules.csv", [("pattern", "label"), ("bakery", "0311")])
    cli("predict", "industries", "new.csv", "--rules", "rules.csv", "-o", "queue.csv")
    decide_all("industries", [None, "0312"])
    saved = Path("queue.csv").read_text().replace(",031", ",31")
    Path("queue.csv").write_text(saved)
    assert final_labels() == ["0311", "0312"]

    Path("queue.csv").write_text(saved.replace(",311", ",999"))
    with pytest.raises(metatd.InputError, match="'999'"):
        final_labels()


def test_a_later_review_with_an_id_hides_no_earlier_decision():
    write_csv("january.csv", [("key", "text"), ("1", "one"), ("2", "two")])
    write_csv("february.csv", [("key", "text"), ("1", "three"), ("2", "four")])
    decide_all("shop.metatd", ["000", "001"], "january.csv")
    decide_all("shop.metatd", ["002", None], "february.csv", id="key")
    assert final_labels("january.csv") == ["000", "001"]
    assert final_labels("february.csv") == ["002", ""]


def test_a_decision_does_not_reach_an_equal_row_of_another_month():
    write_texts("january.csv", "manager", "one", "two")
    write_texts("february.csv", "manager", "three", "four")
    decide_all("shop.metatd", ["000", None, None], "january.csv")
    decide_all("shop.metatd", ["111", None, None], "february.csv")
    assert [final_labels(f"{month}.csv")[0] for month in ("january", "february")] == ["000", "111"]


def test_learn_with_no_subjects_blanks_no_row():
    write_texts("queue.csv", "one")
    with team() as (ann, _):
        ann.decide([ann.next()], "000")
        lesson = [{"text": "one", "subjects": []}]
        assert ann.client.post("v1/projects/shop/learn", json=lesson).is_success
    assert final_labels() == ["000"]


def test_a_persons_correction_overrules_the_index(cli):
    write_csv("index.csv", [("text", "label"), ("goat farm", "000"), ("cow farm", "001")])
    write_texts("queue.csv", "Goat farm")
    cli("train", "train.csv", "--like", "shop.metatd", "--index", "index.csv", "-o", "first")
    with team("first") as (ann, _):
        step = ann.decide(ann.rows(), "222").json()["batch"]
        cli("train", "--like", "first", "--corrections", "l.db", "-o", "second")
        ann.post("undo", batch=step)
    cli("train", "--like", "second", "-o", "third")
    labels = [metatd.load(name).classify("goat farm").labels for name in ("second", "third")]
    assert labels == [["222"], ["000"]]


def test_the_services_precision_reaches_every_request_that_names_none(shop):
    texts = [shop.texts[0], "unheard of"]
    with in_process("shop.metatd", precision=0.9) as client:
        singly = [client.post("classify", json={"text": text}).json() for text in texts]
        together = client.post("predict", json={"texts": texts}).json()["predictions"]
    for answers in (singly, together):
        assert [answer["status"] for answer in answers] == ["auto", "review"]


def test_a_copy_of_the_ledgers_file_holds_every_acknowledged_decision():
    write_texts("queue.csv", *(f"row {letter}" for letter in "abcdef"))
    with team() as (ann, _):
        for count, row in enumerate(ann.rows(), 1):
            ann.decide([row], "000")
            shutil.copy("l.db", f"copy-{count}.db")
            assert final_labels(ledger=f"copy-{count}.db").count("000") == count


def test_a_ledger_that_is_replaced_by_an_older_copy_takes_no_more_decisions():
    write_texts("queue.csv", "one", "two")
    with team() as (ann, _):
        first, second = ann.rows()
        shutil.copy("l.db", "older.db")
        ann.decide([first], "000")
        with closing(sqlite3.connect("older.db")) as older, closing(sqlite3.connect("l.db")) as now:
            older.backup(now)
        assert "older copy" in ann.decide([second], "000").text


def test_two_texts_of_one_row_are_reviewed_apart(cli, shop):
    """A main job and a second one, coded by one list."""
    pairs = list(zip(range(8), shop.test_texts, shop.test_texts[100:], strict=False))
    write_csv("jobs.csv", [("id", "main", "second"), *pairs])
    for column in ("main", "second"):
        metatd.train({column: shop.texts}, shop.labels, shop.taxonomy, method="beam").save(column)
        cli("predict", column, "jobs.csv", "-o", f"{column}.csv")
    decide_all("main", shop.test_labels[:8], "main.csv")
    with pytest.raises(metatd.InputError, match="another text column"):
        final_labels("second.csv")
    assert final_labels("second.csv", model="second") == [""] * 8

    with team("second", "second.csv") as (ann, _):
        assert ann.next()["cells"] == [pairs[0][2]]
    decide_all("second", shop.test_labels[100:108], "second.csv")
    assert final_labels("main.csv") == shop.test_labels[:8]
    assert final_labels("second.csv") == shop.test_labels[100:108]


def test_two_numberings_without_names_are_two_lists(cli, refused):
    write_texts("queue.csv", "red", "soft")
    write_csv("colours.csv", [("text", "label"), ("red", 1), ("blue", 2)])
    write_csv("feels.csv", [("text", "label"), ("hard", 1), ("soft", 2), ("wet", 3)])
    for name in ("colours", "feels"):
        cli("train", f"{name}.csv", "--method", "beam", "-o", name)
    decide_all("colours", ["1", "2"])
    assert final_labels(model="feels") == ["", ""]
    assert "--taxonomy" in refused("train", "feels.csv", "--corrections", "l.db", "-o", "m")

    write_csv("colours.csv", [("text", "label"), ("red", 1), ("blue", 2), ("green", 3)])
    cli("train", "colours.csv", "--corrections", "l.db", "--method", "beam", "-o", "more")
    assert final_labels(model="more") == ["1", "2"]


def test_coding_a_row_again_in_a_new_edition_leaves_the_old_editions_decision(cli):
    write_texts("queue.csv", "milk", "savings")
    decide_all("industries", ["0312", "0520"])
    save_model("new", NEW_INDUSTRIES)
    decide_all("new", ["0313", "0521"])
    assert final_labels(model="industries") == ["0312", "0520"]
    assert final_labels(model="new") == ["0313", "0521"]
    write_list("old.csv", INDUSTRIES)
    cli("train", "--taxonomy", "old.csv", "--corrections", "l.db", "-o", "m")
    assert metatd.load("m").info()["documents"] == 2


def test_a_file_that_may_or_may_not_be_an_earlier_batch_must_say_which():
    write_texts("queue.csv", *"abcdefgh")
    decide_all("shop.metatd", ["000"] * 8)
    write_texts("edited.csv", *"abcdefXY")
    with pytest.raises(metatd.InputError, match="6 rows of the batch 'queue'"):
        final_labels("edited.csv")
    with pytest.raises(metatd.InputError, match="6 rows of the batch 'queue'"):
        decide_all("shop.metatd", [None] * 8, "edited.csv")
    assert final_labels("edited.csv", batch="march") == [""] * 8
    assert final_labels("edited.csv", batch="queue") == ["000"] * 6 + ["", ""]

    decide_all("shop.metatd", [None] * 7 + ["111"], "edited.csv", batch="queue")
    assert final_labels("edited.csv") == ["000"] * 6 + ["", "111"]


def test_a_decimal_comma_in_a_field_loses_no_decision():
    write_csv("queue.csv", [("text", "price"), ("one", "2.50")])
    decide_all("shop.metatd", ["000"], key="price")
    write_csv("queue.csv", [("text", "price"), ("one", "2,5")], delimiter=";")
    assert final_labels() == ["000"]
