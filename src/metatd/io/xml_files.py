"""Reading XML piece by piece, in the encoding that it declares."""

import codecs
import io
import re
from collections.abc import Collection, Iterator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.file_kinds import wide_encoding_of
from metatd.io.files import start_of

_BLOCK_CHARACTERS = 2**16
_MAX_BLOCKS_PER_ELEMENT = 300  # About 20 MB.
_DECLARATION = re.compile(r"\A\ufeff?\s*<\?xml[^>]*\?>")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)""")
_PROLOG = r"(?:\ufeff|\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+"
_ROOT = re.compile(_PROLOG + r"<(?:[\w.-]+:)?([\w.-]+)[\s/>]", re.DOTALL)


def text_blocks(origin: str, file: IO[bytes]) -> Iterator[str]:
    """The document without its declaration, whose encoding is no longer true of the text."""
    start = start_of(file)
    declared = _DECLARED_ENCODING.match(start)
    encoding = wide_encoding_of(start) or (declared[1].decode("latin-1") if declared else "utf-8")
    try:
        codec = codecs.lookup(encoding).name
        text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
        yield _DECLARATION.sub("", text.read(_BLOCK_CHARACTERS))
        yield from iter(lambda: text.read(_BLOCK_CHARACTERS), "")
    except LookupError as error:
        raise InputError(f"{origin} declares the unknown encoding {quote(encoding)}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{origin} is not in {encoding}, as it declares or implies. Put its true encoding in "
            'its first line, as in <?xml version="1.0" encoding="windows-1252"?>.'
        ) from error


def first_characters(start: bytes) -> bytes:
    """A file's start without blanks or a byte-order mark, and as ASCII if it is UTF-16."""
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def root_name(first_block: str) -> str:
    """The outermost element's name, without a prefix. It is empty if the text is not XML."""
    root = _ROOT.match(first_block)
    return root[1] if root else ""


def elements(origin: str, blocks: Iterator[str], names: Collection[str]) -> Iterator[Element]:
    """Each element with one of these names, once it is complete. No tag has a namespace.

    An element is emptied when the next is asked for, so the document is never held whole.
    """
    parser: XMLPullParser[Element] = XMLPullParser(events=("end",))
    blocks_held = 0
    try:
        for number, block in enumerate(blocks):
            # An entity could stand for another file, or for gigabytes of text.
            if number == 0 and ("<!ENTITY" in block or not root_name(block)):
                raise InputError(f"{origin} declares entities of its own, which are not read.")
            parser.feed(block)
            blocks_held += 1
            element: Element
            for _, element in parser.read_events():  # type: ignore[assignment, misc]
                if element.tag[0] == "{":
                    element.tag = element.tag.rpartition("}")[2]
                if element.tag in names:
                    yield element
                    element.clear()
                    blocks_held = 0
            if blocks_held > _MAX_BLOCKS_PER_ELEMENT:
                raise InputError(f"{origin} has over 20 MB of XML with no class in it.")
        parser.close()
    except ParseError as error:
        raise InputError(f"{origin} is damaged or cut short: {error}.") from error


def text_of(element: Element, without: Collection[str] = ()) -> str:
    """All its text, with single spaces. It empties the elements named `without`."""
    for name in without:
        for unwanted in list(element.iter(name)):
            unwanted.text = " "
            del unwanted[:]
    return " ".join("".join(element.itertext()).split())
