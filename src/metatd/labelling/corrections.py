"""The corrections file: one CSV row for each decision, of which a document's last one counts."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from metatd.core.errors import InputError, Tally, counted
from metatd.core.files import FilePath
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts, identity
from metatd.io.cells import as_id, category_of
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import Reading
from metatd.io.writers import undefused
from metatd.labelling.rows import labelled_only

log = logging.getLogger(__name__)

Key = tuple[str, str]


def key_of(id: str, texts: Iterable[str], fields: Iterable[str] = ()) -> Key:
    """What tells one document from another: its id, if it has one, and its content."""
    content = identity(" ".join(map(undefused, texts)))
    for cell in fields:
        content += f"\n{category_of(undefused(cell))}"
    return undefused(as_id(id)), content


class CodedRow(NamedTuple):
    id: str
    texts: tuple[str, ...]
    labels: tuple[str, ...]
    origin: str
    row: int
    fields: dict[str, str]


def rows_of(batch: Documents) -> Iterator[CodedRow]:
    if not isinstance(batch.content, Texts):
        raise InputError(f"Corrections need text, and {batch.origin} holds numbered features.")
    ids, texts = batch.ids or [""] * len(batch), zip(*batch.content.columns, strict=True)
    side = batch.content.side.items()
    for place, (id, own, labels, row) in enumerate(
        zip(ids, texts, batch.labels, batch.rows, strict=True)
    ):
        yield CodedRow(
            id, own, labels, batch.origin, row, {name: cells[place] for name, cells in side}
        )


def correction_rows(path: FilePath, columns: Columns) -> Iterator[Documents]:
    """The file has the training data's columns, or `text` and `label`."""
    reading = Reading(columns.changed(field=()), text_remembered=True, labels_remembered=True)
    return (batch for batch, _ in open_documents(path, reading).batches)


@dataclass(frozen=True)
class Corrections:
    latest: dict[Key, CodedRow]  # In the order in which they were given.

    @classmethod
    def of(cls, batches: Iterable[Documents]) -> "Corrections":
        latest: dict[Key, CodedRow] = {}
        for batch in labelled_only(batches):
            for row in rows_of(batch):
                labels = tuple(map(undefused, row.labels))
                latest.pop(key := key_of(row.id, row.texts, row.fields.values()), None)
                latest[key] = row._replace(labels=labels)
        return cls(latest)

    def applied_to(self, batches: Iterable[Documents], columns: int) -> Iterator[Documents]:
        """The documents with their labels replaced, and then the corrections that fit none."""
        used, replaced, strangers = set(), 0, Tally()
        turns = {key: turn for turn, key in enumerate(self.latest)}
        corrected_ids = {id for id, _ in self.latest if id}
        field_names = {tuple(row.fields) for row in self.latest.values() if row.fields}
        by_content = {content: (id, content) for id, content in self.latest if content}
        for batch in batches:
            labels = list(batch.labels)
            for place, row in enumerate(rows_of(batch)):
                columns, (id, text) = len(row.texts), key_of(row.id, row.texts)
                # A correction that gives only an id, or only a text, fits by that alone.
                keys = [(id, text), (id, ""), ("", text)] if id else [(id, text)]
                for names in field_names:
                    _, whole = key_of("", row.texts, (row.fields.get(name, "") for name in names))
                    keys += [(id, whole), ("", whole)]
                if batch.ids is None:  # Then no id can tell rows apart.
                    keys = [by_content.get(content, (id, content)) for _, content in keys]
                if fitting := [key for key in keys if key in self.latest]:
                    used.update(fitting)
                    last = self.latest[max(fitting, key=turns.__getitem__)]
                    labels[place], replaced = last.labels, replaced + 1
                elif id in corrected_ids:
                    strangers.add(f"row {row.row} of {row.origin}")
            yield replace(batch, labels=labels)
        new = [correction for key, correction in self.latest.items() if key not in used]
        for origin in dict.fromkeys(correction.origin for correction in new):
            _, texts, given, _, rows, fields = zip(
                *(c for c in new if c.origin == origin), strict=True
            )
            side = {
                name: tuple(own.get(name, "") for own in fields)
                for names in field_names
                for name in names
            }
            content = Texts(tuple(zip(*texts, strict=True)), side).in_columns(columns)
            yield from Documents(content, given, origin, rows).batches()
        log.info(
            f"Corrected {counted(replaced, 'row')}, and added {counted(len(new), 'document')}."
        )
        if strangers.count:
            log.warning(
                f"Did not correct {counted(strangers.count, 'row')} with a correction's id and "
                f"another text: {strangers}. If the text was edited, edit the correction's too."
            )
