"""Telling people's labels from the machine's, in a file that predict, migrate or merge wrote."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.data.documents import Documents
from metatd.io.cells import as_id, column_key
from metatd.io.documents.reading import DocumentFile
from metatd.io.predictions_table import (
    FINAL_LABEL,
    FINAL_SOURCE,
    GIVEN_LABEL,
    LABEL,
    SOURCE,
    STATUS,
)
from metatd.io.tables.table import Chunk

# From a column's name to its cells in the same rows, if there is such a column.
CellsOf = Callable[[str], Sequence[Any] | None]

_MACHINES_COLUMN = re.compile(r"(previous_)*(predicted_label|predicted_\d+_id|suggested_label)")
_AS_GIVEN = ("given", "concordance")  # A concordance only rewrites the code that a row came with.
# The columns that audit or migrate may have been run on, each with that of its sources.
_EARLIER_COLUMNS = {
    f"previous_{FINAL_LABEL}": f"previous_{FINAL_SOURCE}",
    FINAL_LABEL: FINAL_SOURCE,
    f"previous_{LABEL}": f"previous_{SOURCE}",
    LABEL: SOURCE,
}


def machine_labelled(
    label_columns: Sequence[str], cells_of: CellsOf, count: int
) -> list[bool] | None:
    """By row, whether no person gave its label. None if nothing says where the labels are from."""
    names = [column_key(name) for name in label_columns]
    if GIVEN_LABEL in names:
        return _given_by_machine(cells_of, count)
    if any(map(_MACHINES_COLUMN.fullmatch, names)):
        sources = cells_of(SOURCE) or [""] * count
    elif FINAL_LABEL in names or cells_of(FINAL_LABEL) is None:  # It may have been renamed.
        sources = cells_of(FINAL_SOURCE) or []
    else:
        return None
    if not sources:
        return None
    given_by_machine = _given_by_machine(cells_of, count) or [False] * count
    return [
        was_by_machine if source in _AS_GIVEN else source != "person"
        for source, was_by_machine in zip(map(column_key, sources), given_by_machine, strict=True)
    ]


def _given_by_machine(cells_of: CellsOf, count: int) -> list[bool] | None:
    """`given_label` is a copy of the column that was audited or migrated."""
    if (given := cells_of(GIVEN_LABEL)) is None:
        return None
    for label_column, source_column in _EARLIER_COLUMNS.items():
        labels = cells_of(label_column)
        if labels is not None and list(map(as_id, labels)) == list(map(as_id, given)):
            sources = map(column_key, cells_of(source_column) or [""] * count)
            return [source not in ("person", *_AS_GIVEN) for source in sources]
    return None


def refusing_only_doubtful_rows(opened: DocumentFile) -> DocumentFile:
    """For a random sample. The rows that were sent to review are the hard ones, and are none."""
    status_column = opened.table.find(STATUS)
    if status_column is None:
        return opened

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        statuses = set()
        for documents, chunk in opened.batches:
            cells = zip(chunk.columns[status_column], documents.labels, strict=True)
            statuses |= {column_key(status) for status, labels in cells if labels}
            yield documents, chunk
        if statuses == {"review"}:
            raise InputError(
                f"Every coded row of {opened.table.origin} was sent to review, so these are the "
                "doubtful rows and no random sample. If they were drawn at random after all, "
                f"delete the column {STATUS}."
            )

    return replace(opened, batches=batches())
