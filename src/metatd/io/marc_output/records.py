"""MARC records with each field kept as its bytes, so that what is written back is what was read.

pymarc would turn a MARC-8 record into UTF-8, and mend its indicators on the way.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse
from xml.sax.saxutils import escape, quoteattr

from pymarc import marc8_to_unicode

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.io.documents.marc_records import EXTENDED_LATIN, MARC_8, codec_of, raw_records
from metatd.io.files import reading

XML_START = b'<?xml version="1.0" encoding="UTF-8"?>\n'
XML_START += b'<collection xmlns="http://www.loc.gov/MARC21/slim">\n'
XML_END = b"</collection>\n"

_SUBFIELD = b"\x1f"
_FIELD_END = b"\x1e"
_RECORD_END = b"\x1d"
_LEADER_BYTES = 24
_ENTRY_BYTES = 12  # In the directory: a tag, a length of 4 digits, and a position of 5.
_LONGEST_FIELD = 9_999
_LONGEST_RECORD = 99_999
_BLANK_LEADER = "00000nam a2200000   4500"
_MARC_8_CONTROL = re.compile(b"[\x80-\x9f]")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")


class Field(NamedTuple):
    tag: str
    data: bytes  # Its indicators and subfields, or a control field's text.


@dataclass
class Record:
    leader: str
    fields: list[Field]
    encoding: str  # Of the fields: a codec's name, or MARC_8.
    attributes: dict[str, str] = field(default_factory=dict)  # Of its element in MARCXML.

    def decoded(self, data: bytes) -> str:
        if self.encoding == MARC_8:
            return marc8_to_unicode(data, hide_utf8_warnings=True)
        return data.decode(self.encoding)

    def subfields(self, one: Field) -> list[tuple[str, str]]:
        parts = filter(None, one.data.split(_SUBFIELD)[1:])
        return [(chr(part[0]), self.decoded(part[1:])) for part in parts]

    def add(self, tag: str, indicators: str, subfields: list[tuple[str, str]]) -> None:
        """After the last field whose tag is no higher. Tags with letters are a system's own."""
        data = indicators.encode()
        for code, text in subfields:
            plain = " ".join(_NOT_XML.sub(" ", text).split())
            data += _SUBFIELD + code.encode() + _encoded(plain, self.encoding)
        earlier = [
            n for n, one in enumerate(self.fields, 1) if one.tag.isdigit() and one.tag <= tag
        ]
        self.fields.insert(max(earlier, default=0), Field(tag, data))

    def as_binary(self) -> bytes:
        directory = b""
        body = b""
        for tag, data in self.fields:
            if len(data) >= _LONGEST_FIELD or len(tag.encode("latin-1", "replace")) != 3:
                raise InputError(f"its field {tag} does not fit binary MARC. Write MARCXML.")
            directory += f"{tag}{len(data) + 1:04}{len(body):05}".encode("latin-1", "replace")
            body += data + _FIELD_END
        start = _LEADER_BYTES + len(directory) + 1
        length = start + len(body) + 1
        if length > _LONGEST_RECORD:
            raise InputError("it is too long for binary MARC. Write MARCXML.")
        old = self.leader
        leader = f"{length:05}{old[5:12]}{start:05}{old[17:]}".encode("latin-1", "replace")
        return leader + directory + _FIELD_END + body + _RECORD_END

    def as_xml(self) -> bytes:
        def text(value: str) -> str:
            return escape(value, {"\r": "&#13;"})

        attributes = "".join(f" {name}={quoteattr(x)}" for name, x in self.attributes.items())
        leader = self.leader if self.encoding == "utf-8" else _as_unicode(self.leader)
        lines = [f"<record{attributes}>", f"  <leader>{text(leader)}</leader>"]
        for one in self.fields:
            tag = quoteattr(one.tag)
            if _SUBFIELD not in one.data and (one.tag.startswith("00") or not one.tag.isdigit()):
                value = text(self.decoded(one.data))
                lines.append(f"  <controlfield tag={tag}>{value}</controlfield>")
                continue
            indicators = one.data.partition(_SUBFIELD)[0].decode("latin-1").ljust(2)
            first, second = map(quoteattr, indicators[:2])
            lines.append(f"  <datafield tag={tag} ind1={first} ind2={second}>")
            subfields = self.subfields(one)
            if self.encoding == MARC_8 and _is_lossy(one, subfields):
                raise InputError(
                    f"its field {one.tag} has MARC-8 that cannot be turned into Unicode. Write "
                    "binary MARC."
                )
            for code, value in subfields:
                lines.append(f"    <subfield code={quoteattr(code)}>{text(value)}</subfield>")
            lines.append("  </datafield>")
        xml = "\n".join([*lines, "</record>\n"])
        if _NOT_XML.search(xml):
            raise InputError("it has a control character, which XML forbids. Write binary MARC.")
        return xml.encode()


def _is_lossy(one: Field, subfields: list[tuple[str, str]]) -> bool:
    """pymarc drops MARC-8's control characters, and puts a space for one that it does not know."""
    data = one.data.partition(_SUBFIELD)[2]
    spaces = sum((code + value).count(" ") for code, value in subfields)
    return spaces != data.count(b" ") or bool(_MARC_8_CONTROL.search(data))


def _as_unicode(leader: str) -> str:
    return f"{leader[:9]}a{leader[10:]}"


@cache
def _marc_8_bytes() -> dict[str, int]:
    return {chr(code_point): byte for byte, (code_point, _) in EXTENDED_LATIN.items()}


def _encoded(text: str, encoding: str) -> bytes:
    """A character that the encoding lacks becomes a reference such as &#x4E2D;, as MARC 21 says."""
    encoded = b""
    for character in unicodedata.normalize("NFC", text) if encoding == MARC_8 else text:
        try:
            if encoding != MARC_8:
                encoded += character.encode(encoding)
                continue
            base, *marks = list(unicodedata.normalize("NFD", character))
            if unicodedata.combining(base):  # It would go to the next letter.
                raise KeyError(base)
            parts = [*marks, base]  # MARC-8 has a letter's marks before it.
            encoded += bytes(ord(x) if x.isascii() else _marc_8_bytes()[x] for x in parts)
        except (KeyError, UnicodeError):
            encoded += f"&#x{ord(character):04X};".encode()
    return encoded


def binary_records(path: FilePath, encoding: str | None) -> Iterator[Record]:
    for raw in raw_records(path):
        leader = raw[:_LEADER_BYTES].decode("latin-1")
        start = int(leader[12:17])
        fields = []
        for place in range(_LEADER_BYTES, start - _ENTRY_BYTES, _ENTRY_BYTES):
            entry = raw[place : place + _ENTRY_BYTES].decode("latin-1")
            first = start + int(entry[7:])
            fields.append(Field(entry[:3], raw[first : first + int(entry[3:7]) - 1]))
        yield Record(leader, fields, "utf-8" if leader[9] == "a" else codec_of(encoding))


def _marc_name(element: Element) -> str:
    """Empty for an element of OAI-PMH or SRU, which wrap MARC's own."""
    namespace, _, name = element.tag.rpartition("}")
    return name if not namespace or "marc" in namespace.lower() else ""


def xml_records(path: FilePath) -> Iterator[Record]:
    with reading(path) as file:
        ancestors = []
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                ancestors.append(element)
                continue
            ancestors.pop()
            if _marc_name(element) == "record":
                yield _record_of(element)
                if ancestors:  # Or the whole file would stay in memory.
                    ancestors[-1].remove(element)


def _record_of(element: Element) -> Record:
    leader = _BLANK_LEADER
    fields = []
    for child in element:
        text = child.text or ""
        match _marc_name(child):
            case "leader" if len(text) == _LEADER_BYTES:
                leader = text
            case "leader":  # An export has trimmed it. Its status and kind come after the length.
                codes = text.lstrip("0123456789 \t\r\n")[:3].ljust(3)
                leader = _BLANK_LEADER[:5] + codes + _BLANK_LEADER[8:]
            case "controlfield":
                fields.append(Field(child.get("tag", ""), text.encode()))
            case "datafield":
                parts = [(child.get("ind1") or " ") + (child.get("ind2") or " ")]
                parts += [part.get("code", " ") + (part.text or "") for part in child]
                fields.append(Field(child.get("tag", ""), _SUBFIELD.join(map(str.encode, parts))))
    attributes = {name: value for name, value in element.attrib.items() if "}" not in name}
    return Record(_as_unicode(leader), fields, "utf-8", attributes)
