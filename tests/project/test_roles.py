"""What a coder may do in the app. Any route that is not listed here must refuse them."""

import re

import pytest
from support.opening import FILE, app_in_process, as_seen, bearer, upload
from support.projects import SHOP, rows

QUEUE = "/batches/{batch}/{name}/queue"
FOR_CODERS = {
    "GET /me",
    "GET /health",
    "GET /ready",
    "GET /metrics",
    "GET /project",
    "GET /project/jobs/{id}",
    "GET /project/history",
    "GET /project/overview",
    "GET /project/taxonomies/{name}/versions/{number}/changes",
    "GET /batches/{batch}/records/{row}",
    "GET /batches/{batch}/{name}/taxonomy",
    "GET /batches/{batch}/{name}/taxonomy/{id}",
    "POST /batches/{batch}/next",
    f"GET {QUEUE}",
    f"GET {QUEUE}/rows",
    f"GET {QUEUE}/rows/{{key}}",
    f"POST {QUEUE}/next",
    f"POST {QUEUE}/decisions",
    f"POST {QUEUE}/undo",
}
PARAMETERS = {"batch": "march", "name": "shelf", "key": "0" * 16}


@pytest.fixture
def team(project, tmp_path):
    """A client with no token, and the headers of a supervisor and three coders."""
    with app_in_process(tmp_path / "year") as client:
        headers = {}
        for name in ("Sue", "Ann", "Bo", "Cy"):
            member = {"name": name, "role": "coder" if headers else "supervisor"}
            added = client.post("team", json=member, headers=headers.get("Sue"))
            headers[name] = bearer(added.json()["token"])
        yield client, headers


def test_every_route_needs_a_token_and_all_but_the_coders_a_supervisor(team, project):
    client, headers = team
    paths = client.get("openapi.json", headers=headers["Sue"]).json()["paths"]
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    routes.append(("GET", f"{QUEUE}/finished"))
    assert len(routes) > len(FOR_CODERS) + 10
    before = project.status()

    def status(method, path, token):
        url = re.sub(r"\{(\w+)\}", lambda match: PARAMETERS.get(match[1], "1"), path)
        kind = FILE if path == "/uploads" else {"content-type": "application/json"}
        return client.request(method, url, content=b"{}", headers=kind | token).status_code

    for method, path in routes:
        route = f"{method} {path}"
        assert status(method, path, {}) == (200 if path == "/ready" else 401), route
        if route in FOR_CODERS:
            assert status(method, path, headers["Ann"]) in (200, 404, 409, 422), route
        else:
            assert status(method, path, headers["Ann"]) == 403, route
    assert project.status() == before
    for method, path in routes:
        assert status(method, path, headers["Sue"]) in (200, 202, 404, 409, 422), path


def test_a_coder_settles_no_dispute_and_goes_by_no_other_name(team, project):
    client, headers = team
    project.change("shelf", double_share=1)
    project.add_batch(rows(["no known word"], "d"), name="twice")
    queue = "batches/twice/shelf/queue"

    def post(name, path, **body):
        return client.post(path, json={"reviewer": "Sue", **body}, headers=headers[name])

    def decide(name, label):
        [row] = client.get(f"{queue}/rows", headers=headers[name]).json()["rows"]
        return post(name, f"{queue}/decisions", rows=[as_seen(row)], labels=[label])

    assert decide("Ann", "000").is_success and decide("Bo", "001").is_success
    assert decide("Cy", "000").status_code == 403
    assert decide("Ann", "002").status_code == 409
    for path in (f"{queue}/next", "batches/twice/next"):
        assert post("Cy", path, disputes=True).status_code == 403
    assert post("Sue", f"{queue}/next", disputes=True).json()["current"]["status"] == "disputed"
    ruling = decide("Sue", "001").json()["batch"]
    assert decide("Cy", "000").status_code == 403
    assert post("Cy", f"{queue}/undo", batch=ruling).status_code == 409

    [row] = project.export("twice").to_dicts()
    assert (row["shelf_label"], row["shelf_by"]) == ("001", "Ann|Bo|Sue")


def test_a_later_batchs_preview_knows_the_projects_columns_and_codes(team):
    client, headers = team
    client.headers.update(headers["Sue"])
    pairs = zip(SHOP.texts[:20], SHOP.labels[:20], strict=True)
    lines = ["text,remarks,earlier", *(f"a,{t},{x}" for t, x in pairs)]
    id = upload(client, "april.csv", "\n".join(lines).encode())
    guess = client.post(f"uploads/{id}/table", json={}).json()["guess"]
    assert (guess["text"], guess["labels"]) == (["text"], {"shelf": "earlier"})
