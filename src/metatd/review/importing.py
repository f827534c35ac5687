"""Taking a corrections CSV file into a ledger."""

from pathlib import Path

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import ExampleCounter, get_logger, plural
from metatd.data.columns import Columns
from metatd.io.cells import as_text
from metatd.io.predictions_table import DECIDED_AT
from metatd.io.writers import unescape_formula
from metatd.labels.corrections import open_corrections, rows_of
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.review.ledger import Action, Batch, BatchKind, Ledger, NewEntry
from metatd.storage.code_list import CodeList
from metatd.storage.ledger_schema import row_key

log = get_logger(__name__)


def read_decisions(path: FilePath, columns: Columns, pipeline: Pipeline) -> list[NewEntry]:
    opened = open_corrections(path, columns)
    time_column = opened.table.find(DECIDED_AT)
    if time_column is None:
        raise InputError(f"{path} has no column 'decided_at', so it is no corrections file.")
    matcher = LabelMatcher(pipeline.taxonomy, columns.path_separator)
    entries = []
    unknown = ExampleCounter()
    for batch, chunk in opened.batches:
        for row, at in zip(rows_of(batch), chunk.columns[time_column], strict=True):
            ids = []
            for label in map(unescape_formula, row.labels):
                if (id := matcher.match(label)) is None:
                    unknown.add(f"{matcher.advice(label)} in row {row.row}")
                else:
                    ids += pipeline.real_labels([id])
            if row.labels:
                texts = tuple(map(unescape_formula, row.texts))
                row = row._replace(id=unescape_formula(row.id), texts=texts, labels=tuple(ids))
                key = row_key(row.id, texts, ())
                entries.append(NewEntry(key, row, Action.DECIDE, at=as_text(at)))
    if unknown.count:
        raise InputError(f"The model's code list lacks labels of {path}: {unknown}. Mend them.")
    return entries


def import_decisions(
    path: FilePath, entries: list[NewEntry], ledger: Ledger, code_list: CodeList, columns: Columns
) -> None:
    """A row that the ledger knows already stays as it is, so a second import changes nothing."""
    id_column = (columns.id or "id") if any(entry.row.id for entry in entries) else None
    columns = columns.replace(id=id_column, field=())
    with ledger.writing():
        number = ledger.add_batch(Batch(Path(path).stem, BatchKind.IMPORTED, code_list, columns))
    with ledger.writing():
        related = {n for n, b in ledger.batches().items() if b.code_list.is_related_to(code_list)}
        known = {entry.key for entry in ledger.entries() if entry.batch in related}
        new = [entry for entry in entries if entry.key not in known]
        ledger.add(number, new, reviewer="", model="", comment=f"From {Path(path).name}")
    log.info(
        f"Took {plural(len(new), 'decision')} from {path} into the ledger. "
        "That file is not kept up to date, so train with the ledger from now on."
    )
