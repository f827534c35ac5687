"""The user's rules: patterns of words that settle a text's answer."""

from collections.abc import Sequence
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_labels, column_key
from metatd.io.tables.whole import read_whole
from metatd.labels.depth import matcher_for
from metatd.labels.matcher import LabelMatcher
from metatd.model.override import Override
from metatd.model.patterns import NO_MATCH, PatternMatcher
from metatd.model.uncodable import UNCODABLE, Uncodable, means_uncodable, uncodable_labels

STATUSES = ("auto", "review", UNCODABLE)
_REQUIRED_COLUMNS = ("pattern", "label")
_COLUMNS = (*_REQUIRED_COLUMNS, "status", "column")


class Rules:
    def __init__(
        self,
        taxonomy: Taxonomy,
        overrides: Sequence[Override],
        columns: Sequence[str],
        has_statuses: bool,
    ) -> None:
        """Each rule has an override, and the column that it reads: "" is the whole text."""
        self.taxonomy = taxonomy
        self.overrides = overrides
        self.has_statuses = has_statuses
        self.column_by_rule = columns
        by_column: dict[str, dict[int, str]] = {}
        for number, (override, column) in enumerate(zip(overrides, columns, strict=True)):
            by_column.setdefault(column, {})[number] = override.pattern
        self._matchers = {
            column: PatternMatcher(patterns) for column, patterns in by_column.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        # The matchers hold caches, which cannot be pickled.
        return Rules, (self.taxonomy, self.overrides, self.column_by_rule, self.has_statuses)

    @property
    def columns(self) -> list[str]:
        """The columns that the rules read beside the text."""
        return [column for column in self._matchers if column]

    def apply(self, texts: Texts) -> list[Override | None]:
        """For each text, the override of the first rule that fits."""
        by_column = [
            matcher.first_matches(texts.extra_column(column) if column else texts.joined())
            for column, matcher in self._matchers.items()
        ]
        firsts = map(min, zip([NO_MATCH] * len(texts), *by_column, strict=True))
        return [None if first == NO_MATCH else self.overrides[first] for first in firsts]


def _is_header(keys: Sequence[str]) -> bool:
    return all(name in keys for name in _REQUIRED_COLUMNS)


def read_rules(
    source: Any,
    taxonomy: Taxonomy,
    columns: Columns,
    multi_label: bool,
    uncodable: Uncodable | None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Rules:
    whole = read_whole(source, "rules", _COLUMNS, _is_header, encoding, sheet)
    table = whole.table
    if any(table.find(name) is None for name in _REQUIRED_COLUMNS):
        raise InputError(
            f"{table.origin} has the columns {quote_list(table.header, 30)}. Rules need 'pattern' "
            "and 'label', and may have 'status' and 'column'."
        )
    status_cells = whole.cells("status")
    rows = zip(
        whole.rows,
        whole.cells("pattern"),
        whole.columns[table.require("label", "--rules")],
        status_cells,
        whole.cells("column"),
        strict=True,
    )
    matcher = matcher_for(taxonomy, columns.path_separator)
    model_columns = {column_key(name): name for name in (*columns.text, *columns.field)}

    overrides = []
    rule_columns = []
    for row, pattern, label_cell, status_cell, column_cell in rows:
        labels = as_labels(label_cell, columns.label_separator)
        if not (pattern or labels or status_cell):
            continue
        where = f"{table.origin}, row {row}"
        if not pattern:
            raise InputError(f"{where}: the pattern is empty. * fits every text.")
        status = column_key(status_cell) or "auto"
        if status not in STATUSES:
            raise InputError(
                f"{where}: the status {quote(status_cell)} is none of {quote_list(STATUSES)}."
            )

        classes = _classes_of(labels, taxonomy, matcher, where)
        if status == "auto" and means_uncodable(classes, uncodable):
            status = UNCODABLE
        if status == UNCODABLE:
            if classes and not means_uncodable(classes, uncodable):
                raise InputError(f"{where}: what is uncodable can have no label.")
            classes = uncodable_labels(uncodable)
        if status == "auto" and not classes:
            raise InputError(f"{where}: give a label, or the status review or uncodable.")
        if len(classes) > 1 and not multi_label:
            raise InputError(
                f"{where}: this model gives one label to a text, not {quote_list(labels)}."
            )

        overrides.append(Override("rule", classes, status, row=row, pattern=pattern))
        column = model_columns.get(column_key(column_cell), column_cell)
        is_whole_text = columns.text == (column,)
        rule_columns.append("" if is_whole_text else column)
    return Rules(taxonomy, overrides, rule_columns, has_statuses=any(status_cells))


def _classes_of(
    labels: Sequence[str], taxonomy: Taxonomy, matcher: LabelMatcher, where: str
) -> tuple[int, ...]:
    """The labels' class numbers, each once."""
    classes = []
    for label in labels:
        id = matcher.match(label)
        if not id:
            raise InputError(f"{where}: the taxonomy lacks the label {matcher.advice(label)}.")
        classes.append(taxonomy.number(id))
    return tuple(dict.fromkeys(classes))
