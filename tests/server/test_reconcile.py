"""The Reconciliation Service API, through a real client and by hand."""

import json

import pandas as pd
import pytest
from reconciler import reconcile
from support.serving import MARKUP, client_of, model_with_markup, serving
from support.shop import write_csv

OPENREFINE = "http://127.0.0.1:3333"


@pytest.fixture(scope="module")
def address(model_file, vague_shop):
    folder = model_file.parent
    model_with_markup().save(folder / "odd.metatd")
    write_csv(folder / "queue.csv", [("text",), *zip(vague_shop.test_texts[:5])])
    write_csv(folder / "rules.csv", [("pattern", "label", "status"), ("* rodeo", "120", "auto")])
    flags = [
        "--review",
        folder / "queue.csv",
        "--ledger",
        folder / "l.db",
        "--rules",
        folder / "rules.csv",
    ]
    with serving(model_file, folder / "odd.metatd", *flags) as address:
        yield address


@pytest.fixture
def client(address):
    with client_of(address) as client:
        yield client


def ask(client, name="shop", **query):
    form = {"queries": json.dumps({"q": query})}
    return client.post(f"reconcile/{name}", data=form).json()["q"]["result"]


@pytest.mark.parametrize(("query", "precision"), [("", 0.9), ("?precision=0.7", 0.7)])
def test_a_match_is_an_automatic_answer(
    address, vague_model, vague_shop, no_proxy, query, precision
):
    texts = list(dict.fromkeys(vague_shop.test_texts[:120]))
    found = reconcile(pd.Series(texts), reconciliation_endpoint=f"{address}reconcile/shop{query}")
    expected = vague_model.predict(texts, precision=precision)
    assert found["input_value"].tolist() == texts
    assert found["id"].tolist() == [prediction.labels[0] for prediction in expected]
    assert found["match"].tolist() == [prediction.status == "auto" for prediction in expected]
    assert 0 < found["match"].sum() < len(texts)


def test_a_query_by_get_or_post_with_a_limit_and_a_type(client, vague_shop):
    text = vague_shop.test_texts[0]
    found = ask(client, query=text, limit=7, type=None)
    assert len(found) == 7 and not any(hit["match"] for hit in found[1:])
    assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
    queries = json.dumps({"a": {"query": text, "limit": 7}, "b": {"query": "unheard of"}})
    answer = client.get("reconcile/shop", params={"queries": queries}).json()
    assert answer == {"a": {"result": found}, "b": {"result": []}}
    [anything] = client.get("reconcile/shop").json()["defaultTypes"]
    assert ask(client, query=text, limit=7, type=anything["id"]) == found
    assert {hit["id"][:2] for hit in ask(client, query=text, type=["12", "30"])} <= {"12", "30"}


def test_a_rule_matches_and_an_id_is_only_a_candidate(client):
    assert [(hit["id"], hit["match"]) for hit in ask(client, query="a rodeo")] == [("120", True)]
    assert [(hit["id"], hit["match"]) for hit in ask(client, query="301")] == [("301", False)]
    assert ask(client, query="301", type="1") == []
    assert not any(hit["match"] for hit in ask(client, "odd", query="soft conference"))


def test_the_manifest_leads_to_suggestions_previews_and_properties(client, address):
    manifest = client.get("reconcile/odd").json()
    assert manifest["versions"] == ["0.2"]

    def offered(service, **query):
        assert service["service_url"].startswith(address)
        return client.get(service["service_url"] + service["service_path"], params=query).json()

    [found] = offered(manifest["suggest"]["entity"], prefix="PEA")["result"]
    assert found == {"id": "pears", "name": "Pears", "description": "Food > pears"}
    assert offered(manifest["suggest"]["entity"], prefix="pea", cursor=1)["result"] == []
    assert offered(manifest["suggest"]["type"], prefix="too")["result"][0]["id"] == "tools"
    assert offered(manifest["suggest"]["property"], prefix="anc")["result"][0]["id"] == "ancestors"
    assert offered(manifest["extend"]["propose_properties"])["properties"][-1]["id"] == "level_2"
    page = client.get(manifest["preview"]["url"].replace("{{id}}", "a%2F1"))
    assert "Apples &lt;img" in page.text and MARKUP not in page.text
    assert "frame-ancestors 'self' localhost:*" in page.headers["content-security-policy"]


def test_a_class_is_extended_with_its_name_and_ancestors(client, vague_shop):
    wanted = ["name", "ancestors", "level_1", "uri"]
    extend = json.dumps({"ids": ["301", "gone"], "properties": [{"id": id} for id in wanted]})
    answer = client.post("reconcile/shop", data={"extend": extend}).json()
    top, shelf, leaf = (
        {"id": id, "name": vague_shop.taxonomy.name(id)} for id in ("3", "30", "301")
    )
    assert [column["id"] for column in answer["meta"]] == wanted
    assert answer["rows"] == {
        "301": {
            "name": [{"str": leaf["name"]}],
            "ancestors": [top, shelf],
            "level_1": [top],
            "uri": [],
        },
        "gone": {id: [] for id in wanted},
    }


@pytest.mark.parametrize(
    "form",
    [
        {"queries": "{"},
        {"queries": "[]"},
        {"queries": '{"q": {"query": "a", "limit": 0}}'},
        {"queries": '{"q": {"query": "a", "type": "nowhere"}}'},
        {"extend": '{"ids": ["301"], "properties": [{"id": "colour"}]}'},
    ],
)
def test_a_bad_call_is_refused_in_words_that_openrefines_page_can_read(client, form):
    response = client.post("reconcile/shop", data=form, headers={"origin": OPENREFINE})
    assert response.status_code == 422
    assert response.headers["access-control-allow-origin"] == OPENREFINE
    assert response.json()["detail"]


def test_a_page_of_this_machine_can_reconcile_and_do_nothing_else(client):
    client.headers["origin"] = OPENREFINE
    asking = {"access-control-request-method": "POST"}
    for response in (
        client.post("reconcile/shop", data={"queries": "{}"}),
        client.options("reconcile/shop", headers=asking),
    ):
        assert response.is_success and response.headers["access-control-allow-origin"] == OPENREFINE
    for route in ("queue/rows", "info", "metrics", "v1/projects", "reconcile-not"):
        assert "access-control-allow-origin" not in client.get(route).headers
    assert client.get("reconcile/%2e%2e/queue/rows").status_code in (403, 404)
    for route in ("queue/decisions", "queue/next", "classify"):
        assert client.options(route, headers=asking).status_code == 403
        assert client.post(route, json={"labels": ["120"]}).status_code == 403
    del client.headers["origin"]
    assert client.get("queue").json()["counts"]["decided"] == 0
