"""Projects and reviews that a release has stored, by support/freeze_work.py."""

import json
import shutil
from pathlib import Path

import pytest
from support.comparing import assert_includes
from support.freeze import STORED
from support.freeze_work import BATCHES, project_contents, review_contents
from support.projects import SHOP, coders, exported, rows

import metatd

pytestmark = pytest.mark.parametrize(
    "work", sorted(STORED.glob("release-*/work.json")), ids=lambda path: path.parent.name
)


def test_a_stored_project_shows_all_that_it_did(work, tmp_path):
    record = json.loads(work.read_text())
    folder = shutil.copytree(work.with_name("project"), tmp_path / "project")
    assert_includes(project_contents(folder, record["token"]), record["project"])

    coded = [row for batch in BATCHES for row in record["project"][batch]]
    sources = {row[column] for row in coded for column in ("shelf_source", "next_source")}
    assert sources >= {
        *("person", "given", "concordance", "repeat"),
        *("rule", "index", "model", "blank"),
    }


def test_work_on_a_stored_project_goes_on(work, tmp_path):
    project = metatd.Project(shutil.copytree(work.with_name("project"), tmp_path / "project"))
    earlier = exported(project, "march")
    with coders(project, "twice", "Cy") as [cy]:
        cy.decide("t0", "001")
    project.change("shelf", double_share=0)
    project.train(taxonomy="shelf")
    project.add_batch(rows(["Gift cards", "=no known word", *SHOP.texts[:50]]), name="april")

    assert exported(project, "twice")["t0"]["shelf_by"] == "Ann|Bo|Cy"
    april = exported(project, "april")
    assert (april["r0"]["shelf_label"], april["r0"]["shelf_source"]) == ("000", "rule")
    assert (april["r1"]["shelf_label"], april["r1"]["shelf_source"]) == ("012", "repeat")
    assert len(project.status()["taxonomies"][0]["versions"]) == 3
    march = exported(project, "march")
    decided = [id for id, row in earlier.items() if row["shelf_source"] == "person"]
    assert len(decided) > 20
    assert all(march[id] == earlier[id] for id in decided)


def test_a_stored_review_keeps_its_decisions_and_its_failed_checks(work, cli):
    shutil.copytree(work.with_name("review"), Path(), dirs_exist_ok=True)
    record = json.loads(work.read_text())["review"]
    assert_includes(review_contents(), record)

    automatic = [row for row in record["finished"] if row["predicted_status"] == "auto"]
    assert len(automatic) > 100
    assert "model" not in {row["final_source"] for row in automatic}
