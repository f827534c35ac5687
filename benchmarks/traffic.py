"""How long the default's prediction would take if it only had to fetch its part of the model."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import metatd
from benchmarks.tasks import THREADS, Task
from benchmarks.timing import PREDICTION_RUNS, fastest
from metatd.core.ndarrays import offsets_of
from metatd.evidence.centroids import Centroids
from metatd.evidence.names import Names
from metatd.evidence.neighbours import Neighbours
from metatd.evidence.word_vectors import WordVectors
from metatd.tree.classifiers import panel_widths

LINE = 64  # Bytes in a cache line.
TEXTS = 300


def lines(sizes):
    return int(np.ceil(np.asarray(sizes) / LINE).sum())


def classifier_lines(classifiers, features, edges):
    """The keys, weights and slots of a text's features, under each parent of those edges."""
    children = classifiers.tree.children
    widths = panel_widths(children.sizes)
    first_panels = offsets_of(-(-children.sizes // 256))
    weight_size = 1 if len(classifiers.codes) else 2
    count = 0
    for parent in np.unique(children.offsets.searchsorted(edges, "right") - 1):
        for panel in range(first_panels[parent], first_panels[parent + 1]):
            start, end = classifiers.panel_offsets[panel : panel + 2]
            keys = classifiers.keys[start:end]
            lengths = keys[np.isin(keys >> 8, features)] & 255
            count += min(len(lengths), lines(keys.nbytes)) + lines(lengths)
            count += lines(weight_size * np.where(lengths, lengths, widths[panel]))
    return count


def evidence_lines(evidence, query, classes):
    features = query.matrix.indices
    if isinstance(evidence, Centroids):
        return lines(4 * np.diff(evidence.centroids.offsets)[classes])
    if isinstance(evidence, Names):
        phrases = evidence.class_phrases.take(classes).indices
        return lines(4 * np.diff(evidence.phrases.offsets)[phrases])
    if isinstance(evidence, WordVectors):
        probed = evidence.probes * evidence.members.sizes.mean() + len(evidence.centres)
        terms = np.count_nonzero(evidence.terms.slots[features] >= 0)
        return terms + lines(probed * evidence.classes.dimensions)
    if isinstance(evidence, Neighbours):
        postings = evidence.postings
        products = [
            postings.entries[slice(*postings.offsets[feature : feature + 2])] * value
            for feature, value in zip(features, query.sqrt_tf.values, strict=True)
        ]
        least = evidence.min_relative_weight * np.concatenate([[0], *products]).max()
        kept = [np.count_nonzero(term_products >= least) for term_products in products]
        return lines(4 * np.maximum(kept, 1))
    return 0


def seconds_per_line(size):
    """In order and at random, on every thread at once, from an array of that size."""
    table = np.ones(size // 8)
    positions = np.random.default_rng(0).integers(len(table), size=(THREADS, 2_000_000))
    with ThreadPoolExecutor(THREADS) as pool:
        _, in_order = fastest(lambda: list(pool.map(np.max, np.array_split(table, THREADS))), 5)
        _, at_random = fastest(lambda: list(pool.map(table.take, positions)), 5)
    return in_order / (size / LINE), at_random / positions.size


def text_lines(pipeline, text):
    query = pipeline.query(text)
    generator = pipeline.candidate_generator
    candidates = generator.find(query)
    count = 3 * query.featurizer.read(query.content)[1]  # For looking each term up.
    edges = candidates.paths.edges.indices
    count += classifier_lines(generator.base(), query.matrix.indices, edges)
    for evidence in pipeline.evidence():
        count += evidence_lines(evidence, query, candidates.classes.indices)
    return count


def traffic(name):
    task = Task(name)
    training = task.text_columns(task.training)
    test = task.text_columns(task.test)
    model = metatd.train(training, task.training.labels, task.taxonomy, threads=THREADS)
    _, seconds = fastest(lambda: model.predict(test, threads=THREADS), PREDICTION_RUNS)
    pipeline = model._pipeline
    rows = range(0, len(task.test), len(task.test) // TEXTS)
    texts = (task.test.content.slice_rows(row, row + 1) for row in rows)
    mean_lines = float(np.mean([text_lines(pipeline, text) for text in texts]))
    in_order, at_random = seconds_per_line(len(pickle.dumps(pipeline)))  # Its size in memory.
    yield "kilobytes", mean_lines * LINE / 1e3
    yield "in_order", mean_lines * in_order * 1e6
    yield "at_random", mean_lines * at_random * 1e6
    yield "measured", seconds / len(task.test) * 1e6
