"""An office works in the app while its processes are killed at random moments.

The office keeps its own record of what was acknowledged, and reads the database with SQLite alone.
For many kills: python -m support.killing FOLDER KILLS SEED, from the folder of the tests.
"""

import csv
import io
import json
import random
import shutil
import sqlite3
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from support.opening import FILE, app_started, as_seen, ended, wait_until
from support.projects import SHOP, new_project, rows
from support.serving import client_of

PHASES = ("upload", "storing", "training", "review")
VICTIMS = ("server", "job", "both")
BATCH_ROWS = 6000
QUEUE = "batches/march/shelf/queue"


@dataclass
class Decision:
    ids: list
    label: str
    is_acknowledged: bool = False


class Office:
    def __init__(self, folder, seed):
        self.folder = Path(folder)
        self.random = random.Random(seed)
        self.decisions = {}  # By their comments.
        self.files = {}  # The rows of each batch that was sent, by name.
        self.uploads = {}  # The content of those that were acknowledged, by id.
        self.jobs = {}  # Those that were acknowledged, by id: the batch that each adds, if any.
        self.seconds = {}  # How long each kind of job takes.
        self.kills = Counter()

    def start(self, stack):
        self.server, self.address = stack.enter_context(
            app_started(self.folder, "--port", 0, "--no-browser")
        )
        self.client = stack.enter_context(client_of(self.address))

    def review(self, stop, rng):
        """One to three rows at a time, until told to stop."""
        with client_of(self.address) as client:
            while not stop.wait(0.02):
                handed = client.post(f"{QUEUE}/next", json={"reviewer": "Ann"})
                chosen = [handed.raise_for_status().json()["current"]]
                listed = client.get(f"{QUEUE}/rows?status=open&limit={rng.randint(1, 3)}").json()
                chosen = {row["id"]: row for row in [*chosen, *listed["rows"][1:]] if row}
                if not chosen:
                    continue
                label = SHOP.test_labels[int(next(iter(chosen))[1:]) % len(SHOP.test_labels)]
                comment = str(len(self.decisions))
                decision = self.decisions[comment] = Decision(list(chosen), label)
                seen = list(map(as_seen, chosen.values()))
                body = {"reviewer": "Ann", "labels": [label], "comment": comment}
                answer = client.post(f"{QUEUE}/decisions", json=body | {"rows": seen})
                assert answer.raise_for_status().json()["left"] == 0
                decision.is_acknowledged = True

    def add_batch(self):
        """The file arrives in pieces, over about half a second."""
        name = f"batch {len(self.files)}"
        texts = random.Random(name).choices(SHOP.texts, k=BATCH_ROWS)
        table = self.files[name] = [[f"{name} {n}", text] for n, text in enumerate(texts)]
        content = "\n".join(map(",".join, [["id", "text"], *table])).encode()

        def pieces():
            for start in range(0, len(content), 10_000):
                time.sleep(0.02)
                yield content[start : start + 10_000]

        with client_of(self.address) as client:
            sent = client.post("uploads?name=rows.csv", content=pieces(), headers=FILE)
            id = sent.raise_for_status().json()["upload"]
            self.uploads[id] = content
            job = client.post("project/batches", json={"name": name, "upload": id})
            self.jobs[job.raise_for_status().json()["id"]] = name
            return job.json()

    def train(self):
        job = self.client.post("project/taxonomies/shelf/train", json={}).raise_for_status().json()
        self.jobs[job["id"]] = None
        return job

    def wait_for_start(self, job):
        path = f"project/jobs/{job['id']}"
        wait_until(lambda: self.client.get(path).json()["state"] != "waiting")

    def time_the_jobs(self):
        for phase, begin in (("storing", self.add_batch), ("training", self.train)):
            job = begin()
            self.wait_for_start(job)
            start = time.monotonic()
            assert ended(self.client, job)["state"] == "done"
            self.seconds[phase] = time.monotonic() - start

    def work_until_killed(self, phase, victim):
        """Somebody is reviewing all the while."""
        stop = threading.Event()
        with ThreadPoolExecutor() as threads:
            people = [threads.submit(self.review, stop, random.Random(self.random.random()))]
            try:
                if phase == "upload":
                    people.append(threads.submit(self.add_batch))
                elif phase != "review":
                    self.wait_for_start(self.add_batch() if phase == "storing" else self.train())
                time.sleep(self.random.uniform(0, self.seconds.get(phase, 0.7)))
                if self.random.random() < 0.5:
                    self.wait_for_a_write()
                self.kill(phase, victim)
            finally:
                stop.set()
        for person in people:
            with suppress(*([] if victim == "job" else [httpx.TransportError])):
                person.result()

    def wait_for_a_write(self):
        """By chance alone, few kills would fall within a transaction."""
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and not self.is_writing():
            time.sleep(0.0002)

    def is_writing(self):
        return (self.folder / "project.db-journal").exists()

    def kill(self, phase, victim):
        workers = psutil.Process(self.server.pid).children()
        if victim != "job":
            self.server.kill()
        if victim != "server":
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
        if victim != "job":
            self.server.wait()
            wait_until(lambda: all(map(has_ended, workers)))  # No job outlives the app.
            self.kills["that left a journal"] += self.is_writing()
        self.kills[f"{phase}, {victim}"] += 1
        self.kills["with a job's process"] += bool(workers)

    def check_files(self):
        """On a copy, so that the app meets the very files that the kill left."""
        copy = self.folder.with_name("copy")
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for file in self.folder.glob("project.db*"):
            shutil.copy(file, copy)
        with closing(sqlite3.connect(copy / "project.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            self.check_decisions(database)
            self.check_batches(database)
        for id, content in self.uploads.items():
            assert (self.folder / "uploads" / id / "file.csv").read_bytes() == content

    def check_decisions(self, database):
        stored = {}
        for comment, id, labels in database.execute("SELECT comment, id, labels FROM entries"):
            stored.setdefault(comment, []).append((id, json.loads(labels)))
        assert stored.keys() <= self.decisions.keys()
        for comment, decision in self.decisions.items():
            if decision.is_acknowledged or comment in stored:
                assert stored.get(comment) == [(id, [decision.label]) for id in decision.ids]

    def check_batches(self, database):
        assert self.jobs.keys() <= {id for (id,) in database.execute("SELECT id FROM jobs")}
        files = database.execute("SELECT name, number, first_record, rows FROM files").fetchall()
        for name, number, first, count in files:
            if name in self.files:
                query = "SELECT cells FROM records WHERE number >= ? AND number < ? ORDER BY number"
                records = database.execute(query, (first, first + count))
                assert [json.loads(cells) for (cells,) in records] == self.files[name]
                assert database.execute("SELECT 1 FROM queues WHERE file = ?", [number]).fetchall()

    def check_that_the_work_ends(self):
        def idle():
            status = self.client.get("project").raise_for_status().json()
            return {job["state"] for job in status["jobs"]} == {"done"} and status

        for id in self.jobs:
            job = ended(self.client, {"id": id})
            assert job["state"] == "done", job
        batches = {batch["name"]: batch for batch in wait_until(idle)["batches"]}
        assert set(filter(None, self.jobs.values())) <= batches.keys()
        for batch in batches.values():
            queue = batch["taxonomies"]["shelf"]
            assert not queue["waiting"] and sum(queue["counts"].values()) == batch["rows"]
        assert not list(self.folder.rglob("*.part"))

    def check_exports(self):
        def exported(name):
            text = self.client.get(f"batches/{name}/export").raise_for_status().text
            return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))

        for name in filter(None, self.jobs.values()):
            assert [[row["id"], row["text"]] for row in exported(name)] == self.files[name]
        march = {row["id"]: (row["shelf_label"], row["shelf_source"]) for row in exported("march")}
        for decision in self.decisions.values():
            if decision.is_acknowledged:
                assert {march[id] for id in decision.ids} == {(decision.label, "person")}

    def remove_old_batches(self):
        """All the added ones but the latest, or each training would code more and more."""
        names = [batch["name"] for batch in self.client.get("project").json()["batches"]]
        for name in [name for name in names if name in self.files][:-1]:
            ended(self.client, self.client.post(f"project/batches/{name}/remove", json={}).json())
            self.jobs = {id: batch for id, batch in self.jobs.items() if batch != name}


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def run_with_kills(folder, kills, seed):
    """Returns counts of what happened. It fails at the first thing that is lost or half there."""
    # Each text is another, so that a decision answers only its own rows.
    texts = [f"{SHOP.test_texts[n % len(SHOP.test_texts)]} {n}" for n in range(8000)]
    new_project(folder).add_batch(rows(texts), name="march")
    office = Office(folder, seed)
    with ExitStack() as stack:
        office.start(stack)
        office.time_the_jobs()
        for number in range(kills):
            phase = PHASES[number % len(PHASES)]
            has_job = phase in ("storing", "training")
            victim = VICTIMS[number // 2 % len(VICTIMS)] if has_job else "both"
            office.work_until_killed(phase, victim)
            assert "Traceback" not in office.server.said()
            if victim != "job":
                office.check_files()
                stack.close()
                office.start(stack)
            if number % 3 != 1 or number == kills - 1:  # Or else the next kill meets the same job.
                office.check_that_the_work_ends()
                office.check_exports()
                office.remove_old_batches()
    office.check_files()
    acknowledged = sum(decision.is_acknowledged for decision in office.decisions.values())
    return office.kills + Counter(decisions=acknowledged, uploads=len(office.uploads))


if __name__ == "__main__":
    print(json.dumps(run_with_kills(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])), indent=2))
