"""Stores work in progress, with what it comes to: a project, and a file with its ledger.

From tests/, after freeze_interface, run: python -m support.freeze_work
"""

import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import metatd
from metatd.data.taxonomy import Entry, build_taxonomy
from metatd.project.audit import run_audit
from metatd.project.edition import add_edition
from metatd.project.team import Team
from support.analysing import run_job
from support.freeze_interface import RELEASE
from support.opening import app_in_process, bearer
from support.projects import SHOP, TRUTH, coders, new_project, rows
from support.reviewing import team
from support.shop import write_csv

BATCHES = ("history", "march", "twice")
PAGES = [
    "project",
    "project/history?id=r1",
    "project/history?id=t0",
    "project/taxonomies/shelf/audit",
    "project/taxonomies/shelf/versions/2/changes",
    "team",
]


def write_project(folder):
    """It uses every table and every source of a code. Returns a supervisor's token."""
    texts = SHOP.test_texts[:300]
    rules = {"pattern": ["gift card*"], "label": ["000"]}
    project = new_project(folder, coded=600, rules=rules, index={"Größe 9": "111"})
    march = ["Gift card", "=no known word", "größe 9", "", *texts, "=NO known word"]
    project.add_batch(rows(march, price=[1.5] * len(march)), name="march", month="2026-03")
    with coders(project, "march", "Ann", "Bo") as (ann, bo):
        ann.work(most=20, label_of=lambda text: TRUTH.get(text, "000"))
        ann.decide("r1", "012", comment="=Größe, surely")
        bo.decide("r4")
        bo.session.undo(bo.decide("r5", "222"), bo.name)
        bo.session.skip([bo.row(bo.next()).key], bo.name, "Ask the shop.")
    project.train()

    project.change("shelf", double_share=1)
    project.add_batch(rows(["strange one", "strange two"], "t"), name="twice")
    with coders(project, "twice", "Ann", "Bo") as (ann, bo):
        ann.decide("t0", "000")
        bo.decide("t0", "001")
        ann.decide("t1", "002")
    project.add_batch(rows(SHOP.test_texts[300:320]), name="mistake")
    project.remove(batch="mistake")

    leaves = [id for id in SHOP.taxonomy if len(id) == 3]
    edition = build_taxonomy(SHOP.taxonomy.entries() | {"103": Entry("a new class", ["10"])})
    concordance = {"old": [*leaves, "100"], "new": [*leaves, "103"]}
    run_job(project, "edition", add_edition, "shelf", "next", edition, concordance)
    run_job(project, "audit", run_audit, "shelf")
    _, token = Team(folder).add("Sue", "supervisor")
    return token


def project_contents(folder, token):
    """What its exports and pages show."""
    project = metatd.Project(folder)
    contents = {batch: project.export(batch).to_dicts() for batch in BATCHES}
    with app_in_process(folder) as client:
        for page in PAGES:
            response = client.get(page, headers=bearer(token))
            assert response.is_success, response.text
            contents[page] = response.json()
    return contents


def write_review():
    """In the current folder. The spot checks have found the automatic rows wrong."""
    model = metatd.train(SHOP.texts[:600], SHOP.labels[:600], SHOP.taxonomy)
    model.save("shop.metatd")
    write_csv("new.csv", [("id", "text"), *enumerate(SHOP.test_texts[:300])])
    model.predict("new.csv", precision=0.9, output="queue.csv")
    Path("new.csv").unlink()
    with team(check_share=0.1) as (ann, _):
        for _ in range(30):
            ann.decide([ann.next()], "000")


def review_contents():
    finished = metatd.merge("queue.csv", "l.db").to_dicts()
    with team(check_share=0.1) as (ann, _):
        statuses = [[row["id"], row["status"]] for row in ann.rows()]
    return {"finished": finished, "statuses": statuses}


if __name__ == "__main__":
    os.environ["LOGNAME"] = "Sue"  # The author of what the commands do.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        token = write_project(Path("project"))
        # Each is copied before it is read, and copytree replaces no folder.
        shutil.copytree("project", RELEASE / "project", ignore=shutil.ignore_patterns("*.lock"))
        record = {"token": token, "project": project_contents(Path("project"), token)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_review()
        shutil.copytree(folder, RELEASE / "review")
        record["review"] = review_contents()
    (RELEASE / "work.json").write_text(json.dumps(record) + "\n")
