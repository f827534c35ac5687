"""From a file's rows to documents: those with a label, and one for each text if that is asked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import ExampleCounter, get_logger, plural, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.documents.formats import rows_in
from metatd.io.documents.reading import ReadOptions
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)


def labelled_only(batches: Iterable[Documents]) -> Iterator[Documents]:
    """Less the rows that weigh nothing, too."""
    skipped = ExampleCounter()
    for batch in batches:
        for row in (
            row for row, labels in zip(batch.rows, batch.labels, strict=True) if not labels
        ):
            skipped.add(f"row {row} of {batch.origin}")
        kept = batch.relabelled(batch.labels)
        if kept.weights is not None and not all(kept.weights):
            kept = kept.take(np.flatnonzero(kept.weights))
        if len(kept):
            yield kept
    if skipped.count:
        log.warning(f"Skipped {plural(skipped.count, 'row')} without a label: {skipped}.")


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
    log.info(f"Merged {plural(rows, 'row')} into {plural(len(labels), 'document')}.")
    merged = map(tuple, labels.values())
    yield from (
        replace(batch, labels=list(islice(merged, len(batch)))) for batch in firsts if len(batch)
    )


def merged(batches: Iterator[Documents], columns: Columns) -> Iterator[Documents]:
    return merge_duplicates(batches) if columns.merge_duplicates else batches


def documents_in(paths: Sequence[FilePath], reading: ReadOptions) -> Iterator[Documents]:
    return merged(rows_in(paths, reading), reading.columns)


def against(reading: ReadOptions, taxonomy: Taxonomy | None) -> ReadOptions:
    """Lets the taxonomy say whether `NA` in a level's column is a class."""
    if taxonomy is None or not reading.columns.level:
        return reading
    matcher = LabelMatcher(taxonomy)
    return replace(reading, is_class=lambda label: matcher.match(label) is not None)


def with_text(batches: Iterable[Documents], columns: Columns) -> Iterator[Documents]:
    """Passes the documents on, and at the end refuses them if all their texts were empty."""
    has_text: dict[str, bool] = {}
    for batch in batches:
        if any(batch.labels) and not has_text.get(batch.origin):
            has_text[batch.origin] = not isinstance(batch.content, Texts) or any(
                text.strip() for text in compress(batch.content.joined(), batch.labels)
            )
        yield batch
    if empty := [origin for origin, found in has_text.items() if not found]:
        problem = f"Every text of {' and '.join(empty)} is empty in {quote_list(columns.text)}."
        if not any(has_text.values()):
            raise InputError(f"{problem} Name the column that holds the texts (--text).")
        log.warning(problem)
