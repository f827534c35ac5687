"""Kills, cancelled jobs, a full disk and a moved folder, all in the app."""

import errno
import os
import shutil
import time

import pytest
from support.opening import (
    FILE,
    app_in_process,
    app_started,
    as_seen,
    bearer,
    ended,
    upload,
    wait_until,
)
from support.projects import SHOP, exported
from support.serving import client_of

import metatd

QUEUE = "batches/march/shelf/queue"


def table(count):
    lines = (f"a{n},{SHOP.texts[n % len(SHOP.texts)]}" for n in range(count))
    return "\n".join(["id,text", *lines]).encode()


def add_april(client, id):
    return client.post("project/batches", json={"name": "april", "upload": id}).json()


def batch_sizes(client):
    return {batch["name"]: batch["rows"] for batch in client.get("project").json()["batches"]}


def decide_next(client, **more):
    """Returns the row's id and the response."""
    row = client.get(f"{QUEUE}/rows?status=open&limit=1").json()["rows"][0]
    body = {"reviewer": "Ann", "rows": [as_seen(row)], "labels": ["000"], **more}
    return row["id"], client.post(f"{QUEUE}/decisions", json=body)


@pytest.fixture
def folder(project, tmp_path):
    return tmp_path / "year"


@pytest.mark.slow
def test_kills_lose_nothing_that_was_acknowledged(tmp_path):
    pytest.importorskip("psutil")
    from support.killing import run_with_kills

    counts = run_with_kills(tmp_path / "year", kills=7, seed=0)
    assert counts["decisions"] and counts["with a job's process"]


@pytest.mark.slow
def test_a_cancelled_batch_is_not_there_and_can_be_added_again(folder):
    with app_in_process(folder) as client:
        id = upload(client, "april.csv", table(400_000))
        job = add_april(client, id)
        queued = client.post("project/taxonomies/shelf/train", json={}).json()
        wait_until(lambda: client.get(f"project/jobs/{job['id']}").json()["step"])
        for cancelled in (queued, job):
            answer = client.post(f"project/jobs/{cancelled['id']}/cancel", json={})
            assert answer.json()["state"] == "cancelled"
        assert decide_next(client)[1].is_success

        again = add_april(client, upload(client, "april.csv", table(50)))
        assert ended(client, again)["state"] == "done"
        assert client.post(f"project/jobs/{again['id']}/cancel", json={}).json()["state"] == "done"
        assert batch_sizes(client) == {"history": 1000, "march": 400, "april": 50}
        assert client.get("project").json()["taxonomies"][0]["version"] == 1
    assert list(exported(metatd.Project(folder), "april")) == [f"a{n}" for n in range(50)]


@pytest.mark.slow
def test_a_full_disk_acknowledges_nothing_and_the_app_recovers(folder):
    """A limit on the size of the app's files stands in for it."""
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("Another process's limits can be set only on Linux")

    with app_started(folder, "--port", 0, "--no-browser") as (server, address):
        client = client_of(address)
        id = upload(client, "april.csv", table(20_000))
        room = (folder / "project.db").stat().st_size + 20_000
        usual = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (room, usual[1]))

        refusal = client.post("uploads?name=big.csv", content=b"x" * 2 * room, headers=FILE)
        assert refusal.json() == {"detail": f"Cannot store big.csv: {os.strerror(errno.EFBIG)}."}
        assert [path.name for path in (folder / "uploads").iterdir()] == [id]
        job = ended(client, add_april(client, id))
        assert job["state"] == "failed" and "disk" in job["error"], job

        answers = [decide_next(client, comment="x" * 2000) for _ in range(60)]
        lost, refusal = answers[-1]
        assert refusal.status_code == 500 and "disk" in refusal.text
        assert str(folder) not in refusal.text + job["error"]
        assert batch_sizes(client) == {"history": 1000, "march": 400}

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, usual)
        march = exported(metatd.Project(folder), "march")
        decided = {id for id, row in march.items() if row["shelf_source"] == "person"}
        assert decided == {id for id, answer in answers if answer.is_success} - {lost}
        assert decide_next(client)[1].is_success
        assert ended(client, add_april(client, id))["state"] == "done"
        assert "Traceback" not in server.said()


@pytest.mark.parametrize("way", ["moved", "zipped"])
def test_a_project_goes_on_elsewhere_with_its_team_and_its_unfinished_job(folder, tmp_path, way):
    with app_in_process(folder) as client:
        token = client.post("team", json={"name": "Sue", "role": "supervisor"}).json()["token"]
        client.headers.update(bearer(token))
        decided, _ = decide_next(client)
        id = upload(client, "april.csv", table(50))
        before = client.get("batches/march/export").text
        job = add_april(client, id)
    os.utime(folder / "uploads" / id, (0, time.time() - 3 * 86_400))  # Only its job keeps it.

    elsewhere = tmp_path / "Années 2026 #1?" if os.name != "nt" else tmp_path / "Années 2026 #1"
    if way == "zipped":
        shutil.unpack_archive(shutil.make_archive(tmp_path / "year", "zip", folder), elsewhere)
        shutil.rmtree(folder)
    else:
        folder.rename(elsewhere)
    with app_in_process(elsewhere) as client:
        assert client.get("project").status_code == 401
        client.headers.update(bearer(token))
        assert ended(client, job)["state"] == "done"
        assert client.get("batches/march/export").text == before
        assert batch_sizes(client)["april"] == 50
        assert decide_next(client)[0] != decided
    assert not folder.exists()


@pytest.mark.skipif(os.name == "nt", reason="An open file cannot be moved")
def test_a_project_that_is_moved_while_open_takes_no_more_work(folder, tmp_path):
    with app_in_process(folder) as client:
        assert decide_next(client)[1].is_success
        folder.rename(tmp_path / "elsewhere")
        assert client.get("ready").status_code == 503
        assert "moved or deleted" in decide_next(client)[1].text
        assert not client.post("uploads?name=a.csv", content=table(1), headers=FILE).is_success
    assert not folder.exists()
