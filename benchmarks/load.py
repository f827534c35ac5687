"""`metatd serve` under many clients, beside version 1's, and while its model is replaced."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean

import httpx

from benchmarks.latency import METATD
from benchmarks.speed import version_1_python
from benchmarks.tasks import WORK, Data
from benchmarks.wrk import SECONDS, megabytes, server, wrk
from metatd.storage.file import identity_of

REPLACEMENTS, LONG_RUN = 10, 200_000


def replace_often(address, path, models):
    """The longest that a new file took to be served."""
    waits = []
    for turn in range(REPLACEMENTS):
        id = identity_of(draft := shutil.copyfile(models[(turn + 1) % 2], WORK / "draft"))
        draft.replace(path)
        start = time.perf_counter()
        while httpx.get(f"{address}/models", trust_env=False).json()[0]["id"] != id:
            time.sleep(0.1)
        waits.append(time.perf_counter() - start)
    return max(waits)


def load(task):
    data, served = Data(task), WORK / "served.metatd"
    bodies = [json.dumps({"text": text}) for text in data.test.content.joined()]
    run = partial(wrk, bodies=bodies, media_type="application/json")

    def trained(program, name, *flags, **settings):
        columns = [f"--text={own}" for own in data.columns.text] + [
            f"--label={data.columns.label[0]}"
        ]
        given = [data.files[0], *columns, "--taxonomy", data.files[2], *flags, "-o", WORK / name]
        subprocess.run([*program, "train", *given], check=True, capture_output=True, **settings)
        return WORK / name

    old = [version_1_python(), "-m", "metatd"]
    apart = {"env": {name: x for name, x in os.environ.items() if name != "PYTHONPATH"}}
    command = [*old, "serve", trained(old, "old.metatd", **apart), "--port"]
    with server(command, "/health", **apart) as (process, address):
        yield "version 1", run(f"{address}/classify") | {"megabytes": megabytes(process)}

    models = [trained(METATD, f"{seed}.metatd", f"--seed={seed}") for seed in (0, 1)]
    for workers, title in ((1, "one worker"), (2, "two workers")):
        shutil.copyfile(models[0], served)
        command = [*METATD, "serve", served, f"--workers={workers}", "--port"]
        with server(command, "/ready") as (process, address), ThreadPoolExecutor() as pool:
            url = f"{address}/classify"
            yield title, run(url) | {"megabytes": megabytes(process)}
            if workers > 1:
                continue
            replacing = pool.submit(replace_often, address, served, models)
            result = run(url) | {"megabytes": megabytes(process)}
            assert replacing.done(), f"Ten replacements took over {SECONDS} seconds."
            yield "one, with ten new models", result | {"reload_seconds": replacing.result()}
            runs = []
            while sum(own["requests"] for own in runs) < LONG_RUN:
                runs.append(run(url))
            ways = {
                "requests": sum,
                "requests_per_second": fmean,
                "p99_milliseconds": max,
                "errors": sum,
            }
            result = {name: way([own[name] for own in runs]) for name, way in ways.items()}
            yield "one, running on", result | {"megabytes": megabytes(process)}
