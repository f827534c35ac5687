"""Whether the promise holds, with no labels, on batches that are unlike the training rows."""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import metatd
from benchmarks.origin import ROOT
from benchmarks.tasks import EVERY_MEASURE, THREADS, Task
from metatd.data.taxonomy import Taxonomy

sys.path.append(str(ROOT / "tests"))
from support.returns import slipped

SHIFTED = ("naics", "unspsc", "wordnet", "msha", "jobads-pl", "reuters")
SEEDS = 20
BATCH = 1500
SMALL_BATCH = 300
PRECISION = 0.9
ENOUGH_AUTOMATIC = 30
MOST_LABELS = 30
SAMPLE = 500  # Rows to calibrate on.
CALIBRATED_PRECISION = 0.8
STOCK_PHRASES = (
    "please see attached form",
    "general services and other work",
    "not otherwise specified, full time",
    "as reported by the respondent",
)
SCANNED = str.maketrans({"m": "rn", "l": "1", "o": "0", "e": "c", "h": "b"})


def first_words(count):
    return lambda text, rng: " ".join(text.split()[:count])


def abbreviated(text, rng):
    return " ".join(word[:4] if rng.random() < 0.6 else word for word in text.split())


def badly_scanned(text, rng):
    return "".join(letter.translate(SCANNED) if rng.random() < 0.2 else letter for letter in text)


def without_longest_word(text, rng):
    words = text.split()
    return " ".join(word for word in words if len(words) == 1 or word != max(words, key=len))


def run_together(text, rng):
    return "".join(word + rng.choice(["", " "]) for word in text.split())


def shuffled_words(text, rng):
    words = text.split()
    return " ".join(rng.sample(words, len(words)))


@dataclass
class Batches:
    """Draws batches of (text by column, labels) rows."""

    known: list  # Test rows of the classes that were trained on.
    absent: list  # Rows of the other classes.
    foreign: list  # Texts of another kind.
    taxonomy: Taxonomy
    rng: random.Random

    def draw(self, rows, size=BATCH):
        return self.rng.sample(rows, min(size, len(rows)))

    def changed(self, change, share=1.0):
        """Each column is changed by itself."""
        rows = self.draw(self.known)
        count = round(share * len(rows))
        changed = [
            (tuple(change(cell, self.rng) for cell in cells), labels)
            for cells, labels in rows[:count]
        ]
        return changed + rows[count:]

    def cut(self, change, share=1.0):
        """Only what is left of the first column stays."""
        rows = self.changed(change, share)
        count = round(share * len(rows))
        return [(self._alone(cells[0]), labels) for cells, labels in rows[:count]] + rows[count:]

    def _alone(self, text):
        return (text,) + ("",) * (len(self.known[0][0]) - 1)

    def mixed(self, others, share):
        size = min(BATCH, len(self.known))
        count = min(round(share * size), len(others))
        return self.draw(others, count) + self.draw(self.known, round(count / share) - count)

    @cached_property
    def foreign_rows(self):
        return [(self._alone(text), []) for text in self.foreign]

    def one_branch(self):
        """A subtree with 6% to 30% of the rows, or else the largest one."""
        taxonomy = self.taxonomy
        by_ancestor = defaultdict(list)
        for row in self.known:
            for ancestor in taxonomy.distances_up(taxonomy.number(row[1][0])):
                by_ancestor[ancestor].append(row)
        total = len(self.known)
        branches = [rows for rows in by_ancestor.values() if 0.06 <= len(rows) / total <= 0.3]
        return self.draw(self.rng.choice(branches or [max(by_ancestor.values(), key=len)]))

    def few_classes(self):
        classes = classes_of(self.known)
        chosen = set(self.rng.sample(classes, len(classes) // 5))
        return self.draw([row for row in self.known if chosen.intersection(row[1])])

    def zipf(self):
        rows = self.draw(self.known)
        return self.rng.choices(rows, [1 / rank for rank in range(1, len(rows) + 1)], k=BATCH)


# The kinds that a model measures in training.
MEASURED = {
    "first word": lambda b: b.cut(first_words(1)),
    "first 2 words": lambda b: b.cut(first_words(2)),
    "first 3 words": lambda b: b.cut(first_words(3)),
    "half cut to 2 words": lambda b: b.cut(first_words(2), share=0.5),
    "2 typing slips": lambda b: b.changed(lambda text, rng: slipped(text, rng, 2)),
    "classes not trained on": lambda b: b.draw(b.absent),
    "30% of those": lambda b: b.mixed(b.absent, 0.3),
    "one branch": Batches.one_branch,
    "Zipf repeats": Batches.zipf,
}
UNMEASURED = {
    "first 20 characters": lambda b: b.cut(lambda text, rng: text[:20]),
    "abbreviations": lambda b: b.changed(abbreviated),
    "a stock phrase added": lambda b: b.changed(
        lambda text, rng: f"{text} {rng.choice(STOCK_PHRASES)}"
    ),
    "30% of another kind": lambda b: b.mixed(b.foreign_rows, 0.3),
    # The method was developed without these.
    "scanning errors": lambda b: b.changed(badly_scanned),
    "longest word lost": lambda b: b.changed(without_longest_word),
    "words run together": lambda b: b.changed(run_together),
    "words shuffled": lambda b: b.changed(shuffled_words),
    "a fifth of the classes": Batches.few_classes,
}


def rows_of(task, documents):
    texts = zip(*documents.texts.columns, strict=True)
    most_labels = 1 if EVERY_MEASURE[task.name] == "accuracy" else None
    rows = zip(texts, documents.labels, strict=True)
    return [(cells, list(labels[:most_labels])) for cells, labels in rows]


def classes_of(rows):
    return sorted({label for _, labels in rows for label in labels})


def as_columns(task, rows):
    cells = zip(*(cells for cells, _ in rows), strict=True)
    return dict(zip(task.columns.text, map(list, cells), strict=True))


def outcome(model, task, rows, precision=PRECISION):
    """By label given: its score, whether it is right, and whether it is automatic."""
    texts = as_columns(task, rows)
    predictions = model.predict(texts, top=MOST_LABELS, precision=precision, threads=THREADS)
    answers = []
    for prediction, (_, truth) in zip(predictions, rows, strict=True):
        has_several = prediction.review is not None
        is_automatic = has_several or prediction.status == "auto"
        automatic = prediction.labels if is_automatic else []
        given = prediction.labels + (prediction.review or [])
        for suggestion in prediction.suggestions[: len(given)]:
            answers.append((suggestion.score, suggestion.id in truth, suggestion.id in automatic))
        if not given:
            answers.append((0, False, False))
    return tuple(np.array(column) for column in zip(*answers, strict=True))


def summary(draws):
    """Each draw is whether each label is right, is automatic, and passes the fixed threshold."""
    result = {"batches": len(draws)}
    for prefix, column in (("", 1), ("fixed ", 2)):
        accepted = [draw[0][draw[column]] for draw in draws]
        precisions = [float(hits.mean()) for hits in accepted if len(hits) >= ENOUGH_AUTOMATIC]
        result |= {
            f"{prefix}share": float(np.mean([draw[column].mean() for draw in draws])),
            f"{prefix}mean": float(np.mean(precisions)) if precisions else None,
            f"{prefix}lowest": min(precisions, default=None),
            f"{prefix}short": sum(precision < PRECISION - 0.02 for precision in precisions),
        }
    return result


def calibration_draw(model, task, rows):
    """On two-word texts: the share that could be automatic, and the outcome of what was."""
    sample = rows[:SAMPLE]
    renewed = metatd.calibrate(model, as_columns(task, sample), [labels for _, labels in sample])
    scores, right, automatic = outcome(renewed, task, rows[SAMPLE:], CALIBRATED_PRECISION)
    precisions = right[np.argsort(-scores)].cumsum() / np.arange(1, len(right) + 1)
    possible = (np.flatnonzero(precisions >= CALIBRATED_PRECISION).max(initial=-1) + 1) / len(right)
    return possible, right[automatic], automatic.mean()


def calibration_summary(draws):
    feasible = [hits for possible, hits, _ in draws if possible >= 0.1]
    precisions = [hits.mean() for _, hits, _ in draws if len(hits) >= ENOUGH_AUTOMATIC]
    return {
        "feasible": len(feasible),
        "made": sum(len(hits) > 0 for hits in feasible),
        "possible": float(np.mean([possible for possible, _, _ in draws])),
        "share": float(np.mean([share for _, _, share in draws])),
        "mean": float(np.mean(precisions)) if precisions else None,
        "lowest": float(min(precisions)) if precisions else None,
    }


def train(task, rows, seed):
    labels = [labels for _, labels in rows]
    return metatd.train(as_columns(task, rows), labels, task.taxonomy, seed=seed, threads=THREADS)


def shift(name):
    task = Task(name)
    training = rows_of(task, task.training)
    test = rows_of(task, task.test)
    other_task = Task("naics" if name == "unspsc" else "unspsc")
    foreign = list(other_task.test.joined_texts())
    draws = defaultdict(list)
    calibrations = []

    def measure(kind, model, rows):
        scores, right, automatic = outcome(model, task, rows)
        threshold = model._pipeline.held_out.promise(PRECISION, False).labels.threshold
        draws[kind].append((right, automatic, scores >= threshold - 1e-6))

    measure("the test file, all classes trained", train(task, training, 0), test)
    classes = classes_of(training)
    for seed in range(SEEDS):
        rng = random.Random(seed)
        absent = set(rng.sample(classes, len(classes) // 10))
        model = train(task, [row for row in training if absent.isdisjoint(row[1])], seed)
        batches = Batches(
            known=[row for row in test if absent.isdisjoint(row[1]) and row[1][0] in task.taxonomy],
            absent=[row for row in training + test if absent.intersection(row[1])],
            foreign=foreign,
            taxonomy=task.taxonomy,
            rng=rng,
        )
        measure("no shift", model, batches.draw(batches.known))
        for kind, make in (MEASURED | UNMEASURED).items():
            rows = make(batches)
            measure(kind, model, rows)
            measure(f"any kind, {SMALL_BATCH} rows", model, batches.draw(rows, SMALL_BATCH))
        calibrations.append(calibration_draw(model, task, batches.cut(first_words(2))))

    draws["any kind"] = [draw for kind in MEASURED | UNMEASURED for draw in draws[kind]]
    small = f"any kind, {SMALL_BATCH} rows"
    draws[small] = draws.pop(small)  # It goes last.
    for kind, found in draws.items():
        yield kind, summary(found)
    yield "calibrated", calibration_summary(calibrations)
