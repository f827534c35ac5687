"""Times the public functions of whichever metatd is installed: python public.py HOW FOLDER THREADS

HOW is a method, for the matrices in FOLDER, or "METHOD from text", for the texts there.
"""

import json
import logging
import statistics
import sys
from pathlib import Path

from scipy import sparse
from timing import PREDICTION_RUNS, TRAINING_RUNS, fastest

import metatd
from metatd import train as train_model  # Imported before the clock starts, as the peers are.

HOW, FOLDER, THREADS = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
SINGLE_TEXTS = 500

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    task = json.loads((FOLDER / "task.json").read_text())
    train, labels, test, method = task["train"], task["labels"], task["test"], HOW.split()[0]
    if not (from_text := HOW.endswith("from text")):
        train, test = (sparse.load_npz(FOLDER / f"{name}.npz") for name in ("x", "test"))
        labels = task["row_labels"]
    taxonomy = task["taxonomy"] and metatd.read_taxonomy(task["taxonomy"])
    model, training = fastest(
        lambda: train_model(train, labels, taxonomy, method=method, threads=THREADS), TRAINING_RUNS
    )
    model.save(path := FOLDER / "timed.metatd")
    model, count = metatd.load(path), len(task["test_labels"])
    _, predicting = fastest(lambda: model.predict(test, threads=THREADS), PREDICTION_RUNS)
    result = {
        "quality": metatd.evaluate(model, test, task["test_labels"])[task["measure"]],
        "train_seconds": training,
        "predict_microseconds": predicting / count * 1e6,
        "megabytes": path.stat().st_size / 1e6,
    }
    if from_text:
        rows = range(0, count, count // SINGLE_TEXTS)
        singles = [{name: cells[row : row + 1] for name, cells in test.items()} for row in rows]
        passes = (
            [fastest(lambda one=one: model.predict(one), 1)[1] for one in singles]
            for _ in range(PREDICTION_RUNS)
        )
        result["single_microseconds"] = min(map(statistics.median, passes)) * 1e6
    print(json.dumps(result))
