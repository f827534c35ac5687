"""Telling people's labels from the machine's, in a file that metatd wrote."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.data.documents import Documents
from metatd.io.cells import as_id, column_key
from metatd.io.documents.reading import DocumentFile
from metatd.io.predictions_table import (
    CHANGES_SCHEMA,
    FINAL_LABEL,
    FINAL_SOURCE,
    GIVEN_LABEL,
    LABEL,
    SOURCE,
    STATUS,
    export_columns,
)
from metatd.io.tables.table import Chunk

# From a column's name to its cells in the same rows, if there is such a column.
CellsOf = Callable[[str], Sequence[Any] | None]

_MACHINES_COLUMN = re.compile(r"(previous_)*(predicted_label|predicted_\d+_id|suggested_label)")
_AS_GIVEN = ("given", "concordance")  # A concordance only rewrites the code that a row came with.
_NOT_BY_PEOPLE = ("model", "rule", "index", "repeat", "blank")  # The other sources in an export.
# The columns that audit or migrate may have been run on, each with that of its sources.
_EARLIER_COLUMNS = {
    f"previous_{FINAL_LABEL}": f"previous_{FINAL_SOURCE}",
    FINAL_LABEL: FINAL_SOURCE,
    f"previous_{LABEL}": f"previous_{SOURCE}",
    LABEL: SOURCE,
}


def machine_labelled(
    label_columns: Sequence[str], header: Sequence[str], cells_of: CellsOf, count: int
) -> list[bool] | None:
    """By row, whether no person gave its label. None if nothing says where the labels are from."""
    names = [column_key(name) for name in label_columns]
    exported = [rows for name in names if (rows := _exported_by_machine(name, cells_of))]
    if exported:
        return [any(row) for row in zip(*exported, strict=True)]
    if CHANGES_SCHEMA.keys() & names and CHANGES_SCHEMA.keys() <= set(header):
        return [True] * count
    if GIVEN_LABEL in names:
        return _given_by_machine(header, cells_of, count)
    if any(map(_MACHINES_COLUMN.fullmatch, names)):
        sources = cells_of(SOURCE) or [""] * count
    elif FINAL_LABEL in names or cells_of(FINAL_LABEL) is None:  # It may have been renamed.
        sources = cells_of(FINAL_SOURCE) or []
    else:
        return None
    if not sources:
        return None
    given_by_machine = _given_by_machine(header, cells_of, count) or [False] * count
    return [
        was_by_machine if source in _AS_GIVEN else source != "person"
        for source, was_by_machine in zip(map(column_key, sources), given_by_machine, strict=True)
    ]


def _exported_by_machine(column: str, cells_of: CellsOf) -> list[bool] | None:
    """For a code's label or name in a project's export."""
    label, name, source, *others = export_columns(column.rpartition("_")[0])
    if column not in (label, name) or (cells := cells_of(source)) is None:
        return None
    sources = list(map(column_key, cells))
    if all(cells_of(other) is not None for other in others):
        return [source not in ("person", *_AS_GIVEN) for source in sources]
    # Either some columns were deleted, or these two are the user's own and have other words.
    by_machine = [source in _NOT_BY_PEOPLE for source in sources]
    return by_machine if any(by_machine) else None


def _given_by_machine(header: Sequence[str], cells_of: CellsOf, count: int) -> list[bool] | None:
    """`given_label` is a copy of the column that was audited or migrated."""
    if (given := cells_of(GIVEN_LABEL)) is None:
        return None

    def was_copied(column: str) -> bool:
        labels = cells_of(column)
        return labels is not None and list(map(as_id, labels)) == list(map(as_id, given))

    for column in map(column_key, header):
        if (by_machine := _exported_by_machine(column, cells_of)) and was_copied(column):
            return by_machine
    for label_column, source_column in _EARLIER_COLUMNS.items():
        if was_copied(label_column):
            sources = map(column_key, cells_of(source_column) or [""] * count)
            return [source not in ("person", *_AS_GIVEN) for source in sources]
    return None


def refusing_only_doubtful_rows(opened: DocumentFile, label_columns: Sequence[str]) -> DocumentFile:
    """For a random sample. The rows that were sent to review are the hard ones, and are none."""
    table = opened.table
    if CHANGES_SCHEMA.keys() <= set(table.header):
        raise InputError(
            f"{table.origin} holds only the rows that two models answer differently, so it is no "
            "random sample. Give the file that they came from."
        )
    name = STATUS
    after_review = "review"
    for column in map(column_key, label_columns):
        export = export_columns(column.removesuffix("_label"))
        label, _, source, *_ = export
        if column == label and all(table.find(other) is not None for other in export):
            name = source
            after_review = "person"
    position = table.find(name)
    if position is None:
        return opened

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        statuses = set()
        for documents, chunk in opened.batches:
            cells = zip(chunk.columns[position], documents.labels, strict=True)
            statuses |= {column_key(status) for status, labels in cells if labels}
            yield documents, chunk
        if statuses == {after_review}:
            raise InputError(
                f"Every coded row of {table.origin} was sent to review, so these are the "
                "doubtful rows and no random sample. If they were drawn at random after all, "
                f"delete the column {name}."
            )

    return replace(opened, batches=batches())
