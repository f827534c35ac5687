"""Predictions beside their input, in each output format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from metatd.io.cells import as_id
from metatd.io.tables.table import Chunk, Table
from metatd.io.writers import TABLE_WRITERS, OutputTable, csv_line, json_line, write_lines
from metatd.model.prediction_columns import PredictionColumns
from metatd.model.predictions import Prediction

MARC_FORMATS = ("marc", "marcxml")
OUTPUT_FORMATS = (*TABLE_WRITERS, "submission", *MARC_FORMATS)


@dataclass(frozen=True)
class Results:
    table: Table
    batches: Iterable[tuple[Chunk, list[Prediction]]]
    id_column: int | None
    added: PredictionColumns

    def write(self, file: IO[bytes], format: str) -> None:
        if format == "jsonl":
            write_lines(file, map(json_line, self._records()))
        elif format == "submission":
            write_lines(file, self._submission())
        else:
            TABLE_WRITERS.load(format)(file, self.output_table())

    def with_ids(self) -> Iterator[tuple[str | None, Prediction]]:
        column = self.id_column
        for chunk, predictions in self.batches:
            for row, prediction in enumerate(predictions):
                id = None if column is None else as_id(chunk.columns[column][row])
                yield id, prediction

    def _records(self) -> Iterator[dict[str, Any]]:
        for id, prediction in self.with_ids():
            record = self.added.record(prediction)
            yield record if id is None else {"id": id, **record}

    def _submission(self) -> Iterator[str]:
        """LSHTC's form, in which rows count from 1."""
        yield "Id,Predicted"
        for number, (id, prediction) in enumerate(self.with_ids(), 1):
            yield csv_line([number if id is None else id, " ".join(prediction.labels)])

    def output_table(self) -> OutputTable:
        chunks = (
            (chunk, list(map(self.added.cells, predictions))) for chunk, predictions in self.batches
        )
        return OutputTable.extending(self.table, self.added.schema, chunks)
