"""Time and peak memory on synthetic corpora, with many documents or with many classes."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scipy import sparse

from benchmarks.latency import METATD
from benchmarks.race import peers_python, timings_of_peer
from benchmarks.synthetic import CLASSES, DOCUMENTS, flat_task, write_corpus
from benchmarks.tasks import THREADS, WORK
from metatd.core.sparse import CsrPattern

CLASS_COUNTS = ("5000", "50000", "500000")
SHORT_TERMS = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (4, 4)}]
SHAPES = {
    "tenth-of-documents": (DOCUMENTS // 10, CLASSES),
    "tenth-of-classes": (DOCUMENTS, CLASSES // 10),
    "full": (DOCUMENTS, CLASSES),
}


def _peak_gigabytes(command, output=None):
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed.")
    return usage.ru_maxrss * 1024 / 1e9


def cost_of(*arguments):
    start = time.perf_counter()
    gigabytes = _peak_gigabytes([*METATD, *arguments, "--threads", str(THREADS)])
    return {"seconds": time.perf_counter() - start, "gigabytes": gigabytes}


def scale(shape, method="meta-plus"):
    folder = WORK / shape
    # In another process, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_corpus, folder, *SHAPES[shape]).result()
    data, model = folder / "train.csv", folder / "model.metatd"
    flags = ["--taxonomy", folder / "taxonomy.csv", "--method", method, "-o", model]
    yield method, cost_of("train", data, *flags)
    if method == "metatd" and SHAPES[shape][1] == CLASSES:
        yield (
            "predict",
            cost_of("predict", model, data, "--output-format", "submission", "-o", os.devnull),
        )
    shutil.rmtree(folder)


def _write_flat(classes):
    texts, labels, test_texts, test_labels = flat_task(classes)
    task = {"train": {"text": texts}, "labels": labels, "test": {"text": test_texts}}
    task |= {"test_labels": test_labels, "names": [], "terms": SHORT_TERMS}
    (WORK / "task.json").write_text(json.dumps(task | {"taxonomy": None, "measure": "micro_f1"}))
    sparse.save_npz(WORK / "y.npz", CsrPattern.of(labels, classes).to_scipy(), compressed=False)
    return len(test_texts)


def classes(count):
    """From the texts, through the public functions. The memory is the whole process's peak."""
    with ProcessPoolExecutor(1) as pool:
        tests = pool.submit(_write_flat, int(count)).result()
    folder = Path(__file__).parent
    commands = {
        "meta-plus": [sys.executable, folder / "public.py", "meta-plus from text"],
        "beam": [sys.executable, folder / "public.py", "beam from text"],
        "PECOS": [peers_python(), folder / "peer.py", "pecos_from_text"],
    }
    for name in os.environ.get("METATD_SYSTEMS", ",".join(commands)).split(","):
        with (WORK / "classes.log").open("w+") as log:
            gigabytes = _peak_gigabytes([*commands[name], WORK, str(THREADS)], log)
            log.seek(0)
            result = timings_of_peer(tests) if name == "PECOS" else json.load(log)
        yield name, result | {"gigabytes": gigabytes}
