"""The corrections CSV, kept as a copy of the ledger.

Rows that only the CSV has are taken into the ledger. What a spreadsheet drops or mangles when it
saves the file is written again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from metatd.core.errors import InputError, Tally, counted, quote, some
from metatd.core.files import FilePath, check_output, replacing
from metatd.data.columns import Columns
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_labels, as_text, column_key
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import Reading
from metatd.io.writers import csv_line, undefused
from metatd.labelling.corrections import CodedRow, key_of, rows_of
from metatd.labelling.matcher import LabelMatcher, digits_of
from metatd.office.ledger import Entry, Ledger, LedgerError, NewEntry, hash_of
from metatd.office.standing import Standing

log = logging.getLogger(__name__)


def ledger_beside(corrections: FilePath) -> Path:
    """For a corrections file that is served without a ledger. A new file starts a new one."""
    path = Path(f"{corrections}.ledger")
    if path.exists() and not Path(corrections).exists():
        Ledger(path).close()  # Which leaves it as one file.
        names = (Path(f"{path}.{number}") for number in range(1, 10**6))
        aside = path.rename(next(name for name in names if not name.exists()))
        log.warning(f"{corrections} is new, so the decisions of the earlier one stay in {aside}.")
    return path


class Mirror:
    """All but its making happens within the ledger's `writing`, which keeps other servers out."""

    def __init__(
        self, path: FilePath, columns: Columns, taxonomy: Taxonomy, uncodable: str | None
    ) -> None:
        check_output(path)
        own_label = len(columns.label) == 1 and not columns.level
        self._path, self._taxonomy, self._uncodable = Path(path).resolve(), taxonomy, uncodable
        label = columns.label[0] if own_label else "label"
        self._columns = columns.overridden(label=[label]).changed(field=(), weight=None, group=None)
        self._names = [*filter(None, [columns.id]), *columns.text, label, "decided_at"]
        if len(set(map(column_key, self._names))) < len(self._names):
            raise InputError(f"The corrections would have a column twice: {some(self._names, 30)}.")
        next(self._rows(), None)  # A file of something else is refused before a ledger is made.

    def _rows(self) -> Iterator[tuple[CodedRow, str]]:
        if not (self._path.exists() and self._path.stat().st_size):
            return
        if self._path.is_dir():
            raise LedgerError(f"Cannot write {self._path}: it is a folder.")
        # Read as plain text at first, so that a file without the columns gets the message below.
        start = column_key(self._path.read_bytes()[:100_000].decode(errors="replace"))
        opened = None
        if all(column_key(name) in start for name in self._names):
            opened = open_documents(self._path, Reading(self._columns, format="csv"))
        if not opened or [*filter(None, map(column_key, opened.table.header))] != [
            *map(column_key, self._names)
        ]:
            raise LedgerError(
                f"{self._path} does not start with the header {quote(csv_line(self._names), 200)}, "
                "so rows cannot be added to it. Name a new file; train takes several."
            )
        for batch, chunk in opened.batches:
            times = chunk.columns[opened.table.require("decided_at", "--corrections")]
            for row, at in zip(rows_of(batch), times, strict=True):
                own = {
                    "texts": tuple(map(undefused, row.texts)),
                    "labels": tuple(map(undefused, row.labels)),
                }
                if row.labels:
                    yield row._replace(id=undefused(row.id), **own), as_text(at)  # type: ignore[arg-type]

    def _stamp(self) -> list[int]:
        found = self._path.stat() if self._path.exists() else None
        return [found.st_ino, found.st_mtime_ns, found.st_size] if found else []

    def _line(self, row: CodedRow, at: str) -> bytes:
        columns, labels = self._columns, row.labels or tuple(filter(None, [self._uncodable]))
        cell = columns.label_separator.join(labels)
        if as_labels(cell, columns.label_separator) != labels:
            raise InputError(f"{some(labels)} would not read back. Set another --label-separator.")
        texts = Texts(tuple((text,) for text in row.texts)).in_columns(len(columns.text))
        line = csv_line([*[row.id] * bool(columns.id), *chain(*texts.columns), cell, at])
        return (line.encode(errors="replace") + b"\n") * bool(labels)

    def _write(self, ledger: Ledger, content: Iterable[bytes]) -> None:
        """The whole file is replaced, so that no crash and no reader can meet half a row."""
        try:
            with replacing(self._path) as file:
                file.writelines(content)
        except InputError as error:
            raise LedgerError(str(error)) from error
        ledger.set_note(f"mirror {self._path.name}", self._stamp())

    def extend(self, ledger: Ledger, rows: Iterable[CodedRow], at: str) -> None:
        lines = [self._line(row, at) for row in rows]
        self._write(ledger, [self._path.read_bytes(), *lines])

    def outdate(self, ledger: Ledger) -> None:
        """For a change that no added row can express. `renew` then writes the file anew."""
        ledger.set_note(f"mirror {self._path.name}", None)

    def renew(self, ledger: Ledger) -> None:
        """Brings the two together, if the file is not as it was last written."""
        if ledger.note(f"mirror {self._path.name}") == self._stamp():
            return
        if new := self._unknown_decisions(ledger):
            ledger.add(new, "", "", f"From {self._path.name}")
            log.info(
                f"Took {counted(len(new), 'decision')} from {self._path.name} into the ledger."
            )
        kept: list[Entry] = []
        for history in Standing.of(ledger).values():
            if (final := history.final) and (final.labels or self._uncodable):
                kept += (entry for entry in history.entries if entry.action != "skip")
        lines = (self._line(ledger.row_of(entry), entry.at) for entry in sorted(kept))
        self._write(ledger, [csv_line(self._names).encode() + b"\n", *lines])

    def _unknown_decisions(self, ledger: Ledger) -> list[NewEntry]:
        """The rows that were added to the file, or changed in it on purpose."""
        standing, taxonomy, matcher = (
            Standing.of(ledger),
            self._taxonomy,
            LabelMatcher(self._taxonomy),
        )
        given: defaultdict[int, dict[int, frozenset[str]]] = defaultdict(dict)  # Even if undone.
        without_zeros = defaultdict(set)
        for entry in (entry for entry in ledger.entries() if entry.action not in ("skip", "undo")):
            row, labels = ledger.row_of(entry), entry.labels or (self._uncodable or "",)
            given[entry.key][entry.number] = frozenset(labels)
            without_zeros[key_of(digits_of(row.id), row.texts)].add(
                (row.id, frozenset(map(digits_of, labels)))
            )
        in_file: defaultdict[int, list[NewEntry]] = defaultdict(list)
        for row, at in self._rows():
            ids = tuple(matcher.match(label) or label for label in row.labels)
            known = without_zeros[key_of(digits_of(row.id), row.texts)]
            alike = {id for id, labels in known if labels == frozenset(map(digits_of, ids))}
            # A spreadsheet takes the zeros from 007, whether it is an id or a label.
            if not (alike and (row.id not in alike or not all(id in taxonomy for id in ids))):
                key, names = (
                    hash_of(key_of(row.id, row.texts)),
                    [taxonomy.name(id) if id in taxonomy else "" for id in ids],
                )
                in_file[key].append(NewEntry(key, row._replace(labels=ids), "decide", names, at=at))
        new, unknown = list[NewEntry](), Tally()
        for key, rows in in_file.items():
            if not given[key]:
                new += rows
                continue
            last, live = (
                frozenset(rows[-1].row.labels),
                [e.number for e in standing[key].entries if e.action != "skip"],
            )
            undone = [labels for number, labels in given[key].items() if number not in live]
            # An old copy of the file has earlier labels too, but fewer rows.
            goes_back = live and len(rows) >= len(live) and last not in undone
            if last not in given[key].values() or (goes_back and last != given[key][live[-1]]):
                new.append(rows[-1])
        for one in new:
            for id in (id for id in one.row.labels if id not in taxonomy):
                unknown.add(f"{matcher.advice(id)} in row {one.row.row}")
        if unknown.count:
            log.warning(
                f"{self._path.name} has labels that the taxonomy lacks: {unknown}. Mend them."
            )
        return [
            one._replace(row=one.row._replace(labels=()), names=())
            if one.row.labels == (self._uncodable,)
            else one
            for one in sorted(new, key=lambda one: one.row.row)
        ]
