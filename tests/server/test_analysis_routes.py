"""The overview, audit, totals and edition, as the app's pages ask for them."""

import time
from collections import Counter

import pytest
from support.opening import app_in_process, bearer, upload
from support.projects import SHOP, new_project
from support.shop import write_csv


@pytest.fixture
def client(tmp_path):
    with app_in_process(new_project(tmp_path / "year", coded=400).folder) as client:
        client.headers.update(bearer(client.run_token))
        yield client


def finished(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 202, response.text
    job = response.json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.05)
        job = client.get(f"project/jobs/{job['id']}").json()
    return job


def test_the_overview_and_totals(client):
    [month] = client.get("project/overview").json()["months"]
    assert (month["taxonomy"], month["rows"], month["checks"]) == ("shelf", 400, 0)
    result = finished(client, "batches/history/shelf/totals", depth=1, weight=None)["result"]
    true = Counter(label[0] for label in SHOP.labels[:400])
    assert {row["id"]: row["estimate"] for row in result["classes"]} == true
    error = finished(client, "batches/history/shelf/totals", weight="price")["error"]
    assert "no column 'price'" in error
    assert "--" not in error
    assert client.post("batches/may/shelf/totals", json={}).status_code == 404


def test_an_audit(client):
    path = "project/taxonomies/shelf/audit"
    assert client.get(path).status_code == 404
    assert finished(client, path)["state"] == "done"
    found = client.get(path).json()
    assert found["rows_audited"] == 400
    for finding in found["findings"]:
        record = client.get(f"batches/history/records/{finding['row']}").json()
        assert record["codes"]["shelf"]["current"]["key"] == finding["key"]


def test_an_edition(client, tmp_path):
    header, *classes = SHOP.taxonomy_rows()
    renumbered = [(f"9{id}", parent and f"9{parent}", name) for id, parent, name in classes]
    write_csv(tmp_path / "list.csv", [header, *renumbered])
    write_csv(tmp_path / "map.csv", [("old", "new"), *((id, f"9{id}") for id in SHOP.taxonomy)])
    path = "project/taxonomies/shelf/edition"
    files = {
        "upload": upload(client, tmp_path / "list.csv"),
        "concordance": upload(client, tmp_path / "map.csv"),
    }
    assert "already has" in client.post(path, json={"name": "Shelf", **files}).json()["detail"]
    error = finished(client, path, name="next", **files | {"concordance": files["upload"]})["error"]
    assert "list.csv has no column" in error
    assert "--" not in error
    assert "400 carried over" in finished(client, path, name="next", **files)["result"]["summary"]
    [record] = client.get("project/history", params={"id": "h0"}).json()["records"]
    assert record["codes"]["next"]["labels"][0]["id"] == f"9{SHOP.labels[0]}"
    assert record["events"][-1]["text"].startswith("A concordance made 9")
