"""Times the public functions in a process of their own: python public.py SYSTEM FOLDER THREADS

SYSTEM is a method, or quick for `--effort quick`. The texts are in FOLDER.
"""

import json
import logging
import statistics
import sys
from functools import partial
from pathlib import Path

from timing import PREDICTION_RUNS, TRAINING_RUNS, fastest

import metatd
from metatd import train  # Imported before the clock starts, as the peers are.

SINGLE_TEXTS = 500


def seconds_for_one_text(model, columns, count):
    rows = range(0, count, count // SINGLE_TEXTS)
    texts = [{name: cells[row : row + 1] for name, cells in columns.items()} for row in rows]
    medians = []
    for _ in range(PREDICTION_RUNS):
        times = [fastest(partial(model.predict, text))[1] for text in texts]
        medians.append(statistics.median(times))
    return min(medians)


def measure(system, folder, threads):
    task = json.loads((folder / "task.json").read_text())
    settings = {"effort": "quick"} if system == "quick" else {"method": system}
    test = task["test"]
    taxonomy = metatd.read_taxonomy(task["taxonomy"]) if task["taxonomy"] else None

    fit = partial(train, task["train"], task["labels"], taxonomy, threads=threads, **settings)
    model, train_seconds = fastest(fit, TRAINING_RUNS)
    path = folder / "timed.metatd"
    model.save(path)
    model = metatd.load(path)
    _, predict_seconds = fastest(partial(model.predict, test, threads=threads), PREDICTION_RUNS)
    count = len(task["test_labels"])
    return {
        "quality": metatd.evaluate(model, test, task["test_labels"])[task["measure"]],
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / count * 1e6,
        "megabytes": path.stat().st_size / 1e6,
        "single_microseconds": seconds_for_one_text(model, test, count) * 1e6,
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))))
