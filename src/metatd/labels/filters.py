"""Filters on a stream of documents: dropping unlabelled rows, and merging duplicate texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import ExampleCounter, get_logger, plural, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.documents.formats import rows_in
from metatd.io.documents.reading import ReadOptions
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)


def labelled_only(batches: Iterable[Documents]) -> Iterator[Documents]:
    """Drops the rows without a label, with a warning, and those whose weight is 0."""
    skipped = ExampleCounter()
    for batch in batches:
        for row, labels in zip(batch.rows, batch.labels, strict=True):
            if not labels:
                skipped.add(f"row {row} of {batch.origin}")
        kept = batch.relabelled(batch.labels)
        if kept.weights is not None and not all(kept.weights):
            kept = kept.take(np.flatnonzero(kept.weights))
        if len(kept):
            yield kept
    if skipped.count:
        log.warning(f"Skipped {plural(skipped.count, 'row')} without a label: {skipped}.")


def merge_duplicates(batches: Iterable[Documents]) -> Iterator[Documents]:
    """One document for each distinct text, with the labels of all its rows.

    It reads everything first, and so holds all the distinct texts in memory.
    """
    labels_by_text: dict[object, dict[str, None]] = {}  # The inner dict is an ordered set.
    distinct_batches = []
    row_count = 0
    for batch in labelled_only(batches):
        first_seen = []
        for index, identity in enumerate(batch.identities()):
            if identity not in labels_by_text:
                labels_by_text[identity] = {}
                first_seen.append(index)
            labels_by_text[identity].update(dict.fromkeys(batch.labels[index]))
        distinct_batches.append(batch.take(np.array(first_seen, np.int64)))
        row_count += len(batch)
    log.info(f"Merged {plural(row_count, 'row')} into {plural(len(labels_by_text), 'document')}.")
    merged_labels = map(tuple, labels_by_text.values())
    for batch in distinct_batches:
        if len(batch):
            yield replace(batch, labels=list(islice(merged_labels, len(batch))))


def merge_if_requested(batches: Iterator[Documents], columns: Columns) -> Iterator[Documents]:
    return merge_duplicates(batches) if columns.merge_duplicates else batches


def documents_in(paths: Sequence[FilePath], options: ReadOptions) -> Iterator[Documents]:
    return merge_if_requested(rows_in(paths, options), options.columns)


def with_taxonomy(options: ReadOptions, taxonomy: Taxonomy | None) -> ReadOptions:
    """Lets the taxonomy say whether `NA` in a level's column is a class."""
    if taxonomy is None or not options.columns.level:
        return options
    matcher = LabelMatcher(taxonomy)
    return replace(options, is_class=lambda label: matcher.match(label) is not None)


def require_some_text(batches: Iterable[Documents], columns: Columns) -> Iterator[Documents]:
    """Passes the documents on, and at the end refuses them if all their texts were empty."""
    has_text: dict[str, bool] = {}
    for batch in batches:
        if any(batch.labels) and not has_text.get(batch.origin):
            labelled_texts = compress(batch.joined_texts(), batch.labels)
            has_text[batch.origin] = batch.texts is None or any(map(str.strip, labelled_texts))
        yield batch
    if empty := [origin for origin in has_text if not has_text[origin]]:
        problem = f"Every text of {' and '.join(empty)} is empty in {quote_list(columns.text)}."
        if not any(has_text.values()):
            raise InputError(f"{problem} Name the column that holds the texts (--text).")
        log.warning(problem)
