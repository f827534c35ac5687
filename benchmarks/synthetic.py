"""A synthetic corpus with the shape of the meta-top-down paper's largest task.

It measures cost, not accuracy. Terms and classes follow Zipf's law. Part of each document's terms
come from the topics of its labels and their ancestors, so that the solvers have something to find.
"""

import numpy as np
import polars as pl

DOCUMENTS = 3_100_000
CLASSES = 49_000
TERMS = 694_000
LEVELS = 5
LABELS_PER_DOCUMENT = 2.6
_COMMON_TOKENS = 90
_TOPIC_TOKENS = 36
_TOPIC_SIZE = 60
_BATCH = 50_000


def _zipf(rng, size, shape):
    """Ranks below `size`, each about as likely as 1 / (rank + 1)."""
    ranks = np.exp(rng.random(shape) * np.log(size + 1)).astype(np.int64) - 1
    return np.minimum(ranks, size - 1)


def _words(rng, count):
    letters = rng.integers(ord("a"), ord("z") + 1, (count, 7), np.uint8)
    return pl.Series(letters.view("S7").ravel().astype(str))


def _texts(words, tokens):
    return words.gather(tokens.ravel()).reshape(tokens.shape).arr.join(" ")


def write_corpus(folder, documents=DOCUMENTS, classes=CLASSES, seed=0):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    sizes = [round(classes ** (level / LEVELS)) for level in range(1, LEVELS + 1)]
    ancestors = np.array([np.arange(classes) * size // classes for size in sizes])
    nodes = ancestors + np.cumsum([0, *sizes[:-1]])[:, None]
    edges = {
        (child, parent)
        for path in nodes.T.tolist()
        for parent, child in zip([None, *path], path, strict=False)
    }
    pl.DataFrame(sorted(edges), ["id", "parent"], orient="row").write_csv(folder / "taxonomy.csv")

    words = _words(rng, TERMS)
    topics = rng.integers(1000, TERMS, (sum(sizes), _TOPIC_SIZE))
    by_rank = rng.permutation(classes)
    with (folder / "train.csv").open("wb") as file:
        for start in range(0, documents, _BATCH):
            count = min(_BATCH, documents - start)
            # A few more are drawn than wanted, since some coincide.
            label_counts = np.minimum(1 + rng.poisson(LABELS_PER_DOCUMENT - 0.97, count), 8)
            labels = by_rank[_zipf(rng, classes, (count, 8))]
            near = (labels[:, :1] + rng.integers(-40, 41, labels.shape)) % classes
            labels[:, 1:] = np.where(rng.random(labels.shape) < 0.7, near, labels)[:, 1:]
            shape = (count, _TOPIC_TOKENS)
            # Each topical token comes from one of the document's labels, or from an ancestor.
            label_choices = rng.integers(0, label_counts[:, None], shape)
            token_labels = np.take_along_axis(labels, label_choices, axis=1)
            token_nodes = nodes[rng.integers(0, LEVELS, shape), token_labels]
            topical = topics[token_nodes, _zipf(rng, _TOPIC_SIZE, shape)]
            tokens = np.hstack([_zipf(rng, TERMS, (count, _COMMON_TOKENS)), topical])
            texts = _texts(words, tokens)
            rows = zip(nodes[-1][labels].tolist(), label_counts.tolist(), strict=True)
            cells = ["|".join(map(str, dict.fromkeys(row[:size]))) for row, size in rows]
            pl.DataFrame({"text": texts, "label": cells}).write_csv(file, include_header=start == 0)


def flat_task(classes, tests=5000, seed=0):
    """As many short documents as classes, with no hierarchy. Each has its own class, and one more.

    Returns the texts and their labels, for training and then for testing.
    """
    rng = np.random.default_rng(seed)
    count = classes + tests
    terms = 20_000 + classes
    first_labels = np.append(np.arange(classes), rng.integers(classes, size=tests))
    groups = first_labels // 100  # The classes of a group share a topic.
    second_labels = (groups * 100 + _zipf(rng, 100, count)) % classes
    labels = np.column_stack([first_labels, second_labels])
    topics = rng.integers(1000, terms, (classes // 100 + 1, _TOPIC_SIZE))
    names = rng.integers(1000, terms, (classes, 3))
    tokens = np.hstack(
        [
            _zipf(rng, terms, (count, 8)),
            topics[groups[:, None], _zipf(rng, _TOPIC_SIZE, (count, 4))],
            names[labels[:, [0, 0, 1]], rng.integers(3, size=(count, 3))],
        ]
    )
    texts = _texts(_words(rng, terms), tokens).to_list()
    lists = [sorted(set(row)) for row in labels.tolist()]
    return texts[:classes], lists[:classes], texts[classes:], lists[classes:]
