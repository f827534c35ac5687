"""From a file's rows to documents: those with a label, and one for each text if that is asked."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from metatd.core.errors import Tally, counted
from metatd.core.files import FilePath
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.documents.formats import rows_in
from metatd.io.documents.reading import Reading

log = logging.getLogger(__name__)


def labelled_only(batches: Iterable[Documents]) -> Iterator[Documents]:
    skipped = Tally()
    for batch in batches:
        for row in (
            row for row, labels in zip(batch.rows, batch.labels, strict=True) if not labels
        ):
            skipped.add(f"row {row} of {batch.origin}")
        if len(kept := batch.relabelled(batch.labels)):
            yield kept
    if skipped.count:
        log.warning(f"Skipped {counted(skipped.count, 'row')} without a label: {skipped}.")


def merge_duplicates(batches: Iterable[Documents]) -> Iterator[Documents]:
    """One document for each distinct text, with the labels of all its rows. Holds the texts."""
    labels: dict[object, dict[str, None]] = {}
    firsts, rows = [], 0
    for batch in labelled_only(batches):
        new = []
        for place, key in enumerate(batch.identities()):
            new += [place] * (key not in labels)
            labels.setdefault(key, {}).update(dict.fromkeys(batch.labels[place]))
        firsts.append(batch.take(np.array(new, np.int64)))
        rows += len(batch)
    log.info(f"Merged {counted(rows, 'row')} into {counted(len(labels), 'document')}.")
    merged = map(tuple, labels.values())
    yield from (
        replace(batch, labels=list(islice(merged, len(batch)))) for batch in firsts if len(batch)
    )


def merged(batches: Iterator[Documents], columns: Columns) -> Iterator[Documents]:
    return merge_duplicates(batches) if columns.merge_duplicates else batches


def documents_in(paths: Sequence[FilePath], reading: Reading) -> Iterator[Documents]:
    return merged(rows_in(paths, reading), reading.columns)
