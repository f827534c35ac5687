"""Parsing MARC records, one at a time. It is apart so that only MARC files load pymarc."""

import codecs
import xml.sax
from collections.abc import Iterator
from typing import Any, cast

from pymarc import LEADER_LEN, Record, XmlHandler, marc8_mapping
from pymarc.exceptions import PymarcException

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.files import name_of, reading

MARC_8 = "marc-8"
# MARC-8's second character set, unless an escape says otherwise.
EXTENDED_LATIN = marc8_mapping.CODESETS[0x45]
_LATIN_BYTES = bytes([*range(0xA0), *EXTENDED_LATIN])
_ESCAPE = b"\x1b"
_RECORD_END = b"\x1d"
_BLOCK_BYTES = 2**20  # Ten times the longest record.


def raw_records(path: FilePath) -> Iterator[bytes]:
    """Line ends between records, which some systems add, are passed over."""
    rest = b""
    with reading(path) as file:
        while len(rest) < _BLOCK_BYTES and (block := file.read(_BLOCK_BYTES)):
            *complete, rest = (rest + block).split(_RECORD_END)
            yield from (raw.lstrip() + _RECORD_END for raw in complete)
    if rest.strip(b" \r\n\0\x1a"):
        yield rest.lstrip()


def binary_records(path: FilePath, encoding: str | None) -> Iterator[Record]:
    """A record's leader says whether it is in UTF-8. If not it is in MARC-8, or in `encoding`."""
    codec = codec_of(encoding)
    # Pymarc takes the name iso8859-1 to mean MARC-8.
    settings: dict[str, Any] = {"force_utf8": codec == "utf-8"}
    settings["hide_utf8_warnings"] = True  # It would print one for each space in Greek or Russian.
    if codec != MARC_8:
        settings["file_encoding"] = "latin-1" if codec == "iso8859-1" else codec
    for record_number, raw in enumerate(raw_records(path), 1):
        where = f"{name_of(path)}, record {record_number}"
        if not raw[:5].isdigit() or int(raw[:5]) != len(raw):
            raise InputError(f"{where}: this is not MARC 21, or not as long as its leader says.")
        if not encoding and raw[9:10] != b"a":
            _check_marc_8(raw, where)
        try:
            yield Record(cast(str, raw), **settings)
        except (PymarcException, ValueError, IndexError, TypeError) as error:
            raise InputError(f"{where}: this record is damaged ({error}).") from error


def codec_of(encoding: str | None) -> str:
    """Python has no codec for MARC-8, so that is given as MARC_8."""
    if not encoding or encoding.lower() in (MARC_8, "marc8"):
        return MARC_8
    try:
        return codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"--encoding {quote(encoding)} is not a text encoding.") from error


def _check_marc_8(raw: bytes, where: str) -> None:
    """Many exports say MARC-8 whatever they hold, and pymarc would garble their letters."""
    if not raw.isascii() and raw.decode(errors="ignore").encode() == raw:
        raise InputError(
            f"{where}: its leader says MARC-8, and it looks like UTF-8. Add --encoding utf-8."
        )
    if _ESCAPE not in raw and (unknown := raw.translate(None, _LATIN_BYTES)):
        raise InputError(
            f"{where}: its leader says MARC-8, which has no character 0x{unknown[0]:X}. Name the "
            "file's encoding, as in --encoding latin-1. With --encoding marc-8, such a character "
            "is read as a space."
        )


class _Handler(XmlHandler):
    """Leaves out the `record` that OAI-PMH and SRU wrap around MARC's own.

    Of the leader it takes only the status, since pymarc refuses one that an export has trimmed.
    """

    root = ""
    _leader = ""
    _is_in_leader = False

    def _is_marc(self, name: tuple[str | None, str]) -> bool:
        namespace, element = name
        return element != "leader" and (namespace is None or "marc" in namespace.lower())

    def startElementNS(self, name: Any, qname: Any, attrs: Any) -> None:
        self.root = self.root or name[1]
        self._is_in_leader = name[1] == "leader"
        if self._is_marc(name):
            super().startElementNS(name, qname, attrs)  # type: ignore[no-untyped-call]

    def characters(self, content: str) -> None:
        if self._is_in_leader:
            self._leader += content
        super().characters(content)  # type: ignore[no-untyped-call]

    def endElementNS(self, name: Any, qname: Any) -> None:
        self._is_in_leader = False
        if self._is_marc(name):
            super().endElementNS(name, qname)  # type: ignore[no-untyped-call]

    def process_record(self, record: Record) -> None:
        is_whole = len(self._leader) == LEADER_LEN
        status = self._leader[5] if is_whole else self._leader.lstrip("0123456789 \t\r\n")[:1]
        record.leader.record_status = status or " "
        self._leader = ""
        super().process_record(record)  # type: ignore[no-untyped-call]


def xml_records(path: FilePath) -> Iterator[Record]:
    origin = name_of(path)
    has_fields = False
    handler = _Handler()  # type: ignore[no-untyped-call]
    parser = cast(xml.sax.xmlreader.IncrementalParser, xml.sax.make_parser())
    parser.setContentHandler(handler)
    parser.setFeature(xml.sax.handler.feature_namespaces, True)
    with reading(path) as file:
        block = b" "
        while block:
            block = file.read(_BLOCK_BYTES)
            try:
                if block:
                    parser.feed(block)
                else:
                    parser.close()
            except xml.sax.SAXParseException as error:
                where = f"{origin}, line {error.getLineNumber()}"
                raise InputError(f"{where}: this is not XML ({error.getMessage()}).") from error
            except (LookupError, ValueError) as error:
                line = cast(xml.sax.xmlreader.Locator, parser).getLineNumber()
                reason = "a tag or a code is missing" if isinstance(error, KeyError) else error
                raise InputError(
                    f"{origin}, line {line}: this is not MARCXML ({reason})."
                ) from error
            records = handler.records
            handler.records = []
            has_fields = has_fields or any(record.fields for record in records)
            yield from records
    if not handler.root:
        raise InputError(f"{origin} is empty.")
    if not has_fields:
        raise InputError(
            f"{origin} holds no MARC records: it is XML with the root {quote(handler.root)}. "
            "MARCXML is the only XML of documents that is read. A code list goes after --taxonomy."
        )
