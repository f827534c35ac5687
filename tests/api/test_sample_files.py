"""A finished file stays no sample, whatever it has been through since."""

from pathlib import Path

import pytest
from support.reviewing import team
from support.shop import read_csv, write_csv


@pytest.fixture(autouse=True)
def finished_file(cli, vague_shop, vague_model):
    vague_shop.write(Path())
    vague_model.save("shop.metatd")
    cli("predict", "shop.metatd", "test.csv", "--precision", "0.9", "-o", "queue.csv")
    truth = {row["text"]: row["label"] for row in read_csv("test.csv")}
    with team() as (ann, _):
        for row in ann.rows(status="open")[:60]:
            ann.decide([row], truth[row["cells"][0]])
    cli("merge", "queue.csv", "--ledger", "l.db", "--accept-rest", "-o", "done.csv")


def test_its_reviewed_rows_alone_are_no_random_sample(refused):
    done = read_csv("done.csv")
    write_csv("hard.csv", [list(done[0]), *(row.values() for row in done if row["decided_by"])])
    label = "--label", "final_label"
    assert "no random sample" in refused("calibrate", "shop.metatd", "hard.csv", *label, "-o", "m")
    counting = "totals", "shop.metatd", "test.csv", "--sample", "hard.csv", *label
    assert "no random sample" in refused(*counting)


def test_an_audit_does_not_make_the_machines_answers_peoples(cli, refused):
    cli("audit", "done.csv", "--label", "final_label", "--model", "shop.metatd", "-o", "audit.csv")
    cli("merge", "audit.csv", "--ledger", "l.db", "--model", "shop.metatd", "-o", "audited.csv")
    for name, column in (("audit.csv", "given_label"), ("audited.csv", "final_label")):
        assert "No person coded" in refused("evaluate", "shop.metatd", name, "--label", column)

    cli("audit", "done.csv", "--model", "shop.metatd", "-o", "audit.csv")  # People's column.
    cli("evaluate", "shop.metatd", "audit.csv", "--label", "given_label")
