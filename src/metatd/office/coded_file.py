"""Reading a file that predict, migrate or audit wrote: each row's key and the machine's answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_id, as_labels, as_number, as_text, column_key
from metatd.io.documents.reading import Reading
from metatd.io.frames import open_rows
from metatd.io.tables.table import Chunk
from metatd.io.writers import undefused
from metatd.labelling.corrections import key_of
from metatd.office.ledger import hash_of

EMPTY = 0  # The key of a row with no id and no text.
_OLD_CODES = "given_label"


class Machine(NamedTuple):
    """What the file says of one row."""

    key: int
    labels: tuple[str, ...]
    name: str  # In an audit, of the given labels.
    score: float  # The lower, the sooner a person should look.
    status: str  # "auto", "review", "uncodable", or empty.
    source: str
    given: tuple[str, ...]  # The labels that an audit doubts, or those of the old edition.
    choices: tuple[str, ...] = ()  # The successors of a code that was split.


@dataclass
class CodedFile:
    source: Any
    reading: Reading
    key_fields: tuple[str, ...]  # With the id and the text, they tell one row from another.

    def __post_init__(self) -> None:
        self._opened = open_rows(self.source, replace(self.reading, labelled=False))
        self.table = table = self._opened.table
        # A file may have been through several commands. The last one's columns come last.
        audited, predicted, migrated, given = (
            -1 if (place := table.find(name)) is None else place
            for name in ("suggested_label", "predicted_label", "predicted_choices", _OLD_CODES)
        )
        self.is_audit = audited > predicted and table.find("suspicion") is not None
        self.is_migration = not self.is_audit and -1 < given < predicted < migrated
        self.has_answers = self.is_audit or predicted >= 0

    def with_old_codes_in_key(self) -> None:
        """One text under two old codes may well have two new ones."""
        if self.is_migration and _OLD_CODES not in self.key_fields:
            self.key_fields += (_OLD_CODES,)

    @property
    def columns(self) -> Columns:
        """Those that make up a row's key."""
        own = self.reading.columns_among([column_key(name) for name in self.table.header])
        return own.changed(field=self.key_fields)

    def batches(self) -> Iterator[tuple[Documents, Chunk, list[Machine]]]:
        for batch, chunk in self._opened.batches:
            if not isinstance(content := batch.content, Texts):
                raise InputError(
                    f"A review needs text, and {batch.origin} holds numbered features."
                )
            side = {name: tuple(self._column(chunk, name, as_id)) for name in self.key_fields}
            texts = zip(*content.columns, strict=True)
            rows = zip(batch.ids or [""] * len(batch), texts, *side.values(), strict=True)
            found = (key_of(id, own, cells) for id, own, *cells in rows)
            keys = [hash_of(key) if key[0] or key[1].strip() else EMPTY for key in found]
            batch = replace(batch, content=Texts(content.columns, {**content.side, **side}))
            yield batch, chunk, list(map(Machine, keys, *self._answers(chunk)))

    def _column(self, chunk: Chunk, name: str, read: Callable[[str], Any]) -> list[Any]:
        """A column that the file lacks is empty."""
        place, join = self.table.find(name), (self.reading.columns.label_separator or "|").join
        cells = [""] * len(chunk.rows) if place is None else chunk.columns[place]
        texts = [cell if isinstance(cell, str) else join(as_labels(cell, "")) for cell in cells]
        known = {text: read(undefused(text)) for text in set(texts)}
        return [known[text] for text in texts]

    def _answers(self, chunk: Chunk) -> list[list[Any]]:
        """`Machine`'s other fields, by column."""
        columns = self.reading.columns
        separator = columns.label_separator or "|" * (columns.path_separator != "|")

        def labels(name: str) -> list[tuple[str, ...]]:
            return self._column(chunk, name, lambda cell: as_labels(cell, separator))

        def numbers(name: str) -> list[float]:
            return self._column(chunk, name, lambda cell: as_number(cell.replace(",", ".")))

        if self.is_audit:
            given, doubts = labels(_OLD_CODES), self._column(chunk, "finding", bool)
            choices = zip(labels("suggested_label"), given, doubts, strict=True)
            return [
                [suggested if doubt else own for suggested, own, doubt in choices],
                self._column(chunk, "given_name", as_text),
                [-suspicion for suspicion in numbers("suspicion")],
                ["review" if doubt else "auto" for doubt in doubts],
                ["model" if doubt else "given" for doubt in doubts],
                given,
            ]
        both = zip(labels("predicted_label"), labels("predicted_review"), strict=True)
        nothing = [()] * len(chunk.rows)
        return [
            [accepted + doubted for accepted, doubted in both],
            self._column(chunk, "predicted_name", as_text),
            numbers("predicted_score"),
            self._column(chunk, "predicted_status", column_key),
            self._column(chunk, "predicted_source", lambda cell: column_key(cell) or "model"),
            labels(_OLD_CODES) if self.is_migration else nothing,
            labels("predicted_choices") if self.is_migration else nothing,
        ]
