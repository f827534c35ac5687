"""Several models, replaced files, workers, metrics, logs, proxies, limits and stopping."""

import asyncio
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.exceptions import HTTPException
from support.reviewing import Reviewer
from support.serving import client_of, serving, started
from support.shop import write_csv
from support.systems import needs_posix

import metatd
from metatd.data.documents import Texts
from metatd.server import registry
from metatd.server.batching import RequestBatcher
from metatd.server.limits import RequestLimits
from metatd.server.monitoring import Monitor
from metatd.server.registry import LoadedModel, ModelRegistry, ModelSlot
from metatd.server.settings import ModelSource
from metatd.storage import file

pytestmark = pytest.mark.slow

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


def save_model(label, path):
    """Saves a model that gives "apple" that label. Returns its id."""
    metatd.train(["apple", "saw"], [label, "tool"]).save(path)
    return file.identity_of(path)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def samples(text):
    """Each metric's value, by its name and its labels' values."""
    values = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = [sample.labels[name] for name in sorted(sample.labels)]
            values[sample.name, *labels] = sample.value
    return values


def test_each_model_answers_under_its_name(cli, refused):
    ids = [save_model("fruit", "first.metatd"), save_model("Obst", "zwölf.metatd")]
    write_csv("rules.csv", [("pattern", "label"), ("hammer", "tool")])
    with serving("first.metatd", "zwölf.metatd", "--rules-for", "zwölf=rules.csv") as address:
        client = client_of(address)
        rules = file.identity_of("rules.csv")
        models = client.get("models").json()
        listed = [(model["name"], model["id"], model["rules"]) for model in models]
        assert listed == [("first", ids[0], None), ("zwölf", ids[1], rules)]
        responses = [
            client.post("predict", json={"texts": ["apple", "hammer"]}, params=params)
            for params in ({}, {"model": "zwölf"})
        ]
        labels = [
            [prediction["labels"] for prediction in response.json()["predictions"]]
            for response in responses
        ]
        assert labels == [[["fruit"], []], [["Obst"], ["tool"]]]
        assert [response.headers["metatd-model"] for response in responses] == [
            f"first; id={ids[0]}",
            f"zw%C3%B6lf; id={ids[1]}; rules={rules}",
        ]
        assert client.get("info?model=third").status_code == 404
    assert ids[0] in cli("info", "first.metatd").out
    assert "named after their files" in refused("serve", "first.metatd", "./first.metatd")
    assert "NAME=FILE" in refused("serve", "first.metatd", "--rules-for", "rules.csv")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_is_replaced_under_load_and_no_request_is_lost(tmp_path, workers):
    labels = {save_model(label, tmp_path / label): label for label in ("old", "moved", "copied")}
    path = tmp_path / "m.metatd"
    path.write_bytes((tmp_path / "old").read_bytes())
    seen = []
    done = threading.Event()

    def keep_asking():
        with client_of(address) as client:
            while not done.wait(0.005):
                answer = client.post("classify", json={"text": "apple"})
                seen.append(labels[answer.headers["metatd-model"].partition("=")[2]])
                assert answer.json()["labels"] == [labels[answer.headers["metatd-model"][-16:]]]

    def failures():
        return samples(client_of(address).get("metrics").text).get(
            ("metatd_reloads_total", "m", "failed")
        )

    with started(path, "--workers", workers) as (process, address), ThreadPoolExecutor() as pool:
        askers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            (tmp_path / "moved").replace(path)
            eventually(lambda: seen[-20:] == ["moved"] * 20)
            path.write_bytes((tmp_path / "copied").read_bytes()[:-40])  # In place, as cp does.
            eventually(lambda: failures() == workers)
            assert set(seen[-20:]) == {"moved"}
            path.write_bytes((tmp_path / "copied").read_bytes())
            eventually(lambda: seen[-20:] == ["copied"] * 20)
        finally:
            done.set()
        assert [asker.result() for asker in askers] == [None] * 4
        counted = samples(client_of(address).get("metrics").text)
        assert counted["metatd_answers_total", "m", "none"] == len(seen)
        process.terminate()
        assert "is a damaged model" in process.stderr.read()
        assert process.wait() == (sys.platform == "win32")  # There, terminate gives no warning.


def test_rules_and_a_model_change_only_to_a_pair_that_fits(tmp_path, caplog):
    model = tmp_path / "m"
    rules = tmp_path / "rules.csv"
    save_model("fruit", model)
    write_csv(rules, [("pattern", "label"), ("pear", "fruit")])
    slot = ModelSlot(ModelSource(str(model), rules=str(rules)), shared_folder=None)
    outcomes = []

    def labels_after_reload():
        if slot.has_changed():
            slot.reload(lambda name, succeeded: outcomes.append(succeeded))
        assert not slot.has_changed()
        ranked = slot.model.predictor().answer(Texts((("pear",),))).ranked
        return [slot.model.pipeline.taxonomy.ids[number] for number in ranked[0]]

    assert (labels_after_reload(), outcomes) == (["fruit"], [])
    save_model("Obst", model)  # The rules name a class that it lacks.
    assert (labels_after_reload(), outcomes) == (["fruit"], [False])
    write_csv(rules, [("pattern", "label"), ("pear", "Obst")])
    assert (labels_after_reload(), outcomes) == (["Obst"], [False, True])
    model.unlink()
    write_csv(rules, [("pattern", "label"), ("pear", "tool")])
    assert (labels_after_reload(), outcomes) == (["tool"], [False, True, False, True])
    assert "Still serving m; id=" in caplog.text


@pytest.mark.parametrize("is_symlink", [False, pytest.param(True, marks=needs_posix)])
def test_events_alone_reveal_each_way_of_replacing_a_file(tmp_path, monkeypatch, is_symlink):
    monkeypatch.setattr(registry, "_RECHECK_SECONDS", 600)
    (tmp_path / "store").mkdir()
    target = tmp_path / "store" / "m"
    draft = tmp_path / "draft"
    first_id = save_model("first", target)
    path = target
    if is_symlink:
        path = tmp_path / "m"
        path.symlink_to(target)
    models = ModelRegistry([ModelSource(str(path))])
    outcomes = []

    with models.watching(lambda name, succeeded: outcomes.append(succeeded)):
        time.sleep(0.5)  # For the watch to begin.
        renamed_id = save_model("renamed", draft)
        draft.replace(target)
        eventually(lambda: models.get().id == renamed_id != first_id)

        overwritten_id = save_model("overwritten", draft)
        target.write_bytes(draft.read_bytes())
        eventually(lambda: models.get().id == overwritten_id)

        target.unlink()
        eventually(lambda: outcomes[-1] is False)
        assert models.get().id == overwritten_id
        restored_id = save_model("restored", target)
        eventually(lambda: models.get().id == restored_id)


@needs_posix
@pytest.mark.parametrize("has_events", [True, False])
def test_a_symlinked_folder_is_followed_to_its_new_target(tmp_path, monkeypatch, has_events):
    def fail_to_watch(*folders, **options):
        raise OSError("Too many watches")

    if not has_events:
        monkeypatch.setattr(registry.watchfiles, "watch", fail_to_watch)
    for release in ("1", "2"):
        (tmp_path / release).mkdir()
        save_model(release, tmp_path / release / "m")
    (tmp_path / "current").symlink_to(tmp_path / "1")
    path = tmp_path / "current" / "m"
    models = ModelRegistry([ModelSource(str(path))])

    with models.watching(lambda name, succeeded: None):
        time.sleep(0.5)  # For the watch to begin.
        (tmp_path / "next").symlink_to(tmp_path / "2")
        (tmp_path / "next").replace(tmp_path / "current")
        eventually(lambda: models.get().id == file.identity_of(tmp_path / "2" / "m"))
        newest_id = save_model("newest", tmp_path / "2" / "m")
        eventually(lambda: models.get().id == newest_id)


def test_requests_that_come_together_share_a_call_and_not_a_fault(
    model_file, vague_model, vague_shop
):
    model = LoadedModel("shop", "shop", file.read(model_file), id="0", modified=datetime.now())
    predictor = model.predictor(precision=0.9, within_column="top")
    monitor = Monitor(access_log=None, log_texts=False, shared_folder=None)
    batcher = RequestBatcher(monitor)
    texts = vague_shop.test_texts[:30]

    async def ask(top_classes):
        requests = [
            batcher.predict(model, predictor, Texts(((text,),), {"top": (top,)}))
            for text, top in zip(texts, top_classes, strict=False)
        ]
        return await asyncio.gather(*requests, return_exceptions=True)

    expected = [([prediction], []) for prediction in vague_model.predict(texts, precision=0.9)]
    assert asyncio.run(ask([""] * 30)) == expected
    assert samples(monitor.metrics().decode())["metatd_batches_total", "shop"] == 1
    first, fault, third = asyncio.run(ask(["", "nowhere", ""]))
    assert (first, third) == (expected[0], expected[2])
    assert type(fault) is metatd.InputError


def test_metrics_count_answers_and_notice_drift(model_file, vague_model, vague_shop):
    texts = vague_shop.test_texts[:400]
    predictions = vague_model.predict(texts, precision=0.9)
    automatic = sum(prediction.status == "auto" for prediction in predictions)
    with serving(model_file) as address, client_of(address) as client:
        client.post("predict", json={"texts": texts, "precision": 0.9})
        client.get("taxonomy/nowhere")
        figures = samples(client.get("metrics").text)
        assert figures["metatd_answers_total", "shop", "auto"] == automatic
        assert figures["metatd_automatic_share", "shop"] == automatic / 400
        assert figures["metatd_request_seconds_count", "/predict"] == 1
        assert figures["metatd_requests_total", "/taxonomy/{id:path}", "404"] == 1
        assert figures["metatd_drifting", "shop"] == 0

        odd_texts = [f"{text.split()[0]} entirely unheard wording" for text in texts]
        client.post("predict", json={"texts": odd_texts * 2})
        figures = samples(client.get("metrics").text)
        assert figures["metatd_drifting", "shop"] == 1
        assert figures["metatd_drift_deviations", "shop", "known wording"] < -1

        for _ in range(3):
            client.post("predict", json={"texts": texts * 2})
        assert samples(client.get("metrics").text)["metatd_drifting", "shop"] == 0


@pytest.mark.parametrize("with_texts", [False, True])
def test_the_access_log_has_texts_only_if_asked(model_file, tmp_path, with_texts):
    log = tmp_path / "access.log"
    flags = ["--access-log", log, "--token", "hush"]
    if with_texts:
        flags.append("--log-texts")
    with serving(model_file, *flags) as address:
        client = client_of(address, headers={"authorization": "Bearer hush"})
        client.post("classify", json={"text": "secret\nline"})
        for route in ("taxonomy?q=secret", "taxonomy/secret", "secret"):
            client.get(route)
        eventually(lambda: log.read_text().count("\n") == 4)
    lines = log.read_text().splitlines()
    assert [("secret" in line, "hush" in line) for line in lines] == [(with_texts, False)] * 4
    first = json.loads(lines[0])
    assert (first["route"], first["status"], first["client"]) == ("/classify", 200, "127.0.0.1")
    assert first["model"] == f"shop; id={file.identity_of(model_file)}"


def test_behind_a_proxy_with_a_prefix(model_file, refused):
    url = "https://desk.example:8443/tools/codes"
    headers = {"host": "desk.example", "origin": "https://desk.example:8443"}
    headers["authorization"] = "Bearer secret"
    with serving(model_file, "--url", f"{url}/", "--token", "secret") as address:
        for prefix in ("", "tools/codes/"):  # The proxy takes it off, or does not.
            client = client_of(address + prefix, headers=headers)
            assert client.post("classify", json={"text": "a"}).status_code == 200
            assert "<title>metatd" in client.get("").text
            assert (
                client.get("reconcile/shop").json()["view"]["url"].startswith(f"{url}/reconcile/")
            )
            assert client.get("openapi.json").json()["servers"] == [{"url": url}]
        assert client.get(f"{address}tools/codes").headers["location"] == f"{url}/"
    assert "which is a route" in refused("serve", model_file, "--url", "https://localhost/v1")
    assert "must be like" in refused("serve", model_file, "--url", "desk.example/codes")


def test_limits_refuse_at_once_and_spare_the_probes(model_file):
    with serving(model_file, "--max-rate", 0.01, "--max-bytes", 50, "--token", "a") as address:
        client = client_of(address, headers={"authorization": "Bearer a"})
        large = client.post("v1/projects/shop/suggest", data={"text": "a" * 50})
        assert (large.status_code, large.text) == (413, "The limit for a request is 50 bytes.")
        hasty = client.get("info")
        assert hasty.status_code == 429 and 0 < int(hasty.headers["retry-after"]) <= 100
        assert client.get("info", headers={"x-forwarded-for": "192.0.2.7"}).status_code == 200
        assert [client.get(probe).status_code for probe in ("ready", "metrics")] == [200, 200]


def test_a_client_may_burst_and_then_keeps_to_the_rate(monkeypatch):
    limits = RequestLimits(max_rate=4)
    passed = []
    for tick in range(80):
        monkeypatch.setattr(time, "monotonic", lambda now=tick / 8: now)
        with suppress(HTTPException):
            limits.count_request("one")
            passed.append(tick)
    assert passed == [*range(17), *range(18, 80, 2)]


@needs_posix
def test_it_is_not_ready_without_its_ledger(model_file, tmp_path):
    with serving(model_file, "--ledger", tmp_path / "l.db", "--token", "secret") as address:
        assert client_of(address).get("ready").json() == {"status": "ready"}
        (tmp_path / "l.db").unlink()
        assert client_of(address).get("ready").status_code == 503


def is_listening(address):
    url = urlsplit(address)
    with socket.socket() as probe:
        return probe.connect_ex((url.hostname, url.port)) == 0


@needs_posix
def test_a_stop_lets_a_request_finish_and_leaves_nothing(model_file, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with started(model_file, "--workers", 2, "--ledger", tmp_path / "l.db") as (process, address):
        connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
        body = b'{"text": "a"}'
        headers = {"content-type": "application/json", "content-length": len(body)}
        connection.request("POST", "/classify", headers=headers | {"expect": "100-continue"})
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
        process.terminate()
        eventually(lambda: not is_listening(address))
        connection.send(body)
        assert (connection.getresponse().status, process.wait()) == (200, 0)
        connection.close()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["l.db", "scratch"]


def worker_ids(process):
    """The process ids of a service's living workers."""
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ids = set()
    for child in children:
        with suppress(OSError):  # It has just ended.
            if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes():
                ids.add(int(child))
    return ids


def mapped_models(process_id):
    """The inodes of the shared copies that a process has mapped."""
    lines = Path(f"/proc/{process_id}/maps").read_text().splitlines()
    return [line.split()[4] for line in lines if "/first" in line]


@on_linux
def test_workers_map_one_copy_and_a_dead_one_is_replaced(model_file):
    with started(model_file, "--workers", 2) as (process, address):
        first, second = worker_ids(process)
        [inode] = mapped_models(first)
        assert mapped_models(second) == [inode]
        assert mapped_models(process.pid) == []

        os.kill(first, signal.SIGKILL)
        assert "A worker ended with status -9" in process.stderr.readline()
        assert client_of(address).post("classify", json={"text": "a"}).is_success
        os.kill(second, signal.SIGTERM)
        assert "A worker ended with status -15" in process.stderr.readline()
        assert client_of(address).post("classify", json={"text": "a"}).is_success

        eventually(lambda: [mapped_models(id) for id in worker_ids(process)] == [[inode]] * 2)
        process.terminate()
        assert process.wait() == 0


@on_linux
@pytest.mark.usefixtures("cli")
def test_a_restarted_worker_reviews_with_the_first_model_or_says_why_it_cannot_start():
    save_model("old", "m")
    write_csv("queue.csv", [("text",), ("apple",)])
    flags = ["--workers", 2, "--review", "queue.csv", "--ledger", "l.db"]
    with started("m", *flags) as (process, address):
        save_model("new", "m")
        for worker in worker_ids(process):
            os.kill(worker, signal.SIGKILL)
        client = client_of(address)
        assert client.post("classify", json={"text": "apple"}).json()["labels"] == ["new"]
        assert Reviewer(client, "Ann").next()["suggestions"][0]["id"] == "old"

        Path("m").unlink()
        os.kill(min(worker_ids(process)), signal.SIGKILL)
        assert process.wait() == 1
        messages = process.stderr.read()
        assert "Error: Cannot read m" in messages and "could not start again" in messages


@on_linux
@pytest.mark.parametrize(("name", "status"), [("SIGHUP", 0), ("SIGINT", 130)])
def test_other_signals_stop_the_workers_too(model_file, name, status, request):
    # Under nohup the tests ignore SIGHUP, and the service would inherit that.
    number = signal.Signals[name]
    before = signal.signal(number, lambda *_: None)
    request.addfinalizer(lambda: signal.signal(number, before))
    with started(model_file, "--workers", 2) as (process, _):
        process.send_signal(number)
        assert process.wait(timeout=120) == status
        assert "Traceback" not in process.stderr.read()  # Which ends when the last worker has.


@on_linux
def test_no_worker_outlives_a_killed_service(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started(model_file, "--workers", 2) as (process, _):
        assert list(tmp_path.iterdir())
        process.kill()
        process.stderr.read()  # Which ends when the last of them has.
    assert not list(tmp_path.iterdir())


@needs_posix
def test_a_program_can_serve_again_with_fewer_workers(model_file):
    program = "import logging, sys, metatd; logging.basicConfig(level='INFO')\n"
    program += "for workers in 2, 1: metatd.serve(sys.argv[1], port=0, workers=workers)"
    command = [sys.executable, "-c", program, model_file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for _ in range(2):
                client = client_of(re.search(r"http://\S+", process.stderr.readline())[0])
                assert client.post("classify", json={"text": "a"}).is_success
                counts = samples(client.get("metrics").text)
                assert counts["metatd_answers_total", model_file.stem, "none"] == 1
                process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
