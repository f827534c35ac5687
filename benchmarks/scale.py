"""Time and peak memory on synthetic corpora, with many documents or with many classes."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from scipy import sparse

from benchmarks.race import peer_command, timings_of_peer
from benchmarks.speed import public_command
from benchmarks.synthetic import CLASSES, DOCUMENTS, flat_task, write_corpus
from benchmarks.tasks import METATD, THREADS, WORK, chosen_systems
from metatd.core.sparse import CsrPattern

CLASS_COUNTS = ("5000", "50000", "500000")
SHORT_TERMS = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (4, 4)}]
SHAPES = {
    "tenth-of-documents": (DOCUMENTS // 10, CLASSES),
    "tenth-of-classes": (DOCUMENTS, CLASSES // 10),
    "full": (DOCUMENTS, CLASSES),
}


def _peak_gigabytes(command, output=None):
    process = subprocess.Popen(command, stdout=output)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed.")
    return usage.ru_maxrss * 1024 / 1e9


def cost_of(*arguments):
    start = time.perf_counter()
    gigabytes = _peak_gigabytes([*METATD, *arguments, "--threads", str(THREADS)])
    return {"seconds": time.perf_counter() - start, "gigabytes": gigabytes}


def in_another_process(function, *arguments):
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:  # A fork can hang.
        return pool.submit(function, *arguments).result()


def scale(shape, method="meta-plus"):
    folder = WORK / shape
    documents, class_count = SHAPES[shape]
    in_another_process(write_corpus, folder, documents, class_count)
    data = folder / "train.csv"
    model = folder / "model.metatd"
    flags = ["--taxonomy", folder / "taxonomy.csv", "--method", method, "-o", model]
    yield method, cost_of("train", data, *flags)
    if method == "metatd" and class_count == CLASSES:
        flags = ["--output-format", "submission", "-o", os.devnull]
        yield "predict", cost_of("predict", model, data, *flags)
    shutil.rmtree(folder)


def _export_flat_task(class_count):
    """Returns the number of test texts."""
    texts, labels, test_texts, test_labels = flat_task(class_count)
    exported = {
        "train": {"text": texts},
        "labels": labels,
        "test": {"text": test_texts},
        "test_labels": test_labels,
        "names": [],
        "terms": SHORT_TERMS,
        "taxonomy": None,
        "measure": "micro_f1",
    }
    (WORK / "task.json").write_text(json.dumps(exported))
    label_matrix = CsrPattern.of(labels, class_count).to_scipy()
    sparse.save_npz(WORK / "y.npz", label_matrix, compressed=False)
    return len(test_texts)


def classes(count):
    """From the texts, through the public functions. The memory is the whole process's peak."""
    test_count = in_another_process(_export_flat_task, int(count))
    for system in chosen_systems(["meta-plus", "beam", "PECOS"]):
        with (WORK / "classes.log").open("w+") as log:
            if system == "PECOS":
                gigabytes = _peak_gigabytes(peer_command("pecos_from_text"), log)
                result = timings_of_peer(test_count)
            else:
                gigabytes = _peak_gigabytes(public_command(system), log)
                log.seek(0)
                result = json.load(log)
        yield system, result | {"gigabytes": gigabytes}
