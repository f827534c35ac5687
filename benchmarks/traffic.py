"""How long the default's prediction would take if it only had to fetch its part of the model."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import metatd
from benchmarks.tasks import THREADS, Data
from benchmarks.timing import PREDICTION_RUNS, fastest
from metatd.core.ndarrays import offsets_of
from metatd.evidence.centroids import Centroids
from metatd.evidence.names import Names
from metatd.evidence.neighbours import Neighbours
from metatd.evidence.word_vectors import WordVectors
from metatd.storage import file
from metatd.tree.classifiers import panel_widths

LINE, TEXTS = 64, 300


def lines(sizes):
    return int(np.ceil(np.asarray(sizes) / LINE).sum())


def classifier_lines(classifiers, features, edges):
    """The keys, weights and slots of a text's features, under each parent of those edges."""
    children = classifiers.tree.children
    widths, count = panel_widths(children.sizes), 0
    firsts = offsets_of(-(-children.sizes // 256))
    for parent in np.unique(children.offsets.searchsorted(edges, "right") - 1):
        for panel in range(firsts[parent], firsts[parent + 1]):
            keys = classifiers.keys[slice(*classifiers.panel_offsets[panel : panel + 2])]
            lengths = keys[np.isin(keys >> 8, features)] & 255
            count += min(len(lengths), lines(keys.nbytes)) + lines(lengths)
            count += lines(2 * np.where(lengths, lengths, widths[panel]))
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
        return lines([4 * max(np.count_nonzero(own >= least), 1) for own in products])
    return 0


def seconds_per_line(size):
    """In order and at random, on every thread at once, from an array of that size."""
    table = np.ones(size // 8)
    places = np.random.default_rng(0).integers(len(table), size=(THREADS, 2_000_000))
    with ThreadPoolExecutor(THREADS) as pool:
        _, in_order = fastest(lambda: list(pool.map(np.max, np.array_split(table, THREADS))), 5)
        _, at_random = fastest(lambda: list(pool.map(table.take, places)), 5)
    return in_order / (size / LINE), at_random / places.size


def traffic(task):
    data = Data(task)
    train, test = data.texts()
    model = metatd.train(train, data.training.labels, data.taxonomy, threads=THREADS)
    _, seconds = fastest(lambda: model.predict(test, threads=THREADS), PREDICTION_RUNS)
    pipeline, counts = model._pipeline, []
    for row in range(0, len(data.test), len(data.test) // TEXTS):
        query = pipeline.query(data.test.content.slice_rows(row, row + 1))
        found = pipeline.candidate_generator.find(query)
        features, edges = query.matrix.indices, found.paths.edges.indices
        count = 3 * query.terms + classifier_lines(
            pipeline.candidate_generator.base(), features, edges
        )
        own = (evidence_lines(e, query, found.classes.indices) for e in pipeline.evidence())
        counts.append(count + sum(own))
    in_order, at_random = seconds_per_line(sum(map(len, file.pieces(pipeline))))
    yield "kilobytes", np.mean(counts) * LINE / 1e3
    yield "in_order", np.mean(counts) * in_order * 1e6
    yield "at_random", np.mean(counts) * at_random * 1e6
    yield "measured", seconds / len(data.test) * 1e6
