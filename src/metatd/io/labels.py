"""Matching the documents' labels to the taxonomy's classes."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from metatd.documents import Documents
from metatd.errors import InputError, counted, quote
from metatd.taxonomy import Entry, Taxonomy, build_taxonomy

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """How often something happened, and where it first did."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if len(self.examples) < 5:
            self.examples.append(example)

    def __str__(self) -> str:
        return "; ".join(self.examples + ["..."] * (self.count > len(self.examples)))


def labelled_only(batches: Iterable[Documents]) -> Iterator[Documents]:
    skipped = 0
    for batch in batches:
        kept = batch.relabelled(batch.labels)
        skipped += len(batch) - len(kept)
        if len(kept):
            yield kept
    if skipped:
        log.warning(f"Skipped {counted(skipped, 'row')} without a label.")


class Labeller:
    """Checks training labels as they stream past. With no taxonomy, the labels are one."""

    def __init__(self, taxonomy: Taxonomy | None) -> None:
        self.given = taxonomy
        self._seen: set[str] = set()

    def resolve(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        unknown = Tally()
        for batch in labelled_only(batches):
            for row, labels in zip(batch.rows, batch.labels, strict=True):
                self._seen.update(labels)
                for label in labels:
                    if self.given is not None and label not in self.given:
                        unknown.add(f"{quote(label)} in row {row} of {batch.origin}")
            yield batch
        if unknown.count:
            raise InputError(f"The taxonomy lacks {counted(unknown.count, 'label')}: {unknown}.")

    def taxonomy(self) -> Taxonomy:
        if self.given is not None:
            return self.given
        return build_taxonomy({label: Entry() for label in self._seen})
