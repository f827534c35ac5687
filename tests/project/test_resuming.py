"""A job that is killed at any of its commits, and run again, ends as one that never was."""

import shutil
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest
from support.projects import SHOP, rows
from support.shop import write_csv

import metatd
from metatd.project import jobs
from metatd.project.database import ProjectDatabase, open_database
from metatd.project.uploads import Draft
from metatd.project.worker import run_waiting_job

pytestmark = pytest.mark.slow


class Killed(BaseException):
    pass


def uploaded(folder, table):
    path = folder.parent / "table.csv"
    write_csv(path, table)
    with Draft(folder, path.name) as draft:
        draft.write(path.read_bytes())
        draft.finish()
    return draft.id


def batch_arguments(folder, label):
    table = [("text", "code"), *((text, "") for text in SHOP.test_texts[400:500]), ("one", label)]
    return {"name": "april", "upload": uploaded(folder, table)}


def taxonomy_arguments(folder, label):
    return {
        "name": "other",
        "uploads": {"taxonomy": uploaded(folder, SHOP.taxonomy_rows())},
        "settings": {"text": ["text"]},
        "batch": batch_arguments(folder, label) | {"columns": {"other": {"label": ["code"]}}},
    }


def second_version(folder):
    project = metatd.Project(folder)
    project.add_batch(rows(SHOP.texts[1000:1300], code=SHOP.labels[1000:1300]), name="more")
    project.train()
    return {"name": "shelf", "version": 1}


JOBS = {
    "add-batch": lambda folder: batch_arguments(folder, "000"),
    "add-taxonomy": lambda folder: taxonomy_arguments(folder, "000"),
    "add-taxonomy with a bad batch": lambda folder: taxonomy_arguments(folder, "no such code"),
    "train": lambda folder: {"name": "shelf", "after_version": 1},
    "use": second_version,
    "change": lambda folder: {"name": "shelf", "changes": {"precision": 0.8}},
    "remove-batch": lambda folder: {"name": "history"},
    "remove-taxonomy": lambda folder: {"name": "shelf"},
}


def run_killed(folder, id, commits, monkeypatch):
    """It dies within the transaction after so many. Returns whether it came so far."""
    writing = ProjectDatabase.writing
    left = commits

    @contextmanager
    def writing_until_killed(database, durable=True):
        nonlocal left
        with writing(database, durable):
            yield
            left -= durable
            if left < 0:  # So nothing that tidies up can write either.
                raise Killed

    with monkeypatch.context() as patch, suppress(Killed, metatd.InputError):
        patch.setattr(ProjectDatabase, "writing", writing_until_killed)
        run_waiting_job(folder, id)
    return left < 0


def ending(folder, id):
    with suppress(metatd.InputError):
        run_waiting_job(folder, id)
    project = metatd.Project(folder)
    status = project.status()
    with closing(open_database(folder)) as database:
        job = jobs.job(database, id)
        records = database.value("SELECT count(*) FROM records")
    return {
        "job": (job["state"], job["error"]),
        "records": records,
        "models": sorted(path.name for path in (folder / "models").iterdir()),
        "versions": {
            code["name"]: [(x["rows"], x["in_use"]) for x in code["versions"]]
            for code in status["taxonomies"]
        },
        "batches": {
            batch["name"]: project.export(batch["name"]).drop("^.*_at$").rows()
            for batch in status["batches"]
        },
    }


@pytest.mark.parametrize("name", JOBS)
def test_a_job_can_be_killed_at_each_commit(project, tmp_path, monkeypatch, name):
    start = tmp_path / "year"
    arguments = JOBS[name](start)
    with closing(open_database(start)) as database:
        id = jobs.submit(database, name.split()[0], "A job", "Ann", arguments)
    expected = ending(shutil.copytree(start, tmp_path / "unharmed"), id)
    assert expected["job"][0] == ("failed" if "bad" in name else "done")

    for commits in count(1):
        folder = shutil.copytree(start, tmp_path / f"killed after {commits}")
        if not run_killed(folder, id, commits, monkeypatch):
            break
        assert ending(folder, id) == expected, folder.name
    assert commits > 2
