"""The training documents as a matrix, with their labels as class numbers."""

import logging
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from metatd.arrays import Lists, Rows, offsets_of
from metatd.documents import Content, Documents
from metatd.errors import InputError
from metatd.features.featurizer import Featurizer, fit_featurizer
from metatd.features.schemes import choose_scheme
from metatd.io.columns import Columns
from metatd.io.labels import Labeller
from metatd.jobs.executor import Executor
from metatd.methods.options import Options
from metatd.taxonomy import Taxonomy

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    taxonomy: Taxonomy
    featurizer: Featurizer
    matrix: Rows
    labels: Lists
    columns: Columns
    development_size: int = 0  # The user's development set makes up the last rows.


class LabelStore:
    """Keeps millions of documents' labels compactly until the taxonomy is settled."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._labels, self._sizes = array("i"), array("i")

    def __len__(self) -> int:
        return len(self._sizes)

    def strip(self, batches: Iterable[Documents]) -> Iterator[Content]:
        numbers = self._numbers
        for batch in batches:
            self._sizes.extend(map(len, batch.labels))
            labels = chain.from_iterable(batch.labels)
            self._labels.extend([numbers.setdefault(label, len(numbers)) for label in labels])
            yield batch.content

    def lists(self, taxonomy: Taxonomy) -> Lists:
        classes = np.array([taxonomy.numbers[label] for label in self._numbers], np.int32)
        offsets = offsets_of(np.array(self._sizes, np.int32))
        given = Lists(offsets, classes[np.array(self._labels, np.int32)], len(taxonomy))
        return Lists.from_keys(given.keys(), len(self), len(taxonomy))


def read_corpus(
    batches: Iterable[Documents],
    development: Iterable[Documents] | None,
    labeller: Labeller,
    columns: Columns,
    options: Options,
    executor: Executor,
) -> Corpus:
    store = LabelStore()
    training = store.strip(labeller.resolve(batches))
    if (sample := next(training, None)) is None:
        raise InputError("There are no labelled documents to train on.")
    scheme = choose_scheme(sample, options.features, options.language)
    log.info(f"Features: {scheme.description}.")
    training_size = 0

    def development_part() -> Iterator[Content]:
        nonlocal training_size
        training_size = len(store)
        yield from store.strip(labeller.resolve(development or ()))

    # Without a final fit the model must owe nothing to the development set, not even its IDF.
    held_out = development_part()
    counted = chain([sample], training, held_out if options.refit else ())
    featurizer, matrix = fit_featurizer(scheme, counted, executor)
    if rest := list(executor.map(featurizer.transform, held_out)):
        matrix = Rows.stack([matrix, *rest])
    if development is not None and len(store) == training_size:
        raise InputError("The development set has no labelled documents.")
    taxonomy = labeller.taxonomy()
    labels = store.lists(taxonomy)
    return Corpus(taxonomy, featurizer, matrix, labels, columns, len(store) - training_size)
