"""Who may use a project's app, and in which role."""

import getpass

import pytest
from support.opening import app_in_process, bearer
from support.serving import in_process
from support.shop import write_csv

import metatd


@pytest.fixture
def client(tmp_path):
    with app_in_process(tmp_path / "project") as client:
        yield client


def add(client, name, role):
    response = client.post("team", json={"name": name, "role": role})
    assert response.is_success, response.text
    return bearer(response.json()["token"])


def reviewers_file(folder, *roles):
    rows = [(f"P{n}", f"token-of-{n}", role) for n, role in enumerate(roles)]
    write_csv(folder / "people.csv", [("Name", "Token", "Role"), *rows])
    return folder / "people.csv"


def test_a_lone_user_has_both_roles_and_a_name(client):
    me = client.get("me").json()
    assert (me["name"], me["role"], me["can_rename"]) == (getpass.getuser(), "supervisor", True)
    assert client.get("me?reviewer=Ann").json()["name"] == "Ann"
    assert client.get("team").json() == {"members": [], "managed": True, "reachable": False}
    assert client.get("me", headers={"x-forwarded-for": "192.0.2.7"}).status_code == 403


def test_the_first_member_closes_the_app_at_once_and_for_good(tmp_path):
    with app_in_process(tmp_path) as client:
        assert client.post("team", json={"name": "Bo", "role": "coder"}).status_code == 422
        ann = add(client, " Ann  Lee ", "supervisor")
        assert [client.get(path).status_code for path in ("me", "team", "health")] == [401] * 3
        assert client.get("ready").is_success and client.get("parts.js").is_success
        earlier_link = bearer(client.run_token)
    with app_in_process(tmp_path) as client:
        assert client.get("me").status_code == 401
        assert client.get("me", headers=earlier_link).status_code == 401
        assert client.get("team", headers=bearer(client.run_token)).is_success
        me = client.get("me?reviewer=Bo", headers=ann).json()
        assert (me["name"], me["can_rename"]) == ("Ann Lee", False)
    token = ann["authorization"].split()[1].encode()
    assert not any(token in path.read_bytes() for path in tmp_path.iterdir() if path.is_file())


def test_a_removed_member_is_shut_out_and_coders_keep_a_supervisor(client):
    def remove(name):
        return client.post("team/remove", json={"name": name})

    client.headers.update(add(client, "Ann", "supervisor"))
    bo = add(client, "Bo", "coder")
    assert client.get("me", headers=bo).json()["role"] == "coder"
    assert "only supervisor" in remove("Ann").json()["detail"]
    assert "not in the team" in remove("Cy").json()["detail"]
    assert remove("Bo").json()["members"] == [{"name": "Ann", "role": "supervisor"}]
    assert client.get("me", headers=bo).status_code == 401
    assert remove("Ann").is_success
    assert client.get("me").json()["can_rename"]


@pytest.mark.parametrize("name", ["", " ", "ANN", "a\0b", "x" * 101])
def test_a_name_must_be_new_and_legible(client, name):
    client.headers.update(add(client, "Ann", "supervisor"))
    assert client.post("team", json={"name": name}).status_code == 422
    assert len(client.get("team").json()["members"]) == 1


def test_a_shared_token_gives_both_roles_only_until_people_are_named(tmp_path):
    with app_in_process(tmp_path, token="shared") as client:
        assert client.get("me").status_code == 401
        client.headers.update(bearer("shared"))
        add(client, "Ann", "supervisor")
        assert client.get("me").status_code == 401
        assert client.get("health").is_success and client.get("metrics").is_success


def test_an_app_that_others_can_reach_is_never_without_a_token(tmp_path):
    with app_in_process(tmp_path, allow_host="codes.example") as client:
        assert client.get("me").status_code == 401
        client.headers.update(bearer(client.run_token))
        assert client.get("me").json()["name"] == ""
        add(client, "Ann", "supervisor")
        assert client.post("team/remove", json={"name": "Ann"}).json()["reachable"]
        assert client.get("me", headers=bearer("")).status_code == 401


def test_a_file_of_reviewers_gives_the_roles_and_replaces_the_team(tmp_path):
    with app_in_process(tmp_path / "project") as client:
        ann = add(client, "Ann", "supervisor")
    people = reviewers_file(tmp_path, "", "Coder", " Supervisor")
    with app_in_process(tmp_path / "project", reviewers=people) as client:
        roles = [client.get("me", headers=bearer(f"token-of-{n}")).json()["role"] for n in range(3)]
        assert roles == ["coder", "coder", "supervisor"]
        assert client.get("me", headers=ann).status_code == 401
        client.headers.update(bearer("token-of-2"))
        assert not client.get("team").json()["managed"]
        assert client.post("team", json={"name": "Cy"}).status_code == 409


@pytest.mark.parametrize(("role", "cause"), [("", "no supervisor"), ("boss", "row 2.*'boss'")])
def test_the_app_needs_a_supervisor_but_serve_has_no_roles(tmp_path, model_file, role, cause):
    people = reviewers_file(tmp_path, role)
    with pytest.raises(metatd.InputError, match=cause):
        metatd.open(tmp_path / "project", reviewers=people, port=0, browser=False)
    with in_process(model_file, reviewers=people) as client:
        assert client.get("info", headers=bearer("token-of-0")).is_success
