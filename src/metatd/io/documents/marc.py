"""MARC 21 records, binary or as MARCXML. A column is a field, such as `082$a`, or has a name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.io.cells import column_key
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource
from metatd.io.documents.tabular import from_table
from metatd.io.file_kinds import refuse_known_kind, refuse_web_page
from metatd.io.tables.table import Table, chunks_of

if TYPE_CHECKING:
    from pymarc import Field, Record

log = get_logger(__name__)

_NAMED_COLUMNS = {
    "id": "001",
    "title": "245$abnp",
    "abstract": "520$ab",
    "text": "245$abnp 520$ab",
    "label": "082$a",
}
_SELECTOR = re.compile(
    r"(?P<tag>\d\d\d)(?:\$(?P<codes>[a-z\d]+)|(?P<code>[a-z\d]))?(?::(?P<scheme>\S+))?", re.ASCII
)
_LEADER = re.compile(rb"\d{5}[a-z ]{2}.{3}[2 ]{2}\d{5}.{7}\d{3}", re.DOTALL)
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|(\w+:)?(collection|record)[\s>])")
_DEWEY_TAGS = ("082", "083")
_UDC_TAG = "080"
# A prefix marks a juvenile or a Canadian work, and an asterisk the 15th edition. A number that is
# followed by `s` is that of the series. Anything else, such as `B`, `92` or `[E]`, is no class.
_DEWEY_NUMBER = re.compile(r"[\[(]?[jC*]{0,2} ?(\d{3}(?:\.\d+)?)(?![\d]|\.\d)(?P<series> ?s\b)?")
_BIOGRAPHY = "920"  # After another number, it only says that the work is one.
# The thesaurus that a subject heading's second indicator names, by its code for $2.
_THESAURI = {"0": "lcsh", "1": "lcshac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}
DELETED = "d"  # In position 5 of the leader.


class _Selector(NamedTuple):
    """Which part of a record a column takes, as in `650$a:yso`."""

    tag: str
    codes: str  # Of the subfields. With none, a label is in $a and a text in all with a letter.
    scheme: str | None  # Only the fields of this scheme.

    @property
    def is_subject_heading(self) -> bool:
        return self.tag.startswith("6")

    def fields(self, record: "Record") -> list["Field"]:
        fields = record.get_fields(self.tag)
        return [field for field in fields if not self.scheme or _scheme(field) == self.scheme]


def scheme_of(tag: str, second_indicator: str, source: str) -> str:
    """`source` is the field's $2."""
    if tag.startswith("6") and tag != "653" and second_indicator in _THESAURI:
        return _THESAURI[second_indicator]
    return source.partition("/")[0].strip().lower()  # As in `yso/fin`.


def _scheme(field: "Field") -> str:
    return scheme_of(field.tag, field.indicator2, field.get("2") or "")


def _selectors(column_name: str) -> list[_Selector]:
    """There are none if a MARC record cannot have a column of this name."""
    key = column_key(column_name)
    selectors = []
    for word in _NAMED_COLUMNS.get(key, key).split():
        match = _SELECTOR.fullmatch(word)
        if match is None:
            return []
        codes = match["codes"] or match["code"] or ""
        selectors.append(_Selector(match["tag"], codes, match["scheme"]))
    return selectors


def _text(record: "Record", selectors: list[_Selector]) -> str:
    pieces = []
    for selector in selectors:
        for field in selector.fields(record):
            pieces.append(field.data or "")
            for code, value in field.subfields:
                is_selected = code in selector.codes if selector.codes else code.isalpha()
                if is_selected:
                    pieces.append(value)
    # The slash leads to the authors, and the control characters mark an article not to sort by.
    text = " ".join(piece.strip().removesuffix(" /") for piece in pieces if piece)
    return re.sub("[\x98\x9c]", "", text)


def _field_labels(field: "Field", selector: _Selector) -> list[str]:
    if field.is_control_field():
        return [field.data or ""]
    values = [value.strip() for value in field.get_subfields(*(selector.codes or "a"))]
    if selector.codes in ("0", "1"):  # Several of these in one field name one thing.
        uris = [value.removeprefix("(uri)").strip() for value in values if "://" in value]
        return (uris or values)[:1]
    if selector.tag in _DEWEY_TAGS and selector.codes in ("", "a"):
        # With $z, the number is from an auxiliary table.
        return [] if field.get("z") else _dewey_numbers(values)
    if selector.is_subject_heading:  # Without the full stop that ends the field.
        values = [re.sub(r"(?<![A-Z.])\.$", "", value) for value in values]
    return [" -- ".join(values)] if len(selector.codes) > 1 else values


def _dewey_numbers(values: list[str]) -> list[str]:
    """Without the marks at which a number may be shortened."""
    matches = [match for x in values if (match := _DEWEY_NUMBER.match(re.sub("[/'′]", "", x)))]
    own = [match[1] for match in matches if not match["series"]] or [x[1] for x in matches]
    return own[:1] + [number for number in own[1:] if number != _BIOGRAPHY]


def _rows(
    origin: str,
    records: Iterator["Record"],
    columns: dict[str, list[_Selector]],
    label_columns: Collection[str],
    skips_deleted: bool,
) -> Iterator[tuple[int, list[str | list[str]]]]:
    schemes_by_tag: dict[str, set[str]] = {}

    def labels_of(record: "Record", selectors: list[_Selector]) -> list[str]:
        labels = []
        for selector in selectors:
            for field in selector.fields(record):
                field_labels = _field_labels(field, selector)
                labels += field_labels
                if field_labels and selector.tag not in (_UDC_TAG, *_DEWEY_TAGS):
                    schemes_by_tag.setdefault(selector.tag, set()).add(_scheme(field))
        return labels

    deleted = 0
    for record_number, record in enumerate(records, 1):
        if skips_deleted and record.leader[5] == DELETED:
            deleted += 1
            continue
        cells = [
            labels_of(record, selectors) if name in label_columns else _text(record, selectors)
            for name, selectors in columns.items()
        ]
        yield record_number, cells
    if deleted:
        log.info(f"{origin}: passed over {plural(deleted, 'deleted record')}.")
    for tag, schemes in schemes_by_tag.items():
        if len(schemes) > 1:
            names = quote_list(sorted(scheme or "not stated" for scheme in schemes), 10)
            example = min(filter(None, schemes))
            log.warning(
                f"{origin}: the labels in {tag} mix schemes ({names}). To keep one, put it after "
                f"the field, as in --label '{tag}$a:{example}'."
            )


def _read(source: DocumentSource, form: str, records: Iterator["Record"]) -> DocumentFile:
    """A record has no fixed columns, so the table gets those that the options name."""
    options = source.reading
    named = [*options.columns.needed(options.labelled), options.columns.id, *options.side_names]
    available = [name for name in named if name and _selectors(name)]
    columns = options.columns_among([*map(column_key, available), "text", "label"])
    needed = columns.needed(options.labelled)
    required = list(needed)
    if not options.id_remembered:
        required.append(columns.id or "id")
    if unknown := [name for name in required if not _selectors(name)]:
        raise InputError(
            f"{source.origin} holds MARC records, which have no column {quote(unknown[0])}. Name a "
            "field in single quotes, such as '245$ab', '082$a' or '650$0', "
            f"or one of {quote_list(_NAMED_COLUMNS)}."
        )
    for name in needed:
        if fields := _NAMED_COLUMNS.get(column_key(name)):
            form += f", {name} from {fields.replace(' ', ' and ')}"

    header = list({column_key(name): name for name in ["id", *required, *available]}.values())
    label_columns = columns.label if options.labelled and not columns.level else ()
    selectors = {name: _selectors(name) for name in header}
    # Answers stay beside their records, so only labelled ones are left out.
    rows = _rows(source.origin, records, selectors, label_columns, skips_deleted=options.labelled)
    table = Table(source.origin, form, header, chunks_of(rows))
    return replace(from_table(table, replace(options, columns=columns)), id_column=0)


def _read_binary(source: DocumentSource) -> DocumentFile:
    from metatd.io.documents.marc_records import binary_records

    refuse_known_kind(source.origin, source.start, "MARC")
    return _read(source, "MARC 21", binary_records(source.path, source.reading.encoding))


def _read_xml(source: DocumentSource) -> DocumentFile:
    from metatd.io.documents.marc_records import xml_records

    refuse_known_kind(source.origin, source.start, "XML")
    refuse_web_page(source.origin, source.start.decode("utf-8-sig", "replace"))
    return _read(source, "MARCXML", xml_records(source.path))


def _is_binary(source: DocumentSource) -> bool:
    if _LEADER.match(source.start):
        return True
    return source.suffix in ("mrc", "marc") and not _XML.match(source.start)


def _is_xml(source: DocumentSource) -> bool:
    return source.suffix in ("xml", "marcxml") or bool(_XML.match(source.start))


MARC = DocumentFormat(_read_binary, _is_binary)
MARCXML = DocumentFormat(_read_xml, _is_xml)
