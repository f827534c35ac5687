"""Reading a coding index: texts, each with the code that it must get."""

from dataclasses import dataclass, replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id, as_text, column_key
from metatd.io.label_cells import LabelColumn
from metatd.io.tables.whole import WholeTable, read_whole
from metatd.labels.depth import matcher_for
from metatd.labels.matcher import LabelMatcher

log = get_logger(__name__)

_SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class IndexOptions:
    text: str | None = None
    label: str | None = None
    sheet: str | None = None
    encoding: str | None = None


def read_index(
    source: Any, options: IndexOptions, columns: Columns, taxonomy: Taxonomy | None
) -> Documents:
    """Its columns are named `text` and `label`, or as the training data's, or are the only two."""
    name_pairs = [
        (options.text or "text", options.label or "label"),
        (options.text or columns.text[0], options.label or columns.label[0]),
    ]

    def names_among(keys: list[str]) -> tuple[str, str] | None:
        return next((pair for pair in name_pairs if set(map(column_key, pair)) <= set(keys)), None)

    whole = read_whole(
        source,
        role="index",
        names=name_pairs[0],
        is_header=lambda keys: names_among(keys) is not None,
        encoding=options.encoding,
        sheet=options.sheet,
    )
    table = whole.table
    names = names_among([column_key(name) for name in table.header])
    if names or options.text or options.label:
        if not names:
            table.refuse_if_headerless("--index-text and --index-label")
        text_name, label_name = names or name_pairs[0]
        text_position = table.require(text_name, "--index-text")
        label_position = table.require(label_name, "--index-label")
    else:
        matcher = matcher_for(taxonomy, columns.path_separator) if taxonomy else None
        text_position, label_position = _guess_columns(whole, matcher)
        if _header_is_an_entry(whole, label_position, taxonomy):
            whole = _with_header_as_row(whole)
    log.info(
        f"Reading {table.origin}: {table.form}, entries in {quote(table.header[text_position])}, "
        f"codes in {quote(table.header[label_position])}."
    )

    texts = [as_text(cell) for cell in whole.columns[text_position]]
    label_column = LabelColumn(table.origin, columns.label_separator, columns.path_separator)
    labels = label_column.labels(whole.rows, whole.columns[label_position])
    skipped = ExampleCounter()
    for index, (text, codes) in enumerate(zip(texts, labels, strict=True)):
        # An index has cross-references, with a row of stars or nothing in place of a code.
        if not (any(map(str.isalnum, text)) and any(map(str.isalnum, "".join(codes)))):
            skipped.add(f"row {whole.rows[index]}")
            labels[index] = ()
    if skipped.count:
        log.warning(
            f"{table.origin}: passed over {plural(skipped.count, 'row')} with no entry or no "
            f"code: {skipped}."
        )
    if not any(labels):
        raise InputError(f"{table.origin} has no entries.")
    documents = Documents(Texts((tuple(texts),)), labels, table.origin, whole.rows)
    return documents.relabelled(labels)  # This drops the rows without labels.


def _guess_columns(whole: WholeTable, matcher: LabelMatcher | None) -> tuple[int, int]:
    """The positions of the texts and of the codes, in a table with two filled columns."""
    step = 1 + len(whole.rows) // _SAMPLED_ROWS
    samples = {}
    for position, column in enumerate(whole.columns):
        if cells := list(filter(None, map(as_id, column[::step]))):
            samples[position] = cells

    def is_code(cell: str) -> bool:
        if matcher:
            return bool(matcher.match(cell))
        return " " not in cell and not cell.isalpha()

    coded = [
        position for position, cells in samples.items() if 2 * sum(map(is_code, cells)) > len(cells)
    ]
    if len(samples) != 2 or len(coded) != 1:
        whole.table.refuse_if_headerless("--index-text and --index-label")
        raise InputError(
            f"{whole.table.origin} has the columns {quote_list(whole.table.header, 30)}. Name "
            "those of the entries and of their codes with --index-text and --index-label."
        )
    [text_position] = samples.keys() - coded
    return text_position, coded[0]


def _header_is_an_entry(whole: WholeTable, label_position: int, taxonomy: Taxonomy | None) -> bool:
    heading = whole.table.header[label_position]
    if heading.isdigit() or (taxonomy and heading in taxonomy):
        return True
    return heading in map(as_id, whole.columns[label_position])


def _with_header_as_row(whole: WholeTable) -> WholeTable:
    pairs = zip(whole.table.header, whole.columns, strict=True)
    columns = [[heading, *cells] for heading, cells in pairs]
    return replace(whole, rows=[whole.rows[0] - 1, *whole.rows], columns=columns)
