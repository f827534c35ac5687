"""The columns beside a text and its label: fields, weights, groups, dates, and the rules'."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from metatd.core.messages import get_logger, quote
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_id, column_key
from metatd.io.dates import DATE_COLUMN, sortable_dates
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.documents.weights import WeightColumn
from metatd.io.tables.table import Chunk

log = get_logger(__name__)


def warn_of_missing_field(origin: str, name: str) -> None:
    log.warning(
        f"{origin} has no column {quote(name)}, so that field counts as missing. A precision that "
        "was measured with it is not promised without it."
    )


def with_side_columns(opened: DocumentFile, options: ReadOptions) -> DocumentFile:
    """Adds to each batch of documents the side columns that `options` asks for."""
    table = opened.table
    columns = options.columns

    def position_of(name: str | None, role: str) -> int | None:
        if name is None:
            return None
        return table.find(name) if role in options.remembered else table.require(name, f"--{role}")

    extra_positions = {name: table.require(name, flag) for name, flag in options.extra_columns}
    for name in options.optional_columns:
        if (position := table.find(name)) is not None:
            extra_positions[name] = position
    for name in columns.field:
        if (position := position_of(name, "field")) is None:
            warn_of_missing_field(table.origin, name)
        else:
            extra_positions[name] = position
    weight_position = position_of(columns.weight, "weight") if options.weighs else None
    group_position = position_of(columns.group, "group") if options.labelled else None
    keys = list(map(column_key, table.header))
    has_dates = options.weighs and keys.count(DATE_COLUMN) == 1
    if not (extra_positions or has_dates) and weight_position is None and group_position is None:
        return opened

    weights = WeightColumn(table.origin, table.separator == ",")

    def weights_in(batch: Documents, chunk: Chunk, position: int) -> list[float]:
        # A row that will be skipped, as unlabelled or wholly empty, needs no weight.
        is_used = batch.labels if options.labelled else map(any, zip(*chunk.columns, strict=True))
        pairs = zip(chunk.columns[position], is_used, strict=True)
        others = [*chunk.columns[:position], *chunk.columns[position + 1 :]]

        def others_of(row: int) -> list[Any]:
            return [column[row] for column in others]

        return weights.read([cell if used else 0 for cell, used in pairs], chunk.rows, others_of)

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        for batch, chunk in opened.batches:
            if extra_positions and batch.texts is not None:
                extra_cells = {
                    name: tuple(map(as_id, chunk.columns[position]))
                    for name, position in extra_positions.items()
                }
                batch = replace(batch, content=Texts(batch.texts.columns, extra_cells))
            if weight_position is not None:
                batch = replace(batch, weights=weights_in(batch, chunk, weight_position))
            if group_position is not None:
                batch = replace(batch, groups=list(map(as_id, chunk.columns[group_position])))
            if has_dates:
                cells = chunk.columns[keys.index(DATE_COLUMN)]
                batch = replace(batch, dates=sortable_dates(cells))
            yield batch, chunk
        weights.finish()

    if weight_position is not None:
        table = replace(table, form=f"{table.form}, weights in {quote(columns.weight)}")
    return replace(opened, table=table, batches=batches())
