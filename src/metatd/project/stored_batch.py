"""A batch's own rows and columns, as the project keeps them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xxhash

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.core.ndarrays import Integers
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE, Documents
from metatd.io.cells import as_id, column_key, without_padding
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.documents.side_columns import with_side_columns
from metatd.io.documents.tabular import from_table
from metatd.io.tables.table import Chunk, Table
from metatd.project.database import NotFoundError, ProjectDatabase
from metatd.project.stored_cells import from_json, type_from_text

_BYTES_AT_ONCE = 2**20  # No reviewer can write while they are read.
_FIELDS = (
    "number, name, file_name, at, author, month, layout, id_column, first_record, rows, bytes, "
    "hash, id_hashes"
)


class Record(NamedTuple):
    row: int
    id: str  # Its row's number, if the batch has no ids.
    cells: list[Any]


def id_hash(id: str) -> int:
    """Equal for 007 and 7, since a spreadsheet may have made one of the other."""
    return xxhash.xxh3_64_intdigest(without_padding(id).encode(errors="replace"))


@dataclass(frozen=True)
class StoredBatch:
    """Its records are known by their place, which counts from 0."""

    database: ProjectDatabase
    number: int
    name: str
    file_name: str
    at: str
    author: str
    month: str
    layout: str
    id_column: str | None
    first_record: int
    rows: int
    bytes: int
    hash: str
    id_hashes: int

    @cached_property
    def header(self) -> list[str]:
        return list(json.loads(self.layout)["header"])

    @cached_property
    def _id_position(self) -> int | None:
        return None if self.id_column is None else self.header.index(self.id_column)

    def has_columns(self, names: Sequence[str]) -> bool:
        return set(map(column_key, names)) <= set(map(column_key, self.header))

    def record(self, place: int) -> Record:
        query = "SELECT row, cells FROM records WHERE number = ?"
        [(row, stored)] = self.database.rows(query, self.first_record + place)
        cells = from_json(stored)
        id = str(row) if self._id_position is None else as_id(cells[self._id_position])
        return Record(row, id, cells)

    def places_of_id(self, id: str) -> list[int]:
        hashes = self.database.array(self.id_hashes, "<u8")
        places = np.flatnonzero(hashes == np.uint64(id_hash(id))).tolist()
        return [place for place in places if self.record(place).id == id] or places

    def place_of_row(self, row: int) -> int:
        """Row numbers rise, but need not start at 1 or follow each other."""
        low = 0
        high = self.rows - 1
        while low < high:
            middle = (low + high) // 2
            if self.record(middle).row < row:
                low = middle + 1
            else:
                high = middle
        if self.record(low).row != row:
            raise InputError(f"The batch {quote(self.name)} has no row {row}.")
        return low

    def chunks(self, places: Integers | None = None) -> Iterator[Chunk]:
        """Of all the records, or of those at rising `places`."""
        numbers = self.first_record + (np.arange(self.rows) if places is None else places)
        size = min(max(_BYTES_AT_ONCE * self.rows // self.bytes, 1), BATCH_SIZE)
        # As one value, the rows are fetched in one step, during which Python holds nothing up.
        query = (
            "SELECT group_concat('[' || number || ',' || row || ',' || cells || ']') FROM records "
            "WHERE number IN (SELECT value FROM json_each(?))"
        )
        for start in range(0, len(numbers), size):
            wanted = json.dumps(numbers[start : start + size].tolist())
            records = sorted(from_json(f"[{self.database.value(query, wanted)}]"))
            _, rows, cells = zip(*records, strict=True)
            yield Chunk(rows, list(zip(*cells, strict=True)))

    def table(self, places: Integers | None = None, with_types: bool = False) -> Table:
        layout = json.loads(self.layout)
        types = layout["types"] if with_types else {}
        return Table(
            origin=self.file_name,
            form="a stored batch",
            header=self.header,
            chunks=self.chunks(places),
            types={name: type_from_text(text) for name, text in types.items()},
            separator=layout["separator"],
        )

    def open(self, reading: ReadOptions, places: Integers | None = None) -> DocumentFile:
        return with_side_columns(from_table(self.table(places), reading), reading)

    def documents(
        self, columns: Columns, places: Integers | None = None, extra: Sequence[str] = ()
    ) -> Iterator[Documents]:
        """With no labels. Of the fields and the `extra` columns, they have those that it has."""
        reading = ReadOptions(
            columns.replace(id=self.id_column, field=()),
            labelled=False,
            optional_columns=(*columns.field, *extra),
        )
        return (documents for documents, _ in self.open(reading, places).batches)


def stored_batches(database: ProjectDatabase) -> list[StoredBatch]:
    query = f"SELECT {_FIELDS} FROM files WHERE removed_at IS NULL ORDER BY number"
    return [StoredBatch(database, *row) for row in database.rows(query)]


def batch_named(database: ProjectDatabase, name: str) -> StoredBatch:
    batches = stored_batches(database)
    for batch in batches:
        if column_key(batch.name) == column_key(name):
            return batch
    names = quote_list((batch.name for batch in batches), 20)
    others = f"only {names}" if batches else "nor any other"
    raise NotFoundError(f"The project has no batch {quote(name)}, {others}.")
