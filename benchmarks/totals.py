"""How often the intervals of `totals` cover the truth, from a random sample and from a review."""

import numpy as np

import metatd
from benchmarks.spot_checks import (
    LEDGER,
    QUEUE,
    SEEDS,
    SERVED,
    coded_test_file,
    finished_checks,
    reviewer_of,
    swapped,
)
from benchmarks.tasks import THREADS
from metatd.analysis.difference_estimator import Level, Population, Sample, estimate
from metatd.analysis.totals import probabilities_in
from metatd.confidence.bounds import lower_bound, upper_bound
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.model.predict_options import PredictOptions
from metatd.review.review_sample import weights_stood_for

SAMPLES = 200
SAMPLE_SIZE = 400
# A class's size, by its share of the rows. Of 400 rows, a small one can expect less than 1.
SIZES = {"small": (0, 0.0025), "middling": (0.0025, 0.025), "large": (0.025, np.inf)}
REVIEWS = 100
# Each with its --check-share, and the share of the classes whose meanings are swapped.
REVIEW_CASES = {
    "a review": (None, 0),
    "a review, 20% checked": (0.2, 0),
    "a review, a twentieth swapped": (None, 0.05),
}


def coverage(true_totals, lows, highs):
    """Each argument is runs by classes."""
    covers = (lows <= true_totals + 1e-3) & (true_totals <= highs + 1e-3)
    shares = true_totals / true_totals.sum(axis=1, keepdims=True)
    result = {
        "classes": covers.shape[1],
        "coverage": float(covers.mean()),
        "least coverage": float(covers.mean(axis=0).min()),
    }
    for title, (least, most) in SIZES.items():
        own = covers[(least <= shares) & (shares < most)]
        result[title] = float(own.mean()) if len(own) else None
    return result


def wilson_widths(sample_counts, population_size):
    """The sample's own intervals, with the same credit for sampling without replacement."""
    credit = 1 / (1 - SAMPLE_SIZE / population_size)
    counts = sample_counts * credit
    size = SAMPLE_SIZE * credit
    return (upper_bound(counts, size, 1.96) - lower_bound(counts, size, 1.96)) * population_size


def from_samples(levels, probabilities, truth, rng):
    population = Population(levels)
    population.add(probabilities, np.ones(len(truth)))
    ancestor = levels[-1].of_class
    classes, true_totals = np.unique(ancestor[truth], return_counts=True)
    runs = []
    for _ in range(SAMPLES):
        drawn = rng.choice(len(truth), SAMPLE_SIZE, replace=False)
        labels = CsrPattern.of(truth[drawn, None], len(ancestor))
        sample = Sample(probabilities.take(drawn), labels, np.ones(SAMPLE_SIZE), True)
        _, low, high = estimate(population, sample, True)
        counts = np.bincount(ancestor[truth[drawn]], minlength=len(ancestor))[classes]
        runs.append([true_totals, low[classes], high[classes], wilson_widths(counts, len(truth))])
    true_totals, lows, highs, own_widths = np.swapaxes(runs, 0, 1)
    narrower = float(own_widths.mean() / (highs - lows).mean())
    return coverage(true_totals, lows, highs) | {"narrower": narrower}


def from_reviews(rows, probabilities, taxonomy, check_share, swapped_share):
    """People do the spot checks, and then decide every row that is not automatic."""
    levels = Level.down_to(1, taxonomy)
    top = levels[0].of_class
    classes = np.unique(top[[taxonomy.number(label) for label in rows["label"]]])
    ones = np.ones(len(rows))
    population = Population(levels)
    population.add(probabilities, ones)
    runs = []
    for seed in range(REVIEWS):
        rng = np.random.default_rng(seed)
        labels = swapped(rows["label"].to_list(), swapped_share, rng)
        is_right = rows["predicted_label"].to_numpy() == labels
        test, findings, _, stays = finished_checks(rows, is_right, rng, check_share)
        if not stays.any():
            continue  # The totals are exact.
        findings.outcomes[~stays] = is_right[~stays]
        chances = test.chances(findings)
        truth = np.array([taxonomy.number(label) for label in labels])
        decided = np.flatnonzero(~stays)
        sample = Sample(
            probabilities=probabilities.take(decided),
            truth=CsrPattern.of(truth[decided, None], len(top)),
            weights=ones[decided],
            is_part=True,
            stands_for=weights_stood_for(ones, chances, ~stays, np.zeros(len(rows), int)),
            is_chosen=chances[decided] == 0,
        )
        _, low, high = estimate(population, sample, True)
        runs.append(np.array([np.bincount(top[truth], minlength=len(top)), low, high])[:, classes])
    return coverage(*np.swapaxes(runs, 0, 1))


def through_routes(model_file, rows, taxonomy):
    """A reviewer finishes the queue through the routes, and `totals --ledger` follows."""
    top = Level.down_to(1, taxonomy)[0].of_class
    classes = np.unique(top[[taxonomy.number(label) for label in rows["label"]]])
    runs = []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        truth = rows["label"].to_list()
        with reviewer_of(model_file, rows, rng) as ann:
            while (row := ann.next()) is not None:
                # The checks come one by one, and then the rest of the queue a page at a time.
                page = [row] if row["blind"] else ann.rows(status="open")
                body = [
                    {"key": own["key"], "seen": own["seen"], "labels": [truth[own["row"] - 2]]}
                    for own in page
                ]
                ann.post("decisions", rows=body).raise_for_status()
        found = metatd.totals(model_file, QUEUE, ledger=LEDGER, threads=THREADS)
        bounds = {taxonomy.number(id): ends for id, *ends in found["id", "low", "high"].rows()}
        counts = np.bincount(top[[taxonomy.number(label) for label in truth]], minlength=len(top))
        runs.append([counts[classes], *np.transpose([bounds[number] for number in classes])])
    return coverage(*np.swapaxes(runs, 0, 1))


def totals(name):
    model_file, rows = coded_test_file(name)
    model = metatd.load(model_file)
    taxonomy = model._pipeline.taxonomy
    predictor = model._predictor(PredictOptions(64))

    def probabilities_of(texts):
        documents = Documents(Texts((tuple(texts),)), [()] * len(texts), "", range(len(texts)))
        batches = probabilities_in(documents.batches(), predictor, Executor(THREADS))
        return CsrMatrix.stack(batch for _, batch, _ in batches)

    def numbers_of(labels):
        return np.array([taxonomy.number(label) for label in labels])

    rng = np.random.default_rng(0)
    probabilities = probabilities_of(rows["text"])
    truth = numbers_of(rows["label"])
    # In the shifted rows, each top class is up to about 10 times commoner or rarer.
    top_classes = Level.down_to(1, taxonomy)[0].of_class[truth]
    weights = np.exp(rng.normal(0, 1.2, len(taxonomy)))[top_classes]
    shifted = rng.choice(len(truth), len(truth), p=weights / weights.sum())
    cut_texts = [" ".join(words[: (len(words) + 1) // 2]) for words in map(str.split, rows["text"])]
    lower = min(3, max(taxonomy.levels))
    cases = {
        "top level": (1, probabilities, truth),
        "top level, shifted": (1, probabilities.take(shifted), truth[shifted]),
        "top level, half the words": (1, probabilities_of(cut_texts), truth),
        "top level, swapped": (
            1,
            probabilities,
            numbers_of(swapped(rows["label"].to_list(), 0.2, rng)),
        ),
        f"level {lower}": (lower, probabilities, truth),
        f"level {lower}, half the words": (lower, probabilities_of(cut_texts), truth),
    }
    for title, (depth, *case) in cases.items():
        yield title, from_samples(Level.down_to(depth, taxonomy), *case, rng)
    for title, shares in REVIEW_CASES.items():
        yield title, from_reviews(rows, probabilities, taxonomy, *shares)
    if name == SERVED:
        yield "a review, through the routes", through_routes(model_file, rows, taxonomy)
