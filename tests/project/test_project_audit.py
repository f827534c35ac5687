"""An audit in a project finds planted mistakes, and a decision settles each."""

import pytest
from support.analysing import run_job
from support.projects import SHOP, coders, exported, new_project, rows

import metatd
from metatd.project.audit import latest_audit, run_audit
from metatd.project.database import NotFoundError
from metatd.project.workspace import Workspace


def latest(project):
    with Workspace(project) as workspace:
        return latest_audit(workspace, "shelf")


def audit(project):
    run_job(project, "audit", run_audit, "shelf")
    return latest(project)


def far_from(label):
    return f"{(int(label[0]) + 2) % 4}{label[1:]}"


def settled(project):
    return {(x["batch"], x["id"]) for x in latest(project)["findings"] if x["is_settled"]}


def test_planted_mistakes_are_found_in_given_and_decided_rows(project):
    labels = SHOP.labels[1000:1400]
    given = [far_from(label) for label in labels[:20]] + labels[20:]
    project.add_batch(rows(SHOP.texts[1000:1400], code=given), name="april")
    with coders(project, "march") as [ann]:
        for number in range(10):
            ann.decide(f"r{number}", far_from(SHOP.test_labels[number]))
    before = exported(project, "april")
    found = audit(project)
    assert found["rows_audited"] == 1000 + 400 + 10  # No automatic row is among them.
    planted = {("april", f"r{n}") for n in range(20)} | {("march", f"r{n}") for n in range(10)}
    first = [x for x in found["findings"][:40] if (x["batch"], x["id"]) in planted]
    assert len(first) >= 15  # Chance would put one there.
    texts = SHOP.texts[:1000] + SHOP.test_texts[:10] + SHOP.texts[1000:1400]
    all_labels = SHOP.labels[:1000] + list(map(far_from, SHOP.test_labels[:10])) + given
    alone = metatd.audit(texts, all_labels, SHOP.taxonomy).to_dicts()
    assert sorted((x["suspicion"], x["text"]) for x in found["findings"]) == sorted(
        (x["suspicion"], x["text"]) for x in alone if x["finding"]
    )
    for finding in (x for x in first if x["batch"] == "april"):
        row = before[finding["id"]]
        assert (finding["text"], finding["given"][0]["id"]) == (row["text"], row["code"])
    are_right = [far_from(x["suggested"][0]["id"]) == x["given"][0]["id"] for x in first]
    assert sum(are_right) >= 0.8 * len(first)
    assert exported(project, "april") == before

    # Keeping a code settles a finding as changing it does, and a new audit remembers that.
    decided = next(x for x in first if x["batch"] == "march")
    kept, changed, *_ = (x for x in first if x["batch"] == "april")
    assert not settled(project)
    with coders(project, "march") as [ann]:
        assert ann.decide(decided["id"], decided["given"][0]["id"])
        assert ann.decide(decided["id"], decided["given"][0]["id"]) is None
    with coders(project, "april") as [ann]:
        ann.decide(kept["id"], kept["given"][0]["id"])
        ann.decide(changed["id"], changed["suggested"][0]["id"])
    both_kept = {("march", decided["id"]), ("april", kept["id"])}
    assert settled(project) == {*both_kept, ("april", changed["id"])}
    assert audit(project)["findings"][-1]["is_settled"]
    assert settled(project) == both_kept

    project.remove(batch="april")
    assert "april" not in {x["batch"] for x in latest(project)["findings"]}


def test_too_few_coded_rows(tmp_path):
    project = new_project(tmp_path / "year", coded=0)
    with pytest.raises(metatd.InputError, match="No row has a code"):
        audit(project)
    project.add_batch(rows(SHOP.texts[:5], code=SHOP.labels[:5]), name="few")
    with pytest.raises(metatd.InputError, match="distinct texts to learn from"):
        audit(project)
    with pytest.raises(NotFoundError):
        latest(project)
