"""Reading a coding index: texts, each with the code that it must get."""

from dataclasses import dataclass, replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id, as_labels, as_text, column_key
from metatd.io.tables.whole import WholeTable, read_whole
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)

_LOOKED_AT = 1000


@dataclass(frozen=True)
class IndexOptions:
    text: str | None = None
    label: str | None = None
    sheet: str | None = None
    encoding: str | None = None


def read_index(
    source: Any, hints: IndexOptions, columns: Columns, taxonomy: Taxonomy | None
) -> Documents:
    """Its columns are named as the training data's, or `text` and `label`, or are the only two."""
    namings = [
        (hints.text or text, hints.label or label)
        for text, label in (("text", "label"), (columns.text[0], columns.label[0]))
    ]

    def naming_in(keys: list[str]) -> tuple[str, str] | None:
        return next((pair for pair in namings if set(map(column_key, pair)) <= set(keys)), None)

    whole = read_whole(
        source, "index", namings[0], lambda keys: bool(naming_in(keys)), hints.encoding, hints.sheet
    )
    table, matcher = whole.table, taxonomy and LabelMatcher(taxonomy, columns.path_separator)
    named = naming_in([column_key(name) for name in table.header])
    if named or hints.text or hints.label:
        names = zip(named or namings[0], ("--index-text", "--index-label"), strict=True)
        text, label = (table.require(name, flag) for name, flag in names)
    else:
        text, label = _text_and_label(whole, matcher or None)
        heading = table.header[label]
        if (
            heading.isdigit()
            or heading in map(as_id, whole.columns[label])
            or (taxonomy and heading in taxonomy)
        ):
            cells = [[name, *own] for name, own in zip(table.header, whole.columns, strict=True)]
            whole = replace(whole, rows=[whole.rows[0] - 1, *whole.rows], columns=cells)
    log.info(
        f"Reading {table.origin}: {table.form}, entries in {quote(table.header[text])}, "
        f"codes in {quote(table.header[label])}."
    )
    texts = [as_text(cell) for cell in whole.columns[text]]
    labels = [as_labels(cell, columns.label_separator) for cell in whole.columns[label]]
    passed_over = ExampleCounter()
    for place, (entry, own) in enumerate(zip(texts, labels, strict=True)):
        # An index has cross-references, with a row of stars or nothing in place of a code.
        if not (any(map(str.isalnum, entry)) and any(map(str.isalnum, "".join(own)))):
            passed_over.add(f"row {whole.rows[place]}")
            labels[place] = ()
    if passed_over.count:
        log.warning(
            f"{table.origin}: passed over {plural(passed_over.count, 'row')} with no entry or no "
            f"code: {passed_over}."
        )
    if not any(labels):
        raise InputError(f"{table.origin} has no entries.")
    return Documents(Texts((tuple(texts),)), labels, table.origin, whole.rows).relabelled(labels)


def _text_and_label(whole: WholeTable, matcher: LabelMatcher | None) -> tuple[int, int]:
    """Of two columns, the codes are in the one that the taxonomy knows, or that has digits."""
    step = 1 + len(whole.rows) // _LOOKED_AT
    filled = {
        place: cells
        for place, column in enumerate(whole.columns)
        if (cells := [cell for cell in map(as_id, column[::step]) if cell])
    }

    def is_code(cell: str) -> bool:
        return bool(matcher.match(cell)) if matcher else " " not in cell and not cell.isalpha()

    coded = [place for place, cells in filled.items() if 2 * sum(map(is_code, cells)) > len(cells)]
    if len(filled) != 2 or len(coded) != 1:
        raise InputError(
            f"{whole.table.origin} has the columns {quote_list(whole.table.header, 30)}. Name "
            "those of "
            "the entries and of their codes with --index-text and --index-label."
        )
    [text] = filled.keys() - coded
    return text, coded[0]
