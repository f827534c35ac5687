"""MARC records from their files, one at a time."""

import codecs
import xml.sax
from collections.abc import Iterator
from typing import Any, cast

from pymarc import Record, XmlHandler
from pymarc.exceptions import PymarcException

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.files import name_of, reading

_END = b"\x1d"
_BLOCK = 2**20  # Ten times the longest record.


def _pieces(path: FilePath) -> Iterator[bytes]:
    """Line ends between records, which some systems add, are passed over."""
    rest = b""
    with reading(path) as file:
        while len(rest) < _BLOCK and (block := file.read(_BLOCK)):
            *whole, rest = (rest + block).split(_END)
            yield from (piece.lstrip() + _END for piece in whole)
    if rest.strip(b" \r\n\0\x1a"):
        yield rest.lstrip()


def binary_records(path: FilePath, encoding: str | None) -> Iterator[Record]:
    """A record's leader says whether it is in UTF-8. If not it is in MARC-8, or in `encoding`."""
    try:
        codec = encoding and codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"--encoding {quote(encoding)} is not a text encoding.") from error
    # Pymarc takes the name iso8859-1 to mean MARC-8.
    settings: dict[str, Any] = {"force_utf8": codec == "utf-8"}
    if codec:
        settings["file_encoding"] = "latin-1" if codec == "iso8859-1" else codec
    for number, piece in enumerate(_pieces(path), 1):
        where = f"{name_of(path)}, record {number}"
        if not piece[:5].isdigit() or int(piece[:5]) != len(piece):
            raise InputError(f"{where}: this is not MARC 21, or not as long as its leader says.")
        if not codec and piece[9:10] != b"a" and _is_utf8(piece):
            raise InputError(
                f"{where}: its leader says MARC-8, and it looks like UTF-8. Add --encoding utf-8."
            )
        try:
            yield Record(cast(str, piece), **settings)
        except (PymarcException, ValueError, IndexError, TypeError) as error:
            raise InputError(f"{where}: this record is damaged ({error}).") from error


def _is_utf8(piece: bytes) -> bool:
    return not piece.isascii() and piece.decode(errors="ignore").encode() == piece


class _Handler(XmlHandler):
    """Leaves out the `record` that OAI-PMH and SRU wrap around MARC's own, and the leader."""

    def _is_marc(self, name: tuple[str | None, str]) -> bool:
        space, element = name
        return element != "leader" and (space is None or "marc" in space.lower())

    def startElementNS(self, name: Any, qname: Any, attrs: Any) -> None:
        if self._is_marc(name):
            super().startElementNS(name, qname, attrs)  # type: ignore[no-untyped-call]

    def endElementNS(self, name: Any, qname: Any) -> None:
        if self._is_marc(name):
            super().endElementNS(name, qname)  # type: ignore[no-untyped-call]


def xml_records(path: FilePath) -> Iterator[Record]:
    origin, has_fields = name_of(path), False
    handler = _Handler()  # type: ignore[no-untyped-call]
    parser = cast(xml.sax.xmlreader.IncrementalParser, xml.sax.make_parser())
    parser.setContentHandler(handler)
    parser.setFeature(xml.sax.handler.feature_namespaces, True)
    with reading(path) as file:
        block = b" "
        while block:
            block = file.read(_BLOCK)
            try:
                parser.feed(block) if block else parser.close()
            except xml.sax.SAXParseException as error:
                where = f"{origin}, line {error.getLineNumber()}"
                raise InputError(f"{where}: this is not XML ({error.getMessage()}).") from error
            except (LookupError, ValueError) as error:
                line = cast(xml.sax.xmlreader.Locator, parser).getLineNumber()
                reason = "a tag or a code is missing" if isinstance(error, KeyError) else error
                raise InputError(
                    f"{origin}, line {line}: this is not MARCXML ({reason})."
                ) from error
            records, handler.records = handler.records, []
            has_fields = has_fields or any(record.fields for record in records)
            yield from records
    if not has_fields:
        raise InputError(
            f"{origin} holds no MARC records, and MARCXML is the only XML that is read."
        )
