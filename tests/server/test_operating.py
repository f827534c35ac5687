"""Several models, replaced files, workers, metrics, logs, proxies, limits and stopping."""

import asyncio
import http.client
import json
import os
import re
import signal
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
from support.serving import client_of, serving, started
from support.shop import write_csv
from support.systems import needs_posix

import metatd
from metatd.data.documents import Texts
from metatd.server.gathering import Gathering
from metatd.server.limits import Limits
from metatd.server.monitoring import Monitor
from metatd.server.refusals import RefusalError
from metatd.server.served import Served
from metatd.server.shelf import Source, _Place
from metatd.storage import file

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


def saying(label, path):
    """A model that gives "apple" that label. Returns its id."""
    metatd.train(["apple", "saw"], [label, "tool"]).save(path)
    return file.identity_of(path)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def samples(text):
    families = text_string_to_metric_families(text)
    return {
        (s.name, *(s.labels[k] for k in sorted(s.labels))): s.value
        for f in families
        for s in f.samples
    }


def test_each_model_answers_under_its_name(cli, refused):
    ids = saying("fruit", "first.metatd"), saying("Obst", "zwölf.metatd")
    write_csv("rules.csv", [("pattern", "label"), ("hammer", "tool")])
    with serving("first.metatd", "zwölf.metatd", "--rules-for", "zwölf=rules.csv") as address:
        client, rules = client_of(address), file.identity_of("rules.csv")
        listed = [(own["name"], own["id"], own["rules"]) for own in client.get("models").json()]
        assert listed == [("first", ids[0], None), ("zwölf", ids[1], rules)]
        answers = [
            client.post("predict", json={"texts": ["apple", "hammer"]}, params=params)
            for params in ({}, {"model": "zwölf"})
        ]
        assert [[p["labels"] for p in own.json()["predictions"]] for own in answers] == [
            [["fruit"], []],
            [["Obst"], ["tool"]],
        ]
        assert [own.headers["metatd-model"] for own in answers] == [
            f"first; id={ids[0]}",
            f"zw%C3%B6lf; id={ids[1]}; rules={rules}",
        ]
        assert client.get("info?model=third").status_code == 404
    assert ids[0] in cli("info", "first.metatd").out
    assert "named after their files" in refused("serve", "first.metatd", "./first.metatd")
    assert "NAME=FILE" in refused("serve", "first.metatd", "--rules-for", "rules.csv")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_is_replaced_under_load_and_no_request_is_lost(tmp_path, workers):
    labels = {saying(label, tmp_path / label): label for label in ("old", "moved", "copied")}
    (path := tmp_path / "m.metatd").write_bytes((tmp_path / "old").read_bytes())
    seen, done = [], threading.Event()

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
    model, rules, notes = tmp_path / "m", tmp_path / "rules.csv", []
    saying("fruit", model)
    write_csv(rules, [("pattern", "label"), ("pear", "fruit")])
    place = _Place(Source(str(model), rules=str(rules)), None)

    def answer_after_two_looks():
        for _ in range(2):
            place.renew(lambda _, succeeded: notes.append(succeeded))
        served = place.served
        ranked = served.predictor().answer(Texts((("pear",),))).ranked
        return [served.pipeline.taxonomy.ids[number] for number in ranked[0]]

    assert (answer_after_two_looks(), notes) == (["fruit"], [])
    saying("Obst", model)  # The rules name a class that it lacks.
    assert (answer_after_two_looks(), notes) == (["fruit"], [False])
    write_csv(rules, [("pattern", "label"), ("pear", "Obst")])
    assert (answer_after_two_looks(), notes) == (["Obst"], [False, True])
    model.unlink()
    write_csv(rules, [("pattern", "label"), ("pear", "tool")])
    assert (answer_after_two_looks(), notes) == (["tool"], [False, True, False, True])
    assert "Still serving m; id=" in caplog.text


def test_requests_that_come_together_share_a_call_and_not_a_fault(
    model_file, vague_model, vague_shop
):
    served = Served("shop", "shop", file.read(model_file), "0", datetime.now())
    texts, monitor = vague_shop.test_texts[:30], Monitor(None, False, None)
    predictor, gathering = served.predictor(precision=0.9, within_column="top"), Gathering(monitor)

    async def ask(tops):
        each = (Texts(((text,),), {"top": (top,)}) for text, top in zip(texts, tops, strict=False))
        asked = (gathering.answer(served, predictor, own) for own in each)
        return await asyncio.gather(*asked, return_exceptions=True)

    expected = [([own], []) for own in vague_model.predict(texts, precision=0.9)]
    assert asyncio.run(ask([""] * 30)) == expected
    assert samples(monitor.metrics().decode())["metatd_batches_total", "shop"] == 1
    first, fault, third = asyncio.run(ask(["", "nowhere", ""]))
    assert ([first, third], type(fault)) == (expected[:3:2], metatd.InputError)


def test_metrics_count_answers_and_notice_drift(model_file, vague_model, vague_shop):
    texts = vague_shop.test_texts[:400]
    automatic = sum(own.status == "auto" for own in vague_model.predict(texts, precision=0.9))
    with serving(model_file) as address, client_of(address) as client:
        client.post("predict", json={"texts": texts, "precision": 0.9})
        client.get("taxonomy/nowhere")
        figures = samples(client.get("metrics").text)
        assert figures["metatd_answers_total", "shop", "auto"] == automatic
        assert figures["metatd_automatic_share", "shop"] == automatic / 400
        assert figures["metatd_request_seconds_count", "/predict"] == 1
        assert figures["metatd_requests_total", "/taxonomy/{id:path}", "404"] == 1
        assert figures["metatd_drifting", "shop"] == 0
        odd = [f"{text.split()[0]} entirely unheard wording" for text in texts]
        for own, drifting in ((odd * 2, 1), *[(texts * 2, None)] * 2, (texts * 2, 0)):
            client.post("predict", json={"texts": own})
            figures = samples(client.get("metrics").text)
            assert drifting in (None, figures["metatd_drifting", "shop"])
            assert not drifting or figures["metatd_drift_deviations", "shop", "known wording"] < -1


@pytest.mark.parametrize("with_texts", [False, True])
def test_the_access_log_has_texts_only_if_asked(model_file, tmp_path, with_texts):
    log = tmp_path / "access.log"
    flags = ["--access-log", log, "--token", "hush", *["--log-texts"] * with_texts]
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
    limits, passed = Limits(rate=4), []
    for tick in range(80):
        monkeypatch.setattr(time, "monotonic", lambda now=tick / 8: now)
        with suppress(RefusalError):
            limits.count("one")
            passed.append(tick)
    assert passed == [*range(17), *range(18, 80, 2)]


@needs_posix
def test_it_is_not_ready_without_its_ledger(model_file, tmp_path):
    with serving(model_file, "--ledger", tmp_path / "l.db", "--token", "secret") as address:
        assert client_of(address).get("ready").json() == {"status": "ready"}
        (tmp_path / "l.db").unlink()
        assert client_of(address).get("ready").status_code == 503


@needs_posix
def test_a_stop_lets_a_request_finish_and_leaves_nothing(model_file, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with started(model_file, "--workers", 2, "--ledger", tmp_path / "l.db") as (process, address):
        connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
        body = b'{"text": "a"}'
        headers = {"content-type": "application/json", "content-length": len(body)}
        connection.request("POST", "/classify", headers=headers | {"expect": "100-continue"})
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
        process.terminate()
        time.sleep(0.5)
        connection.send(body)
        assert (connection.getresponse().status, process.wait()) == (200, 0)
        connection.close()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["l.db", "scratch"]


def further_worker(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    [found] = [
        pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]
    return int(found)


@on_linux
@pytest.mark.parametrize("end", ["SIGKILL", "SIGTERM"])
def test_workers_map_one_copy_and_fail_together(model_file, end):
    with started(model_file, "--workers", 2) as (process, address):
        maps = (
            Path(f"/proc/{pid}/maps").read_text() for pid in (process.pid, further_worker(process))
        )
        inodes = [line.split()[4] for own in maps for line in own.splitlines() if "/first" in line]
        assert len(inodes) == 2 and len(set(inodes)) == 1
        assert client_of(address).get("health").is_success
        os.kill(further_worker(process), signal.Signals[end])
        assert (process.wait(), "A worker ended" in process.stderr.read()) == (1, True)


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
