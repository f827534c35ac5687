"""Code lists in their publishers' own XML, as one file or as a folder or zip of many."""

import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import plural, quote, quote_list
from metatd.io.file_kinds import refuse_web_page
from metatd.io.files import (
    STANDARD_STREAM,
    archive_members,
    files_in,
    first_bytes,
    name_of,
    reading,
    reading_errors,
)
from metatd.io.tables.opening import parquet_files_in
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.claml import read_claml
from metatd.io.taxonomies.formats import COLUMN_OPTIONS, TaxonomyFile, TaxonomyFormat
from metatd.io.taxonomies.languages import rank_languages
from metatd.io.taxonomies.patent_xml import read_cpc, read_ipc
from metatd.io.xml_files import first_characters, root_name, text_blocks

# Adds a document's classes to the builder, with their names as `translations`. It gives the names
# of the other files that the document refers to.
_Reader = Callable[[str, Iterator[str], TaxonomyBuilder], set[str]]

_SCHEMES: dict[str, tuple[str, _Reader]] = {  # By the name of the root element.
    "class-scheme": ("CPC", read_cpc),
    "IPCScheme": ("IPC", read_ipc),
    "staticIpc": ("IPC", read_ipc),
    "revisionPeriods": ("IPC", read_ipc),
    "ClaML": ("ClaML", read_claml),
}
_OTHER_XML = (
    "Only CPC, IPC, ClaML and RDF are read. Use the list's edition in SKOS, JSON, CSV or a "
    "spreadsheet, or write its codes, parents and names to a table."
)


class _Document(NamedTuple):
    origin: str
    root: str
    blocks: Iterator[str]


def _document(origin: str, blocks: Iterator[str]) -> _Document:
    first = next(blocks)
    return _Document(origin, root_name(first), chain([first], blocks))


def _is_xml(name: FilePath) -> bool:
    return str(name).lower().endswith((".xml", ".xml.gz"))


def _parts_of(path: FilePath) -> list[str]:
    """The XML files of a folder, or of a zip that has several files."""
    if Path(path).is_dir():
        return (
            []
            if parquet_files_in(path)
            else list(filter(_is_xml, map(str, files_in(path, "**/*"))))
        )
    members = archive_members(path)
    return sorted(filter(_is_xml, members)) if len(members) > 1 else []


def _documents(file: TaxonomyFile) -> Iterator[_Document]:
    """Each can be read until the next is asked for."""
    parts = _parts_of(file.path)
    if parts and not Path(file.path).is_dir():
        with reading_errors(file.path), zipfile.ZipFile(file.path) as archive:
            for name in parts:
                origin = f"{file.origin}/{name}"
                with archive.open(name) as member:
                    yield _document(origin, text_blocks(origin, member))
        return
    for path in parts or [str(file.path)]:
        with reading(path) as stream:
            yield _document(name_of(path), text_blocks(name_of(path), stream))


def _recognises(file: TaxonomyFile) -> bool:
    """It takes all XML but RDF, so that it can say what any other kind is."""
    if _parts_of(file.path):
        return True
    start = first_characters(first_bytes(file.path))
    if not start.startswith(b"<"):
        return False
    first_block = start.decode("latin-1")
    if file.path != STANDARD_STREAM:  # Which can be read only once.
        with reading(file.path) as stream:
            first_block = next(text_blocks(file.origin, stream))
    root = root_name(first_block)
    is_declared = start.startswith((b"<?xml", b"<!"))
    is_other = is_declared or root.lower() == "html" or file.suffix == "xml"
    is_rdf = root == "RDF" or "22-rdf-syntax-ns" in first_block
    return root in _SCHEMES or (is_other and not is_rdf)


def _read(file: TaxonomyFile) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("")
    files_by_scheme: defaultdict[str, list[str]] = defaultdict(list)
    linked_files: set[str] = set()
    others = []
    with reading_errors(file.path):
        for origin, root, blocks in _documents(file):
            if root in _SCHEMES:
                scheme, read = _SCHEMES[root]
                files_by_scheme[scheme].append(Path(origin).name.removesuffix(".gz"))
                linked_files |= read(origin, blocks, builder)
            elif root.lower() == "html" and origin == file.origin:
                refuse_web_page(origin, "<html>")
            else:
                others.append((origin, root))
    if not files_by_scheme:
        origin, root = others[0]
        if root == "RDF":
            raise InputError(f"{file.origin} holds RDF. Give each of its files with --taxonomy.")
        what = f"XML of another kind, with the root {quote(root)}" if root else "not XML"
        raise InputError(f"{origin} is {what}. {_OTHER_XML}")
    if len(files_by_scheme) > 1:
        raise InputError(f"{file.origin} mixes {' and '.join(files_by_scheme)}. Give one of them.")

    [(scheme, names)] = files_by_scheme.items()
    if scheme == "ClaML" and len(names) > 1:  # One file is one whole classification.
        raise InputError(
            f"{file.origin} holds several lists: {quote_list(names)}. Give one of them."
        )
    builder.how = f"{scheme} XML" + (f" in {len(names):,} files" if len(names) > 1 else "")
    if others:
        builder.how += f", less {quote_list(Path(origin).name for origin, _ in others)}"
    if missing := sorted(linked_files - set(names)):
        builder.warnings.append(
            f"some classes lack their subdivisions, which are in {plural(len(missing), 'file')} "
            f"that it refers to: {quote_list(missing)}. Give the folder or zip that has them all"
        )
    _choose_names(builder, file.options.language)
    builder.note_unlisted_parents()
    return builder


def _choose_names(builder: TaxonomyBuilder, wanted_language: str | None) -> None:
    """Of each class's names, one is shown and the others are its synonyms."""
    entries = builder.entries.values()
    tags = rank_languages(Counter(tag for x in entries for tag in x.translations), wanted_language)
    builder.language = next(iter(tags), "")
    for entry in entries:
        names = [entry.translations[tag] for tag in tags if tag in entry.translations]
        entry.name = names[0] if names else ""
        entry.synonyms += names[1:]
        entry.translations.pop("", None)
        if len(tags) == 1:  # Or a model would store every name twice.
            entry.translations.clear()


XML = TaxonomyFormat(_recognises, _read, ("sheet", "encoding", "layout", *COLUMN_OPTIONS))
