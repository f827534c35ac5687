"""Uploads arrive whole or not at all, and their names are only data."""

import gzip
import os
import socket
import time
from urllib.parse import urlsplit

import anyio
import pytest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from support.opening import FILE, app_in_process, app_started, upload, wait_until
from support.serving import client_of

from metatd.project.uploads import upload_file
from metatd.server import limits

TABLE = b"id,text\n1,goat cheese\n2,rye bread\n"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def client(folder):
    with app_in_process(folder, max_upload="5MB") as client:
        yield client


def stored(folder):
    return sorted(path.name for path in folder.glob("uploads/*"))


@pytest.mark.parametrize(
    ("sent", "shown", "kept_as"),
    [
        ("Données 2026.XLSX", "Données 2026.XLSX", "file.xlsx"),
        ("../../project.db", "project.db", "file.db"),
        ("C:\\Users\\ann\\rows.csv.gz", "rows.csv.gz", "file.csv.gz"),
        ("..", "..", "file"),
        ("name.txt", "name.txt", "file.txt"),
        ("a.csv:stream\0", "a.csv:stream\\u0000", "file"),
        ("x" * 900 + ".csv", "x" * 196 + ".csv", "file.csv"),
    ],
)
def test_a_name_is_never_a_path(client, folder, sent, shown, kept_as):
    id = upload(client, sent, TABLE)
    assert upload_file(folder, id) == (folder / "uploads" / id / kept_as, shown)
    assert upload_file(folder, id).path.read_bytes() == TABLE
    assert stored(folder) == [id]


def test_the_limit_holds_with_and_without_a_stated_length(client, folder):
    assert client.get("me").json()["upload_limit"] == 5_000_000
    for content in (b"x" * 5_000_001, iter([b"x" * 1_000_001] * 5)):
        refusal = client.post("uploads?name=a.csv", content=content, headers=FILE)
        assert (refusal.status_code, refusal.json()) == (
            413,
            {"detail": "The limit for a file is 5 MB."},
        )
    assert stored(folder) == []
    upload(client, "a.csv", b"x" * 5_000_000)
    assert client.post("team", json={"name": "x" * 4_500_000}).status_code == 413


@pytest.mark.parametrize(
    ("headers", "content", "status"),
    [
        ({"origin": "http://other.example"}, TABLE, 403),
        ({"origin": "http://127.0.0.1:1"}, TABLE, 403),
        ({"origin": "null"}, TABLE, 403),
        ({"host": "other.example"}, TABLE, 400),
        ({"content-type": "text/plain"}, TABLE, 415),
        ({"content-type": "multipart/form-data"}, TABLE, 415),
        ({}, b"", 422),
    ],
)
def test_other_sites_and_empty_files_leave_nothing(client, folder, headers, content, status):
    refusal = client.post("uploads?name=a.csv", content=content, headers=FILE | headers)
    assert refusal.status_code == status
    assert stored(folder) == []


def test_a_stalled_upload_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "_BODY_TIMEOUT_SECONDS", 0.01)
    receive = limits.RequestLimits(max_upload=1000).limit_upload(Headers(), anyio.sleep_forever)
    with pytest.raises(HTTPException, match="408"):
        anyio.run(receive)


def test_an_upload_that_is_dropped_or_killed_leaves_nothing(folder):
    def start_upload(address):
        connection = socket.create_connection(("127.0.0.1", urlsplit(address).port))
        connection.sendall(
            b"POST /uploads?name=a.csv HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 99999\r\n"
            b"Content-Type: application/octet-stream\r\n\r\n" + TABLE
        )
        wait_until(lambda: len(stored(folder)) == 2)
        return connection

    with app_started(folder, "--port", 0, "--no-browser") as (process, address):
        whole = upload(client_of(address), "a.csv", TABLE)
        start_upload(address).close()
        wait_until(lambda: stored(folder) == [whole])
        assert "Traceback" not in process.said()
        with start_upload(address):
            process.kill()
            process.wait()
    with app_in_process(folder):
        assert stored(folder) == [whole]


def test_an_old_upload_goes_at_the_next_start(folder):
    with app_in_process(folder) as client:
        old = upload(client, "a.csv", TABLE)
        new = upload(client, "b.csv", TABLE)
    os.utime(folder / "uploads" / old, (0, time.time() - 25 * 3600))
    with app_in_process(folder) as client:
        assert stored(folder) == [new]
        assert "Upload it again" in client.post(f"uploads/{old}/table", json={}).json()["detail"]


def test_the_previews_name_the_users_file_and_no_flag(client, folder):
    codes = upload(client, "codes.csv.gz", gzip.compress(b"id,parent,name\nA,,Food\nA1,A,Bread\n"))
    [reading] = client.post(f"uploads/{codes}/taxonomy", json={}).json()["readings"]
    assert (reading["levels"], reading["doubts"]) == ([1, 1], [])
    branch = client.post(f"uploads/{codes}/tree", json={"parent": "A"}).json()
    assert branch == {
        "classes": [{"id": "A1", "name": "Bread", "children": 0, "below": 0}],
        "more": 0,
    }

    rows = upload(client, "my --text rows.csv", "words,code\ncrème brûlée,A1\n".encode("cp1252"))
    detail = client.post(f"uploads/{rows}/table", json={}).json()["detail"]
    assert detail.startswith("my --text rows.csv is not UTF-8")
    assert detail.endswith("Choose its alphabet, or encoding, below.")
    assert str(folder) not in detail
    body = {"encoding": "cp1252", "taxonomy": {"upload": codes, "options": reading["options"]}}
    table = client.post(f"uploads/{rows}/table", json=body).json()
    assert table["rows"] == [["crème brûlée", "A1"]]
    assert table["guess"] == {"id": None, "text": ["words"], "labels": {"": "code"}}
