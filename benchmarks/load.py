"""`metatd serve` under many clients, and while its model is replaced."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import httpx

from benchmarks.tasks import METATD, WORK, Task
from benchmarks.wrk import SECONDS, megabytes, server, wrk
from metatd.storage.file import identity_of

REPLACEMENTS = 10
LONG_RUN_REQUESTS = 200_000
SERVED = WORK / "served.metatd"


def train(task, seed):
    path = WORK / f"{seed}.metatd"
    command = [*METATD, "train", *task.training_arguments(), f"--seed={seed}", "-o", path]
    subprocess.run(command, check=True, capture_output=True)
    return path


def serving(model, workers):
    shutil.copyfile(model, SERVED)
    return server([*METATD, "serve", SERVED, f"--workers={workers}", "--port"], "/ready")


def replace_often(address, models):
    """Serves the two models in turn. Returns the longest that a new file took to be served."""
    waits = []
    for turn in range(REPLACEMENTS):
        draft = shutil.copyfile(models[(turn + 1) % 2], WORK / "draft")
        id = identity_of(draft)
        draft.replace(SERVED)
        start = time.perf_counter()
        while httpx.get(f"{address}/models", trust_env=False).json()[0]["id"] != id:
            time.sleep(0.1)
        waits.append(time.perf_counter() - start)
    return max(waits)


def long_run(run):
    results = []
    while sum(result["requests"] for result in results) < LONG_RUN_REQUESTS:
        results.append(run())
    return {
        "requests": sum(result["requests"] for result in results),
        "requests_per_second": fmean(result["requests_per_second"] for result in results),
        "p99_milliseconds": max(result["p99_milliseconds"] for result in results),
        "errors": sum(result["errors"] for result in results),
        "megabytes": results[-1]["megabytes"],
    }


def load(name):
    task = Task(name)
    bodies = [json.dumps({"text": text}) for text in task.test.joined_texts()]
    models = [train(task, seed) for seed in (0, 1)]

    def run(process, address):
        result = wrk(f"{address}/classify", bodies, "application/json")
        return result | {"megabytes": megabytes(process)}

    with serving(models[0], workers=1) as (process, address), ThreadPoolExecutor() as pool:
        yield "one worker", run(process, address)
        replacing = pool.submit(replace_often, address, models)
        result = run(process, address)
        assert replacing.done(), f"{REPLACEMENTS} replacements took over {SECONDS} seconds."
        yield "one, with ten new models", result | {"reload_seconds": replacing.result()}
        yield "one, running on", long_run(lambda: run(process, address))
    with serving(models[0], workers=2) as (process, address):
        yield "two workers", run(process, address)
