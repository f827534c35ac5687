"""Predictions beside their input, in each output format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id
from metatd.io.predictions_table import predictions_schema
from metatd.io.tables.table import Chunk, Table
from metatd.io.writers import TABLE_WRITERS, OutputTable, csv_line, json_line, write_lines
from metatd.model.predictions import Prediction

OUTPUT_FORMATS = (*TABLE_WRITERS, "submission")


@dataclass(frozen=True)
class Results:
    table: Table
    batches: Iterable[tuple[Chunk, list[Prediction]]]
    taxonomy: Taxonomy
    id_column: int | None
    suggestion_columns: int  # How many suggestions get columns of their own.
    separator: str  # Between the labels in one cell.
    optional_fields: Sequence[str] = ()  # The optional fields of a Prediction that are filled.
    extra_columns: Sequence[str] = ()  # The columns that the rules and --within-column read.

    def write(self, file: IO[bytes], format: str) -> None:
        if format == "jsonl":
            write_lines(file, map(json_line, self._records()))
        elif format == "submission":
            write_lines(file, self._submission())
        else:
            TABLE_WRITERS.load(format)(file, self._output_table())

    def _with_ids(self) -> Iterator[tuple[str | None, Prediction]]:
        column = self.id_column
        for chunk, predictions in self.batches:
            for row, prediction in enumerate(predictions):
                id = None if column is None else as_id(chunk.columns[column][row])
                yield id, prediction

    def _records(self) -> Iterator[dict[str, Any]]:
        for id, prediction in self._with_ids():
            yield prediction.to_dict() if id is None else {"id": id, **prediction.to_dict()}

    def _submission(self) -> Iterator[str]:
        """LSHTC's form, in which rows count from 1."""
        yield "Id,Predicted"
        for number, (id, prediction) in enumerate(self._with_ids(), 1):
            yield csv_line([number if id is None else id, " ".join(prediction.labels)])

    def _output_table(self) -> OutputTable:
        schema = predictions_schema(
            optional=self.optional_fields,
            top=self.suggestion_columns,
            # A review must keep rows apart that differ in these.
            has_by_columns=bool(self.extra_columns),
        )
        chunks = (
            (chunk, list(map(self._cells, predictions))) for chunk, predictions in self.batches
        )
        return OutputTable.extending(self.table, schema, chunks)

    def _cells(self, prediction: Prediction) -> Sequence[Any]:
        """One cell for each column of `predictions_schema`, in its order."""
        join = (self.separator or "|").join
        labels = prediction.labels
        names = [self.taxonomy.name(label) for label in labels]
        cells: list[Any] = [
            join(labels),  # LABEL
            join(names) if any(names) else "",  # NAME
            prediction.suggestions[0].score if labels else None,  # SCORE
        ]
        for field in self.optional_fields:  # OPTIONAL_COLUMNS
            if field != "reason":
                value = getattr(prediction, field)
                cells.append(join(value) if isinstance(value, list) else value)
        suggestions = prediction.suggestions[: self.suggestion_columns]
        for suggestion in suggestions:  # The id, name and score at each rank.
            cells += suggestion
        cells += [None, None, None] * (self.suggestion_columns - len(suggestions))
        if self.extra_columns:  # BY_COLUMNS
            cells.append("|".join(self.extra_columns))
        if "reason" in self.optional_fields:
            cells.append(prediction.reason)
        return cells
