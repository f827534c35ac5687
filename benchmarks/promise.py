"""How often a promise holds, over many draws of the training rows, and with near copies."""

import random
import sys
from collections import defaultdict

import numpy as np

import metatd
from benchmarks.origin import ROOT
from benchmarks.tasks import THREADS, Task
from metatd.confidence.bounds import upper_bound
from metatd.features.copies import near_copies

sys.path.append(str(ROOT / "tests"))
from support.returns import hurried, slipped, stamped

SEEDS = 30
TRAINING_ROWS = 4000
CALIBRATION_ROWS = 500
TEST_ROWS = 9000


def accepted_answers(model, texts, labels, precisions):
    """Yields each precision, whether each accepted answer is right, and the share accepted."""
    predictions = model.predict(texts, top=1, threads=THREADS)
    scores = np.zeros(len(texts))
    right = np.zeros(len(texts), bool)
    for row, prediction in enumerate(predictions):
        if prediction.labels:
            scores[row] = prediction.suggestions[0].score
            right[row] = tuple(prediction.labels) == labels[row]
    for precision in precisions:
        threshold = model._pipeline.held_out.promise(precision, False).labels.threshold
        accepted = scores >= threshold
        yield precision, right[accepted], accepted.mean()


def summary(draws, target):
    promised = [right for right, _ in draws if len(right)]
    precisions = [float(right.mean()) for right in promised]
    upper_bounds = [float(upper_bound(float(right.sum()), len(right))) for right in promised]
    return {
        "made": len(promised),
        "kept": sum(precision >= target for precision in precisions),
        "broken": sum(bound < target for bound in upper_bounds),
        "lowest": min(precisions, default=None),
        "mean": float(np.mean(precisions)) if precisions else None,
        "share": float(np.mean([share for _, share in draws])),
    }


def promise(name):
    """It uses only the training file, with one row of each cluster of near copies."""
    task = Task(name)
    texts = task.training.joined_texts()
    labels = task.training.labels
    distinct_rows = np.unique(near_copies(task.training))
    draws = defaultdict(list)
    for seed in range(SEEDS):
        order = np.random.default_rng(seed).permutation(distinct_rows).tolist()
        training_rows = order[:TRAINING_ROWS]
        test_rows = order[TRAINING_ROWS : TRAINING_ROWS + TEST_ROWS]
        model = metatd.train(
            [texts[row] for row in training_rows],
            [labels[row] for row in training_rows],
            task.taxonomy,
            seed=seed,
            threads=THREADS,
        )
        test_texts = [texts[row] for row in test_rows]
        truth = [labels[row] for row in test_rows]
        for target, right, share in accepted_answers(model, test_texts, truth, (0.8, 0.9)):
            draws["trained", target].append((right, share))

        rng = random.Random(seed)
        noisy = [hurried(text, rng) for text in test_texts]
        renewed = metatd.calibrate(model, noisy[:CALIBRATION_ROWS], truth[:CALIBRATION_ROWS])
        rest = slice(CALIBRATION_ROWS, None)
        for target, right, share in accepted_answers(renewed, noisy[rest], truth[rest], (0.7, 0.8)):
            draws["calibrated", target].append((right, share))
    for (kind, target), results in draws.items():
        yield f"{kind} {target}", summary(results, target)


def copies(name):
    """Every training text stands 3 times, changed anew each time. The test file is unchanged."""
    task = Task(name)
    rng = random.Random(0)
    changes = {
        "numbers and dates": stamped,
        "typing slips": lambda text, rng: slipped(text, rng, rng.randint(1, 2)),
        "both": lambda text, rng: slipped(stamped(text, rng), rng),
    }
    labels = [ids for ids in task.training.labels for _ in range(3)]
    for title, change in changes.items():
        texts = [change(text, rng) for text in task.training.joined_texts() for _ in range(3)]
        model = metatd.train(texts, labels, task.taxonomy, threads=THREADS)
        measures = metatd.evaluate(model, task.test.joined_texts(), task.test.labels, precision=0.9)
        yield title, {key: measures[key] for key in measures if "auto" in key or "repeat" in key}
