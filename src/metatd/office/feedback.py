"""Decisions that another program sends in, for rows that no queue holds."""

import threading
from collections.abc import Sequence

from metatd.data.taxonomy import Taxonomy
from metatd.labelling.corrections import CodedRow, key_of
from metatd.office.ledger import Ledger, NewEntry, hash_of
from metatd.office.mirror import Mirror


class Feedback:
    """Threads may share it. The ledger must be open for it alone."""

    def __init__(self, ledger: Ledger, mirror: Mirror | None = None) -> None:
        self.ledger, self._mirror, self._lock = ledger, mirror, threading.Lock()

    def add(self, rows: Sequence[CodedRow], taxonomy: Taxonomy, sender: str, model: str) -> None:
        """All are on disk when this ends, or none is."""
        if self._mirror:  # Which knows a row by its text alone.
            rows = [row._replace(fields={}) for row in rows]
        entries = [
            NewEntry(
                hash_of(key_of(row.id, row.texts, row.fields.values())),
                row,
                "decide",
                [taxonomy.name(id) for id in row.labels],
            )
            for row in rows
        ]
        with self._lock, self.ledger.writing():
            if self._mirror:  # What was edited in the file is older than these.
                self._mirror.renew(self.ledger)
            self.ledger.add(entries, sender, model)
            if self._mirror:
                self._mirror.outdate(self.ledger)
                self._mirror.renew(self.ledger)
