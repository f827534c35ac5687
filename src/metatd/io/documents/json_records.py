"""Documents in JSON: plain records, Annif's documents, and Label Studio's tasks."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from metatd.core.messages import ExampleCounter, get_logger, plural
from metatd.data.columns import Columns
from metatd.io.cells import as_text, column_key
from metatd.io.documents.reading import URI_COLUMN, DocumentFile, DocumentFormat, DocumentSource
from metatd.io.documents.tabular import from_table
from metatd.io.tables.json_lines import Record, SizedRecord, records_in, table_of_records
from metatd.io.tables.opening import is_json

log = get_logger(__name__)

_ANNIF_KEYS = {"document_id", "text", "metadata", "subjects"}


def annif_text(record: Record) -> Any:
    """The title and the text, or with no text all the metadata."""
    text = record.get("text")
    metadata = record.get("metadata") or ""
    if not text:
        return " ".join(map(as_text, metadata.values())) if isinstance(metadata, dict) else metadata
    title = as_text(metadata.get("title")) if isinstance(metadata, dict) else ""
    return text if as_text(text).startswith(title) else f"{title}\n{as_text(text)}"


def _is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def _objects_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _answers(annotation: Record) -> dict[str, list[Any]]:
    """By the name of the control, those of an annotation's results that are classes."""
    answers: dict[str, list[Any]] = {}
    for result in _objects_in(annotation.get("result")):
        value = result.get("value")
        if isinstance(value, dict) and value.keys() & {"choices", "taxonomy", "labels"}:
            answers.setdefault(str(result.get("from_name")), []).append(value)
    return answers


def _in_any_order(values: list[Any]) -> frozenset[str]:
    lists = (value.get("choices") or value.get("taxonomy") or [] for value in values)
    return frozenset(json.dumps(item) for items in lists for item in items)


class _Tasks:
    """Makes a task of Label Studio flat: its data, and a column for each control."""

    def __init__(self, label_columns: tuple[str, ...]) -> None:
        self._label_keys = set(map(column_key, label_columns))
        self.controls: dict[str, None] = {}  # An ordered set.
        self.disputed = ExampleCounter()

    def flat(self, row: int, task: Record) -> Record:
        """The model's own `predictions` are no labels, and neither is a skipped annotation."""
        annotations = [x for x in _objects_in(task["annotations"]) if not x.get("was_cancelled")]
        annotations = [x for x in annotations if x.get("ground_truth")] or annotations
        answers = list(map(_answers, annotations))
        record: Record = {"id": task.get("id")} | task["data"]
        for control in dict.fromkeys(name for answer in answers for name in answer):
            self.controls[control] = None
            given = [answer[control] for answer in answers if control in answer]
            is_agreed = len(set(map(_in_any_order, given))) == 1
            record[control] = given[0] if is_agreed else None
            if not is_agreed and (
                column_key(control) in self._label_keys or len(self.controls) == 1
            ):
                self.disputed.add(f"row {row}")
        return record


def _read(source: DocumentSource) -> DocumentFile:
    options = replace(source.reading, label_stand_ins=(URI_COLUMN, "subjects"))  # Annif's keys.
    columns = options.columns
    wanted = [*columns.needed(labelled=True), *options.side_names, columns.id]
    wanted += ["text", "label", "annotations", *options.label_stand_ins]
    wanted_keys = {column_key(name) for name in wanted if name}
    tasks = _Tasks(columns.level or columns.label)

    def records() -> Iterator[SizedRecord]:
        rows = records_in(source.origin, source.lines(), wanted_keys, options.keeps_empty_rows)
        for row, record, size in rows:
            if _is_task(record):
                record = tasks.flat(row, record)
            elif (
                "metadata" in record
                and record.keys() <= _ANNIF_KEYS
                and columns.text == Columns.text
            ):
                record["text"] = annif_text(record)
            yield row, record, size
        if tasks.disputed.count and options.labelled:
            log.warning(
                f"{source.origin}: left {plural(tasks.disputed.count, 'task')} without a label, "
                f"since the annotators disagree: {tasks.disputed}."
            )

    table = table_of_records(source.origin, records(), wanted_keys)
    if tasks.controls:
        table = replace(table, form="Label Studio's tasks")
    if len(tasks.controls) == 1 and options.columns_among([]).label == Columns.label:
        # The task's data may have a `label` too, which is what the annotators were to check.
        options = replace(options, columns=columns.overridden(label=list(tasks.controls)))
    return from_table(table, options)


JSON_LINES = DocumentFormat(_read, lambda source: is_json(source.path, source.first_line))
