"""Which of a ledger's entries are about which rows of one file."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import plural, quote
from metatd.core.ndarrays import Offsets
from metatd.io.cells import column_key, without_padding
from metatd.io.predictions_table import GIVEN_LABEL
from metatd.review.history import RowHistory
from metatd.review.ledger import Action, Batch, BatchKind, Entry, Ledger
from metatd.review.predicted_rows import PredictedRow
from metatd.review.queue_file import NO_KEY, QueueFile
from metatd.storage.code_list import CodeList

_NEARLY_ALL = 0.9


def _asks_the_same(file: QueueFile, batch: Batch) -> bool:
    """One file may have two texts to code by one list, such as a main job and a second one."""
    if (batch.kind == BatchKind.AUDIT) != (file.kind == BatchKind.AUDIT):
        return batch.keys is None  # An audit asks a new question about its rows.
    if not all(map(file.has, batch.columns.text)):
        return True  # Its columns have been renamed.
    then = set(map(column_key, batch.columns.text))
    now = set(map(column_key, file.text_columns))
    return then <= now or now <= then


def _shared_keys(file: QueueFile, number: int, ledger: Ledger) -> tuple[Offsets, float]:
    """The rows that a file has in common with a batch, and their share of the shorter one."""
    batch = ledger.batches()[number]
    if batch.kind == BatchKind.LEARN or not _asks_the_same(file, batch):
        return np.zeros(0, np.int64), 0.0
    file_keys = np.setdiff1d(file.keys(batch.columns), [NO_KEY])
    batch_keys = ledger.keys_with_entries(number) if batch.keys is None else batch.keys
    shared = np.intersect1d(file_keys, batch_keys, assume_unique=True)
    return shared, len(shared) / max(min(len(file_keys), len(batch_keys)), 1)


def _has_rows_of(file: QueueFile, number: int, ledger: Ledger) -> bool:
    """Whether a file has a batch's rows, though it may have been sorted, cut, added to or edited.

    Two months share their commonest texts, and their ids may start at 1 again. So a few rows in
    common make no batch.
    """
    batch = ledger.batches()[number]
    _, share = _shared_keys(file, number, ledger)
    if batch.keys is None or (batch.name == file.name and file.is_named_by_user):
        return share > 0
    if batch.name == file.name:
        return share >= 0.5
    return share > 0.5 if batch.columns.id else share >= _NEARLY_ALL


def batches_of(file: QueueFile, ledger: Ledger) -> dict[int, Batch]:
    """By number, the oldest first."""
    batches = dict(ledger.batches())
    numbers = {number for number in batches if _has_rows_of(file, number, ledger)}
    for number in sorted(batches, reverse=True):
        batch = batches[number]
        # It may go on from a batch of its name that has been edited since.
        if number in numbers and batch.keys is not None:
            numbers.update(n for n in batch.continues if batches[n].name == batch.name)
    return {number: batches[number] for number in sorted(numbers)}


def refuse_doubtful_batch(file: QueueFile, ledger: Ledger, code_list: CodeList | None) -> None:
    """A file with most of a batch's rows may be that batch after many edits, or the next month."""
    related = {
        number: batch
        for number, batch in ledger.batches().items()
        if code_list is None or code_list.is_related_to(batch.code_list)
    }
    if file.is_named_by_user or related.keys() & batches_of(file, ledger).keys():
        return
    for number, batch in reversed(related.items()):
        shared, share = _shared_keys(file, number, ledger)
        if share > 0.5 and np.isin(ledger.keys_with_entries(number), shared).any():
            raise InputError(
                f"{file.table.origin} has {plural(len(shared), 'row')} of the batch "
                f"{quote(batch.name)}, but differs from it too. If it is that batch, add --batch "
                f"{quote(batch.name)}. If it is a new one, give --batch a new name."
            )


@dataclass(frozen=True)
class _RowFinder:
    """From a key under one batch's columns to the file's rows."""

    keys: Offsets  # Ascending.
    rows: Offsets

    @classmethod
    def of(cls, file: QueueFile, batch: Batch, wanted_rows: Offsets) -> "_RowFinder":
        keys = file.keys(batch.columns).copy()
        # That batch may have taken for one row what are several. Its reviewer was then shown one
        # that was for review, and the decision is about no other.
        for same_key in file.rows_answered_differently(keys):
            doubtful = {row for row in same_key if file.predictions[row].status == "review"}
            if len({file.predictions[row].answer for row in doubtful}) > 1:
                doubtful.clear()
            keys[[row for row in same_key if row not in doubtful]] = NO_KEY
        rows = wanted_rows[np.argsort(keys[wanted_rows], kind="stable")]
        return cls(keys[rows], rows)

    def find(self, key: int) -> list[int]:
        start = self.keys.searchsorted(key)
        stop = self.keys.searchsorted(key, "right")
        return self.rows[start:stop].tolist()  # type: ignore[no-any-return]


class Decisions:
    """The history of each row of a file, under the code list that the file is coded by."""

    def __init__(
        self, file: QueueFile, ledger: Ledger, code_list: CodeList | None, rows: Offsets
    ) -> None:
        """It follows only `rows`. With no `code_list`, every decision is taken to hold."""
        self._file = file
        self._ledger = ledger
        self._code_list = code_list
        self._rows = rows
        self._read_up_to = 0
        self._batches_seen = 0
        self._own_batches: dict[int, Batch] = {}
        self._finder = cache(self._finder_for)
        self._is_related = cache(lambda other: code_list is None or code_list.is_related_to(other))
        self._extends = cache(lambda other: code_list is None or code_list.extends(other))
        self.histories: defaultdict[int, RowHistory] = defaultdict(RowHistory)  # By row.
        self.without_row: defaultdict[int, RowHistory] = defaultdict(RowHistory)  # By key.

    def _finder_for(self, number: int) -> _RowFinder | None:
        if number not in self._own_batches:
            return None
        return _RowFinder.of(self._file, self._ledger.batches()[number], self._rows)

    def catch_up(self) -> list[tuple[Entry, list[int]]]:
        """Takes in what any program has added since last time. Gives each entry with its rows."""
        entries = self._ledger.entries(self._read_up_to)
        batches = self._ledger.batches() if entries else {}
        if len(batches) > self._batches_seen:
            self._batches_seen = len(batches)
            self._own_batches = batches_of(self._file, self._ledger)
        applied = []
        for entry in entries:
            self._read_up_to = entry.number
            batch = batches[entry.batch]
            if (finder := self._finder(entry.batch)) is None:
                continue
            rows = finder.find(entry.key)
            if not self._is_related(batch.code_list):
                continue
            if not rows and batch.keys is not None:
                self.without_row[entry.key].add(entry)
            rows = [row for row in rows if self._add(entry, batch, row)]
            if rows:
                applied.append((entry, rows))
        return applied

    def _add(self, entry: Entry, batch: Batch, row: int) -> bool:
        """False if the entry has no bearing on the row."""
        code_list = self._code_list
        holds = code_list is None or code_list.holds(entry.labels, batch.code_list)
        if not holds and self._only_recodes(entry, batch, row):
            return False
        if entry.labels and self._is_of_old_edition(batch):
            # A code may have been split although its name stays. Only the concordance knows.
            predicted = self._file.predictions[row]
            if not _same_codes(entry.labels, predicted.given):
                holds = False
            elif not (holds and _is_unchanged(predicted)):
                return False  # The migration has carried this very decision over.
        history = self.histories[row]
        if self._contradicts_other_batch(entry, batch, history):
            holds = False
        history.add(entry, holds)
        return True

    def _only_recodes(self, entry: Entry, batch: Batch, row: int) -> bool:
        """Whether a later edition lacked the row's class, so that it had to be coded again.

        That says nothing against the class under this edition.
        """
        assert self._code_list is not None
        if final := self.histories[row].final:
            return not batch.code_list.holds(final.labels, self._code_list)
        was_coded_first = any(
            number < entry.batch and earlier.code_list.hash == self._code_list.hash
            for number, earlier in self._own_batches.items()
        )
        answer = self._file.predictions[row].labels
        return was_coded_first and not batch.code_list.holds(answer, self._code_list)

    def _is_of_old_edition(self, batch: Batch) -> bool:
        if self._file.kind != BatchKind.MIGRATION or self._code_list is None:
            return False
        if GIVEN_LABEL in batch.columns.field and batch.kind != BatchKind.AUDIT:
            return batch.code_list.is_complete and not self._extends(batch.code_list)
        return batch.code_list.hash != self._code_list.hash or not self._code_list.has_names

    def _contradicts_other_batch(self, entry: Entry, batch: Batch, history: RowHistory) -> bool:
        """In a file that joins two batches, nothing says which of them a row came from."""
        final = history.final
        if final is None or entry.action in (Action.SKIP, Action.UNDO):
            return False
        earlier = self._ledger.batches()[final.batch] if final.batch != entry.batch else batch
        if earlier is batch or earlier.keys is None or batch.keys is None:
            return False
        connected = final.batch in batch.continues or entry.batch in earlier.continues
        return not connected and set(final.labels) != set(entry.labels)


def _same_codes(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    return set(map(without_padding, first)) == set(map(without_padding, second))


def _is_unchanged(migrated: PredictedRow) -> bool:
    has_one_successor = migrated.status == "auto" and migrated.source == "concordance"
    return has_one_successor and _same_codes(migrated.labels, migrated.given)
