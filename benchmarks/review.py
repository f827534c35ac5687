"""How much the order of a review teaches a model, and how quick the page is on a long queue."""

import random
import re
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import httpx
import numpy as np

import metatd
from benchmarks.tasks import METATD, THREADS, WORK, Task, single_label_rows
from metatd.io.writers import csv_line
from metatd.review.ordering import teaching_order

SEEDS = 3
TEST_ROWS = 3000
FIRST_ROWS = 500
DECISIONS_PER_ROUND = 500
ROUNDS = 4
QUEUE_ROWS = 1_000_000


def order_to_teach(model, texts):
    best_ids = []
    scores = []
    for prediction in model.predict(texts, top=1):
        id, _, score = prediction.suggestions[0] if prediction.labels else ("", "", 0)
        best_ids.append(id)
        scores.append(score)
    _, best_classes = np.unique(best_ids, return_inverse=True)
    return teaching_order(np.array(scores), best_classes)


def learning_curve(task, order, seed):
    """In each round, the first rows of the queue are decided and the model is trained again."""
    texts, labels = map(np.array, single_label_rows(task.training))
    shuffled = np.random.default_rng(seed).permutation(len(texts))
    test, coded, queue = np.split(shuffled, [TEST_ROWS, TEST_ROWS + FIRST_ROWS])
    accuracies = []
    for round in range(ROUNDS + 1):
        model = metatd.train(texts[coded], labels[coded], task.taxonomy, seed=seed, threads=THREADS)
        accuracies.append(metatd.evaluate(model, texts[test], labels[test])["accuracy"])
        if order == "teaching" and round < ROUNDS:
            queue = queue[order_to_teach(model, texts[queue])]
        coded = np.append(coded, queue[:DECISIONS_PER_ROUND])
        queue = queue[DECISIONS_PER_ROUND:]
    return accuracies


def learning(name):
    task = Task(name)
    decisions = [str(round * DECISIONS_PER_ROUND) for round in range(ROUNDS + 1)]
    for order in ("teaching", "random"):
        curves = [learning_curve(task, order, seed) for seed in range(SEEDS)]
        yield order, dict(zip(decisions, np.mean(curves, axis=0).tolist(), strict=True))


def varied_text(text, texts, rng):
    """A training text, the last word of another, and a reference number."""
    return f"{text} {rng.choice(texts).split()[-1]} {rng.randrange(10**6)}"


def write_queue(path, texts, labels, rng):
    with path.open("w") as file:
        print("id,text,predicted_label,predicted_score,predicted_status", file=file)
        for id in range(QUEUE_ROWS):
            row = rng.randrange(len(texts))
            text = varied_text(texts[row], texts, rng)
            score = round(rng.random(), 4)
            print(csv_line([id, text, labels[row], score, "review"]), file=file)


class Stopwatch:
    def __init__(self):
        self.milliseconds = defaultdict(list)

    @contextmanager
    def timing(self, title):
        start = time.perf_counter()
        yield
        self.milliseconds[title].append(1e3 * (time.perf_counter() - start))

    def results(self):
        for title, times in self.milliseconds.items():
            median, p95 = np.quantile(times, [0.5, 0.95]).tolist()
            yield title, {"median": median, "p95": p95, "most": max(times)}


def time_page(address, stopwatch):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page = browser.new_page()
            page.add_init_script("localStorage.reviewer = 'Ann'")
            with stopwatch.timing("the page opens, with a row"):
                page.goto(address)
                expect(page.locator("#offers li").first).to_be_visible()


def time_requests(client, texts, labels, rng, stopwatch):
    for turn in range(200):
        with stopwatch.timing("the next row"):
            response = client.post("queue/next", json={"reviewer": "Ann"})
        current = response.json()["current"]
        rows = [{"key": current["key"]}]
        for wording in current["copies"]:
            rows += wording["rows"]
        decision = {"reviewer": "Ann", "rows": rows, "labels": [rng.choice(labels)]}
        with stopwatch.timing("a decision, with its copies"):
            client.post("queue/decisions", json=decision).raise_for_status()

        words = " ".join(rng.choice(texts).split()[:2])[: rng.randint(1, 20)]
        if turn % 2:
            title = "a filter by text"
            filters = {"text": words}
        else:
            title = "a filter by class and status"
            filters = {"class": rng.choice(labels)[:4], "status": "open"}
        with stopwatch.timing(title):
            client.get("queue/rows", params=filters).raise_for_status()


def address_of(service):
    for line in service.stderr:
        if match := re.search(r"http://\S+", line):
            return match[0]
    raise RuntimeError("The service did not start.")


def workbench(name):
    task = Task(name)
    rng = random.Random(0)
    texts, labels = single_label_rows(task.training)
    model = WORK / "served.metatd"
    metatd.train(texts, labels, task.taxonomy, threads=THREADS).save(model)
    queue = WORK / "queue.csv"
    write_queue(queue, texts, labels, rng)
    for old_file in WORK.glob("ledger.db*"):
        old_file.unlink()

    command = [*METATD, "serve", model, "--review", queue, "--ledger", WORK / "ledger.db"]
    command += ["--id=id", "--port=0"]
    stopwatch = Stopwatch()
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            address = address_of(service)
            yield "the service starts", {"median": 1e3 * (time.perf_counter() - start)}
            time_page(address, stopwatch)
            with httpx.Client(base_url=address, trust_env=False) as client:
                time_requests(client, texts, labels, rng, stopwatch)
        finally:
            service.kill()
    yield from stopwatch.results()
