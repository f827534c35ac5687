"""How quick the app is with a batch of a million rows, also while a version trains."""

import compileall
import random
import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx

import metatd
from benchmarks.origin import ROOT
from benchmarks.review import QUEUE_ROWS, Stopwatch, address_of, varied_text
from benchmarks.tasks import METATD, THREADS, WORK, Task, single_label_rows

FOLDER = WORK / "project"
SECONDS_BETWEEN_DECISIONS = 0.2


def make_project(task, varied, stopwatch):
    shutil.rmtree(FOLDER, ignore_errors=True)
    project = metatd.Project(FOLDER)
    project.add_taxonomy("code", task.taxonomy_file, label="label")
    project.add_batch(task.training_file, name="history", threads=THREADS)
    with stopwatch.timing("the batch is stored and coded"):
        project.add_batch({"id": list(range(QUEUE_ROWS)), "text": varied}, name="all")


@contextmanager
def opened(stopwatch):
    command = [*METATD, "open", FOLDER, "--no-browser", "--port=0"]
    with (
        httpx.Client(trust_env=False, timeout=60) as client,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as app,
    ):
        try:
            with stopwatch.timing("the app has started, and gives its overview"):
                client.base_url = address_of(app)
                client.get("project").raise_for_status()
            yield client
        finally:
            app.kill()


def decide(client, labels, stopwatch, when=""):
    with stopwatch.timing(f"the next row{when}"):
        record = client.post("batches/all/next", json={"reviewer": "Ann"}).raise_for_status()
    current = record.json()["codes"]["code"]["current"]
    rows = [{"key": current["key"], "seen": current["seen"]}]
    with stopwatch.timing(f"a decision{when}"):
        body = {"reviewer": "Ann", "rows": rows, "labels": [labels[int(current["id"])]]}
        client.post("batches/all/code/queue/decisions", json=body).raise_for_status()


def project_speed(name):
    task = Task(name)
    rng = random.Random(0)
    texts, their_labels = single_label_rows(task.test)
    drawn = rng.choices(range(len(texts)), k=QUEUE_ROWS)
    labels = [their_labels[row] for row in drawn]
    stopwatch = Stopwatch()
    make_project(task, [varied_text(texts[row], texts, rng) for row in drawn], stopwatch)
    compileall.compile_dir(ROOT / "src", quiet=True)  # As pip does.
    for _ in range(5):
        with opened(stopwatch) as client, stopwatch.timing("the first row after that"):
            decide(client, labels, Stopwatch())
    with opened(Stopwatch()) as client:
        decide(client, labels, Stopwatch())
        for _ in range(80):  # Too few to start a training.
            decide(client, labels, stopwatch)
        job = client.post("project/taxonomies/code/train", json={}).raise_for_status().json()
        with stopwatch.timing("a version is trained, and has coded the batch"):
            while job["state"] in ("waiting", "running"):
                decide(client, labels, stopwatch, ", meanwhile")
                time.sleep(SECONDS_BETWEEN_DECISIONS)
                job = client.get(f"project/jobs/{job['id']}").json()
            decide(client, labels, stopwatch, ", meanwhile")
        [code] = client.get("project").json()["taxonomies"]
        assert code["version"] > 1, job
    yield from stopwatch.results()
