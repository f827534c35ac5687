import http.client
from urllib.parse import urlsplit

import httpx
import pytest
from support.serving import in_process, serving

from metatd.server.errors import flags_as_fields
from metatd.server.limits import MAX_BODY_BYTES
from metatd.server.routes.predict import PredictSettings
from metatd.server.sites import SitePolicy


@pytest.fixture(scope="module")
def client(model_file):
    with (
        serving(model_file) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        yield client


def test_it_listens_on_loopback_and_describes_itself(client, vague_model):
    assert client.base_url.host == "127.0.0.1"
    assert client.get("health").json() == {"status": "ok", "review": False}
    assert client.get("info").json() == vague_model.info()
    routes = client.get("openapi.json").json()["paths"]
    assert {"/classify", "/predict", "/info", "/taxonomy/{id}"} <= set(routes)
    assert not any(route.startswith(("/queue", "/review")) for route in routes)


def test_its_answers_are_the_librarys(client, vague_model, vague_shop):
    texts = [*vague_shop.test_texts[:99], ""]
    options = {"top": 3, "precision": 0.9, "back_off": True, "exclude": ["21"]}
    expected = [prediction.to_dict() for prediction in vague_model.predict(texts, **options)]
    assert (
        client.post("predict", json={"texts": texts, **options}).json()["predictions"] == expected
    )
    assert (
        client.post("classify", json={"text": {"text": texts[0]}, **options}).json() == expected[0]
    )
    explained = client.post("classify", json={"text": texts[0], "explain": True}).json()
    assert explained["explanations"] == vague_model.explain(texts[0], top=5)
    assert client.post("predict", json={"texts": []}).json()["predictions"] == []


def test_nulls_are_defaults_and_unknown_fields_are_named(client, vague_shop):
    text = vague_shop.test_texts[0]
    plain = client.post("classify", json={"text": text}).json()
    nulls = dict.fromkeys(["top", "within", "precision", "back_off", "explain", "note"])
    assert client.post("classify", json={"text": text, **nulls}).json() == plain
    extra = client.post("classify", json={"text": {"text": text, "tags": [1]}, "precison": 0.9})
    assert extra.json() == plain | {
        "warnings": ["Ignored what is not known here: 'precison', 'tags'."]
    }
    for texts in ([None, text], [None, {"text": text}]):
        found = client.post("predict", json={"texts": texts}).json()["predictions"]
        assert found == [{"labels": [], "suggestions": []}, plain]


def test_classes_are_looked_up_and_searched_for(client, vague_shop):
    found = client.get("taxonomy/12").json()
    assert [child["id"] for child in found["children"]] == ["120", "121", "122"]
    assert [up["id"] for up in found["path"]] == ["1"]
    word = vague_shop.taxonomy.name("301").split()[1].upper()
    assert [hit["id"] for hit in client.get("taxonomy", params={"q": word}).json()] == ["301"]
    assert [hit["id"] for hit in client.get("taxonomy").json()] == ["0", "1", "2", "3"]
    assert client.get("taxonomy/9").status_code == 404


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"text": 1}',
        b'{"txet": "a"}',
        b'{"text": {"title": "a"}}',
        b'{"text": "\\ud800"}',
        b'{"text": {"text": ["a"]}}',
        b'{"text": {"text": NaN}}',
        b'{"text": "a", "\\ud800": 1, "top": -1}',
        b'{"text": "a", "top": -1}',
        b'{"text": "a", "precision": NaN}',
        b'{"text": "a", "back_off": true}',
        b'{"text": "a", "within": ["nowhere"]}',
        b'{"text": "' + b"a" * 100_001 + b'"}',
    ],
    ids=lambda body: ascii(body[:40]),
)
def test_a_malformed_request_gets_a_short_4xx(client, body):
    response = client.post("classify", content=body, headers={"content-type": "application/json"})
    assert response.status_code in (400, 422)
    assert len(response.json()["detail"]) < 400


def test_an_error_names_a_requests_field_and_an_operators_flag(client):
    detail = client.post("classify", json={"text": "a", "back_off": True}).json()["detail"]
    assert "precision 0.9" in detail and "--" not in detail
    for field in PredictSettings.model_fields:
        assert flags_as_fields(f"Give --{field.replace('_', '-')}.") == f"Give {field}."
    for_the_operator = "The model's class '--top' needs --calibrate."
    assert flags_as_fields(for_the_operator) == for_the_operator


def test_an_oversized_request_is_refused_before_it_is_sent(client):
    assert client.post("predict", json={"texts": ["a"] * 1001}).status_code == 422
    connection = http.client.HTTPConnection(urlsplit(str(client.base_url)).netloc, timeout=20)
    headers = {"content-type": "application/json", "content-length": MAX_BODY_BYTES + 1}
    connection.request("POST", "/classify", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    unannounced = iter([b" " * (MAX_BODY_BYTES + 1)])
    headers = {"content-type": "application/json"}
    assert client.post("classify", content=unannounced, headers=headers).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "codes.example"}, 200),
        # A proxy may pass the host on whole, without its port, or not at all.
        ({"host": "desk.example:8443", "origin": "https://desk.example:8443"}, 200),
        ({"host": "desk.example", "origin": "https://desk.example:8443"}, 200),
        ({"origin": "https://desk.example:8443"}, 200),
        ({"origin": "https://codes.example"}, 200),
        ({"origin": "https://codes.example:8443"}, 403),
        ({"origin": "https://desk.example"}, 403),
        ({"host": "other.example"}, 400),
        ({"host": "localhost.other.example"}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_other_hosts_and_origins_are_refused(model_file, headers, status):
    names = ["codes.example", "desk.example:8443"]
    with in_process(model_file, allow_host=names, token="secret") as client:
        client.headers["authorization"] = "Bearer secret"
        assert client.post("classify", json={"text": "a"}, headers=headers).status_code == status


def test_an_allowed_site_gets_a_preflight_but_still_needs_the_token(model_file):
    site = "https://desk.example"
    preflight = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization, content-type",
    }
    with in_process(model_file, allow_origin=site, token="secret") as client:
        client.headers["origin"] = site
        approval = client.options("classify", headers=preflight)
        assert approval.is_success and approval.headers["access-control-allow-origin"] == site
        wrong_host = client.options("classify", headers=preflight | {"host": "other.example"})
        assert wrong_host.status_code == 400
        assert client.options("classify").status_code == 401

        refusal = client.post("classify", json={"text": "a"})
        assert refusal.status_code == 401
        assert refusal.headers["access-control-allow-origin"] == site
        client.headers["authorization"] = "Bearer secret"
        response = client.post("classify", json={"text": "a"})
        assert response.is_success
        assert response.headers["access-control-expose-headers"] == "metatd-model"


def test_another_address_needs_a_token(refused, model_file):
    assert "needs a token" in refused("serve", model_file, "--host", "0.0.0.0")
    everywhere = SitePolicy(host="0.0.0.0")
    assert everywhere.allows_host("192.0.2.7:8000")
    assert not everywhere.allows_host("other.example")


def test_a_token_guards_all_but_the_pages_own_files(model_file):
    with (
        serving(model_file, "--token", "secret") as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        assert [client.get(r).status_code for r in ("", "info", "taxonomy")] == [200, 401, 401]
        for token, status in (("secre", 401), ("secret", 200)):
            client.headers["authorization"] = f"Bearer {token}"
            assert client.post("classify", json={"text": "a"}).status_code == status


def test_a_port_in_use_is_a_clear_error(refused, client, model_file):
    assert "Cannot listen" in refused("serve", model_file, "--port", client.base_url.port)
