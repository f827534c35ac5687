"""How often a promise holds, over many draws of the training rows. It uses train files alone."""

import random
import sys

import numpy as np

import metatd
from benchmarks.origin import ROOT
from benchmarks.tasks import THREADS, Data
from metatd.confidence.bounds import upper_bound
from metatd.features.copies import near_copies

sys.path.append(str(ROOT / "tests"))
from support.returns import hurried, slipped, stamped

SEEDS, TRAINED_ON, CALIBRATED_ON, TESTED_ON = 30, 4000, 500, 9000


def promise(task):
    data = Data(task)
    texts, labels = data.training.content.joined(), data.training.labels
    distinct, runs = np.unique(near_copies(data.training)), {}
    for seed in range(SEEDS):
        order = np.random.default_rng(seed).permutation(distinct).tolist()
        training, new = order[:TRAINED_ON], order[TRAINED_ON:][:TESTED_ON]
        rows = [texts[n] for n in training], [labels[n] for n in training]
        model = metatd.train(*rows, data.taxonomy, seed=seed, threads=THREADS)
        rng, truth = random.Random(seed), [labels[n] for n in new]
        noisy = [hurried(texts[n], rng) for n in new]
        renewed = metatd.calibrate(model, noisy[:CALIBRATED_ON], truth[:CALIBRATED_ON])
        for name, precisions, own, rows, wanted in (
            ("trained", (0.8, 0.9), model, [texts[n] for n in new], truth),
            ("calibrated", (0.7, 0.8), renewed, noisy[CALIBRATED_ON:], truth[CALIBRATED_ON:]),
        ):
            found = own.predict(rows, top=1, threads=THREADS)
            scores = np.array([p.suggestions[0].score if p.labels else 0 for p in found])
            right = np.array([tuple(p.labels) == x for p, x in zip(found, wanted, strict=True)])
            for asked in precisions:
                taken = scores >= own._pipeline.held_out.promise(asked, False).labels.threshold
                runs.setdefault((name, asked), []).append((right[taken], taken.mean()))
    for (name, asked), rows in runs.items():
        made = [(float(right.mean()), len(right)) for right, _ in rows if len(right)]
        yield (
            f"{name} {asked}",
            {
                "made": len(made),
                "kept": sum(precision >= asked for precision, _ in made),
                "broken": sum(bool(upper_bound(p * count, count) < asked) for p, count in made),
                "lowest": min((precision for precision, _ in made), default=None),
                "mean": float(np.mean([precision for precision, _ in made])) if made else None,
                "share": float(np.mean([share for _, share in rows])),
            },
        )


def copies(task):
    """Every training text three times, changed anew each time, and the test file as it is."""
    data, rng = Data(task), random.Random(0)
    changes = {
        "numbers and dates": stamped,
        "typing slips": lambda text, rng: slipped(text, rng, rng.randint(1, 2)),
        "both": lambda text, rng: slipped(stamped(text, rng), rng),
    }
    for name, change in changes.items():
        texts = [change(text, rng) for text in data.training.content.joined() for _ in range(3)]
        labels = [own for own in data.training.labels for _ in range(3)]
        model = metatd.train(texts, labels, data.taxonomy, threads=THREADS)
        found = metatd.evaluate(model, data.test.content.joined(), data.test.labels, precision=0.9)
        yield name, {key: value for key, value in found.items() if "auto" in key or "repeat" in key}
