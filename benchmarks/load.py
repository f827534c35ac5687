"""`metatd serve` under many clients on loopback, each sending one text after another."""

import http.client
import itertools
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import metatd
from benchmarks.latency import METATD
from benchmarks.race import train
from benchmarks.tasks import WORK, Data

CLIENTS, SECONDS, WARM_UP = 32, 30, 5


def megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6


def client(address, bodies, end):
    """Each request's seconds and status. A broken connection ends the benchmark."""
    connection, outcomes = http.client.HTTPConnection(address, timeout=SECONDS), []
    while (start := time.perf_counter()) < end:
        connection.request("POST", "/classify", next(bodies), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            response.read()
        outcomes.append((time.perf_counter() - start, response.status))
    return outcomes


def load(task):
    data, path = Data(task), WORK / "served.metatd"
    metatd.Model(train(data.corpus(), "meta-plus")).save(path)
    bodies = [json.dumps({"text": text}).encode() for text in data.test.content.joined()]
    command = [*METATD, "serve", path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            address = re.search(r"http://([^/]+)", service.stderr.readline())[1]
            end, turns = time.perf_counter() + SECONDS, itertools.cycle(bodies)
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(client, address, turns, end) for _ in range(CLIENTS)]
                time.sleep(WARM_UP)
                yield "early_megabytes", megabytes(service)
            yield "late_megabytes", megabytes(service)
        finally:
            service.kill()
    seconds, statuses = np.concatenate([own.result() for own in clients]).T
    yield "requests_per_second", len(seconds) / SECONDS
    yield "p99_milliseconds", float(np.quantile(seconds, 0.99)) * 1e3
    yield "errors", int((statuses != 200).sum())
