"""The columns that predict, audit, migrate, merge, evaluate and a project's export add to a table.

Every writer and reader of those tables takes the names, types and order from here.
"""

from collections.abc import Collection, Sequence
from enum import Enum

LABEL = "predicted_label"
NAME = "predicted_name"
URI = "predicted_uri"
SCORE = "predicted_score"
STATUS = "predicted_status"
REVIEW = "predicted_review"  # With several labels, those that were not accepted.
BACKED_OFF = "predicted_backed_off"
SOURCE = "predicted_source"
BY_COLUMNS = "predicted_by_columns"  # The columns that rules and --within-column read.
REASON = "predicted_reason"  # Why a row is for review.
CHOICES = "predicted_choices"  # The successors of a code that was split.

GIVEN_LABEL = "given_label"  # The label that a row came to audit or migrate with.
GIVEN_NAME = "given_name"
SUSPICION = "suspicion"
FINDING = "finding"
SUGGESTED_LABEL = "suggested_label"
SUGGESTED_NAME = "suggested_name"
MISSING_LABELS = "missing_labels"
SURPLUS_LABELS = "surplus_labels"
CONFLICTING_LABELS = "conflicting_labels"

FINAL_LABEL = "final_label"
FINAL_NAME = "final_name"
FINAL_SOURCE = "final_source"
DECIDED_BY = "decided_by"
DECIDED_AT = "decided_at"
DECIDED_COMMENT = "decided_comment"

# A table's added columns in order, each with the type of its cells.
Schema = dict[str, type]

# By an optional field of a `Prediction`: its column and type.
OPTIONAL_COLUMNS: dict[str, tuple[str, type]] = {
    "status": (STATUS, str),
    "review": (REVIEW, str),
    "backed_off": (BACKED_OFF, bool),
    "source": (SOURCE, str),
}


def predictions_schema(
    optional: Sequence[str], top: int, has_by_columns: bool, has_uris: bool = False
) -> Schema:
    """`optional` are keys of `OPTIONAL_COLUMNS`, or "reason", whose column comes last."""
    schema: Schema = {LABEL: str, NAME: str}
    if has_uris:
        schema[URI] = str
    schema[SCORE] = float
    schema.update(OPTIONAL_COLUMNS[field] for field in optional if field != "reason")
    for rank in range(1, top + 1):
        schema[f"predicted_{rank}_id"] = str
        schema[f"predicted_{rank}_name"] = str
        if has_uris:
            schema[f"predicted_{rank}_uri"] = str
        schema[f"predicted_{rank}_score"] = float
    if has_by_columns:
        schema[BY_COLUMNS] = str
    if "reason" in optional:
        schema[REASON] = str
    return schema


def audit_schema(multi_label: bool) -> Schema:
    names = [FINDING, GIVEN_LABEL, GIVEN_NAME, SUGGESTED_LABEL, SUGGESTED_NAME]
    if multi_label:
        names += [MISSING_LABELS, SURPLUS_LABELS]
    return {SUSPICION: float, **dict.fromkeys(names, str), CONFLICTING_LABELS: str}


MIGRATION_SCHEMA: Schema = {
    GIVEN_LABEL: str,
    LABEL: str,
    NAME: str,
    SCORE: float,
    STATUS: str,
    SOURCE: str,
    CHOICES: str,
}


def finished_schema(has_comments: bool) -> Schema:
    names = [FINAL_LABEL, FINAL_NAME, FINAL_SOURCE, DECIDED_BY, DECIDED_AT]
    if has_comments:
        names.append(DECIDED_COMMENT)
    return dict.fromkeys(names, str)


def export_columns(name: str) -> list[str]:
    """What a project's export adds for the code with this name."""
    return [f"{name}_{part}" for part in ("label", "name", "source", "model", "by", "at")]


def added_columns(header: Sequence[str]) -> set[str]:
    """Those that predict, merge or an export has added."""
    own = ("predicted_", "previous_predicted_", "final_label", "final_name", "final_source")
    added = {name for name in header if name.startswith(own)}
    for name in header:
        exported = export_columns(name.removesuffix("_source"))
        if set(exported[:3]) <= set(header):
            added.update(exported)
    return added


def ends_as_export(header: Sequence[str]) -> bool:
    ending = export_columns(header[-1].removesuffix("_at"))
    return list(header[-len(ending) :]) == ending


# What `evaluate --against` adds to the rows that change.
CHANGES_SCHEMA: Schema = {
    "before_label": str,
    "before_name": str,
    "after_label": str,
    "after_name": str,
    "change": str,
}


class TableKind(Enum):
    PREDICTIONS = "predict"
    AUDIT = "audit"
    MIGRATION = "migrate"
    FINISHED = "merge"


def kind_ending_in(last_column: str, columns: Collection[str]) -> TableKind | None:
    """The command whose columns end the table. None if somebody has added a column since."""
    if last_column in (DECIDED_AT, DECIDED_COMMENT) and FINAL_LABEL in columns:
        return TableKind.FINISHED
    if last_column == CONFLICTING_LABELS and SUSPICION in columns:
        return TableKind.AUDIT
    if last_column == CHOICES:
        return TableKind.MIGRATION
    if last_column.startswith("predicted_") and LABEL in columns and SCORE in columns:
        return TableKind.PREDICTIONS
    return None


def kind_for_review(columns: Sequence[str]) -> TableKind:
    """A table may have been through several commands. The last one's columns come last."""

    def position(name: str) -> int:
        return columns.index(name) if name in columns else -1

    if position(SUGGESTED_LABEL) > position(LABEL) and SUSPICION in columns:
        return TableKind.AUDIT
    if -1 < position(GIVEN_LABEL) < position(LABEL) < position(CHOICES):
        return TableKind.MIGRATION
    return TableKind.PREDICTIONS


def is_added_column(name: str) -> bool:
    return name.startswith(
        ("predicted_", "previous_", "final_", "decided_", "suggested_", SUSPICION)
    )
