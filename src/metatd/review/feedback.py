"""Decisions that another program sends in, for rows that no queue holds."""

import threading
from collections.abc import Sequence
from functools import lru_cache

from metatd.labels.corrections import DecidedRow
from metatd.model.pipeline import Pipeline
from metatd.review.ledger import Action, Batch, BatchKind, Ledger, NewEntry
from metatd.storage.code_list import CodeList
from metatd.storage.ledger_schema import row_key


class Feedback:
    """Threads may share it. The ledger must be open for it alone."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._lock = threading.Lock()
        self._code_list = lru_cache(maxsize=1)(CodeList.of_model)

    def add(
        self, rows: Sequence[tuple[DecidedRow, Action]], pipeline: Pipeline, sender: str, model: str
    ) -> None:
        """All are on disk when this ends, or none is."""
        columns = pipeline.training.columns
        batch = Batch("", BatchKind.LEARN, self._code_list(pipeline), columns)
        entries = [
            NewEntry(row_key(row.id, row.texts, row.fields.values()), row, action)
            for row, action in rows
        ]
        with self._lock:
            with self.ledger.writing():
                number = self.ledger.add_batch(batch)
            with self.ledger.writing():
                self.ledger.add(number, entries, sender, model)
