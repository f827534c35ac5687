"""The rows to review, who is looking at which, and what has been decided."""

import fcntl
import logging
import os
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from metatd.core.errors import InputError, counted, quote, some
from metatd.core.files import FilePath, check_output, replacing
from metatd.data.columns import Columns
from metatd.data.documents import Texts
from metatd.io.cells import as_labels, column_key
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import Reading
from metatd.io.writers import csv_line, undefused
from metatd.labelling.corrections import (
    CodedRow,
    Corrections,
    Key,
    correction_rows,
    key_of,
    rows_of,
)

log = logging.getLogger(__name__)

_HOLD_SECONDS = 180
_MOST_REVIEWERS = 1000


class ConflictError(InputError):
    """Someone else has decided the row meanwhile."""


def doubtful_rows(path: FilePath, reading: Reading) -> list[CodedRow]:
    """Each distinct document that `predict` did not mark automatic."""
    source, rows = open_documents(path, reading), dict[Key, CodedRow]()
    status = source.table.find("predicted_status")
    for batch, chunk in source.batches:
        for place, row in enumerate(rows_of(batch)):
            if status is None or column_key(chunk.columns[status][place]) != "auto":
                row = row._replace(id=undefused(row.id), texts=tuple(map(undefused, row.texts)))
                if any(key := key_of(row.id, row.texts)):  # An empty row needs no review.
                    rows.setdefault(key, row)
    return list(rows.values())


class CorrectionsFile:
    """The corrections file, to which each decision adds a row."""

    def __init__(self, path: FilePath, columns: Columns) -> None:
        check_output(path)
        own_label = len(columns.label) == 1 and not columns.level
        self._path = Path(path).resolve()
        self._columns = columns.overridden(label=[columns.label[0] if own_label else "label"])
        names = [*filter(None, [columns.id]), *columns.text, *self._columns.label, "decided_at"]
        if len(set(map(column_key, names))) < len(names):
            raise InputError(f"The corrections would have a column twice: {some(names, 30)}.")
        self._header = csv_line(names).encode()
        self._extend(b"")

    def decisions(self) -> dict[Key, tuple[str, ...]]:
        latest = Corrections.of(correction_rows(self._path, self._columns)).latest
        return {key: row.labels for key, row in latest.items()}

    def add(self, row: CodedRow, labels: tuple[str, ...]) -> None:
        columns = self._columns
        cell = columns.label_separator.join(labels)
        if as_labels(cell, columns.label_separator) != labels:
            raise InputError(f"{some(labels)} would not read back. Set another --label-separator.")
        texts = Texts(tuple((text,) for text in row.texts)).in_columns(len(columns.text))
        cells = [*[row.id] * bool(columns.id), *chain(*texts.columns), cell]
        line = csv_line([*cells, datetime.now(UTC).isoformat(timespec="seconds")])
        self._extend(line.encode(errors="replace") + b"\n")

    def _extend(self, lines: bytes) -> None:
        """Replaces the whole file, so that no crash and no reader can meet half a row."""
        try:
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)  # Against a second service on the same file.
                old = self._checked_content()
                with replacing(self._path) as file:
                    file.write(old + lines)
                os.fsync(folder)
            finally:
                os.close(folder)
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from error

    def _checked_content(self) -> bytes:
        content = (self._path.read_bytes() if self._path.exists() else b"") or self._header
        if content.removeprefix(b"\xef\xbb\xbf").splitlines()[:1] != [self._header]:
            raise InputError(
                f"{self._path} does not start with the header {quote(self._header.decode(), 200)}, "
                "so rows cannot be added to it. Name a new file; train takes several."
            )
        return content if content.endswith(b"\n") else content + b"\n"


class Queue:
    def __init__(self, rows: list[CodedRow], corrections: CorrectionsFile) -> None:
        self.rows, self._corrections = rows, corrections
        earlier, keys = corrections.decisions(), (key_of(row.id, row.texts) for row in rows)
        self.decisions = {n: earlier[key] for n, key in enumerate(keys) if key in earlier}
        self._holds: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()
        log.info(f"There are {counted(len(rows), 'row')} to review, {len(self.decisions):,} done.")

    def _undecided(self, after: int) -> Iterator[int]:
        onward = chain(range(after + 1, len(self.rows)), range(min(after + 1, len(self.rows))))
        return (number for number in onward if number not in self.decisions)

    def next_for(self, reviewer: str, after: int) -> int | None:
        """The next open row, and if there is a choice one that no one else is looking at."""
        with self._lock:
            now, recent = time.monotonic(), list(self._holds.items())[-_MOST_REVIEWERS:]
            self._holds = {who: hold for who, hold in recent if hold[1] > now and who != reviewer}
            taken = {number for number, _ in self._holds.values()}
            free = (number for number in self._undecided(after) if number not in taken)
            if (number := next(chain(free, self._undecided(after)), None)) is not None and reviewer:
                self._holds[reviewer] = number, now + _HOLD_SECONDS
            return number

    def decide(self, number: int, labels: tuple[str, ...], replaces: list[str] | None) -> None:
        with self._lock:
            standing = self.decisions.get(number)
            if standing and set(standing) not in (set(labels), set(replaces or ())):
                raise ConflictError(f"Someone else has just given this row {some(standing)}.")
            if standing != labels:
                self._corrections.add(self.rows[number], labels)
                self.decisions[number] = labels
