"""What the reader of a format is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from metatd.core.caching import cached_property
from metatd.core.files import FilePath
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import column_key
from metatd.io.files import STANDARD_STREAM, first_bytes, name_of, read_lines, suffix_of
from metatd.io.tables.table import HEADER_SEARCH_ROWS, Chunk, Table

URI_COLUMN = "subject_uris"  # Annif's, with spaces between the URIs.


@dataclass(frozen=True)
class ReadOptions:
    """How to read document files."""

    columns: Columns
    labelled: bool = True
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    # Whether the columns are only a model's memory, which `text` and `label` may stand in for.
    text_remembered: bool = False
    labels_remembered: bool = False
    id_remembered: bool = True  # Then a file may lack the column.
    is_class: Callable[[str], bool] | None = None  # Of a label, if there is a taxonomy to ask.
    label_stand_ins: tuple[str, ...] = (URI_COLUMN,)
    extra_columns: tuple[
        tuple[str, str], ...
    ] = ()  # More columns to keep, each with the flag that names it.
    optional_columns: tuple[str, ...] = ()  # More columns to keep, if the file has them.
    remembered: tuple[str, ...] = ("field", "weight", "group")  # A file may lack these columns.
    weighs_unlabelled: bool = False
    writes_rows: bool = False  # Whether labelled rows are written out again, with more columns.

    @property
    def weighs(self) -> bool:
        return self.labelled or self.weighs_unlabelled

    @property
    def side_names(self) -> list[str]:
        own = self.columns
        weight_and_group = filter(None, [own.weight, own.group])
        return [*own.field, *weight_and_group, *dict(self.extra_columns), *self.optional_columns]

    @property
    def keeps_empty_rows(self) -> bool:
        """Answers must stay beside their rows."""
        return self.writes_rows or not self.labelled

    def columns_among(self, keys: Sequence[str]) -> Columns:
        def lacks(names: Sequence[str]) -> bool:
            return not all(column_key(name) in keys for name in names)

        columns = self.columns
        if self.text_remembered and lacks(columns.text) and "text" in keys:
            columns = columns.overridden(text=["text"])
        unnamed = self.labels_remembered or (columns.level or columns.label) == Columns.label
        if unnamed and lacks(columns.level or columns.label):
            present = [name for name in ("label", *self.label_stand_ins) if name in keys]
            columns = columns.overridden(label=present[:1])
        return columns

    def is_header(self, keys: list[str]) -> bool:
        needed = self.columns_among(keys).needed(self.labelled)
        return all(column_key(name) in keys for name in needed)


@dataclass(frozen=True)
class DocumentFile:
    table: Table  # The file's own columns, which `batches` consumes.
    batches: Iterator[tuple[Documents, Chunk]]
    id_column: int | None = None  # Where the format itself has ids.


class DocumentSource:
    """A file whose format is still open. Nothing is read until it is asked for."""

    def __init__(self, path: FilePath, reading: ReadOptions) -> None:
        self.path = path
        self.reading = reading
        self.origin = name_of(path)
        self.suffix = suffix_of(path)
        self.is_folder = path != STANDARD_STREAM and Path(path).is_dir()
        self._unread = read_lines(path, reading.encoding)

    @cached_property
    def start(self) -> bytes:
        return first_bytes(self.path)

    @cached_property
    def head(self) -> list[str]:
        return list(islice(self._unread, HEADER_SEARCH_ROWS))

    @property
    def first_line(self) -> str:
        return next((line.strip() for line in self.head if line.strip()), "")

    def lines(self) -> Iterator[str]:
        """All of them, once."""
        return chain(self.head, self._unread)


@dataclass(frozen=True)
class DocumentFormat:
    read: Callable[[DocumentSource], DocumentFile]
    recognises: Callable[[DocumentSource], bool]
