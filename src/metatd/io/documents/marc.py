"""MARC 21 records, binary or as MARCXML. A column is a field, such as `082$a`, or has a name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote, quote_list
from metatd.io.cells import column_key
from metatd.io.documents.reading import DocumentFile, Format, Source
from metatd.io.documents.tabular import from_table
from metatd.io.tables.table import Table, chunks_of

if TYPE_CHECKING:
    from pymarc import Field, Record

log = get_logger(__name__)

_NAMED = {
    "id": "001",
    "title": "245$abnp",
    "abstract": "520$ab",
    "text": "245$abnp 520$ab",
    "label": "082$a",
}
_FIELD = re.compile(
    r"(?P<tag>\d\d\d)(?:\$(?P<codes>[a-z\d]+)|(?P<code>[a-z\d]))?(?::(?P<scheme>\S+))?", re.ASCII
)
_LEADER = re.compile(rb"\d{5}[a-z ]{2}.{3}[2 ]{2}\d{5}.{7}\d{3}", re.DOTALL)
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|(\w+:)?(collection|record)[\s>])")


class _Place(NamedTuple):
    tag: str
    codes: str  # Of the subfields. With none, a label is in $a and a text in all with a letter.
    scheme: str | None  # Only the fields with this in $2.

    def fields(self, record: "Record") -> list["Field"]:
        fields = record.get_fields(self.tag)
        return [f for f in fields if not self.scheme or _scheme(f) == self.scheme]


def _scheme(field: "Field") -> str:
    return (field.get("2") or "").partition("/")[0].strip().lower()  # As in `yso/fin`.


def _places(name: str) -> list[_Place] | None:
    key = column_key(name)
    matches = [_FIELD.fullmatch(part) for part in _NAMED.get(key, key).split()]
    places = [_Place(m["tag"], m["codes"] or m["code"] or "", m["scheme"]) for m in matches if m]
    return places if len(places) == len(matches) else None


def _text(record: "Record", places: list[_Place]) -> str:
    parts = []
    for place in places:
        for field in place.fields(record):
            parts += [field.data or ""] + [
                value
                for code, value in field.subfields
                if (code in place.codes if place.codes else code.isalpha())
            ]
    # The slash leads to the authors, and the control characters mark an article not to sort by.
    return re.sub("[\x98\x9c]", "", " ".join(p.strip().removesuffix(" /") for p in parts if p))


def _labels(field: "Field", place: _Place) -> list[str]:
    if field.is_control_field():
        return [field.data or ""]
    values = [value.strip() for value in field.get_subfields(*place.codes or "a")]
    if place.codes in ("0", "1"):  # Several of these in one field name one thing.
        uris = [value.removeprefix("(uri)").strip() for value in values if "://" in value]
        return (uris or values)[:1]
    if place.tag in ("082", "083"):  # Without the marks at which a number may be shortened.
        values = [re.sub("[/'′]", "", value) for value in values]
    elif place.tag.startswith("6"):  # A heading has a full stop only at the end of its field.
        values = [re.sub(r"(?<![A-Z.])\.$", "", value) for value in values]
    return [" -- ".join(values)] if len(place.codes) > 1 else values


def _rows(
    origin: str, records: Iterator["Record"], columns: dict[str, list[_Place]], labels: list[str]
) -> Iterator[tuple[int, list[str | list[str]]]]:
    schemes: dict[str, set[str]] = {}

    def labels_of(record: "Record", places: list[_Place]) -> Iterator[str]:
        for place in places:
            for field in place.fields(record):
                if (found := _labels(field, place)) and place.tag not in ("080", "082", "083"):
                    # The second indicator of a heading names its thesaurus, unless $2 does.
                    implied = f"indicator {field.indicator2}" * place.tag.startswith("6")
                    schemes.setdefault(place.tag, set()).add(_scheme(field) or implied)
                yield from found

    for number, record in enumerate(records, 1):
        yield (
            number,
            [
                list(labels_of(record, places)) if name in labels else _text(record, places)
                for name, places in columns.items()
            ],
        )
    for tag, found in schemes.items():
        if len(found) > 1:
            log.warning(
                f"{origin}: the labels in {tag} mix schemes ({quote_list(sorted(found), 10)}). "
                f"To keep one, put its $2 after the field, as in --label '{tag}$a:SCHEME'."
            )


def _read(source: Source, form: str, records: Iterator["Record"]) -> DocumentFile:
    reading = source.reading
    asked = [*reading.columns.needed(reading.labelled), *filter(None, [reading.columns.id])]
    known = [name for name in asked + reading.side_names if _places(name)]
    own = reading.columns_among([*map(column_key, known), "text", "label"])
    required = [*own.needed(reading.labelled), *[own.id or "id"] * (not reading.id_remembered)]
    if unknown := [name for name in required if not _places(name)]:
        raise InputError(
            f"{source.origin} holds MARC records, which have no column {quote(unknown[0])}. Name a "
            "field in single quotes, such as '245$ab', '082$a' or '650$0', "
            f"or one of {quote_list(_NAMED)}."
        )
    names = {column_key(name): name for name in ["id", *required, *known]}.values()
    columns = {name: _places(name) or [] for name in names}
    labels = list(own.label) if reading.labelled and not own.level else []
    for name in own.needed(reading.labelled):
        if fields := _NAMED.get(column_key(name)):
            form += f", {name} from {fields.replace(' ', ' and ')}"
    rows = _rows(source.origin, records, columns, labels)
    table = Table(source.origin, form, list(columns), chunks_of(rows))
    return replace(from_table(table, replace(reading, columns=own)), id_column=0)


def _binary(source: Source) -> DocumentFile:
    from metatd.io.documents.marc_records import binary_records

    return _read(source, "MARC 21", binary_records(source.path, source.reading.encoding))


def _xml(source: Source) -> DocumentFile:
    from metatd.io.documents.marc_records import xml_records

    return _read(source, "MARCXML", xml_records(source.path))


MARC = Format(
    _binary,
    lambda source: (
        bool(_LEADER.match(source.start))
        or (source.suffix in ("mrc", "marc") and not _XML.match(source.start))
    ),
)
MARCXML = Format(
    _xml, lambda source: source.suffix in ("xml", "marcxml") or bool(_XML.match(source.start))
)
