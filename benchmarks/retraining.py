"""Training again with 2% more rows, beside training anew on the same rows."""

from functools import partial

import numpy as np

import metatd
from benchmarks.tasks import EVERY_MEASURE, THREADS, Task
from benchmarks.timing import fastest

GROWTH = 0.02


def retraining(name):
    task = Task(name)
    rows = task.training
    order = np.random.default_rng(0).permutation(len(rows))
    earlier_rows = rows.take(np.sort(order[: round(len(rows) / (1 + GROWTH))]))
    train = partial(metatd.train, taxonomy=task.taxonomy, threads=THREADS)
    earlier = train(task.text_columns(earlier_rows), earlier_rows.labels)
    for case, like in {"anew": None, "with `--like`": earlier}.items():
        model, seconds = fastest(partial(train, task.text_columns(rows), rows.labels, like=like))
        test = partial(metatd.evaluate, model, task.text_columns(task.test), task.test.labels)
        promised = test(precision=0.9)
        result = {key: promised[key] for key in ("auto_share", "auto_precision")}
        yield case, {"quality": test()[EVERY_MEASURE[name]], "train_seconds": seconds, **result}
