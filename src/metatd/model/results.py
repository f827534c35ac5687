"""Predictions beside their input, in each output format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id
from metatd.io.tables.table import Chunk, Table
from metatd.io.writers import TABLE_WRITERS, OutputTable, csv_line, json_line, write_lines
from metatd.model.predictions import Prediction

OUTPUT_FORMATS = (*TABLE_WRITERS, "submission")
_VERDICT_TYPES: dict[str, type] = {"status": str, "review": str, "backed_off": bool, "source": str}


@dataclass(frozen=True)
class Results:
    table: Table
    batches: Iterable[tuple[Chunk, list[Prediction]]]
    taxonomy: Taxonomy
    id_column: int | None
    suggestion_columns: int
    separator: str
    verdict_fields: Sequence[str] = ()  # Those of a Prediction that the request fills.
    side_columns: Sequence[str] = ()  # Those that the rules and --within-column read.

    def write(self, file: IO[bytes], format: str) -> None:
        if format == "jsonl":
            write_lines(file, map(json_line, self._records()))
        elif format == "submission":
            write_lines(file, self._submission())
        else:
            TABLE_WRITERS.load(format)(file, self._sheet())

    def _with_ids(self) -> Iterator[tuple[str | None, Prediction]]:
        for chunk, predictions in self.batches:
            for row, prediction in enumerate(predictions):
                column = self.id_column
                yield None if column is None else as_id(chunk.columns[column][row]), prediction

    def _records(self) -> Iterator[dict[str, Any]]:
        for id, prediction in self._with_ids():
            yield prediction.to_dict() if id is None else {"id": id, **prediction.to_dict()}

    def _submission(self) -> Iterator[str]:
        """LSHTC's form, in which rows count from 1."""
        yield "Id,Predicted"
        for number, (id, prediction) in enumerate(self._with_ids(), 1):
            yield csv_line([number if id is None else id, " ".join(prediction.labels)])

    def _sheet(self) -> OutputTable:
        added: dict[str, type] = {
            "predicted_label": str,
            "predicted_name": str,
            "predicted_score": float,
        }
        added |= {f"predicted_{name}": _VERDICT_TYPES[name] for name in self.verdict_fields}
        for place in range(1, self.suggestion_columns + 1):
            added |= {f"predicted_{place}_id": str, f"predicted_{place}_name": str}
            added[f"predicted_{place}_score"] = float
        if self.side_columns:  # A review must keep rows apart that differ in these.
            added["predicted_by_columns"] = str
        chunks = ((chunk, list(map(self._cells, found))) for chunk, found in self.batches)
        return OutputTable.extending(self.table, added, chunks)

    def _cells(self, prediction: Prediction) -> Sequence[Any]:
        labels, suggestions = prediction.labels, prediction.suggestions
        names = [self.taxonomy.name(label) for label in labels]
        join = (self.separator or "|").join
        cells: list[Any] = [
            join(labels),
            join(names) if any(names) else "",
            suggestions[0].score if labels else None,
        ]
        verdicts = (getattr(prediction, name) for name in self.verdict_fields)
        cells += [join(value) if isinstance(value, list) else value for value in verdicts]
        ranking = [cell for one in suggestions[: self.suggestion_columns] for cell in one]
        cells += ranking + [None] * (3 * self.suggestion_columns - len(ranking))
        if self.side_columns:
            cells.append("|".join(self.side_columns))
        return cells
