"""People's decisions, applied to the rows and the index that a model is trained on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from metatd.core.files import FilePath
from metatd.core.messages import ExampleCounter, get_logger, plural
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts, identity
from metatd.io.cells import as_id, as_labels, category_of, column_key, without_padding
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.predictions_table import GIVEN_LABEL
from metatd.io.writers import unescape_formula
from metatd.labels.filters import labelled_only

log = get_logger(__name__)

IdsOf = Callable[[Iterable[str]], Mapping[str, str | None]]  # From labels to their classes.

_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def as_resaved(cell: str) -> str:
    """Equal for 2.50, 2.5 and 2,5, any of which a spreadsheet may make of the others."""
    return without_padding(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell)


def key_of(id: str, texts: Iterable[str], fields: Iterable[str] = ()) -> tuple[str, str]:
    """What tells one document from another: its id, if it has one, and its content."""
    content = identity(" ".join(map(unescape_formula, texts)))
    for cell in fields:
        content += f"\n{category_of(unescape_formula(cell))}"
    return unescape_formula(as_id(id)), content


class DecidedRow(NamedTuple):
    id: str
    texts: tuple[str, ...]
    labels: tuple[str, ...]
    origin: str
    row: int
    fields: dict[str, str]


def rows_of(batch: Documents) -> Iterator[DecidedRow]:
    content = batch.require_texts("A correction")
    for place, texts in enumerate(zip(*content.columns, strict=True)):
        yield DecidedRow(
            id=batch.ids[place] if batch.ids else "",
            texts=texts,
            labels=batch.labels[place],
            origin=batch.origin,
            row=batch.rows[place],
            fields={name: cells[place] for name, cells in content.extra_columns.items()},
        )


def open_corrections(path: FilePath, columns: Columns) -> DocumentFile:
    """The file has the training data's columns, or `text` and `label`."""
    columns = columns.replace(id=columns.id or "id", field=())
    return open_documents(path, ReadOptions(columns, text_remembered=True, labels_remembered=True))


def read_corrections(path: FilePath, columns: Columns) -> list[DecidedRow]:
    batches = labelled_only(batch for batch, _ in open_corrections(path, columns).batches)
    rows = (row for batch in batches for row in rows_of(batch))
    return [row._replace(labels=tuple(map(unescape_formula, row.labels))) for row in rows]


def with_given_labels(batch: Documents, ids_of: IdsOf) -> Documents:
    """With its present labels beside each row, where they outlast a change of edition."""
    if (texts := batch.texts) is None:
        return batch
    ids = ids_of(dict.fromkeys(chain.from_iterable(batch.labels)))
    given = tuple("\n".join(ids[label] or label for label in labels) for labels in batch.labels)
    extra_columns = {**texts.extra_columns, GIVEN_LABEL: given}
    return replace(batch, content=Texts(texts.columns, extra_columns))


def with_given_ids(decision: DecidedRow, ids_of: IdsOf, separator: str) -> DecidedRow:
    """The labels that were shown may lie below --depth, and the row's are cut to it."""
    if GIVEN_LABEL not in decision.fields:
        return decision
    shown = as_labels(decision.fields[GIVEN_LABEL], separator)
    ids = ids_of(shown)
    given = separator.join(ids[label] or label for label in shown)
    return decision._replace(fields=decision.fields | {GIVEN_LABEL: given})


def _value(cell: str) -> str:
    return category_of(as_resaved(unescape_formula(cell)))


class Corrections:
    """Of several decisions that fit a row, the last counts."""

    def __init__(self, decisions: Iterable[DecidedRow], columns: Columns) -> None:
        self._columns = columns
        latest: dict[tuple[str, str], DecidedRow] = {}
        for decision in decisions:
            key = key_of(decision.id, decision.texts, decision.fields.values())
            latest.pop(key, None)
            latest[key] = decision
        self.decisions = list(latest.values())
        self._by_text: defaultdict[str, list[int]] = defaultdict(list)
        self._by_id: defaultdict[str, list[int]] = defaultdict(list)
        for number, decision in enumerate(self.decisions):
            id, text = key_of(without_padding(decision.id), decision.texts)
            if text:
                self._by_text[text].append(number)
            if id:
                self._by_id[id].append(number)

    def _has_same_fields(self, decision: DecidedRow, row: DecidedRow) -> bool:
        cells = {column_key(name): cell for name, cell in row.fields.items()}
        for name, decided in decision.fields.items():
            cell = cells.get(column_key(name), "")
            if name == GIVEN_LABEL:
                shown = set(map(_value, as_labels(decided, self._columns.label_separator)))
                given = set(map(_value, cell.splitlines()))
                # Where the rows of one text are one document, each has only some of its labels.
                if not (given <= shown if self._columns.merge_duplicates else given == shown):
                    return False
            elif _value(cell) != _value(decided):
                return False
        return True

    def _fitting(self, row: DecidedRow, has_ids: bool) -> list[int]:
        """The numbers of the decisions that are about a row."""
        id, text = key_of(without_padding(row.id), row.texts)
        same_id = self._by_id.get(id, [])
        fitting = [n for n in same_id if not "".join(self.decisions[n].texts).strip()]
        same_content = [
            n for n in self._by_text.get(text, ()) if self._has_same_fields(self.decisions[n], row)
        ]
        # A row without an id cannot be told from the others, so all must have been coded alike.
        with_ids = {
            frozenset(self.decisions[n].labels) for n in same_content if self.decisions[n].id
        }
        any_id_fits = not has_ids and len(with_ids) == 1
        fitting += [
            n for n in same_content if any_id_fits or not self.decisions[n].id or n in same_id
        ]
        return fitting

    def applied_to(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        """The documents with their labels replaced, and then the decisions that fit none."""
        used = set()
        replaced = 0
        other_texts = ExampleCounter()
        text_columns = len(self._columns.text)
        for batch in batches:
            labels = list(batch.labels)
            by_machine = None if batch.by_machine is None else list(batch.by_machine)
            for place, row in enumerate(rows_of(batch)):
                text_columns = len(row.texts)
                if fitting := self._fitting(row, has_ids=batch.ids is not None):
                    used.update(fitting)
                    labels[place] = self.decisions[max(fitting)].labels
                    replaced += 1
                    if by_machine:
                        by_machine[place] = False
                elif without_padding(row.id) in self._by_id:
                    other_texts.add(f"row {row.row} of {row.origin}")
            yield replace(batch, labels=labels, by_machine=by_machine)

        new = [decision for number, decision in enumerate(self.decisions) if number not in used]
        for origin in dict.fromkeys(decision.origin for decision in new):
            from_file = [decision for decision in new if decision.origin == origin]
            yield from self._as_documents(from_file, text_columns).batches()
        log.info(f"Corrected {plural(replaced, 'row')}, and added {plural(len(new), 'document')}.")
        if other_texts.count:
            log.info(
                f"Did not correct {plural(other_texts.count, 'row')} with a correction's id and "
                f"another text: {other_texts}. If the text was edited, edit the correction's too."
            )

    def _as_documents(self, decisions: Sequence[DecidedRow], text_columns: int) -> Documents:
        rows = [
            Texts(tuple(zip(decision.texts))).in_columns(text_columns).columns
            for decision in decisions
        ]
        columns = tuple(tuple(row[column][0] for row in rows) for column in range(text_columns))
        names = dict.fromkeys(name for decision in decisions for name in decision.fields)
        extra_columns = {
            name: tuple(row.fields.get(name, "") for row in decisions) for name in names
        }
        return Documents(
            Texts(columns, extra_columns),
            labels=[decision.labels for decision in decisions],
            origin=decisions[0].origin,
            rows=[decision.row for decision in decisions],
        )


def with_fields_only(batch: Documents, columns: Columns) -> Documents:
    """Less the columns that were read only to match decisions by."""
    if (texts := batch.texts) is None:
        return batch
    fields = {name: cells for name, cells in texts.extra_columns.items() if name in columns.field}
    return replace(batch, content=Texts(texts.columns, fields))
