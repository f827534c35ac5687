"""The columns beside a text and its label: fields, weights, groups, and those that rules read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_id, as_number, as_text
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.tables.table import Chunk

log = get_logger(__name__)

_HEAVIEST = 1e15


def as_weights(cells: Sequence[Any], origin: str, rows: Sequence[int]) -> list[float]:
    weights = []
    for row, cell in zip(rows, cells, strict=True):
        weight = as_number(text := as_text(cell), strict=True)
        if not 0 <= weight < _HEAVIEST:
            problem = "is not a number" if math.isnan(weight) else "is out of range"
            raise InputError(
                f"{origin}, row {row}: the weight {quote(text)} {problem}. Write a plain number "
                "from 0 up, such as 1 or 2.5, with no mark between thousands."
            )
        weights.append(weight)
    return weights


def warn_of_missing_field(origin: str, name: str) -> None:
    log.warning(
        f"{origin} has no column {quote(name)}, so that field counts as missing. A precision that "
        "was measured with it is not promised without it."
    )


def with_side_columns(opened: DocumentFile, reading: ReadOptions) -> DocumentFile:
    table, columns = opened.table, reading.columns

    def place_of(name: str | None, role: str) -> int | None:
        if name is None:
            return None
        return table.find(name) if role in reading.remembered else table.require(name, f"--{role}")

    extra_columns = {name: table.require(name, flag) for name, flag in reading.extra_columns}
    for name in reading.optional_columns:
        if (place := table.find(name)) is not None:
            extra_columns[name] = place
    for name in columns.field:
        if (place := place_of(name, "field")) is None:
            warn_of_missing_field(table.origin, name)
        else:
            extra_columns[name] = place
    weights = place_of(columns.weight, "weight") if reading.weighs else None
    groups = place_of(columns.group, "group") if reading.labelled else None
    if not extra_columns and weights is None and groups is None:
        return opened

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        for batch, chunk in opened.batches:
            if extra_columns and isinstance(batch.content, Texts):
                cells = {
                    name: tuple(map(as_id, chunk.columns[p])) for name, p in extra_columns.items()
                }
                batch = replace(batch, content=Texts(batch.content.columns, cells))
            if weights is not None:
                # A row that is skipped, or wholly empty, needs no weight.
                counts = (
                    batch.labels if reading.labelled else map(any, zip(*chunk.columns, strict=True))
                )
                pairs = zip(chunk.columns[weights], counts, strict=True)
                given = [weight if needed else 0 for weight, needed in pairs]
                batch = replace(batch, weights=as_weights(given, table.origin, chunk.rows))
            if groups is not None:
                batch = replace(batch, groups=list(map(as_id, chunk.columns[groups])))
            yield batch, chunk

    form = table.form + f", weights in {quote(columns.weight)}" * (weights is not None)
    return replace(opened, table=replace(table, form=form), batches=batches())
