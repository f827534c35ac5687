"""Adding a batch: storing a file's rows, and making a queue of them for each taxonomy."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from metatd.core.errors import InputError
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.core.ndarrays import Hashes
from metatd.data.columns import Columns
from metatd.io.cells import as_id, column_key
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.predictions_table import export_columns
from metatd.io.sources import open_rows
from metatd.io.tables.whole import is_path
from metatd.io.writers import cell_text
from metatd.labels.resolver import LabelResolver
from metatd.project.database import ProjectDatabase
from metatd.project.queue_rows import NewQueue, prepare_queue
from metatd.project.stored_batch import StoredBatch, id_hash, stored_batches
from metatd.project.stored_cells import cells_as_json, type_as_text
from metatd.project.taxonomies import ProjectTaxonomy, taxonomies, taxonomy_named
from metatd.review.ledger import now
from metatd.storage.ledger_schema import as_json, storable
from metatd.storage.project_schema import QUEUED_ROW

log = get_logger(__name__)

_LONGEST_NAME = 100
_OWN_SHARE = 0.9  # An export with more of its texts from one batch is that batch's.
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")


@dataclass(frozen=True)
class NewBatch:
    source: Any  # A file or a data frame.
    name: str
    file_name: str | None = None  # By default, the source's.
    id: str | None = None  # By default `id`, if there is such a column. "" is none.
    month: str | None = None
    only: Sequence[str] = ()  # The taxonomies to code it by. By default, all.
    # By taxonomy, its `text` or `label` columns where this file has other names for them.
    columns: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    unknown_labels: str = "stop"
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        name = self.name
        is_plain = name.isprintable() and name == as_id(name) and not re.search(r"[/\\]", name)
        if not (is_plain and name.strip(".") and len(name) <= _LONGEST_NAME):
            raise InputError(
                f"{quote(name)} cannot be a batch's name. Use up to {_LONGEST_NAME} letters, with "
                "no slash, such as '2026-03'."
            )
        if self.month is not None and not _MONTH.fullmatch(self.month):
            raise InputError(f"--month must be like 2026-03, not {quote(self.month)}.")


def add_batch(database: ProjectDatabase, new: NewBatch, author: str) -> None:
    """All of it or nothing. Adding the same file by the same name again changes nothing."""
    wanted = _wanted_columns(database, new)
    opened = _open(new, list(wanted.values()))
    log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
    batch, values = _write_records(database, new, opened)
    for other in stored_batches(database):
        is_namesake = column_key(other.name) == column_key(new.name)
        if is_namesake and other.hash == batch.hash:
            log.warning(f"The project has this file already, as {quote(other.name)}.")
            database.delete_leftovers()
            return
        if is_namesake:
            raise InputError(
                f"The project already has a batch named {quote(other.name)}, with other rows. "
                "Choose another name."
            )
        if other.hash == batch.hash:
            raise InputError(
                f"{batch.file_name} is in the project already, as the batch {quote(other.name)}. "
                "It was not added again."
            )

    queues = _prepare_queues(database, batch, wanted, new)
    _refuse_own_export(batch, queues)
    with database.writing():
        database.insert("files", values | {"at": now(), "author": storable(author)})
        for queue in queues:
            queue.store(author)
    log.info(f"Added {plural(batch.rows, 'row')} as the batch {quote(batch.name)}.")


def _wanted_columns(database: ProjectDatabase, new: NewBatch) -> dict[str, Columns]:
    """By the name of each taxonomy that is to code the batch."""
    chosen = [taxonomy_named(database, name) for name in new.only] or taxonomies(database)
    if not chosen:
        raise InputError("The project has no code list yet. Add one with add-taxonomy.")
    wanted = {taxonomy.name: taxonomy.columns for taxonomy in chosen}
    for name, roles in new.columns.items():
        name = taxonomy_named(database, name).name
        if name in wanted:
            columns = wanted[name].overridden(text=list(roles.get("text", ())))
            if "label" in roles:
                columns = columns.replace(label=tuple(roles["label"]), level=())
            wanted[name] = columns
    return wanted


def _open(new: NewBatch, wanted: Sequence[Columns]) -> DocumentFile:
    """By the first text columns that it has. They show where its header is."""
    errors = []
    for text in dict.fromkeys(columns.text for columns in wanted):
        reading = ReadOptions(
            Columns(text=text, label=(), id=new.id or None),
            labelled=False,
            format=new.format,
            encoding=new.encoding,
            sheet=new.sheet,
            id_remembered=False,
        )
        try:
            return open_rows(new.source, reading)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _write_records(
    database: ProjectDatabase, new: NewBatch, opened: DocumentFile
) -> tuple[StoredBatch, dict[str, Any]]:
    """The batch as it will be, and the row that will make it count."""
    table = opened.table
    id_position = None
    if new.id != "":
        id_position = table.require(new.id, "--id") if new.id else table.find("id")
    first = database.next_record()
    count = 0
    size = 0
    rows_hash = 0
    id_hashes = []
    with progress("Storing the rows") as advance:
        for documents, chunk in opened.batches:
            documents.require_texts("A project")
            stored = list(map(cells_as_json, zip(*chunk.columns, strict=True)))
            numbers = range(first + count, first + count + len(stored))
            database.add_records(list(zip(numbers, chunk.rows, stored, strict=True)))
            count += len(stored)
            size += sum(map(len, stored))
            rows_hash += _hash_of_rows(chunk.columns)
            ids = map(str, chunk.rows) if id_position is None else chunk.columns[id_position]
            id_hashes.append(np.fromiter((id_hash(as_id(id)) for id in ids), "<u8"))
            advance(len(stored))
    if not count:
        raise InputError(f"{table.origin} has no rows.")

    hashes = np.concatenate(id_hashes)
    layout = {
        "header": table.header,
        "types": {name: type_as_text(kind) for name, kind in table.types.items()},
        "separator": table.separator,
    }
    file_name = new.file_name or (Path(new.source).name if is_path(new.source) else table.origin)
    values = {
        "number": database.value("SELECT coalesce(max(number), 0) + 1 FROM files"),
        "name": new.name,
        "file_name": storable(file_name),
        "at": "",
        "author": "",
        "month": new.month or _month_in(new.name) or now()[:7],
        "layout": as_json(layout),
        "id_column": None if id_position is None else table.header[id_position],
        "first_record": first,
        "rows": count,
        "bytes": size,
        "hash": f"{rows_hash % 2**64:016x}",
        "id_hashes": database.add_array(hashes),
    }
    batch = StoredBatch(database, **values)
    _refuse_repeated_ids(batch, hashes)
    return batch, values


def _hash_of_rows(columns: Sequence[Sequence[Any]]) -> int:
    """A sum, so that it is equal for a file that was sorted, or saved in another format."""
    texts = [
        [cell if type(cell) is str else cell_text(cell) for cell in cells] for cells in columns
    ]
    lines = ("\0".join(row).encode(errors="replace") for row in zip(*texts, strict=True))
    return sum(map(xxhash.xxh3_64_intdigest, lines))


def _month_in(name: str) -> str | None:
    found = _MONTH.search(name)
    return found[0] if found else None


def _refuse_repeated_ids(batch: StoredBatch, hashes: Hashes) -> None:
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    is_repeat = (ordered[1:] == ordered[:-1]) & (ordered[1:] != np.uint64(id_hash("")))
    for position in np.flatnonzero(is_repeat).tolist():
        first, second = (batch.record(int(place)) for place in order[position : position + 2])
        raise InputError(
            f"{batch.file_name} has the id {quote(second.id)} in rows {first.row} and "
            f"{second.row}, so {quote(batch.id_column)} does not tell its rows apart. Name "
            'another column with --id, or none with --id "".'
        )


def _refuse_own_export(batch: StoredBatch, queues: Sequence[NewQueue]) -> None:
    """Its rows would be learnt and counted twice."""
    database = batch.database
    names = {other.number: other.name for other in stored_batches(database)}
    for queue in queues:
        if not batch.has_columns(export_columns(queue.taxonomy.name)[:3]):
            continue
        rows = database.array(queue.array, QUEUED_ROW)
        query = "SELECT file, rows FROM queues WHERE taxonomy = ?"
        for file, array in database.rows(query, queue.taxonomy.number):
            earlier = database.array(array, QUEUED_ROW)
            if file in names and np.isin(rows["wording"], earlier["wording"]).mean() > _OWN_SHARE:
                raise InputError(
                    f"{batch.file_name} is an export of the batch {quote(names[file])}, which the "
                    "project has already. Change its codes in the review, or remove that batch "
                    "first."
                )


def _prepare_queues(
    database: ProjectDatabase, batch: StoredBatch, wanted: Mapping[str, Columns], new: NewBatch
) -> list[NewQueue]:
    named = {column_key(name) for name, roles in new.columns.items() if roles.get("label")}
    queues = []
    lacking = []
    for name, columns in wanted.items():
        if batch.has_columns(columns.text):
            taxonomy = taxonomy_named(database, name)
            is_named = column_key(name) in named
            resolver = taxonomy.resolver(new.unknown_labels)
            queues.append(queue_for(batch, taxonomy, columns, resolver, is_named))
        else:
            lacking.append(name)
    # A file of earlier coded rows may well be about one code only.
    if lacking and (new.only or any(2 * queue.given_rows < batch.rows for queue in queues)):
        raise InputError(
            f"{batch.file_name} lacks {quote_list(wanted[lacking[0]].text)}, the text for "
            f"{lacking[0]}. Its columns are {quote_list(batch.header, 30)}. Name the right one "
            f"with --text {lacking[0]}=COLUMN, or the codes to give it with --taxonomy."
        )
    for name in lacking:
        log.warning(f"{batch.file_name} has no text for {name}, and is not coded by it.")
    return queues


def queue_for(
    batch: StoredBatch,
    taxonomy: ProjectTaxonomy,
    columns: Columns,
    resolver: LabelResolver,
    needs_labels: bool = False,
) -> NewQueue:
    """A batch need not have the label columns, unless it `needs_labels`."""
    label_columns = columns.level or columns.label
    if not (needs_labels or batch.has_columns(label_columns)):
        log.info(
            f"{batch.file_name} has no column {quote_list(label_columns)}, so no row came coded."
        )
        columns = columns.replace(label=(), level=())
    for name in () if label_columns else ("label", taxonomy.name):
        if batch.has_columns([name]) and name not in columns.text:
            log.warning(
                f"The column {quote(name)} of {batch.file_name} is not read as codes of "
                f"{taxonomy.name}. If it should be, remove the batch and add it with --label."
            )
    return prepare_queue(batch, taxonomy, columns, resolver)
