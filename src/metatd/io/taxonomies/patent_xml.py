"""The patent schemes in XML: CPC as the EPO and USPTO publish it, and IPC as WIPO does.

In both, a class's element holds those of its children. Some elements are only headings, notes
or indexes, and borrow the symbol of the first class that they are about.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from xml.etree.ElementTree import Element

from metatd.core.errors import InputError
from metatd.data import patent_symbols
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.xml_files import elements, text_of

_CPC_ITEM = "classification-item"
_CPC_HEADING_LEVELS = ("3", "6")  # Subsections, and the headings over main groups.
_IPC_ENTRY = "ipcEntry"
# Section, class, subclass, main group, or a subgroup's number of dots in hexadecimal.
_IPC_CLASS_KINDS = frozenset("scum123456789ABCDEF")
_IPC_LANGUAGE = re.compile(r"""<IPCScheme\s[^>]*?\blang=["'](\w+)""")


def _usual_spelling(symbol: str) -> str:
    """`A01B1/04` for `A01B0001040000`."""
    parsed = None if "/" in symbol else patent_symbols.parse(symbol)
    return parsed.spelt_like("A01B1/00") if parsed else symbol.replace(" ", "")


def read_cpc(origin: str, blocks: Iterator[str], builder: TaxonomyBuilder) -> set[str]:
    linked_files = set()

    def add_class(item: Element) -> str | None:
        if item.get("level") in _CPC_HEADING_LEVELS:
            return None
        if linked_file := item.get("link-file"):
            linked_files.add(linked_file)
        symbol = item.findtext("classification-symbol")
        name = _title(item.find("class-title"), "title-part", "reference")
        return _add(origin, builder, symbol, name, language="en")

    _nest(elements(origin, blocks, [_CPC_ITEM]), add_class, builder)
    return linked_files


def read_ipc(origin: str, blocks: Iterator[str], builder: TaxonomyBuilder) -> set[str]:
    first_block = next(blocks)
    declared = _IPC_LANGUAGE.search(first_block)

    def add_class(entry: Element) -> str | None:
        if entry.get("kind") not in _IPC_CLASS_KINDS:
            return None
        language = entry.get("lang") or (declared[1] if declared else "")
        name = _title(entry.find("textBody"), "titlePart", "entryReference")
        return _add(origin, builder, entry.get("symbol"), name, language.lower())

    _nest(elements(origin, chain([first_block], blocks), [_IPC_ENTRY]), add_class, builder)
    return set()


def _title(title: Element | None, part_tag: str, reference_tag: str) -> str:
    """Without its references, which tell of what belongs in other classes."""
    if title is None:
        return ""
    parts = (text_of(part, without=[reference_tag]).strip("; ") for part in title.iter(part_tag))
    return "; ".join(filter(None, parts)).replace(" ;", ";")


def _add(
    origin: str, builder: TaxonomyBuilder, symbol: str | None, name: str, language: str
) -> str:
    id = _usual_spelling((symbol or "").strip())
    if not id:
        raise InputError(f"{origin} has a class with no symbol.")
    entry = builder.add(id)
    if name:
        entry.translations[language] = name
    return id


def _nest(
    items: Iterable[Element], add_class: Callable[[Element], str | None], builder: TaxonomyBuilder
) -> None:
    """`items` come after those that they hold. `add_class` gives None for a mere heading."""
    awaiting_parent: dict[Element, list[str]] = {}
    for item in items:
        children = [id for inner in item for id in awaiting_parent.pop(inner, ())]
        id = add_class(item)
        awaiting_parent[item] = [id] if id else children
        for child in children if id else ():
            if child != id:
                builder.add(child, id or "")

    # A file of one subclass does not name its class and section, which its symbol implies.
    for id in chain.from_iterable(awaiting_parent.values()):
        for length in (4, 3, 1):
            if length < len(id):
                builder.add(id, id[:length])
                id = id[:length]
        builder.add(id)
