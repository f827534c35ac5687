"""The machine's answer to each row of a file that predict, migrate or audit wrote."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from metatd.io import predictions_table as table
from metatd.io.cells import as_labels, as_number, as_text, column_key
from metatd.review.ledger import BatchKind
from metatd.storage.code_list import CodeList

# All that tells one of the machine's answers from another.
ANSWER_COLUMNS = (table.LABEL, table.STATUS, table.SOURCE, table.REVIEW, table.FINDING)

# False, as spreadsheets in several languages save it.
_NO = ("", "false", "0", "no", "falsch", "faux", "falso", "onwaar", "fałsz", "falskt", "ложь")

# From a column's name and the reading of one cell, to its values. A missing column is empty.
ColumnReader = Callable[[str, Callable[[str], Any]], list[Any]]


class PredictedRow(NamedTuple):
    labels: tuple[str, ...]  # In an audit, the suggested ones where it has a finding.
    name: str  # Of `named_labels`.
    score: float  # The lower, the sooner a person should look.
    status: str  # "auto", "review" or "uncodable".
    source: str
    named_labels: tuple[str, ...]  # The labels that the file gives a name for.
    given: tuple[str, ...] = ()  # The labels that an audit doubts, or those of the old edition.
    choices: tuple[str, ...] = ()  # The successors of a code that was split.
    reason: str = ""  # Why `predict --precision` left it for review.
    is_backed_off: bool = False

    @property
    def answer(self) -> tuple[Any, ...]:
        """Rows that differ in this cannot be one row, whatever their texts."""
        return self.labels, self.status, self.source, self.given, self.choices


def read_predictions(kind: BatchKind, column: ColumnReader, separator: str) -> list[PredictedRow]:
    def labels(name: str) -> list[tuple[str, ...]]:
        return column(name, lambda cell: as_labels(cell, separator))

    def numbers(name: str) -> list[float]:
        return column(name, lambda cell: as_number(cell.replace(",", ".")))

    if kind == BatchKind.AUDIT:
        return list(
            map(
                _audited_row,
                labels(table.GIVEN_LABEL),
                column(table.GIVEN_NAME, as_text),
                labels(table.SUGGESTED_LABEL),
                column(table.FINDING, column_key),
                numbers(table.SUSPICION),
            )
        )
    accepted = labels(table.LABEL)
    sources = column(table.SOURCE, lambda cell: column_key(cell) or "model")
    is_migration = kind == BatchKind.MIGRATION
    statuses = column(table.STATUS, column_key)
    # A file that gives no reasons had no other than the score for the model's rows.
    reasons = [
        reason or ("score" if (status, source) == ("review", "model") else "")
        for reason, status, source in zip(
            column(table.REASON, column_key), statuses, sources, strict=True
        )
    ]
    return list(
        map(
            PredictedRow,
            map(tuple.__add__, accepted, labels(table.REVIEW)),
            column(table.NAME, as_text),
            numbers(table.SCORE),
            _statuses(statuses, sources, accepted),
            sources,
            accepted,
            labels(table.GIVEN_LABEL) if is_migration else repeat(()),
            labels(table.CHOICES) if is_migration else repeat(()),
            repeat("") if is_migration else reasons,
            column(table.BACKED_OFF, lambda cell: column_key(cell) not in _NO),
        )
    )


def _audited_row(
    given: tuple[str, ...], name: str, suggested: tuple[str, ...], finding: str, suspicion: float
) -> PredictedRow:
    named = () if finding == "unknown label" else given
    if not finding:
        return PredictedRow(given, name, -suspicion, "auto", "given", named, given)
    return PredictedRow(suggested, name, -suspicion, "review", "model", named, given)


def _statuses(
    statuses: Sequence[str], sources: Sequence[str], labels: Sequence[tuple[str, ...]]
) -> list[str]:
    """Without --precision, only a rule or the index settles a row, and the model never does."""
    had_precision = all(
        status for status, source in zip(statuses, sources, strict=True) if source == "model"
    )
    settled = []
    for status, source, given in zip(statuses, sources, labels, strict=True):
        if not status and source in ("rule", "index") and given:
            settled.append("auto")
        elif status == "uncodable" and (had_precision or source != "model"):
            settled.append("uncodable")
        else:
            settled.append("auto" if status == "auto" else "review")
    return settled


class LabelCheck:
    """A file's labels, held against a code list. A spreadsheet may have made 311 of 0311."""

    def __init__(self, rows: Sequence[PredictedRow], code_list: CodeList, separator: str) -> None:
        self._code_list = code_list
        self._separator = separator
        named = {(row.named_labels, row.name) for row in rows}
        self._lost_zeros = any(
            labels[0] not in found
            for labels, name in named
            if len(labels) == 1 and (found := code_list.candidates(labels[0], name))
        )
        self._meant = {(labels, name): self._classes_meant(labels, name) for labels, name in named}

    def _classes_meant(self, labels: tuple[str, ...], name: str) -> tuple[str, ...] | None:
        code_list = self._code_list
        if len(labels) == 1:
            found = code_list.candidates(labels[0], name)
            if labels[0] in found and not self._lost_zeros:
                return labels
            return tuple(found) if len(found) == 1 else None
        if not all(label in code_list for label in labels):
            return None
        return labels if not name or code_list.are_named(labels, name, self._separator) else None

    def checked(self, row: PredictedRow) -> PredictedRow | None:
        """The row with its labels as the list spells them. None if the list lacks one."""
        named = self._meant[row.named_labels, row.name]
        labels = named
        if row.labels != row.named_labels:
            labels = self._classes_meant(row.labels, "")
        if named is None or labels is None:
            return None
        if (named, labels) == (row.named_labels, row.labels):
            return row
        return row._replace(labels=labels, named_labels=named)

    def sent_to_review(self, row: PredictedRow) -> PredictedRow:
        """As `checked`, but a row whose labels do not fit has none, and is for review."""
        return self.checked(row) or row._replace(labels=(), named_labels=(), status="review")
