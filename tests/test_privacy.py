"""Nothing leaves the machine unasked, and a published model can do without its rare words."""

import os
import subprocess
import sys

import pytest
from support.serving import in_process

import metatd

pytestmark = pytest.mark.usefixtures("shop_files")
QUERY = {"queries": '{"q": {"query": "goat"}}'}


def test_an_encoder_writes_no_device_id(encoder_folder, tmp_path):
    """ONNX Runtime stores one in the home folder before it contacts its maker."""
    (home := tmp_path / "home").mkdir()
    # It keeps quiet by itself where a variable says that this is a build machine.
    kept = ("PATH", "PYTHONPATH", "SYSTEMROOT")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment["HOME"] = str(home)
    command = [sys.executable, "-m", "metatd", "train", "test.csv", "-o", "m"]
    subprocess.run([*command, "--embeddings", encoder_folder], env=environment, check=True)
    assert list(home.rglob("*")) == []


@pytest.mark.parametrize(
    "origin, is_allowed",
    [
        ("http://127.0.0.1:3333", True),
        ("http://localhost:3333", True),
        ("https://refine.example.org", True),
        ("https://example.org", False),
        ("http://localhost.example.org", False),
        ("null", False),
    ],
)
def test_only_this_machines_pages_and_named_sites_may_reconcile(origin, is_allowed):
    with in_process("shop.metatd", allow_origin="https://refine.example.org") as client:
        answer = client.get("reconcile/shop", params=QUERY, headers={"Origin": origin})
    assert answer.status_code == (200 if is_allowed else 403)
    assert answer.headers.get("access-control-allow-origin") == (origin if is_allowed else None)


def test_another_site_cannot_reconcile_by_default():
    with in_process("shop.metatd") as client:
        answer = client.post(
            "reconcile/shop", data=QUERY, headers={"Origin": "https://example.org"}
        )
        as_script = client.get("reconcile/shop", params=QUERY | {"callback": "steal"})
    assert answer.status_code == 403
    assert not as_script.text.startswith("steal")


@pytest.mark.parametrize("setting", [{"url": "https://example.org/c"}, {"allow_host": "codes.lan"}])
def test_a_public_name_needs_a_token(setting):
    with (
        pytest.raises(metatd.InputError, match="needs a token"),
        in_process("shop.metatd", **setting),
    ):
        pass
    with in_process("shop.metatd", token="a-secret", **setting) as client:
        assert client.get("info").status_code == 401


def test_a_proxy_that_nobody_mentioned_gets_nothing_without_a_token():
    with in_process("shop.metatd") as client:
        assert client.get("info", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 403


@pytest.mark.parametrize("options", [{}, {"effort": "thorough"}, {"method": "beam"}])
def test_min_rows_leaves_no_trace_of_a_rare_name(shop, options):
    """Three near copies count as one row."""

    def scores(name, **more):
        texts = [f"{shop.texts[0]} {name} {number}" for number in range(3)] + shop.texts
        labels = shop.labels[:1] * 3 + shop.labels
        model = metatd.train(texts, labels, shop.taxonomy, **options, **more)
        return model.classify("Wojciechowski").suggestions

    assert scores("Wojciechowski", neighbours=False)[0].id == shop.labels[0]
    assert scores("Wojciechowski", min_rows=2) == scores("Fairweather", min_rows=2)


def test_min_rows_keeps_the_code_lists_words():
    taxonomy = [
        {"id": "a", "parent": "", "name": "quince"},
        {"id": "b", "parent": "", "name": "saw"},
    ]
    texts = ["ripe fruit", "quince fruit", "sharp tool", "saw tool"]
    model = metatd.train(texts, ["a", "a", "b", "b"], taxonomy, min_rows=2)
    found = model.predict(["quince", "saw", "fruit", "tool"])
    assert [prediction.labels for prediction in found] == [["a"], ["b"], ["a"], ["b"]]
    with pytest.raises(metatd.InputError, match="keep_examples"):
        metatd.train(texts, ["a", "a", "b", "b"], min_rows=2, keep_examples=True)
