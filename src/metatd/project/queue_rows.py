"""One batch's rows under one taxonomy: their keys, and any labels that they came with."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote
from metatd.core.ndarrays import Bools, Integers, Offsets, positions_in
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts, identity
from metatd.io.cells import category_of
from metatd.io.documents.reading import ReadOptions
from metatd.labels.filters import with_taxonomy
from metatd.labels.resolver import LabelResolver
from metatd.project.database import ProjectDatabase
from metatd.project.stored_batch import StoredBatch
from metatd.project.taxonomies import ProjectTaxonomy
from metatd.review.ledger import Batch, BatchKind, now
from metatd.review.queue import Labels, LabelSets
from metatd.storage.code_list import CodeList
from metatd.storage.ledger_schema import as_json, row_key, storable
from metatd.storage.project_schema import NO_LABELS, QUEUED_ROW

log = get_logger(__name__)


class UnknownLabelsError(InputError):
    """A batch has labels that the code list lacks."""


class Doubt(NamedTuple):
    """A row's code in an old edition, which has no one successor."""

    choices: Labels
    needs_person: bool


def wording_hashes(texts: Texts) -> Offsets:
    """Equal for rows whose texts and other cells differ only in letter case and spacing."""
    columns: list[Iterable[str]] = [map(identity, column) for column in texts.columns]
    columns += [map(category_of, cells) for _, cells in sorted(texts.extra_columns.items())]
    lines = ("\0".join(cells).encode(errors="replace") for cells in zip(*columns, strict=True))
    return np.fromiter((xxhash.xxh3_64_intdigest(line) >> 1 for line in lines), np.int64)


@dataclass(frozen=True)
class NewQueue:
    """Its array is written, but counts only once `store` has named it."""

    batch: StoredBatch
    taxonomy: ProjectTaxonomy
    columns: Columns
    code_list: CodeList
    array: int
    label_sets: list[Labels]
    given_rows: int
    given_source: str = "given"

    def store(self, author: str) -> None:
        """Within `writing`."""
        database = self.batch.database
        in_ledger = Batch(
            name=self.batch.name,
            kind=BatchKind.PROJECT,
            code_list=self.code_list,
            columns=self.columns.replace(id=self.batch.id_column),
            # The ledger would take two batches that are otherwise equal for one.
            answers=f"file {self.batch.number}, taxonomy {self.taxonomy.number}",
        )
        values = {
            "batch": database.add_batch(in_ledger),
            "file": self.batch.number,
            "taxonomy": self.taxonomy.number,
            "at": now(),
            "author": storable(author),
            "due": "all",
            "entries_before": database.last_entry(),
            "given_source": self.given_source,
            "given_rows": self.given_rows,
            "columns": as_json(self.columns.fields()),
            "rows": self.array,
            "label_sets": as_json(self.label_sets),
        }
        database.insert("queues", values)


def prepare_queue(
    batch: StoredBatch,
    taxonomy: ProjectTaxonomy,
    columns: Columns,
    resolver: LabelResolver,
    labels: Sequence[Labels | None] | None = None,
    doubts: Mapping[int, Doubt] | None = None,
) -> NewQueue:
    """`columns` are the taxonomy's, by the batch's names for them.

    `labels` are by row, with None for a row to code. By default they are in the label columns.
    `doubts` are by place.
    """
    label_sets = LabelSets()
    parts = []
    start = 0
    with progress(f"Reading the rows for {taxonomy.name}", batch.rows) as advance:
        for documents in _documents(batch, columns, taxonomy.rule_columns, resolver):
            if labels is None:
                given = _given_labels(documents, resolver)
            else:
                given = labels[start : start + len(documents)]
            part = _keyed(documents, batch.id_column is not None)
            part["given"] = [NO_LABELS if one is None else label_sets.number(one) for one in given]
            parts.append(part)
            start += len(documents)
            advance(len(documents))
    rows = np.concatenate(parts)
    _report_labels(resolver)
    if len(label_sets.sets) and taxonomy.options.multi_label is False:
        _refuse_several_labels(label_sets.sets, taxonomy)
    rows["choices"] = NO_LABELS
    for place, doubt in (doubts or {}).items():
        rows["choices"][place] = label_sets.number(doubt.choices)
        rows["needs_person"][place] = doubt.needs_person
    rows["by_key"] = np.argsort(rows["key"], kind="stable")
    rows["by_wording"] = np.argsort(rows["wording"], kind="stable")
    assert resolver.cut_taxonomy is not None
    return NewQueue(
        batch=batch,
        taxonomy=taxonomy,
        columns=columns,
        code_list=CodeList.of(resolver.cut_taxonomy, taxonomy.columns),
        array=batch.database.add_array(rows),
        label_sets=label_sets.sets,
        given_rows=int(np.count_nonzero(rows["given"] != NO_LABELS)),
    )


def _documents(
    batch: StoredBatch, columns: Columns, rule_columns: Sequence[str], resolver: LabelResolver
) -> Iterator[Documents]:
    reading = ReadOptions(
        columns.replace(id=batch.id_column),
        labelled=bool(columns.label or columns.level),
        extra_columns=tuple((name, "the rules' `column`") for name in rule_columns),
    )
    opened = batch.open(with_taxonomy(reading, resolver.given_taxonomy))
    by_machine = 0
    for documents, _ in opened.batches:
        if documents.by_machine and any(documents.by_machine):
            pairs = list(zip(documents.labels, documents.by_machine, strict=True))
            by_machine += sum(bool(labels) and is_machines for labels, is_machines in pairs)
            documents = replace(documents, labels=[() if no else labels for labels, no in pairs])
        yield documents
    if by_machine:
        log.warning(
            f"No person gave the labels of {plural(by_machine, 'row')} of {batch.file_name}. "
            "Those are not learnt, and their rows are coded anew."
        )


def _given_labels(documents: Documents, resolver: LabelResolver) -> Sequence[Labels | None]:
    """None for a row to code. No label at all says that a row is uncodable."""
    unknown_before = resolver.unknown.total()
    resolved = resolver.relabel(documents)
    if resolver.unknown.total() > unknown_before:  # The rest of such a row's labels may mislead.
        pairs = zip(documents.labels, resolved, strict=True)
        resolved = [() if resolver.unknown.keys() & set(old) else new for old, new in pairs]
    return [
        tuple(id for id in labels if id != resolver.uncodable) if labels else None
        for labels in resolved
    ]


def _keyed(documents: Documents, has_ids: bool) -> NDArray[Any]:
    texts = documents.require_texts("A project")
    ids = documents.ids if has_ids and documents.ids else [""] * len(documents)
    fields = [cells for _, cells in sorted(texts.extra_columns.items())]
    cells = zip(ids, documents.rows, zip(*texts.columns, strict=True), *fields, strict=True)
    rows = np.zeros(len(documents), QUEUED_ROW)
    # Unlike a file's review, a project keeps identical rows apart.
    rows["key"] = [row_key(id or f"row {row}", text, others) for id, row, text, *others in cells]
    rows["wording"] = wording_hashes(texts)
    rows["is_blank"] = [not text.strip() for text in texts.joined()]
    return rows


def _report_labels(resolver: LabelResolver) -> None:
    if resolver.refuses():
        raise UnknownLabelsError(
            f"The code list lacks {plural(len(resolver.unknown), 'label')}: "
            f"{resolver.unknown_examples()}. Check that this is the right column and the right "
            "list. With --unknown-labels skip, those rows count as uncoded."
        )
    resolver.report()
    if resolver.unknown:
        log.warning(
            f"The code list lacks {plural(resolver.unknown.total(), 'label')}, so those rows "
            f"count as uncoded: {resolver.unknown_examples()}."
        )


def _refuse_several_labels(label_sets: Sequence[Labels], taxonomy: ProjectTaxonomy) -> None:
    if several := next((labels for labels in label_sets if len(labels) > 1), None):
        raise InputError(
            f"{quote(taxonomy.name)} gives one label to a row, and a row has "
            f"{quote('|'.join(several))}."
        )


class QueueRows:
    """The stored array, ready for looking rows up."""

    def __init__(self, database: ProjectDatabase, batch: int) -> None:
        query = "SELECT rows, label_sets FROM queues WHERE batch = ?"
        [(array, label_sets)] = database.rows(query, batch)
        rows = database.array(array, QUEUED_ROW)
        self.label_sets: list[Labels] = list(map(tuple, json.loads(label_sets)))
        self.keys: Offsets = rows["key"].copy()
        self.wordings: Offsets = rows["wording"].copy()
        self.given: Integers = rows["given"].copy()
        self.is_blank = rows["is_blank"].copy()
        self.choices: Integers = rows["choices"].copy()
        self.needs_person: Bools = rows["needs_person"].copy()
        self._by_key = rows["by_key"].astype(np.intp)
        self._by_wording = rows["by_wording"].astype(np.intp)
        self._sorted_wordings = self.wordings[self._by_wording]

        # The machine answers each distinct text once, at the first row that came without a label.
        is_to_code = self.given[self._by_wording] == NO_LABELS
        wordings = self._sorted_wordings[is_to_code]
        is_first = np.diff(wordings, prepend=-1) != 0
        self.firsts: Integers = self._by_wording[is_to_code][is_first]  # By rising wording.
        self._wordings_to_code = wordings[is_first]

    def __len__(self) -> int:
        return len(self.keys)

    def place_of(self, key: int) -> int | None:
        if not 0 <= key < 2**63:
            return None
        position = min(int(self.keys.searchsorted(key, sorter=self._by_key)), len(self) - 1)
        place = int(self._by_key[position])
        return place if self.keys[place] == key else None

    def with_wording(self, wording: int) -> Integers:
        """Their places, ascending."""
        start = self._sorted_wordings.searchsorted(wording)
        stop = self._sorted_wordings.searchsorted(wording, "right")
        return self._by_wording[start:stop]

    def counts_of(self, wordings: Offsets) -> Integers:
        """How many rows have each."""
        starts = self._sorted_wordings.searchsorted(wordings)
        return self._sorted_wordings.searchsorted(wordings, "right") - starts

    def first_places(self, wordings: Offsets) -> Integers:
        """For each of these that a row without a label has, the first such row."""
        positions = positions_in(self._wordings_to_code, wordings)
        return self.firsts[positions[positions >= 0]]

    def text_numbers(self) -> Integers:
        """For each row that came without a label, the position of its text in `firsts`."""
        wordings = self.wordings[self.given == NO_LABELS]
        return np.asarray(self._wordings_to_code.searchsorted(wordings))
