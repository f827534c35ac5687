"""Reading a file that predict, migrate or audit wrote: each row's key and the machine's answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_labels, as_number, as_text, column_key
from metatd.io.documents.reading import Reading
from metatd.io.frames import open_rows
from metatd.io.tables.table import Chunk
from metatd.io.writers import undefused
from metatd.labelling.corrections import key_of
from metatd.office.ledger import hash_of

EMPTY = 0  # The key of a row with no id and no text.


class Machine(NamedTuple):
    """What the file says of each row of a batch."""

    keys: list[int]
    labels: list[tuple[str, ...]]
    names: list[str]  # In an audit, of the given labels.
    scores: list[float]  # The lower, the sooner a person should look.
    statuses: list[str]  # "auto", "review", "uncodable", or empty.
    sources: list[str]
    given: list[tuple[str, ...]]  # In an audit, the labels in doubt.


@dataclass
class CodedFile:
    source: Any
    reading: Reading
    key_fields: tuple[str, ...]

    def __post_init__(self) -> None:
        self._opened = open_rows(self.source, replace(self.reading, labelled=False))
        self.table = table = self._opened.table
        self.is_audit = None not in map(table.find, ("suspicion", "suggested_label"))
        self.has_answers = self.is_audit or table.find("predicted_label") is not None

    @property
    def columns(self) -> Columns:
        """Those that make up a row's key."""
        own = self.reading.columns_among([column_key(name) for name in self.table.header])
        return own.changed(field=self.key_fields)

    def batches(self) -> Iterator[tuple[Documents, Chunk, Machine]]:
        for batch, chunk in self._opened.batches:
            if not isinstance(content := batch.content, Texts):
                raise InputError(
                    f"A review needs text, and {batch.origin} holds numbered features."
                )
            fields = map(content.beside, self.key_fields)
            rows = zip(
                batch.ids or [""] * len(batch),
                zip(*content.columns, strict=True),
                *fields,
                strict=True,
            )
            found = (key_of(id, texts, cells) for id, texts, *cells in rows)
            keys = [hash_of(key) if key[0] or key[1].strip() else EMPTY for key in found]
            yield batch, chunk, self._machine(chunk, keys)

    def _machine(self, chunk: Chunk, keys: list[int]) -> Machine:
        def column(name: str, read: Any) -> list[Any]:
            place = self.table.find(name)
            cells = [""] * len(keys) if place is None else chunk.columns[place]
            texts = [
                cell if isinstance(cell, str) else separator.join(as_labels(cell, ""))
                for cell in cells
            ]
            known = {text: read(undefused(text)) for text in set(texts)}
            return [known[text] for text in texts]

        def labels(name: str) -> list[tuple[str, ...]]:
            return column(name, lambda cell: as_labels(cell, separator))

        def joined(*columns: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
            return [sum(own, ()) for own in zip(*columns, strict=True)]

        separator = self.reading.columns.label_separator or "|"
        if self.is_audit:
            suggested, given = labels("suggested_label"), joined(*map(labels, self.columns.label))
            findings = column("finding", bool)
            return Machine(
                *(
                    keys,
                    [
                        new if doubt else old
                        for new, old, doubt in zip(suggested, given, findings, strict=True)
                    ],
                ),
                column("given_name", as_text),
                [-x for x in column("suspicion", as_number)],
                ["review" if doubt else "auto" for doubt in findings],
                ["model" if doubt else "given" for doubt in findings],
                given,
            )
        return Machine(
            keys,
            joined(labels("predicted_label"), labels("predicted_review")),
            column("predicted_name", as_text),
            column("predicted_score", lambda cell: as_number(cell.replace(",", "."))),
            column("predicted_status", column_key),
            column("predicted_source", lambda cell: column_key(cell) or "model"),
            [()] * len(keys),
        )
