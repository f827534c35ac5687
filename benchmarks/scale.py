"""Time and peak memory of whole commands on the synthetic corpus."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.latency import METATD
from benchmarks.synthetic import CLASSES, DOCUMENTS, write_corpus
from benchmarks.tasks import THREADS, WORK

SHAPES = {
    "tenth-of-documents": (DOCUMENTS // 10, CLASSES),
    "tenth-of-classes": (DOCUMENTS, CLASSES // 10),
    "full": (DOCUMENTS, CLASSES),
}


def cost_of(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([*METATD, *arguments, "--threads", str(THREADS)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"metatd {arguments[0]} failed.")
    return {"seconds": time.perf_counter() - start, "gigabytes": usage.ru_maxrss * 1024 / 1e9}


def scale(shape):
    folder = WORK / shape
    # In another process, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_corpus, folder, *SHAPES[shape]).result()
    data, model = folder / "train.csv", folder / "model.metatd"
    for method in ("meta-plus", "metatd"):
        flags = ["--taxonomy", folder / "taxonomy.csv", "--method", method, "-o", model]
        yield method, cost_of("train", data, *flags)
    if SHAPES[shape][1] == CLASSES:
        yield (
            "predict",
            cost_of("predict", model, data, "--output-format", "submission", "-o", os.devnull),
        )
    shutil.rmtree(folder)
